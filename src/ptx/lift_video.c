/* Lifts the video instructions (PTX ISA, "Video Instructions") to ordinary integer operations. The scalar ones compute
 * in 64 bits, which is enough for the 34-bit intermediate results that PTX specifies. The SIMD ones compute each lane
 * in 32 bits. */
#include "ptx/lift.h"
#include "support/bits.h"

typedef enum video_operation {
    VIDEO_ADD,
    VIDEO_SUB,
    VIDEO_AVERAGE,
    VIDEO_DIFFERENCE,
    VIDEO_MIN,
    VIDEO_MAX,
    VIDEO_SHL,
    VIDEO_SHR,
    VIDEO_SET
} video_operation;

/* The variant of a SIMD rule: the number of lanes, and the operation in the low byte. */
#define SIMD(lanes, operation) ((lanes) << 8 | (operation))

typedef struct video_signs {
    bool result;
    bool sources[2];
} video_signs;

typedef struct video_part {
    unsigned start;
    unsigned length;
} video_part;

/* vset names only its sources' types, and its result is unsigned. */
static video_signs read_signs(lifter *state, video_operation operation)
{
    uint32_t first = operation != VIDEO_SET;
    video_signs signs = {.result = first && ptx_type_is_signed(state->type)};
    for (uint32_t i = 0; i < 2; i++)
        signs.sources[i] = ptx_type_is_signed(lift_type(state, first + i, PTX_WORD_TYPES));
    return signs;
}

static ptx_operand plain_operand(lifter *state, uint32_t index)
{
    ptx_operand operand = *lift_operand(state, index);
    operand.selector = (ptx_word){0};
    return operand;
}

static void write_result(lifter *state, ir_value value)
{
    ptx_operand destination = plain_operand(state, 0);
    lift_write_operand(state, &destination, ir_build_resize(&state->builder, IR_I32, value, false));
}

/* Reads the digits of a selector such as .b31 or .h10 into `digits`, last digit first. Returns how many there are. */
static unsigned read_selector(lifter *state, uint32_t index, char letter, unsigned limit, unsigned *digits)
{
    ptx_word selector = lift_operand(state, index)->selector;
    bool is_valid = selector.length >= 2 && selector.length <= 1 + IR_MAX_LANES && selector.text[0] == letter;
    for (uint32_t i = 0; is_valid && i + 1 < selector.length; i++) {
        digits[i] = (unsigned)(selector.text[selector.length - 1 - i] - '0');
        is_valid = digits[i] < limit;
    }
    if (selector.length && !is_valid)
        lift_invalid(state, "operand %u cannot have the selector .%.*s", index + 1, PTX_WORD_ARGUMENTS(selector));
    return selector.length ? selector.length - 1 : 0;
}

static video_part scalar_part(lifter *state, uint32_t index)
{
    ptx_word selector = lift_operand(state, index)->selector;
    unsigned length = selector.length && selector.text[0] == 'h' ? 16 : 8;
    unsigned digits[IR_MAX_LANES] = {0};
    unsigned count = read_selector(state, index, length == 16 ? 'h' : 'b', 32 / length, digits);
    if (count > 1)
        lift_invalid(state, "operand %u selects more than one part", index + 1);
    return count ? (video_part){digits[0] * length, length} : (video_part){0, 32};
}

static ir_value read_part(lifter *state, uint32_t index, bool is_signed, bool may_be_negated)
{
    video_part part = scalar_part(state, index);
    ptx_operand operand = plain_operand(state, index);
    operand.negated &= !may_be_negated;
    ir_value word = lift_read_operand(state, &operand, PTX_B32);
    word = lift_field(&state->builder, word, part.start, part.length, is_signed);
    return ir_build_resize(&state->builder, IR_I64, word, is_signed);
}

static ir_value insert_part(ir_builder *builder, ir_value word, ir_value value, video_part part)
{
    uint64_t mask = low_mask(part.length) << part.start;
    value = ir_build_with_constant(builder, IR_AND, ir_build_with_constant(builder, IR_SHL, value, part.start), mask);
    return ir_build_binary(builder, IR_OR, value, ir_build_with_constant(builder, IR_AND, word, ~mask));
}

static ir_value shift(lifter *state, video_operation operation, ir_value a, ir_value b)
{
    ir_builder *builder = &state->builder;
    ir_value count = lift_limited_count(state, ir_build_resize(builder, IR_I32, b, false));
    if (operation == VIDEO_SHR)
        return ir_build_binary(builder, IR_SSHR, a, count);
    return lift_field(builder, ir_build_binary(builder, IR_SHL, a, count), 0, 34, true);
}

static ir_value operate(lifter *state, video_operation operation, unsigned condition, ir_value a, ir_value b)
{
    static const ir_op plain[] = {
        [VIDEO_ADD] = IR_ADD, [VIDEO_SUB] = IR_SUB, [VIDEO_MIN] = IR_SMIN, [VIDEO_MAX] = IR_SMAX};
    ir_builder *builder = &state->builder;
    ir_type type = ir_type_of(builder->function, a);
    ir_value one = ir_constant(builder->function, type, 1);
    ir_value zero = ir_constant(builder->function, type, 0);
    switch (operation) {
    case VIDEO_AVERAGE: {
        ir_value sum = ir_build_binary(builder, IR_ADD, a, b);
        ir_value rounding =
            ir_build_select(builder, ir_build_compare(builder, IR_LESS | IR_SIGNED, sum, zero), zero, one);
        return ir_build_with_constant(builder, IR_SSHR, ir_build_binary(builder, IR_ADD, sum, rounding), 1);
    }
    case VIDEO_DIFFERENCE:
        return ir_build_unary(builder, IR_ABS, ir_build_binary(builder, IR_SUB, a, b));
    case VIDEO_SHL:
    case VIDEO_SHR:
        return shift(state, operation, a, b);
    case VIDEO_SET:
        return ir_build_select(builder, ir_build_compare(builder, condition, a, b), one, zero);
    default:
        return ir_build_binary(builder, plain[operation], a, b);
    }
}

static void lift_scalar(lifter *state, ir_builder *builder)
{
    static const lift_choice second_operations[] = {
        {"add", IR_ADD}, {"min", IR_SMIN}, {"max", IR_SMAX}, {NULL, IR_CONSTANT}};
    video_operation operation = state->rule->variant;
    video_signs signs = read_signs(state, operation);
    video_part destination = scalar_part(state, 0);
    unsigned condition = operation == VIDEO_SET ? lift_condition(state, PTX_S32) : 0;
    ir_value a = read_part(state, 1, signs.sources[0], false);
    ir_value result = operate(state, operation, condition, a, read_part(state, 2, signs.sources[1], false));
    if (operation != VIDEO_SET && lift_accept(state, "sat"))
        result = lift_saturate(builder, result, destination.length, signs.result);
    ir_op second = destination.length == 32 ? lift_choose(state, second_operations) : IR_CONSTANT;
    if (second != IR_CONSTANT || destination.length < 32) {
        ir_value c = ir_build_resize(builder, IR_I64, lift_read(state, 3, PTX_B32), signs.result);
        result = second != IR_CONSTANT ? ir_build_binary(builder, second, result, c)
                                       : insert_part(builder, c, result, destination);
    }
    write_result(state, result);
}

/* PTX specifies vmad's sum in 128 bits, and 64 are used here. Only the product of two unsigned words can exceed 63
 * bits, and only saturation can reveal that, so a huge product is saturated directly. */
static ir_value scale_sum(lifter *state, ir_value sum, ir_value product, bool is_signed)
{
    static const lift_choice scales[] = {{"shr7", 7}, {"shr15", 15}, {NULL, 0}};
    ir_builder *builder = &state->builder;
    ir_value scaled = ir_build_with_constant(builder, is_signed ? IR_SSHR : IR_USHR, sum, lift_choose(state, scales));
    if (!lift_accept(state, "sat"))
        return scaled;
    if (!is_signed)
        return ir_build_with_constant(builder, IR_UMIN, scaled, UINT32_MAX);
    ir_value is_huge =
        ir_build_compare_constant(builder, IR_GREATER, ir_build_unary(builder, IR_ABS, product), UINT64_C(1) << 60);
    return lift_saturate(builder, ir_build_select(builder, is_huge, product, scaled), 32, true);
}

static void lift_multiply_add(lifter *state, ir_builder *builder)
{
    video_signs signs = read_signs(state, VIDEO_ADD);
    bool negates_product = lift_operand(state, 1)->negated != lift_operand(state, 2)->negated;
    ptx_operand third = *lift_operand(state, 3);
    bool negates_addend = third.negated;
    bool is_signed = signs.sources[0] || signs.sources[1] || negates_product || negates_addend;
    ir_value a = read_part(state, 1, signs.sources[0], true);
    ir_value product = ir_build_binary(builder, IR_MUL, a, read_part(state, 2, signs.sources[1], true));
    bool is_unsigned_product = !signs.sources[0] && !signs.sources[1];
    ir_value bounded = is_unsigned_product ? ir_build_with_constant(builder, IR_UMIN, product, INT64_MAX) : product;
    if (negates_product) {
        product = ir_build_binary(builder, IR_SUB, ir_constant(builder->function, IR_I64, 0), product);
        bounded = ir_build_binary(builder, IR_SUB, ir_constant(builder->function, IR_I64, 0), bounded);
    }
    third.negated = false;
    ir_value addend = ir_build_resize(builder, IR_I64, lift_read_operand(state, &third, PTX_B32), is_signed);
    ir_value sum = ir_build_binary(builder, negates_addend ? IR_SUB : IR_ADD, product, addend);
    if (!negates_product && !negates_addend && lift_accept(state, "po"))
        sum = ir_build_with_constant(builder, IR_ADD, sum, 1);
    lift_write(state, 0, ir_build_resize(builder, IR_I32, scale_sum(state, sum, bounded, is_signed), false));
}

/* Reads the lanes of one source. Its selector may take each lane from either of the two source operands. */
static void read_lanes(lifter *state, uint32_t source, unsigned lanes, bool is_signed, ir_value *values)
{
    unsigned picks[IR_MAX_LANES] = {0};
    unsigned count = read_selector(state, 1 + source, lanes == 2 ? 'h' : 'b', 2 * lanes, picks);
    if (count && count != lanes)
        lift_invalid(state, "operand %u must select %u parts", source + 2, lanes);
    for (unsigned i = 0; i < lanes; i++) {
        unsigned pick = count ? picks[i] : source * lanes + i;
        ptx_operand operand = plain_operand(state, 1 + pick / lanes);
        ir_value word = lift_read_operand(state, &operand, PTX_B32);
        values[i] = lift_field(&state->builder, word, pick % lanes * 32 / lanes, 32 / lanes, is_signed);
    }
}

static void lift_simd(lifter *state, ir_builder *builder)
{
    video_operation operation = state->rule->variant & UINT8_MAX;
    unsigned lanes = state->rule->variant >> 8;
    video_signs signs = read_signs(state, operation);
    unsigned condition = operation == VIDEO_SET ? lift_condition(state, PTX_S32) : 0;
    bool accumulates = lift_accept(state, "add");
    bool saturates = !accumulates && operation != VIDEO_SET && lift_accept(state, "sat");
    ir_value sources[2][IR_MAX_LANES] = {0};
    for (uint32_t i = 0; i < 2; i++)
        read_lanes(state, i, lanes, signs.sources[i], sources[i]);
    unsigned written[IR_MAX_LANES] = {0, 1, 2, 3};
    unsigned count = read_selector(state, 0, lanes == 2 ? 'h' : 'b', lanes, written);
    ir_value result = lift_read(state, 3, PTX_B32);
    for (unsigned i = 0; i < (count ? count : lanes); i++) {
        video_part part = {written[i] * 32 / lanes, 32 / lanes};
        ir_value lane = operate(state, operation, condition, sources[0][written[i]], sources[1][written[i]]);
        if (saturates)
            lane = lift_saturate(builder, lane, part.length, signs.result);
        result =
            accumulates ? ir_build_binary(builder, IR_ADD, result, lane) : insert_part(builder, result, lane, part);
    }
    write_result(state, result);
}

const lift_rule lift_video_rules[] = {
    {"vadd", PTX_WORD_TYPES, lift_scalar, VIDEO_ADD},
    {"vsub", PTX_WORD_TYPES, lift_scalar, VIDEO_SUB},
    {"vabsdiff", PTX_WORD_TYPES, lift_scalar, VIDEO_DIFFERENCE},
    {"vmin", PTX_WORD_TYPES, lift_scalar, VIDEO_MIN},
    {"vmax", PTX_WORD_TYPES, lift_scalar, VIDEO_MAX},
    {"vshl", PTX_WORD_TYPES, lift_scalar, VIDEO_SHL},
    {"vshr", PTX_WORD_TYPES, lift_scalar, VIDEO_SHR},
    {"vset", PTX_WORD_TYPES, lift_scalar, VIDEO_SET},
    {"vmad", PTX_WORD_TYPES, lift_multiply_add},
    {"vadd2", PTX_WORD_TYPES, lift_simd, SIMD(2, VIDEO_ADD)},
    {"vsub2", PTX_WORD_TYPES, lift_simd, SIMD(2, VIDEO_SUB)},
    {"vavrg2", PTX_WORD_TYPES, lift_simd, SIMD(2, VIDEO_AVERAGE)},
    {"vabsdiff2", PTX_WORD_TYPES, lift_simd, SIMD(2, VIDEO_DIFFERENCE)},
    {"vmin2", PTX_WORD_TYPES, lift_simd, SIMD(2, VIDEO_MIN)},
    {"vmax2", PTX_WORD_TYPES, lift_simd, SIMD(2, VIDEO_MAX)},
    {"vset2", PTX_WORD_TYPES, lift_simd, SIMD(2, VIDEO_SET)},
    {"vadd4", PTX_WORD_TYPES, lift_simd, SIMD(4, VIDEO_ADD)},
    {"vsub4", PTX_WORD_TYPES, lift_simd, SIMD(4, VIDEO_SUB)},
    {"vavrg4", PTX_WORD_TYPES, lift_simd, SIMD(4, VIDEO_AVERAGE)},
    {"vabsdiff4", PTX_WORD_TYPES, lift_simd, SIMD(4, VIDEO_DIFFERENCE)},
    {"vmin4", PTX_WORD_TYPES, lift_simd, SIMD(4, VIDEO_MIN)},
    {"vmax4", PTX_WORD_TYPES, lift_simd, SIMD(4, VIDEO_MAX)},
    {"vset4", PTX_WORD_TYPES, lift_simd, SIMD(4, VIDEO_SET)},
    {0},
};
