/* Inlining. inline.c says which functions are kept out of line. */
#ifndef IR_INLINE_H
#define IR_INLINE_H

#include "ir/ir.h"

/* Inlines the calls in `root` and in the functions that are kept out of line. Then it drops every other function whose
 * index is at least `first_dropped`. Returns whether it changed anything. */
bool ir_inline_calls(ir_function *root, uint32_t first_dropped);

/* Inlines every call of a function whose index is at least `first_builtin`, whatever its size. */
void ir_inline_builtins(ir_function *function, uint32_t first_builtin);

#endif
