/* A solver for forward "may" data flow problems whose state is a set of at most 32 bits, such as "which kinds of access
 * may have happened on some path to here". The caller gives the transfer function, and the meet is union. */
#ifndef ANALYSIS_FORWARD_FLOW_H
#define ANALYSIS_FORWARD_FLOW_H

#include "ir/ir.h"

/* The transfer function: the set after an instruction, given the set before it. It must be monotone. */
typedef uint32_t flow_step(const ir_function *function, ir_value value, uint32_t before);

/* Returns the set on entry to each block, at the least fixed point. */
uint32_t *flow_forward(arena *memory, const ir_function *function, uint32_t at_entry, flow_step *step);

#endif
