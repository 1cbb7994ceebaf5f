/* Stack frames for recursive functions, once lower_calls() has copied them into the kernel. */
#ifndef LOWER_FRAMES_H
#define LOWER_FRAMES_H

#include "ir/ir.h"

/* The blocks from `entry` up to `end` are a recursive function, whose calls each end their block and whose local
 * symbols are those from `first_symbol` on. Moves those symbols, and the values that live across a call, into a frame
 * on the stack. The variable `frame` holds the running function's. */
void lower_frame(ir_function *kernel, ir_block entry, ir_block end, uint32_t first_symbol, uint32_t frame);

#endif
