/* Building and mending SSA form. Both only add phis, so a structured function stays structured. They tolerate
 * unreachable blocks, need an entry block that no edge leads to, and report whether they changed anything. */
#ifndef IR_SSA_H
#define IR_SSA_H

#include "ir/ir.h"

/* Replaces every IR_GET by the value that reaches it, and removes the IR_SETs and the variables. */
bool ir_promote_variables(ir_function *function);

/* After a change of the graph, makes each use that its definition no longer dominates read the value that the
 * definition last gave, through phis. The function's variables are promoted too. */
bool ir_repair_ssa(ir_function *function);

/* The first half of that, with a variable for each such value from `choose`. Values may share one if no thread needs
 * them at once. It is written last in the definition's block, and read first in the use's. */
void ir_route_lost_values(ir_function *function, uint32_t (*choose)(void *data, ir_value value), void *data);

#endif
