/* The arithmetic that PTX defines to the last bit. */
#include "lower/float_lowering.h"

enum {
    /* A sum with a term this large has an error that is zero or normal, so it can be found where subnormals flush. */
    LEAST_SAFE_TERM = -60,
    LARGEST_F32_EXPONENT = 127,
    F64_FRACTION_BITS = 52
};

static ir_value rounding_of(const float_lowering *state, const float_operation *operation)
{
    return float_constant(state, IR_I32,
                          float_is_directed(operation->mode) ? operation->mode.rounding : IR_ROUND_NEAREST);
}

/* An i32 that is nonzero if the device's fma rounds once. */
static ir_value fuses(float_lowering *state, ir_type type)
{
    trait known = float_traits_of(state, type)->fuses_fma;
    if (known == TRAIT_UNKNOWN)
        return ir_build_special(state->builder, IR_SPECIAL_FUSES_FMA, type);
    return float_constant(state, IR_I32, known == TRAIT_YES);
}

static float_operation widened(float_lowering *state, const float_operation *operation)
{
    float_operation wide = *operation;
    wide.source = IR_F32;
    wide.type = operation->type == IR_PRED ? IR_PRED : IR_F32;
    wide.mode.flags &= IR_KEEP_NAN;
    for (uint32_t i = 0; i < wide.count; i++)
        wide.operands[i] = float_build_convert(state, IR_F32, IR_ROUND_DEFAULT, operation->operands[i]);
    return wide;
}

/* A sum or a product of bf16 values may be rounded twice, as f32 has more than twice the precision. */
static ir_value through_f32(float_lowering *state, const float_operation *operation)
{
    float_operation wide = widened(state, operation);
    ir_value result = ir_build(state->builder, wide.op, wide.type, wide.mode, wide.operands, wide.count);
    return wide.type == IR_PRED ? result : float_build_convert(state, operation->type, IR_ROUND_NEAREST, result);
}

static ir_value call_fma(float_lowering *state, const float_operation *operation, ir_value a, ir_value b, ir_value c)
{
    return float_build_call(state, operation->type == IR_F32 ? "fma_f32" : "fma_f64", operation->type,
                            IR_OPERANDS(a, b, c, rounding_of(state, operation)));
}

/* lavapipe 25 drops a constant +0 from a sum, so that -0 would stay as it is. */
static ir_value add_zero(float_lowering *state, ir_value x)
{
    ir_builder *builder = state->builder;
    ir_type type = ir_type_of(builder->function, x);
    ir_value is_negative_zero =
        ir_build_compare_constant(builder, IR_EQUAL, ir_build_bits(builder, x), format_sign(format_of_type(type)));
    return ir_build_select(builder, is_negative_zero, float_constant(state, type, 0), x);
}

/* The sum of a constant zero and anything, or IR_NO_VALUE where the usual way gives it the right sign. */
static ir_value sum_with_zero(float_lowering *state, const float_operation *operation)
{
    if ((operation->op != IR_FADD && operation->op != IR_FSUB) || operation->mode.rounding == IR_ROUND_DOWN ||
        state->fast || !float_avoids_constant_zeros(state))
        return IR_NO_VALUE;
    bool subtracts = operation->op == IR_FSUB;
    ir_value other = operation->operands[1];
    if (float_is_constant(state, other, subtracts ? format_sign(format_of_type(operation->type)) : 0))
        other = operation->operands[0];
    else if (!float_is_constant(state, operation->operands[0], 0))
        return IR_NO_VALUE;
    else if (subtracts)
        other = float_build(state, IR_FNEG, &other, 1);
    return add_zero(state, other);
}

static ir_value software_fma(float_lowering *state, const float_operation *operation)
{
    const ir_value *operands = operation->operands;
    if (ir_type_bits(operation->type) == 16) {
        float_operation wide = widened(state, operation);
        const char *name = operation->type == IR_F16 ? "fma_f16" : "fma_bf16";
        ir_value result = float_build_call(state, name, IR_F32, wide.operands, wide.count);
        return float_build_convert(state, operation->type, IR_ROUND_NEAREST, result);
    }
    /* A portable module does not ask for f64 on account of a path that most devices never take. */
    if (operation->type == IR_F32 && float_traits_of(state, IR_F32)->fuses_fma == TRAIT_NO &&
        target_has(state->pass->target, FEATURE_FLOAT64))
        return float_build_call(state, "fma_f32_by_f64", IR_F32, operands, operation->count);
    return call_fma(state, operation, operands[0], operands[1], operands[2]);
}

/* The builtins' sums are as open to the loss of a constant +0. */
static ir_value signed_software_fma(float_lowering *state, const float_operation *operation)
{
    ir_builder *builder = state->builder;
    ir_value result = software_fma(state, operation);
    if (!float_is_constant(state, operation->operands[2], 0))
        return result;
    ir_value first = ir_build_compare_constant(builder, IR_EQUAL, operation->operands[0], 0);
    ir_value has_zero_factor =
        ir_build_binary(builder, IR_OR, first, ir_build_compare_constant(builder, IR_EQUAL, operation->operands[1], 0));
    return ir_build_select(builder, has_zero_factor, add_zero(state, result), result);
}

static ir_value lower_nearest_fma(float_lowering *state, const float_operation *operation)
{
    const ir_value *operands = operation->operands;
    float_format format = format_of_type(operation->type);
    /* Before sm_90, these two are how bf16 values are added and multiplied. */
    if (float_is_constant(state, operands[1], format_power_of_two(format, 0)))
        return float_build(state, IR_FADD, IR_OPERANDS(operands[0], operands[2]));
    if (float_is_constant(state, operands[2], format_sign(format)))
        return float_build(state, IR_FMUL, operands, 2);
    if (operation->type == IR_BF16)
        return state->fast ? through_f32(state, operation) : signed_software_fma(state, operation);

    trait known = float_traits_of(state, operation->type)->fuses_fma;
    if (state->fast || known == TRAIT_YES)
        return float_build_native(state, operation);
    ir_value software = signed_software_fma(state, operation);
    if (known == TRAIT_NO) {
        pass_remark(state->pass, state->builder->location,
                    "fma is done in software, as this target does not fuse it; --fast-math, or gfx1030 and later, "
                    "avoid that");
        return software;
    }
    ir_value is_fused = ir_build_compare_constant(state->builder, IR_NOT_EQUAL, fuses(state, operation->type), 0);
    return ir_build_select(state->builder, is_fused, float_build_native(state, operation), software);
}

/* With a from 0 to 1 and constants |c| >= 2|b| >= 2, the result is so near c that their difference is exact, and a
 * second fma finds the error. libdevice's expf splits its argument this way. */
ir_value lower_float_small_product(float_lowering *state, const float_operation *operation)
{
    const ir_function *function = state->builder->function;
    const ir_value *operands = operation->operands;
    if (operation->op != IR_FMA || operation->type != IR_F32 || !float_is_directed(operation->mode) ||
        operation->mode.flags & IR_SATURATE || !(ir_at(function, operands[0])->mode.flags & IR_SATURATE) ||
        !float_is_constant_within(state, operands[1], 0, LARGEST_F32_EXPONENT - 1) ||
        !float_is_constant_within(state, operands[2], 1, LARGEST_F32_EXPONENT))
        return IR_NO_VALUE;
    float_format format = format_of_type(IR_F32);
    uint64_t twice_factor =
        (ir_at(function, operands[1])->immediate & format_nan(format)) + format_smallest_normal(format);
    bool is_unfused = state->fast && float_traits_of(state, IR_F32)->fuses_fma != TRAIT_YES;
    if (twice_factor > (ir_at(function, operands[2])->immediate & format_nan(format)) || is_unfused)
        return IR_NO_VALUE;
    ir_value nearest = float_build(state, IR_FMA, operands, operation->count);
    ir_value difference = float_build(state, IR_FSUB, IR_OPERANDS(operands[2], nearest));
    ir_value error = float_build(state, IR_FMA, IR_OPERANDS(operands[0], operands[1], difference));
    return float_build_call(state, "redirect_f32", IR_F32, IR_OPERANDS(nearest, error, rounding_of(state, operation)));
}

static ir_value lower_directed_sum(float_lowering *state, const float_operation *operation)
{
    ir_type type = operation->type;
    ir_value a = operation->operands[0];
    ir_value b = operation->operands[1];
    bool finds_error = float_keeps_subnormals(state, type) == TRAIT_YES ||
                       float_is_at_least(state->builder->function, a, LEAST_SAFE_TERM) ||
                       float_is_at_least(state->builder->function, b, LEAST_SAFE_TERM);
    if (operation->op == IR_FSUB) {
        b = ir_build_with_constant(state->builder, IR_XOR, ir_build_bits(state->builder, b),
                                   format_sign(format_of_type(type)));
    }
    if (!finds_error)
        return call_fma(state, operation, a, float_power_of_two(state, type, 0), b);
    return float_build_call(state, type == IR_F32 ? "add_directed_f32" : "add_directed_f64", type,
                            IR_OPERANDS(a, b, rounding_of(state, operation)));
}

static ir_value lower_directed(float_lowering *state, const float_operation *operation)
{
    const ir_value *operands = operation->operands;
    ir_type type = operation->type;
    pass_remark(state->pass, state->builder->location,
                "the target has no directed rounding, so this is done in software; .rn avoids that");
    if (operation->op == IR_FMA)
        return call_fma(state, operation, operands[0], operands[1], operands[2]);
    if (operation->op != IR_FMUL)
        return lower_directed_sum(state, operation);
    /* The zero that leaves either zero as it is. */
    uint64_t zero = operation->mode.rounding == IR_ROUND_DOWN ? 0 : format_sign(format_of_type(type));
    return call_fma(state, operation, operands[0], operands[1], float_constant(state, type, zero));
}

static ir_value lower_quotient_or_root(float_lowering *state, const float_operation *operation)
{
    static const char *const names[2][3] = {{"square_root_nearest_f32", "square_root_f32", "square_root_f64"},
                                            {"divide_nearest_f32", "divide_f32", "divide_f64"}};
    ir_type type = operation->type;
    bool is_directed = float_is_directed(operation->mode);
    bool is_enough = float_traits_of(state, type)->rounds_division &&
                     !(float_avoids_constant_zeros(state) && float_has_constant_zero(state, operation)) &&
                     (float_keeps_subnormals(state, type) == TRAIT_YES || operation->mode.flags & IR_FTZ);
    if (!is_directed && (state->fast || is_enough))
        return float_build_native(state, operation);
    pass_remark(state->pass, state->builder->location, "an exact %s takes dozens of instructions; %s avoids that",
                operation->op == IR_FDIV ? "division" : "square root",
                is_directed ? ".rn with --fast-math" : "--fast-math");
    bool may_fuse = type == IR_F32 && !is_directed && float_traits_of(state, type)->fuses_fma != TRAIT_NO;
    ir_value arguments[] = {operation->operands[0], operation->operands[1], IR_NO_VALUE};
    arguments[operation->count] = may_fuse ? fuses(state, type) : rounding_of(state, operation);
    const char *name = names[operation->op == IR_FDIV][may_fuse ? 0 : 1 + (type == IR_F64)];
    return float_build_call(state, name, type, arguments, operation->count + 1);
}

/* Of a constant and anything. Mesa 26 takes a constant -0 for +0 in its own minimum and maximum. */
static ir_value extreme_by_comparing(float_lowering *state, const float_operation *operation)
{
    bool is_first_constant = ir_is_constant(state->builder->function, operation->operands[0]);
    ir_value x = operation->operands[is_first_constant];
    ir_value constant = operation->operands[!is_first_constant];
    ir_value wins = ir_build_compare(state->builder, operation->op == IR_FMIN ? IR_LESS : IR_GREATER, x, constant);
    return ir_build_select(state->builder, wins, x, constant);
}

/* Vulkan's minimum of two zeros may be either. Equal numbers differ at most in that sign, so their bits can be merged.
 */
static ir_value lower_extreme(float_lowering *state, const float_operation *operation)
{
    ir_builder *builder = state->builder;
    ir_value a = operation->operands[0];
    ir_value b = operation->operands[1];
    uint64_t negative_zero = format_sign(format_of_type(operation->type));
    bool has_constant = ir_is_constant(builder->function, a) || ir_is_constant(builder->function, b);
    bool may_be_zeros = !has_constant || float_has_constant_zero(state, operation);
    bool has_negative_zero = float_avoids_constant_zeros(state) &&
                             (float_is_constant(state, a, negative_zero) || float_is_constant(state, b, negative_zero));
    ir_value result = has_negative_zero ? extreme_by_comparing(state, operation) : float_build_native(state, operation);
    if (!state->fast && may_be_zeros && (has_negative_zero || !float_traits_of(state, operation->type)->orders_zeros)) {
        ir_value a_bits = ir_build_bits(builder, a);
        ir_value merged =
            ir_build_binary(builder, operation->op == IR_FMIN ? IR_OR : IR_AND, a_bits, ir_build_bits(builder, b));
        merged = ir_build_bitcast(builder, operation->type, merged);
        result = ir_build_select(builder, ir_build_compare(builder, IR_EQUAL, a, b), merged, result);
    }
    if (!(operation->mode.flags & IR_KEEP_NAN))
        return result;
    ir_value nan = float_constant(state, operation->type, format_nan(format_of_type(operation->type)));
    return ir_build_select(builder, ir_build_compare(builder, IR_UNORDERED, a, b), nan, result);
}

/* libdevice's fmod() normalises an integer by scaling it as a subnormal, so even ordinary arguments need this product.
 * With a larger exponent in its field, the number is the product plus a power of two. */
static ir_value scale_subnormal(float_lowering *state, const float_operation *operation)
{
    ir_builder *builder = state->builder;
    float_format format = format_of_type(IR_F64);
    ir_value product = float_build_native(state, operation);
    const ir_instruction *factor = ir_at(builder->function, operation->operands[1]);
    if (state->fast || float_keeps_subnormals(state, IR_F64) == TRAIT_YES ||
        !float_is_constant_within(state, operation->operands[1], F64_FRACTION_BITS, 2 * F64_FRACTION_BITS + 2) ||
        factor->immediate & (format_sign(format) | (format_smallest_normal(format) - 1)))
        return product;
    uint64_t offset = factor->immediate - format_power_of_two(format, 0) + format_smallest_normal(format);
    ir_value magnitude = ir_build_magnitude_bits(builder, operation->operands[0]);
    ir_value raised = ir_build_bitcast(builder, IR_F64, ir_build_with_constant(builder, IR_OR, magnitude, offset));
    ir_value scaled = float_build(state, IR_FSUB, IR_OPERANDS(raised, float_constant(state, IR_F64, offset)));
    ir_value sign = ir_build_binary(builder, IR_XOR, ir_build_bits(builder, operation->operands[0]), magnitude);
    scaled = ir_build_bitcast(builder, IR_F64, ir_build_binary(builder, IR_OR, ir_build_bits(builder, scaled), sign));
    ir_value is_subnormal = ir_build_compare_constant(builder, IR_LESS, magnitude, format_smallest_normal(format));
    return ir_build_select(builder, is_subnormal, scaled, product);
}

static ir_value lower_bf16(float_lowering *state, const float_operation *operation)
{
    if (operation->op != IR_FNEG && operation->op != IR_FABS)
        return through_f32(state, operation);
    ir_builder *builder = state->builder;
    ir_value x = operation->operands[0];
    ir_value bits = operation->op == IR_FABS ? ir_build_magnitude_bits(builder, x)
                                             : ir_build_with_constant(builder, IR_XOR, ir_build_bits(builder, x),
                                                                      format_sign(format_of_type(IR_BF16)));
    return ir_build_bitcast(builder, IR_BF16, bits);
}

ir_value lower_float_arithmetic(float_lowering *state, const float_operation *operation)
{
    if (operation->op == IR_FDIV || operation->op == IR_FSQRT)
        return lower_quotient_or_root(state, operation);
    ir_value sum = sum_with_zero(state, operation);
    if (sum)
        return sum;
    if (float_is_directed(operation->mode))
        return lower_directed(state, operation);
    if (operation->op == IR_FMA)
        return lower_nearest_fma(state, operation);
    if (operation->source == IR_BF16)
        return lower_bf16(state, operation);
    if (operation->op == IR_FMIN || operation->op == IR_FMAX)
        return lower_extreme(state, operation);
    if (operation->op == IR_FMUL && operation->type == IR_F64)
        return scale_subnormal(state, operation);
    return float_build_native(state, operation);
}
