/* Tests for collectives, the operations that several threads run together. */
#ifndef IR_COLLECTIVE_H
#define IR_COLLECTIVE_H

#include "ir/ir.h"

static inline bool ir_op_is_block_barrier(ir_op op)
{
    return op == IR_BARRIER || op == IR_NAMED_BARRIER || op == IR_BARRIER_COUNT;
}

/* Whether a basic block contains a collective. With `only_barriers`, only barriers between warps count. */
static inline bool ir_block_has_collective(const ir_function *function, ir_block block, bool only_barriers)
{
    ir_for_each_instruction (function, block, value) {
        if (only_barriers ? ir_op_is_block_barrier(ir_op_of(function, value))
                          : ir_has_effect(function, value, IR_COLLECTIVE))
            return true;
    }
    return false;
}

#endif
