#ifndef IR_INLINE_H
#define IR_INLINE_H

#include "ir/ir.h"

/* Inlines into `root` and the functions that stay, and drops the others from `first_dropped` on. */
bool ir_inline_calls(ir_function *root, uint32_t first_dropped);

/* Inlines every call of a function from `first_builtin` on, whatever its size. */
void ir_inline_builtins(ir_function *function, uint32_t first_builtin);

#endif
