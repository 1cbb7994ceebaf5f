/* Constructs and repairs SSA form. Neither changes the control flow graph, so a structured function stays structured.
 * Unreachable blocks are allowed, but no edge may lead to the entry block. A result of true means that something
 * changed. */
#ifndef IR_SSA_H
#define IR_SSA_H

#include "ir/ir.h"

/* Replaces every IR_GET by the value that reaches it, and removes the IR_SETs and the variables. */
bool ir_promote_variables(ir_function *function);

/* Restores SSA form after the control flow graph has changed. Each use that its definition no longer dominates is made
 * to read the definition's most recent value, through new phis. The function's variables are promoted too. */
bool ir_repair_ssa(ir_function *function);

/* The first half of ir_repair_ssa(): passes each such value through a variable, which `choose` picks. The variable is
 * written at the end of the defining block, and read at the start of each block that uses it. Two values may share a
 * variable if no thread needs both at once. */
void ir_demote_undominated_values(ir_function *function, uint32_t (*choose)(void *data, ir_value value), void *data);

#endif
