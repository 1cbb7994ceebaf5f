/* Lifts the surface instructions suld, sust and sured to IR_SURFACE, which takes and returns its data as 32-bit
 * words. */
#include "ir/texture.h"
#include "ptx/lift_texels.h"

enum {
    ADDRESS_OPERANDS = 4,
    WORD_BITS = 32,
    MAX_SURFACE_BYTES = 16
};

#define SURFACE_TYPES (PTX_ONLY(B8) | PTX_BIT_TYPES)

typedef struct surface_access {
    ir_value operands[ADDRESS_OPERANDS + IR_MAX_LANES];
    uint32_t count;
    uint32_t form;
    uint32_t lanes;
    unsigned bits; /* The total width of the data. */
    uint32_t next; /* The index of the PTX operand that follows the address. */
} surface_access;

static surface_access read_access(lifter *state, uint32_t operand)
{
    static const lift_choice clamps[] = {{"trap", FORM_TRAPS}, {"clamp", FORM_CLAMPS}, {"zero", 0}, {NULL, FORM_TRAPS}};
    static const lift_choice cache_operations[] = {{"ca"}, {"cg"}, {"cs"}, {"cv"}, {"wb"}, {"wt"}, {NULL}};
    lift_choose(state, cache_operations);
    texel_address address = lift_texel_address(state, &operand, PTX_S32);
    const ir_value *at = address.coordinates;
    surface_access access = {{address.handle, at[0], at[1], address.form & FORM_VOLUME ? at[2] : address.layer},
                             ADDRESS_OPERANDS,
                             .lanes = lift_vector_length(state),
                             .next = operand};
    access.bits = access.lanes * ptx_type_bits(state->type);
    if (access.lanes > IR_MAX_LANES || access.bits > 8 * MAX_SURFACE_BYTES)
        lift_invalid(state, "a surface moves at most %d values and %d bytes at once", IR_MAX_LANES, MAX_SURFACE_BYTES);
    access.form =
        address.form | lift_choose(state, clamps) | (uint32_t)__builtin_ctz(access.bits / 8) << FORM_NUMBER_SHIFT;
    return access;
}

static ir_value build_access(ir_builder *builder, const surface_access *access, ir_texel_access kind)
{
    ir_value value =
        ir_build(builder, IR_SURFACE, IR_TEXEL_TYPE, (ir_mode){.kind = kind}, access->operands, access->count);
    return ir_with_immediate(builder, value, access->form);
}

static bool is_formatted(lifter *state)
{
    static const lift_choice kinds[] = {{"b", false}, {"p", true}, {NULL}};
    return lift_require(state, kinds);
}

static void lift_load(lifter *state, ir_builder *builder)
{
    if (is_formatted(state))
        lift_invalid(state, "a surface is loaded unformatted, with .b");
    surface_access access = read_access(state, 1);
    ir_value texel = build_access(builder, &access, IR_TEXEL_LOAD);
    const ptx_operand *destinations = lift_vector_items(state, lift_operand(state, 0), access.lanes);
    unsigned bits = ptx_type_bits(state->type);
    for (uint32_t i = 0; i < access.lanes; i++) {
        ir_value value = ir_build_extract(builder, texel, i * bits / WORD_BITS);
        if (bits > WORD_BITS) {
            ir_value high = ir_build_extract(builder, texel, i * bits / WORD_BITS + 1);
            value = ir_build_join(builder, IR_I64, IR_OPERANDS(value, high));
        } else {
            value = ir_build_with_constant(builder, IR_USHR, value, i * bits % WORD_BITS);
            value = ir_build_resize(builder, ir_integer_type(bits), value, false);
        }
        lift_write_extended(state, &destinations[i], state->type, value);
    }
}

/* Packs the instruction's data into `count` words, and appends them to the access's operands. */
static void read_data(lifter *state, surface_access *access, uint32_t count)
{
    ir_builder *builder = &state->builder;
    ir_value *words = access->operands + access->count;
    access->count += count;
    for (uint32_t i = 0; i < count; i++)
        words[i] = ir_constant(builder->function, IR_I32, 0);
    const ptx_operand *sources = lift_vector_items(state, lift_operand(state, access->next), access->lanes);
    unsigned bits = ptx_type_bits(state->type);
    for (uint32_t i = 0; i < access->lanes; i++) {
        ir_value value = lift_read_chopped(state, &sources[i], state->type);
        ir_value *word = &words[i * bits / WORD_BITS];
        if (bits >= WORD_BITS) {
            ir_build_split(builder, value, word, bits / WORD_BITS);
            continue;
        }
        value = ir_build_with_constant(builder, IR_SHL, ir_build_resize(builder, IR_I32, value, false),
                                       i * bits % WORD_BITS);
        *word = ir_build_binary(builder, IR_OR, *word, value);
    }
}

static void lift_store(lifter *state, ir_builder *builder)
{
    bool formats = is_formatted(state);
    if (formats && state->type != PTX_B32)
        lift_invalid(state, "a formatted store takes .b32 channels");
    surface_access access = read_access(state, 0);
    read_data(state, &access, IR_MAX_LANES);
    build_access(builder, &access, formats ? IR_TEXEL_ENCODE : IR_TEXEL_STORE);
}

static void lift_reduction(lifter *state, ir_builder *builder)
{
    bool is_signed = ptx_type_is_signed(state->type);
    const lift_choice operations[] = {{"add", IR_ATOMIC_ADD},
                                      {"and", IR_ATOMIC_AND},
                                      {"or", IR_ATOMIC_OR},
                                      {"min", is_signed ? IR_ATOMIC_SMIN : IR_ATOMIC_UMIN},
                                      {"max", is_signed ? IR_ATOMIC_SMAX : IR_ATOMIC_UMAX},
                                      {NULL}};
    surface_access access = read_access(state, 0);
    if (access.lanes > 1)
        lift_invalid(state, "a reduction takes one value");
    if (is_formatted(state)) {
        /* A formatted x counts texels, and is scaled to bytes here. It is first clamped, far outside any surface, so
         * that the product cannot overflow and land inside. */
        const int32_t limit = INT32_MAX / MAX_SURFACE_BYTES;
        ir_value x = ir_build_with_constant(builder, IR_SMIN, access.operands[1], limit);
        x = ir_build_with_constant(builder, IR_SMAX, x, (uint64_t)-limit);
        access.operands[1] = ir_build_with_constant(builder, IR_MUL, x, access.bits / 8);
        access.form |= FORM_SIGN_OF_TEXEL;
    }
    access.operands[access.count++] = ir_constant(builder->function, IR_I32, lift_require(state, operations));
    read_data(state, &access, access.bits / WORD_BITS);
    build_access(builder, &access, access.bits > WORD_BITS ? IR_TEXEL_REDUCE_WIDE : IR_TEXEL_REDUCE);
}

const lift_rule lift_surface_rules[] = {
    {"suld", SURFACE_TYPES, lift_load},
    {"sust", SURFACE_TYPES, lift_store},
    {"sured", PTX_WIDE_INTEGER_TYPES | PTX_WIDE_BIT_TYPES, lift_reduction},
    {"suq", PTX_ONLY(B32), lift_surface_query},
    {0},
};
