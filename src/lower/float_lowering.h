/* What the files of lower_floats() share. They may build a float operation without IR_NATIVE, which the walk in
 * floats.c then reaches and lowers like any other. */
#ifndef LOWER_FLOAT_LOWERING_H
#define LOWER_FLOAT_LOWERING_H

#include "ir/float_builder.h"
#include "ir/pass.h"

typedef struct float_lowering {
    const pass_context *pass;
    ir_builder *builder;
    bool fast;     /* --fast-math */
    bool flushing; /* The kernel runs with f32 subnormals flushed by the device. */
} float_lowering;

/* A copy of the instruction that is being lowered, or a description of one to build. */
typedef struct float_operation {
    ir_op op;
    ir_type type;
    ir_type source; /* The type of the operands. */
    ir_mode mode;
    uint32_t count;
    ir_value operands[3];
} float_operation;

/* Each of these returns the operation's result. The caller implements .ftz and the clamps. */
ir_value lower_float_arithmetic(float_lowering *state, const float_operation *operation);
ir_value lower_float_approximation(float_lowering *state, const float_operation *operation);
ir_value lower_float_conversion(float_lowering *state, const float_operation *operation);

/* Lowers one pattern of fma with directed rounding cheaply, or returns IR_NO_VALUE. The operands must not have been
 * lowered yet. */
ir_value lower_float_small_product(float_lowering *state, const float_operation *operation);

static inline const float_traits *float_traits_of(const float_lowering *state, ir_type type)
{
    static const float_traits unknown; /* No target computes in bf16. */
    if (type != IR_F16 && type != IR_F32 && type != IR_F64)
        return &unknown;
    return &state->pass->target->floats[type == IR_F16 ? FLOAT_16 : type == IR_F32 ? FLOAT_32 : FLOAT_64];
}

static inline bool float_avoids_constant_zeros(const float_lowering *state)
{
    return target_has_quirk(state->pass->target, QUIRK_CONSTANT_ZEROS);
}

static inline trait float_keeps_subnormals(const float_lowering *state, ir_type type)
{
    return state->flushing && type == IR_F32 ? TRAIT_NO : float_traits_of(state, type)->keeps_denormals;
}

static inline bool float_is_directed(ir_mode mode)
{
    return mode.rounding == IR_ROUND_ZERO || mode.rounding == IR_ROUND_DOWN || mode.rounding == IR_ROUND_UP;
}

static inline bool float_is_approximate(ir_mode mode)
{
    return mode.rounding == IR_ROUND_APPROXIMATE || mode.rounding == IR_ROUND_FULL_RANGE;
}

static inline ir_value float_constant(const float_lowering *state, ir_type type, uint64_t bits)
{
    return ir_constant(state->builder->function, type, bits);
}

static inline ir_value float_power_of_two(const float_lowering *state, ir_type type, int exponent)
{
    return ir_power_of_two(state->builder->function, type, exponent);
}

static inline bool float_is_constant(const float_lowering *state, ir_value x, uint64_t bits)
{
    return ir_is_constant(state->builder->function, x) && ir_at(state->builder->function, x)->immediate == bits;
}

/* Whether `x` is a constant whose magnitude is from 2^least to 2^most. */
bool float_is_constant_within(const float_lowering *state, ir_value x, int least, int most);

/* Whether `x` is known to be NaN or to have a magnitude of at least 2^exponent. It recognises a constant, a choice of
 * two constants, and a constant with a sign copied to it, such as roundf() makes:
 *
 *     0.5        p ? 0.5 : -0.5        bitcast(sign | bits of 0.5)
 */
bool float_is_at_least(const ir_function *function, ir_value x, int exponent);

bool float_has_constant_zero(const float_lowering *state, const float_operation *operation);

/* Builds the operation as the device's own instruction, marked IR_NATIVE. */
ir_value float_build_native(float_lowering *state, const float_operation *operation);

/* Builds an operation that has the type of its first operand and rounds to nearest. It is lowered later. */
ir_value float_build(float_lowering *state, ir_op op, const ir_value *operands, uint32_t count);

ir_value float_build_convert(float_lowering *state, ir_type type, ir_rounding rounding, ir_value x);

/* Calls a builtin of shaders/builtins/floats.h, with floats passed and returned as its integers. */
ir_value float_build_call(float_lowering *state, const char *name, ir_type type, const ir_value *operands,
                          uint32_t count);

#endif
