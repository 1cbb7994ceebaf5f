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

#endif
