/* Leaves only the float operations that Vulkan has, on f16, f32 and f64, marked IR_NATIVE. If one of them has IR_FTZ,
 * the kernel must run with f32 subnormals flushed. docs/numbers.md says what comes out exact. */
#ifndef LOWER_FLOATS_H
#define LOWER_FLOATS_H

#include "ir/pass.h"

bool lower_floats(const pass_context *pass);

/* Hides a choice of constants that drivers get wrong. It keeps the structure, and nothing may simplify after it. */
bool lower_float_choices(const pass_context *pass, ir_function *function);

#endif
