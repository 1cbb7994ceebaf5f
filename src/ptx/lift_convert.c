/* Lifts cvt and cvt.pack. The destination's type selects the rule. */
#include "ptx/lift.h"

#include "ir/float_builder.h"

#define INTEGERS (PTX_INTEGER_TYPES | PTX_ONLY(U8) | PTX_ONLY(S8))
#define SCALAR_FLOATS (PTX_FLOAT_TYPES | PTX_ONLY(F16) | PTX_ONLY(BF16))
#define HALF_PAIRS (PTX_ONLY(F16X2) | PTX_ONLY(BF16X2))
#define BYTE_PAIRS (PTX_ONLY(E4M3X2) | PTX_ONLY(E5M2X2))
#define SUB_BYTES (PTX_ONLY(U4) | PTX_ONLY(S4) | PTX_ONLY(U2) | PTX_ONLY(S2))
#define PACKABLE (SUB_BYTES | PTX_ONLY(U8) | PTX_ONLY(S8) | PTX_ONLY(U16) | PTX_ONLY(S16))

static const lift_choice float_roundings[] = {
    {"rn", IR_ROUND_NEAREST}, {"rz", IR_ROUND_ZERO}, {"rm", IR_ROUND_DOWN}, {"rp", IR_ROUND_UP}, {0}};
static const lift_choice integer_roundings[] = {
    {"rni", IR_ROUND_NEAREST}, {"rzi", IR_ROUND_ZERO}, {"rmi", IR_ROUND_DOWN}, {"rpi", IR_ROUND_UP}, {0}};
static const lift_choice pair_roundings[] = {{"rn", IR_ROUND_NEAREST}, {"rz", IR_ROUND_ZERO}, {0}};
static const lift_choice nearest_only[] = {{"rn", IR_ROUND_NEAREST}, {0}};

static ir_value read_source(lifter *state, uint32_t index, ptx_type type)
{
    return lift_read_chopped(state, lift_operand(state, index), type);
}

static void write_result(lifter *state, ir_value value)
{
    lift_write_extended(state, lift_operand(state, 0), state->type, value);
}

static uint16_t take_flag(lifter *state, const char *modifier, ir_flag flag)
{
    return lift_accept(state, modifier) ? flag : 0;
}

static uint16_t take_scalar_flags(lifter *state, ptx_type source)
{
    uint16_t flags = take_flag(state, "sat", IR_SATURATE);
    return source == PTX_F32 || state->type == PTX_F32 ? flags | take_flag(state, "ftz", IR_FTZ) : flags;
}

static uint16_t take_narrowing_flags(lifter *state)
{
    uint16_t flags = take_flag(state, "relu", IR_RELU);
    return flags | take_flag(state, "satfinite", IR_SATURATE_FINITE);
}

/* Clamps a value to the range of an integer of `bits` bits, without changing its type. */
static ir_value saturate(ir_builder *builder, ir_value value, bool from_signed, unsigned bits, bool to_signed)
{
    unsigned source_bits = ir_type_bits(ir_type_of(builder->function, value));
    uint64_t highest = low_mask(bits - to_signed);
    if (from_signed && (!to_signed || bits < source_bits))
        value = ir_build_with_constant(builder, IR_SMAX, value, to_signed ? ~highest : 0);
    if (highest < low_mask(source_bits - from_signed))
        value = ir_build_with_constant(builder, from_signed ? IR_SMIN : IR_UMIN, value, highest);
    return value;
}

static ir_value pack_field(lifter *state, ir_builder *builder, uint32_t operand, unsigned bits)
{
    bool is_signed = ptx_type_is_signed(state->type) || state->type == PTX_S4 || state->type == PTX_S2;
    ir_value field = saturate(builder, lift_read(state, operand, PTX_S32), true, bits, is_signed);
    return is_signed ? ir_build_with_constant(builder, IR_AND, field, low_mask(bits)) : field;
}

static ir_value append_field(ir_builder *builder, ir_value high, ir_value field, unsigned bits)
{
    return ir_build_binary(builder, IR_OR, ir_build_with_constant(builder, IR_SHL, high, bits), field);
}

static void lift_pack(lifter *state, ir_builder *builder)
{
    lift_require(state, (const lift_choice[]){{"sat"}, {0}});
    lift_type(state, 0, PACKABLE);
    lift_type(state, 1, PTX_ONLY(S32));
    unsigned bits = ptx_type_bits(state->type);
    if (ptx_type_in(state->type, SUB_BYTES))
        bits = state->type == PTX_U4 || state->type == PTX_S4 ? 4 : 2;
    ir_value packed = pack_field(state, builder, 1, bits);
    if (bits < 16)
        packed = append_field(builder, lift_read(state, 3, lift_type(state, 2, PTX_ONLY(B32))), packed, bits);
    lift_write(state, 0, append_field(builder, packed, pack_field(state, builder, 2, bits), bits));
}

static void lift_to_sub_bytes(lifter *state, ir_builder *builder)
{
    lift_require(state, (const lift_choice[]){{"pack"}, {0}});
    lift_pack(state, builder);
}

static void lift_to_integer(lifter *state, ir_builder *builder)
{
    if (lift_accept(state, "pack")) {
        lift_pack(state, builder);
        return;
    }
    ptx_type source = lift_type(state, 1, INTEGERS | SCALAR_FLOATS);
    ir_type type = ptx_ir_type(state->type);
    bool is_signed = ptx_type_is_signed(state->type);
    uint16_t flags = take_scalar_flags(state, source);
    ir_value value = read_source(state, 1, source);
    if (ptx_type_in(source, SCALAR_FLOATS)) {
        /* Conversions from float to integer always saturate, so .sat is redundant. */
        ir_mode mode = {.flags = flags & IR_FTZ, .rounding = lift_require(state, integer_roundings)};
        write_result(state,
                     ir_build(builder, is_signed ? IR_FLOAT_TO_SIGNED : IR_FLOAT_TO_UNSIGNED, type, mode, &value, 1));
        return;
    }
    if (flags & IR_SATURATE)
        value = saturate(builder, value, ptx_type_is_signed(source), ir_type_bits(type), is_signed);
    write_result(state, ir_build_resize(builder, type, value, ptx_type_is_signed(source)));
}

static ir_rounding take_float_rounding(lifter *state, ptx_type source)
{
    if (source == state->type)
        return lift_choose(state, integer_roundings);
    if (ptx_type_in(source, INTEGERS) || ptx_type_bits(source) > ptx_type_bits(state->type))
        return lift_require(state, float_roundings);
    bool involves_bf16 = source == PTX_BF16 || state->type == PTX_BF16;
    return involves_bf16 ? lift_choose(state, float_roundings) : IR_ROUND_DEFAULT;
}

static void lift_to_float(lifter *state, ir_builder *builder)
{
    ptx_type source = lift_type(state, 1, INTEGERS | SCALAR_FLOATS);
    ir_mode mode = {.rounding = take_float_rounding(state, source)};
    mode.flags = take_scalar_flags(state, source);
    if (!mode.flags && source == PTX_F32 && ptx_type_bits(state->type) == 16 && mode.rounding <= IR_ROUND_ZERO)
        mode.flags = take_narrowing_flags(state);
    ir_op op = source == state->type && mode.rounding ? IR_FROUND : IR_FCONVERT;
    if (ptx_type_in(source, INTEGERS))
        op = ptx_type_is_signed(source) ? IR_SIGNED_TO_FLOAT : IR_UNSIGNED_TO_FLOAT;
    ir_value value = read_source(state, 1, source);
    if (source != state->type || mode.rounding || mode.flags)
        value = ir_build(builder, op, ptx_ir_type(state->type), mode, &value, 1);
    write_result(state, value);
}

static ir_encoding encoding_of(ptx_type byte_pair)
{
    return byte_pair == PTX_E4M3X2 ? IR_ENCODING_E4M3 : IR_ENCODING_E5M2;
}

/* Converts two values and packs the results. They are either two f32 operands, of which the first goes to the upper
 * lane, or the two lanes of one packed operand. */
static void convert_pair(lifter *state, ir_builder *builder, ptx_type source, ir_op op, ir_type type, ir_mode mode)
{
    ir_value lanes[2];
    ir_value first = read_source(state, 1, source);
    if (ptx_type_in(source, BYTE_PAIRS))
        first = ir_build_bitcast(builder, ir_vector_type(IR_I8, 2), first);
    lanes[0] = source == PTX_F32 ? read_source(state, 2, source) : ir_build_extract(builder, first, 0);
    lanes[1] = ir_build_extract(builder, first, 1);
    for (unsigned i = 0; i < 2; i++)
        lanes[i] = ir_build(builder, op, type, mode, &lanes[i], 1);
    write_result(state, ir_build_join(builder, ptx_ir_type(state->type), lanes, 2));
}

static void lift_to_half_pair(lifter *state, ir_builder *builder)
{
    ptx_type source = lift_type(state, 1, PTX_ONLY(F32) | (state->type == PTX_F16X2 ? BYTE_PAIRS : 0));
    ir_type half = ir_scalar_type(ptx_ir_type(state->type));
    ir_mode mode = {.rounding = lift_require(state, source == PTX_F32 ? pair_roundings : nearest_only)};
    mode.flags = source == PTX_F32 ? take_narrowing_flags(state) : take_flag(state, "relu", IR_RELU);
    if (source != PTX_F32)
        mode.kind = encoding_of(source);
    convert_pair(state, builder, source, source == PTX_F32 ? IR_FCONVERT : IR_FLOAT_DECODE, half, mode);
}

static void lift_to_byte_pair(lifter *state, ir_builder *builder)
{
    ptx_type source = lift_type(state, 1, PTX_ONLY(F32) | HALF_PAIRS);
    ir_mode mode = {.kind = encoding_of(state->type), .rounding = lift_require(state, nearest_only)};
    mode.flags = take_narrowing_flags(state);
    if (!(mode.flags & IR_SATURATE_FINITE))
        lift_invalid(state, "a conversion to .%s needs .satfinite", ptx_type_name(state->type));
    convert_pair(state, builder, source, IR_FLOAT_ENCODE, IR_I8, mode);
}

/* PTX does not specify the layout of a tf32. On NVIDIA's hardware it is an f32 with the low bits zero, and programs
 * rely on that. */
static void lift_to_tf32(lifter *state, ir_builder *builder)
{
    static const lift_choice roundings[] = {
        {"rna", IR_ROUND_AWAY}, {"rn", IR_ROUND_NEAREST}, {"rz", IR_ROUND_ZERO}, {0}};
    ir_value value = read_source(state, 1, lift_type(state, 1, PTX_ONLY(F32)));
    ir_mode mode = {.kind = IR_ENCODING_TF32, .rounding = lift_require(state, roundings)};
    mode.flags = take_narrowing_flags(state);
    value = ir_build(builder, IR_FLOAT_ENCODE, IR_I32, mode, &value, 1);
    unsigned spare_bits = format_of_type(IR_F32).fraction_bits - format_of_encoding(IR_ENCODING_TF32).fraction_bits;
    lift_write(state, 0, ir_build_with_constant(builder, IR_SHL, value, spare_bits));
}

const lift_rule lift_convert_rules[] = {
    {"cvt", INTEGERS, lift_to_integer},
    {"cvt", SUB_BYTES, lift_to_sub_bytes},
    {"cvt", SCALAR_FLOATS, lift_to_float},
    {"cvt", HALF_PAIRS, lift_to_half_pair},
    {"cvt", BYTE_PAIRS, lift_to_byte_pair},
    {"cvt", PTX_ONLY(TF32), lift_to_tf32},
    {0},
};
