/* Lifts the instructions that count, find, extract and insert bits. They rely on the IR's shifts clamping their count
 * to the width, as PTX's do. */
#include "ptx/lift.h"

static ir_value count_bits(ir_builder *builder, ir_op op, ir_value value)
{
    return ir_build(builder, op, IR_I32, IR_PLAIN, &value, 1);
}

static ir_value subtract_from(ir_builder *builder, uint32_t minuend, ir_value value)
{
    return ir_build_binary(builder, IR_SUB, ir_constant(builder->function, IR_I32, minuend), value);
}

static ir_value low_ones(ir_builder *builder, ir_type type, ir_value count)
{
    ir_value ones = ir_constant(builder->function, type, UINT64_MAX);
    return ir_build_unary(builder, IR_NOT, ir_build_binary(builder, IR_SHL, ones, count));
}

static void lift_population_count(lifter *state, ir_builder *builder)
{
    lift_write(state, 0, count_bits(builder, IR_POPCOUNT, lift_read(state, 1, state->type)));
}

static void lift_leading_zeros(lifter *state, ir_builder *builder)
{
    ir_value highest = count_bits(builder, IR_FIND_HIGHEST, lift_read(state, 1, state->type));
    lift_write(state, 0, subtract_from(builder, ptx_type_bits(state->type) - 1, highest));
}

static void lift_find_highest(lifter *state, ir_builder *builder)
{
    unsigned top = ptx_type_bits(state->type) - 1;
    ir_value value = lift_read(state, 1, state->type);
    if (ptx_type_is_signed(state->type))
        value = ir_build_binary(builder, IR_XOR, value, ir_build_with_constant(builder, IR_SSHR, value, top));
    ir_value position = count_bits(builder, IR_FIND_HIGHEST, value);
    if (lift_accept(state, "shiftamt")) {
        ir_value is_zero = ir_build_compare_constant(builder, IR_EQUAL, value, 0);
        position = ir_build_select(builder, is_zero, position, subtract_from(builder, top, position));
    }
    lift_write(state, 0, position);
}

static void lift_reverse(lifter *state, ir_builder *builder)
{
    lift_write(state, 0, ir_build_unary(builder, IR_REVERSE_BITS, lift_read(state, 1, state->type)));
}

/* Finds the position of the `rank`th set bit, counting from 1 at the low end, by binary search. That bit must exist. */
static ir_value find_ranked_bit(ir_builder *builder, ir_value bits, ir_value rank)
{
    ir_value position = ir_constant(builder->function, IR_I32, 0);
    for (uint32_t step = 16; step; step /= 2) {
        ir_value further = ir_build_with_constant(builder, IR_ADD, position, step);
        ir_value below = ir_build_binary(builder, IR_AND, bits, low_ones(builder, IR_I32, further));
        ir_value too_few = ir_build_compare(builder, IR_LESS, count_bits(builder, IR_POPCOUNT, below), rank);
        position = ir_build_select(builder, too_few, further, position);
    }
    return position;
}

/* fns. A negative offset searches downward, which is done as an upward search of the reversed mask. An offset of 0
 * tests only the base bit. */
static void lift_find_nth_set(lifter *state, ir_builder *builder)
{
    ir_value mask = lift_read(state, 1, PTX_B32);
    ir_value base = lift_read(state, 2, PTX_B32);
    ir_value offset = lift_read(state, 3, PTX_S32);
    ir_value is_downward = ir_build_compare_constant(builder, IR_LESS | IR_SIGNED, offset, 0);
    ir_value flip = ir_build_with_constant(builder, IR_AND, ir_build_with_constant(builder, IR_SSHR, offset, 31), 31);
    ir_value start = ir_build_binary(builder, IR_XOR, base, flip);
    ir_value bits = ir_build_select(builder, is_downward, ir_build_unary(builder, IR_REVERSE_BITS, mask), mask);
    bits = ir_build_binary(builder, IR_USHR, bits, start);
    ir_value is_exact = ir_build_compare_constant(builder, IR_EQUAL, offset, 0);
    bits = ir_build_select(builder, is_exact, ir_build_with_constant(builder, IR_AND, bits, 1), bits);
    ir_value rank = ir_build_with_constant(builder, IR_UMAX, ir_build_unary(builder, IR_ABS, offset), 1);
    ir_value position = ir_build_binary(builder, IR_ADD, start, find_ranked_bit(builder, bits, rank));
    position = ir_build_binary(builder, IR_XOR, position, flip);
    ir_value is_missing = ir_build_compare(builder, IR_LESS, count_bits(builder, IR_POPCOUNT, bits), rank);
    lift_write(state, 0,
               ir_build_select(builder, is_missing, ir_constant(builder->function, IR_I32, UINT32_MAX), position));
}

/* Sign- or zero-extends the low `length` bits. A length of 0 gives 0, and a length beyond the width gives the whole
 * value. */
static ir_value extend_low_bits(ir_builder *builder, ir_value value, ir_value length, bool is_signed)
{
    ir_type type = ir_type_of(builder->function, value);
    if (!is_signed)
        return ir_build_binary(builder, IR_AND, value, low_ones(builder, type, length));
    ir_value rest = subtract_from(builder, ir_type_bits(type),
                                  ir_build_with_constant(builder, IR_UMIN, length, ir_type_bits(type)));
    return ir_build_binary(builder, IR_SSHR, ir_build_binary(builder, IR_SHL, value, rest), rest);
}

static ir_value read_field_bound(lifter *state, uint32_t index)
{
    return ir_build_with_constant(&state->builder, IR_AND, lift_read(state, index, PTX_U32), UINT8_MAX);
}

static void lift_extract(lifter *state, ir_builder *builder)
{
    bool is_signed = ptx_type_is_signed(state->type);
    ir_value value = lift_read(state, 1, state->type);
    value = ir_build_binary(builder, is_signed ? IR_SSHR : IR_USHR, value, read_field_bound(state, 2));
    lift_write(state, 0, extend_low_bits(builder, value, read_field_bound(state, 3), is_signed));
}

static void lift_insert(lifter *state, ir_builder *builder)
{
    ir_value field = lift_read(state, 1, state->type);
    ir_value base = lift_read(state, 2, state->type);
    ir_value start = read_field_bound(state, 3);
    ir_value mask = low_ones(builder, ptx_ir_type(state->type), read_field_bound(state, 4));
    mask = ir_build_binary(builder, IR_SHL, mask, start);
    field = ir_build_binary(builder, IR_AND, ir_build_binary(builder, IR_SHL, field, start), mask);
    base = ir_build_binary(builder, IR_AND, base, ir_build_unary(builder, IR_NOT, mask));
    lift_write(state, 0, ir_build_binary(builder, IR_OR, base, field));
}

static void lift_extend(lifter *state, ir_builder *builder)
{
    ir_value value = lift_read(state, 1, state->type);
    ir_value length = lift_limited_count(state, lift_read(state, 2, PTX_U32));
    lift_write(state, 0, extend_low_bits(builder, value, length, ptx_type_is_signed(state->type)));
}

static void lift_mask(lifter *state, ir_builder *builder)
{
    static const lift_choice modes[] = {{"clamp", UINT32_MAX}, {"wrap", 31}, {NULL}};
    uint32_t kept = lift_require(state, modes);
    ir_value start = ir_build_with_constant(builder, IR_AND, lift_read(state, 1, PTX_U32), kept);
    ir_value length = ir_build_with_constant(builder, IR_AND, lift_read(state, 2, PTX_U32), kept);
    lift_write(state, 0, ir_build_binary(builder, IR_SHL, low_ones(builder, IR_I32, length), start));
}

const lift_rule lift_bits_rules[] = {
    {"popc", PTX_WIDE_BIT_TYPES, lift_population_count},
    {"clz", PTX_WIDE_BIT_TYPES, lift_leading_zeros},
    {"bfind", PTX_WIDE_INTEGER_TYPES, lift_find_highest},
    {"fns", PTX_ONLY(B32), lift_find_nth_set},
    {"brev", PTX_WIDE_BIT_TYPES, lift_reverse},
    {"bfe", PTX_WIDE_INTEGER_TYPES, lift_extract},
    {"bfi", PTX_WIDE_BIT_TYPES, lift_insert},
    {"szext", PTX_WORD_TYPES, lift_extend},
    {"bmsk", PTX_ONLY(B32), lift_mask},
    {0},
};
