/* What a kernel knows of its device's float arithmetic, as predicates. A trait that the target leaves unknown is a
 * specialization constant, whose default claims nothing.
 *
 * Two traits would be too slow to do without, so the kernel tries them on the device as it starts: whether fma is
 * fused, and whether subnormal halves are kept. The operands of those trials depend on the block's ID, so that the
 * driver's compiler cannot work them out in arithmetic of its own. */
#include "lower/float_lowering.h"

enum {
    LARGE_EXPONENT = 14
};

static ir_value ask(float_lowering *state, trait known, ir_special special, ir_type type)
{
    if (known != TRAIT_UNKNOWN)
        return float_constant(state, IR_PRED, known == TRAIT_YES);
    return ir_build_compare_constant(state->builder, IR_NOT_EQUAL, ir_build_special(state->builder, special, type), 0);
}

ir_value float_keeps_subnormals(float_lowering *state, ir_type type)
{
    trait known = float_may_flush(state, type) ? float_traits_of(state, type)->keeps_denormals : TRAIT_YES;
    return ask(state, known, IR_SPECIAL_KEEPS_SUBNORMALS, type);
}

ir_value float_trusts_functions(float_lowering *state)
{
    trait known = state->fast ? TRAIT_YES : float_traits_of(state, IR_F32)->trusted_functions;
    return ask(state, known, IR_SPECIAL_TRUSTED_FUNCTIONS, IR_VOID);
}

/* 0 or 1, as an integer of the float type's width. */
static ir_value unforeseen_bit(ir_builder *builder, ir_type type)
{
    ir_value bit = ir_build_with_constant(builder, IR_AND, ir_build_special(builder, IR_SPECIAL_BLOCK_ID, 0), 1);
    return ir_build_resize(builder, ir_integer_type(ir_type_bits(type)), bit, false);
}

static ir_value build_native(ir_builder *builder, ir_op op, ir_type type, const ir_value *operands, uint32_t count)
{
    return ir_build(builder, op, type, (ir_mode){.flags = IR_NATIVE, .rounding = IR_ROUND_NEAREST}, operands, count);
}

/* The product of 1.5 * 2^n and the number after 1 is a tie, which rounds up by two units. A negative addend, however
 * small, leaves one unit if the result is rounded only once. GLSL.std.450 gives every Fma that is marked NoContraction
 * the same precision. */
static ir_value try_fusing(float_lowering *state, ir_type type)
{
    ir_builder *builder = state->builder;
    float_format format = format_of_type(type);
    uint64_t step = format_smallest_normal(format);
    ir_value large = ir_build_with_constant(builder, IR_SHL, unforeseen_bit(builder, type), format.fraction_bits);
    large = ir_build_with_constant(builder, IR_XOR, large, format_power_of_two(format, LARGE_EXPONENT) + step / 2);
    ir_value result = build_native(builder, IR_FMA, type,
                                   IR_OPERANDS(ir_build_bitcast(builder, type, large),
                                               float_constant(state, type, format_power_of_two(format, 0) + 1),
                                               float_constant(state, type, format_sign(format) | step)));
    ir_value excess = ir_build_binary(builder, IR_SUB, ir_build_bits(builder, result), large);
    ir_value is_fused = ir_build_compare_constant(builder, IR_EQUAL, excess, 1);

    ir_value said = ir_build_special(builder, IR_SPECIAL_FUSES_FMA, type);
    ir_value is_unknown = ir_build_compare_constant(builder, IR_EQUAL, said, FUSING_UNKNOWN);
    return ir_build_select(builder, is_unknown, is_fused, ir_build_compare_constant(builder, IR_NOT_EQUAL, said, 0));
}

/* Takes a subnormal half through a sum, a product and both conversions, which multiply it by 6 in all. */
static ir_value try_keeping(float_lowering *state, ir_type type)
{
    ir_builder *builder = state->builder;
    float_format format = format_of_type(type);
    ir_value bits = ir_build_with_constant(builder, IR_ADD, unforeseen_bit(builder, type), 1);
    ir_value x = ir_build_bitcast(builder, type, bits);
    x = build_native(builder, IR_FADD, type, IR_OPERANDS(x, x));
    uint64_t three_halves = format_power_of_two(format, 0) + format_smallest_normal(format) / 2;
    x = build_native(builder, IR_FMUL, type, IR_OPERANDS(x, float_constant(state, type, three_halves)));
    x = build_native(builder, IR_FCONVERT, IR_F32, &x, 1);
    x = build_native(builder, IR_FADD, IR_F32, IR_OPERANDS(x, x));
    x = ir_build_bits(builder, build_native(builder, IR_FCONVERT, type, &x, 1));
    ir_value is_kept = ir_build_compare(builder, IR_EQUAL, x, ir_build_with_constant(builder, IR_MUL, bits, 6));
    return ir_build_binary(builder, IR_OR, ask(state, TRAIT_UNKNOWN, IR_SPECIAL_KEEPS_SUBNORMALS, type), is_kept);
}

/* Builds the trial at the start of the function, unless `*outcome` has it already. */
static ir_value try_once(float_lowering *state, ir_value *outcome, ir_value (*trial)(float_lowering *, ir_type),
                         ir_type type)
{
    if (*outcome)
        return *outcome;
    ir_builder cursor = *state->builder;
    unsigned doubts = state->doubts;
    *state->builder = ir_builder_before(cursor.function, ir_block_at(cursor.function, IR_ENTRY_BLOCK)->first);
    float_set_doubts(state, 0);
    *outcome = trial(state, type);
    float_set_doubts(state, doubts);
    *state->builder = cursor;
    return *outcome;
}

ir_value float_fuses(float_lowering *state, ir_type type)
{
    trait known = float_traits_of(state, type)->fuses_fma;
    if (known != TRAIT_UNKNOWN)
        return float_constant(state, IR_PRED, known == TRAIT_YES);
    return try_once(state, &state->fuses[float_width_of(type)], try_fusing, type);
}

ir_value float_keeps_halves(float_lowering *state)
{
    if (float_traits_of(state, IR_F16)->keeps_denormals != TRAIT_UNKNOWN)
        return float_keeps_subnormals(state, IR_F16);
    return try_once(state, &state->keeps_halves, try_keeping, IR_F16);
}
