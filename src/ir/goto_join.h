/* Tells a pass that moves code where it may put it, in a function with gotos and joins. warp/goto_join.c explains
 * those, and what a parked thread is. */
#ifndef IR_GOTO_JOIN_H
#define IR_GOTO_JOIN_H

#include "ir/ir.h"

/* The instruction before which code may be added at the end of a block: the block's goto if it has one, and otherwise
 * its terminator. A block with a join gives IR_NO_VALUE, because parked threads would run the added code too. */
static inline ir_value ir_insertion_point(const ir_function *function, ir_block block)
{
    ir_value point = ir_terminator(function, block);
    for (ir_value value = point; value; value = ir_at(function, value)->previous) {
        if (ir_op_of(function, value) == IR_JOIN)
            return IR_NO_VALUE;
        point = ir_op_of(function, value) == IR_GOTO ? value : point;
    }
    return point;
}

#endif
