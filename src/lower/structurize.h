/* Gives functions the nested control flow that SPIR-V asks for. Afterwards:
 *
 *   - A loop is a header with nothing but phis and a jump, the body, and an empty continue target with one predecessor.
 *   - A branch with no merge block is a conditional break from the innermost loop. Every other branch has one.
 *   - A construct's blocks are those from its header up to its merge block. No case falls through to another.
 *   - No block with phis has two edges from one predecessor.
 *   - The only blocks that cannot be reached are merge blocks, which hold just IR_UNREACHABLE. */
#ifndef LOWER_STRUCTURIZE_H
#define LOWER_STRUCTURIZE_H

#include "compiler/compile.h"

/* Takes any function in SSA form, a structured one too, and returns how deep its constructs nest. Nesting past
 * SPIR-V's own limit is PTX2SPV_ERROR_UNSUPPORTED. */
uint32_t ir_structurize(ir_function *function);

/* Structurizes every function, within the target's limit on nesting. */
bool lower_structurize(compilation *unit);

#endif
