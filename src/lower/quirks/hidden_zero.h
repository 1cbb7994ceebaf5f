/* A zero that a driver cannot see through, for the cures that must stop it from simplifying. */
#ifndef LOWER_QUIRKS_HIDDEN_ZERO_H
#define LOWER_QUIRKS_HIDDEN_ZERO_H

#include "ir/builder.h"

/* Builds `blockIdx.x >> 31` at the function's start. With IR_USHR the driver knows all but the lowest bit, and with
 * IR_SSHR it knows none. */
static inline ir_value build_hidden_zero(ir_function *function, ir_op shift)
{
    enum {
        SIGN_SHIFT = 31
    };
    ir_builder builder = ir_builder_before(function, ir_block_at(function, IR_ENTRY_BLOCK)->first);
    ir_value block_x = ir_build_special(&builder, IR_SPECIAL_BLOCK_ID, 0);
    return ir_build(&builder, shift, IR_I32, (ir_mode){.flags = IR_NATIVE},
                    IR_OPERANDS(block_x, ir_constant(function, IR_I32, SIGN_SHIFT)));
}

#endif
