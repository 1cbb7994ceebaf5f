/* Stack frames for recursive functions, once lower_calls() has copied them into the kernel. */
#ifndef LOWER_FRAMES_H
#define LOWER_FRAMES_H

#include "ir/ir.h"

/* Moves a recursive function's local symbols, and its values that are live across a call, into a frame on the stack.
 * The function is the blocks from `entry` up to `end`, and its symbols are those from `first_symbol` on. Each of its
 * calls must end a block. The variable `frame` holds the address of the running function's frame. */
void lower_frame(ir_function *kernel, ir_block entry, ir_block end, uint32_t first_symbol, uint32_t frame);

#endif
