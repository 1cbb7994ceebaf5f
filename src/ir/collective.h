/* Questions about the operations that threads run together. */
#ifndef IR_COLLECTIVE_H
#define IR_COLLECTIVE_H

#include "ir/ir.h"

static inline bool ir_op_is_block_barrier(ir_op op)
{
    return op == IR_BARRIER || op == IR_NAMED_BARRIER || op == IR_BARRIER_COUNT;
}

/* Whether a block has a collective, or with `only_barriers` one that joins warps. */
static inline bool ir_block_waits(const ir_function *function, ir_block block, bool only_barriers)
{
    ir_for_each_instruction (function, block, value) {
        if (only_barriers ? ir_op_is_block_barrier(ir_op_of(function, value))
                          : ir_has_effect(function, value, IR_COLLECTIVE))
            return true;
    }
    return false;
}

#endif
