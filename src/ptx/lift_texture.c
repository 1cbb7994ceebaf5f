/* Lifts the texture instructions tex and tld4. Calls to builtins turn a cube map's direction into a layer and 2D
 * coordinates, and gradients into a level of detail, so the IR needs neither cube maps nor gradients. */
#include "ir/texture.h"
#include "ptx/builtins.h"
#include "ptx/lift_texels.h"
#include "ptx/linker.h"

#include <string.h>

enum {
    AXES = 3,
    IMAGE_OPERANDS = 9
};

typedef enum level_source {
    BASE_LEVEL,
    GIVEN_LEVEL,
    LEVEL_OF_GRADIENTS
} level_source;

static ir_value word(lifter *state, uint32_t value)
{
    return ir_constant(state->builder.function, IR_I32, value);
}

/* Calls a builtin, and stores the 32-bit words that it returns in `results`. */
static void call_builtin(lifter *state, const char *name, const ir_value *arguments, uint32_t count, ir_value *results)
{
    ir_builder *builder = &state->builder;
    const ptx_function *source = ptx_find_builtin(state->linker->module->context, name);
    const ir_function *callee = ptx_link_function(state->linker, source, builder->location);
    ir_value call = ir_build(builder, IR_CALL, IR_VOID, IR_PLAIN, arguments, count);
    ir_with_immediate(builder, call, callee->index);
    for (uint32_t i = 0; i < callee->results.count; i++)
        results[i] = ir_with_immediate(builder, ir_build(builder, IR_RESULT, IR_I32, IR_PLAIN, &call, 1), i);
}

static ir_value read_level(lifter *state, const texel_address *address, level_source source, uint32_t *next)
{
    if (source == BASE_LEVEL)
        return word(state, 0);
    ir_value arguments[1 + 3 * AXES] = {address->handle};
    ir_value level;
    if (source == GIVEN_LEVEL) {
        level = lift_read_word(state, lift_operand(state, (*next)++), address->coordinate_type);
        if (address->coordinate_type == PTX_S32)
            return level;
    } else {
        if (address->coordinate_type == PTX_S32)
            lift_unsupported(state, "gradients need .f32 coordinates");
        lift_read_axes(state, lift_operand(state, (*next)++), address->axes, PTX_F32, arguments + 1);
        lift_read_axes(state, lift_operand(state, (*next)++), address->axes, PTX_F32, arguments + 1 + AXES);
        memcpy(arguments + 1 + AXES + AXES, address->coordinates, sizeof address->coordinates);
        if (address->is_cube)
            call_builtin(state, "level_on_cube", arguments, COUNT_OF(arguments), &level);
        else
            call_builtin(state, "level_of_gradients", arguments, COUNT_OF(arguments) - AXES, &level);
    }
    call_builtin(state, "limit_level", IR_OPERANDS(address->handle, level), &level);
    return level;
}

/* Reads the optional texel offsets. They are added directly to integer coordinates. For float coordinates they are
 * returned, packed into one word. */
static ir_value read_offsets(lifter *state, texel_address *address, uint32_t index)
{
    ir_builder *builder = &state->builder;
    ir_value packed = word(state, 0);
    bool has_offsets = lift_has_operand(state, index) && lift_operand(state, index)->kind == PTX_OPERAND_VECTOR;
    if (lift_has_operand(state, index + has_offsets))
        lift_unsupported(state, "there are no depth textures to compare with, as CUDA cannot make one");
    if (!has_offsets)
        return packed;
    if (address->is_cube)
        lift_invalid(state, "a cube takes no offsets");
    ir_value offsets[AXES];
    lift_read_axes(state, lift_operand(state, index), address->axes, PTX_S32, offsets);
    for (unsigned axis = 0; axis < address->axes; axis++) {
        if (address->coordinate_type == PTX_S32) {
            address->coordinates[axis] = ir_build_binary(builder, IR_ADD, address->coordinates[axis], offsets[axis]);
            continue;
        }
        ir_value field = ir_build_with_constant(builder, IR_AND, offsets[axis], (1U << OFFSET_BITS) - 1);
        field = ir_build_with_constant(builder, IR_SHL, field, (uint64_t)axis * OFFSET_BITS);
        packed = ir_build_binary(builder, IR_OR, packed, field);
    }
    return packed;
}

static void write_channels(lifter *state, ir_value texel)
{
    ir_builder *builder = &state->builder;
    uint32_t count = state->type == PTX_F16X2 ? 2 : IR_MAX_LANES;
    if (lift_vector_length(state) != count)
        lift_invalid(state, "the result is a .v%u", count);
    ir_value channels[IR_MAX_LANES];
    for (unsigned i = 0; i < IR_MAX_LANES; i++) {
        channels[i] = ir_build_extract(builder, texel, i);
        if (!ptx_type_in(state->type, PTX_WORD_TYPES))
            channels[i] = ir_build_bitcast(builder, IR_F32, channels[i]);
        if (ptx_type_in(state->type, PTX_HALF_TYPES))
            channels[i] =
                ir_build(builder, IR_FCONVERT, IR_F16, (ir_mode){.rounding = IR_ROUND_NEAREST}, channels + i, 1);
    }
    const ptx_operand *destinations = lift_vector_items(state, lift_operand(state, 0), count);
    size_t packed = IR_MAX_LANES / count;
    for (size_t i = 0; i < count; i++)
        lift_write_operand(state, &destinations[i], ir_build_vector(builder, channels + i * packed, (uint32_t)packed));
    const ptx_operand *is_resident = lift_second(state, 0);
    if (is_resident)
        lift_write_operand(state, is_resident, ir_constant(builder->function, IR_PRED, true));
}

static void read_texture(lifter *state, ir_texel_access kind, level_source source, uint32_t channel)
{
    ir_builder *builder = &state->builder;
    ptx_type coordinate_type = lift_type(state, 1, PTX_ONLY(F32) | (kind == IR_TEXEL_SAMPLE ? PTX_ONLY(S32) : 0));
    uint32_t next = 1;
    texel_address address = lift_texel_address(state, &next, coordinate_type);
    if (kind == IR_TEXEL_GATHER && address.axes != 2 && !address.is_cube)
        lift_invalid(state, "only 2-D textures and cubes can be gathered from");
    ir_value level = read_level(state, &address, source, &next);
    ir_value offsets = read_offsets(state, &address, next);
    ir_value *at = address.coordinates;
    if (address.is_cube)
        call_builtin(state, "project_on_cube", IR_OPERANDS(address.handle, at[0], at[1], at[2], address.layer), at);
    else if (address.axes < AXES)
        at[2] = address.layer;
    ir_value operands[] = {address.handle, at[0], at[1], at[2], level, offsets};
    bool is_fetch = coordinate_type == PTX_S32;
    ir_mode mode = {.kind = is_fetch ? IR_TEXEL_FETCH : kind, .flags = IR_READ_ONLY};
    ir_value texel = ir_build(builder, IR_TEXTURE, IR_TEXEL_TYPE, mode, operands, COUNT_OF(operands) - is_fetch);
    uint32_t form = address.form | channel << FORM_NUMBER_SHIFT;
    ir_with_immediate(builder, texel, form | (ptx_type_in(state->type, PTX_WORD_TYPES) ? FORM_INTEGERS : 0));
    write_channels(state, texel);
}

/* Lifts tex.image, the private instruction that IMAGE_ACCESS in shaders/builtins/texels.h emits. */
static void lift_image_access(lifter *state, ir_builder *builder)
{
    ir_mode mode = {.kind = (uint8_t)lift_integer_constant(state, 1)};
    const ptx_operand *items = lift_vector_items(state, lift_operand(state, 2), IMAGE_OPERANDS);
    ir_value operands[IMAGE_OPERANDS];
    for (unsigned i = 0; i < IMAGE_OPERANDS; i++)
        operands[i] = lift_read_operand(state, &items[i], PTX_B32);
    bool is_texture = mode.kind < IR_TEXEL_LOAD;
    mode.flags = is_texture ? IR_READ_ONLY : 0;
    ir_value texel = ir_build(builder, is_texture ? IR_SAMPLED_IMAGE : IR_STORAGE_IMAGE, IR_TEXEL_TYPE, mode, operands,
                              IMAGE_OPERANDS);
    items = lift_vector_items(state, lift_operand(state, 0), IR_MAX_LANES);
    for (unsigned i = 0; i < IR_MAX_LANES; i++)
        lift_write_operand(state, &items[i], ir_build_extract(builder, texel, i));
}

static void lift_sample(lifter *state, ir_builder *builder)
{
    static const lift_choice sources[] = {
        {"base", BASE_LEVEL}, {"level", GIVEN_LEVEL}, {"grad", LEVEL_OF_GRADIENTS}, {NULL, BASE_LEVEL}};
    if (!builder->location.line && lift_accept(state, "image")) {
        lift_image_access(state, builder);
        return;
    }
    lift_type(state, 0, PTX_WORD_TYPES | PTX_ONLY(F32) | PTX_ONLY(F16) | PTX_ONLY(F16X2));
    read_texture(state, IR_TEXEL_SAMPLE, lift_choose(state, sources), 0);
}

static void lift_gather(lifter *state, ir_builder *builder)
{
    static const lift_choice channels[] = {{"r", 0}, {"g", 1}, {"b", 2}, {"a", 3}, {NULL}};
    (void)builder;
    read_texture(state, IR_TEXEL_GATHER, BASE_LEVEL, lift_require(state, channels));
}

const lift_rule lift_texture_rules[] = {
    {"tex", 0, lift_sample},
    {"tld4", PTX_WORD_TYPES | PTX_ONLY(F32), lift_gather},
    {"txq", PTX_ONLY(B32), lift_texture_query},
    {"istypep", PTX_ONLY(TEXREF) | PTX_ONLY(SAMPLERREF) | PTX_ONLY(SURFREF), lift_handle_test},
    {0},
};
