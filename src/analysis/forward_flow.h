/* Forward data flow over small sets: what may have happened on some path to each block. */
#ifndef ANALYSIS_FORWARD_FLOW_H
#define ANALYSIS_FORWARD_FLOW_H

#include "ir/ir.h"

/* The set after an instruction. A larger set before it must not give a smaller one. */
typedef uint32_t flow_step(const ir_function *function, ir_value value, uint32_t before);

/* For each block, the union of the sets that reach its top. */
uint32_t *flow_forward(arena *memory, const ir_function *function, uint32_t at_entry, flow_step *step);

#endif
