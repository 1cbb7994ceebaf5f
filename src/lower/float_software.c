/* Lowers the operations on f16 or f64 for a target that lacks the type. Values keep their types, and the emitter holds
 * them in integers.
 *
 * Signs, comparisons, minima and maxima are a few instructions on the bits. All else on f64 calls a builtin of
 * shaders/builtins/soft_f64.c. Halves need builtins only to and from f32, in which the other files then compute. */
#include "ir/evaluate.h"
#include "lower/float_lowering.h"

/* Sends one remark for the whole kernel, at the first line that has such an operation. */
static void prepare_type(const pass_context *pass, ir_type type)
{
    const ir_instruction *first = NULL;
    ir_for_each_function (pass->module, function) {
        ir_for_each_value (function, value) {
            ir_instruction *each = ir_at(function, value);
            if (!ir_op_is_float(each->op) ||
                (each->type != type && ir_type_of(function, ir_operand(function, value, 0)) != type))
                continue;
            each->mode.flags &= ~IR_NATIVE;
            if (!first || each->location.line - 1 < first->location.line - 1) /* Line 0 is none. */
                first = each;
        }
    }
    if (first)
        pass_remark(pass, first->location.line ? first->location : ir_kernel(pass->module)->location,
                    "without shaderFloat%u, all of this kernel's f%u is done in software; f32 avoids that",
                    ir_type_bits(type), ir_type_bits(type));
}

void float_prepare_software(const pass_context *pass)
{
    if (float_is_soft(pass, IR_F16))
        prepare_type(pass, IR_F16);
    if (float_is_soft(pass, IR_F64))
        prepare_type(pass, IR_F64);
}

/* A float as integers of 32 or 64 bits. */
typedef struct ranked {
    ir_value is_nan;
    ir_value rank; /* Signed, and in the order of the numbers. */
} ranked;

/* A negative number's rank is the negation of its magnitude, less one if -0 must lie below +0. */
static ranked rank_of(ir_builder *builder, ir_value x, bool orders_zeros)
{
    ir_type type = ir_type_of(builder->function, x);
    ir_type word = type == IR_F64 ? IR_I64 : IR_I32;
    float_format format = format_of_type(type);
    ir_value bits = ir_build_resize(builder, word, ir_build_bits(builder, x), true);
    ir_value magnitude = ir_build_with_constant(builder, IR_AND, bits, format_nan(format));
    ir_value is_nan = ir_build_compare_constant(builder, IR_GREATER, magnitude, format_infinity(format));
    ir_value sign = ir_build_with_constant(builder, IR_SSHR, bits, ir_type_bits(word) - 1);
    ir_value rank = ir_build_binary(builder, IR_XOR, magnitude, sign);
    return (ranked){is_nan, orders_zeros ? rank : ir_build_binary(builder, IR_SUB, rank, sign)};
}

static ir_value compare(ir_builder *builder, const float_operation *operation)
{
    ranked a = rank_of(builder, operation->operands[0], false);
    ranked b = rank_of(builder, operation->operands[1], false);
    unsigned outcomes = operation->mode.kind & IR_ORDERED;
    ir_value holds = ir_constant(builder->function, IR_PRED, outcomes == IR_ORDERED);
    if (outcomes && outcomes != IR_ORDERED) {
        bool is_equality = outcomes == IR_EQUAL || outcomes == IR_NOT_EQUAL;
        holds = ir_build_compare(builder, outcomes | (is_equality ? 0 : IR_SIGNED), a.rank, b.rank);
    }
    ir_value has_nan = ir_build_binary(builder, IR_OR, a.is_nan, b.is_nan);
    if (operation->mode.kind & IR_UNORDERED)
        return ir_build_binary(builder, IR_OR, holds, has_nan);
    return ir_build_binary(builder, IR_AND, holds, ir_build_unary(builder, IR_NOT, has_nan));
}

static ir_value extreme(float_lowering *state, const float_operation *operation)
{
    ir_builder *builder = state->builder;
    const ir_value *operands = operation->operands;
    ranked a = rank_of(builder, operands[0], true);
    ranked b = rank_of(builder, operands[1], true);
    ir_value wins =
        ir_build_compare(builder, IR_SIGNED | (operation->op == IR_FMIN ? IR_LESS : IR_GREATER), a.rank, b.rank);
    wins = ir_build_binary(builder, IR_AND, wins, ir_build_unary(builder, IR_NOT, a.is_nan));
    wins = ir_build_binary(builder, IR_OR, wins, b.is_nan);
    ir_value result = ir_build_select(builder, wins, operands[0], operands[1]);
    ir_value is_nan =
        ir_build_binary(builder, operation->mode.flags & IR_KEEP_NAN ? IR_OR : IR_AND, a.is_nan, b.is_nan);
    ir_value nan = float_constant(state, operation->type, format_nan(format_of_type(operation->type)));
    return ir_build_select(builder, is_nan, nan, result);
}

static ir_value call_arithmetic(float_lowering *state, const float_operation *operation)
{
    static const char *const names[IR_OP_COUNT] = {
        [IR_FADD] = "add_soft_f64", [IR_FSUB] = "add_soft_f64",    [IR_FMUL] = "multiply_soft_f64",
        [IR_FMA] = "fma_soft_f64",  [IR_FDIV] = "divide_soft_f64", [IR_FSQRT] = "square_root_soft_f64",
        [IR_FROUND] = "round_f64"};
    const ir_value *operands = operation->operands;
    ir_value arguments[] = {operands[0], operands[1], operands[2], IR_NO_VALUE};
    if (operation->op == IR_FSUB)
        arguments[1] = float_build_on_sign_bit(state, IR_FNEG, operands[1]);
    arguments[operation->count] = float_rounding_of(state, operation);
    return float_build_call(state, names[operation->op], IR_F64, arguments, operation->count + 1);
}

static ir_value double_to_integer(float_lowering *state, const float_operation *operation)
{
    ir_value x = operation->operands[0];
    if (operation->mode.rounding != IR_ROUND_ZERO)
        x = float_build_call(state, "round_f64", IR_F64, IR_OPERANDS(x, float_rounding_of(state, operation)));
    return float_build_call(state, "soft_f64_to_integer", operation->type,
                            IR_OPERANDS(x, float_constant(state, IR_I32, ir_type_bits(operation->type)),
                                        float_constant(state, IR_I32, operation->op == IR_FLOAT_TO_SIGNED)));
}

/* Takes only the integers that need no rounding. */
static ir_value integer_to_double(float_lowering *state, const float_operation *operation)
{
    if (operation->source == IR_I64)
        return IR_NO_VALUE;
    bool is_signed = operation->op == IR_SIGNED_TO_FLOAT;
    ir_value x = ir_build_resize(state->builder, IR_I32, operation->operands[0], is_signed);
    return float_build_call(state, "word_to_soft_f64", IR_F64,
                            IR_OPERANDS(x, float_constant(state, IR_I32, is_signed)));
}

/* Takes only the conversions that would otherwise be the device's own, which are those to and from f32. */
static ir_value convert(float_lowering *state, const float_operation *operation)
{
    ir_type type = operation->type;
    if (type == IR_F32) {
        if (operation->source == IR_F16)
            return float_build_call(state, "careful_f16_to_f32", type, operation->operands, 1);
        ir_rounding rounding = float_is_directed(operation->mode) ? operation->mode.rounding : IR_ROUND_NEAREST;
        return float_build_narrow(state, operation->operands[0], type, format_of_type(type), rounding);
    }
    if (operation->source != IR_F32 || (type == IR_F16 && float_is_directed(operation->mode)))
        return IR_NO_VALUE;
    return float_build_call(state, type == IR_F16 ? "careful_f32_to_f16" : "f32_to_soft_f64", type, operation->operands,
                            1);
}

ir_value lower_float_in_software(float_lowering *state, const float_operation *operation)
{
    ir_type soft = float_is_soft(state->pass, operation->source) ? operation->source : operation->type;
    if (!float_is_soft(state->pass, soft) || float_is_approximate(operation->mode))
        return IR_NO_VALUE;
    switch (operation->op) {
    case IR_FNEG:
    case IR_FABS:
        return float_build_on_sign_bit(state, operation->op, operation->operands[0]);
    case IR_FCOMPARE:
        return compare(state->builder, operation);
    case IR_FMIN:
    case IR_FMAX:
        return extreme(state, operation);
    case IR_FCONVERT:
        return convert(state, operation);
    case IR_FLOAT_TO_SIGNED:
    case IR_FLOAT_TO_UNSIGNED:
        return soft == IR_F64 ? double_to_integer(state, operation) : IR_NO_VALUE;
    case IR_SIGNED_TO_FLOAT:
    case IR_UNSIGNED_TO_FLOAT:
        return soft == IR_F64 ? integer_to_double(state, operation) : IR_NO_VALUE;
    default:
        return soft == IR_F64 ? call_arithmetic(state, operation) : IR_NO_VALUE;
    }
}
