/* Gives a function the structured control flow that SPIR-V requires. Afterwards:
 *
 *   - A loop is a header with nothing but phis and a jump, the body, and an empty continue target with one predecessor.
 *   - A branch with no merge block is a conditional break from the innermost loop. Every other branch has one.
 *   - A construct's blocks are those from its header up to its merge block. No case falls through to another.
 *   - No block with phis has two edges from one predecessor.
 *   - The only blocks that cannot be reached are merge blocks, which hold just IR_UNREACHABLE. */
#ifndef IR_STRUCTURIZE_H
#define IR_STRUCTURIZE_H

#include "cfg/structurize.h"
#include "ir/ir.h"

/* Accepts any function in SSA form, even one that is already structured, and returns how deeply its constructs nest. It
 * fails with PTX2SPV_ERROR_UNSUPPORTED if that exceeds `max_depth`. */
uint32_t ir_structurize(ir_function *function, uint32_t max_depth);

#endif
