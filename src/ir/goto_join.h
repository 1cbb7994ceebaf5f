/* What a pass that moves code must know of gotos and joins. warp/goto_join.c has the method. */
#ifndef IR_GOTO_JOIN_H
#define IR_GOTO_JOIN_H

#include "ir/ir.h"

/* The last instruction of a block before which a thread's own code may be put: its goto, or else its terminator.
 * IR_NO_VALUE for a block with a join, which parked threads run too. */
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
