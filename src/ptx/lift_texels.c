/* Lifts the handles and coordinates of texture and surface instructions, and the queries txq, suq and istypep. A handle
 * is the address of a texture_record, so a query is a load from that record. */
#include "ptx/lift_texels.h"

#include "ir/texture.h"

#include <stddef.h>

enum {
    AXES_MASK = 3,
    LAYERED = 1 << 2,
    CUBE = 1 << 3,
    MULTISAMPLED = 1 << 4
};

static ir_value read_handle(lifter *state, const ptx_operand *operand)
{
    if (operand->kind == PTX_OPERAND_VARIABLE && ptx_type_category(operand->variable->type) != PTX_OPAQUE)
        lift_invalid(state, "'%s' is no texture or surface", operand->variable->name);
    return lift_read_operand(state, operand, PTX_B64);
}

ir_value lift_read_word(lifter *state, const ptx_operand *operand, ptx_type type)
{
    return ir_build_bitcast(&state->builder, IR_I32, lift_read_operand(state, operand, type));
}

static const ptx_operand *leading_items(const lifter *state, const ptx_operand *vector, uint32_t count)
{
    bool has_more = vector->kind == PTX_OPERAND_VECTOR && vector->count > count && vector->count <= IR_MAX_LANES;
    return lift_vector_items(state, vector, has_more ? vector->count : count);
}

static void read_words(lifter *state, const ptx_operand *items, unsigned axes, ptx_type type, ir_value *words)
{
    for (unsigned axis = 0; axis < 3; axis++)
        words[axis] =
            axis < axes ? lift_read_word(state, &items[axis], type) : ir_constant(state->builder.function, IR_I32, 0);
}

void lift_read_axes(lifter *state, const ptx_operand *vector, unsigned axes, ptx_type type, ir_value *words)
{
    read_words(state, leading_items(state, vector, axes), axes, type, words);
}

/* Returns the handle and the coordinates. Early PTX wrote them as two operands, without the brackets. */
static const ptx_operand *read_pair(lifter *state, uint32_t *next)
{
    const ptx_operand *first = lift_operand(state, (*next)++);
    if (first->kind != PTX_OPERAND_ADDRESS) {
        lift_operand(state, (*next)++);
        return first;
    }
    if (first->count == 3)
        lift_unsupported(state, "a sampler apart from its texture is not supported; compile for texmode_unified");
    if (first->count != 2)
        lift_invalid(state, "expected [handle, {coordinates}]");
    return first->items;
}

texel_address lift_texel_address(lifter *state, uint32_t *next, ptx_type coordinate_type)
{
    static const lift_choice geometries[] = {
        {"1d", 1},
        {"2d", 2},
        {"3d", 3},
        {"a1d", 1 | LAYERED},
        {"a2d", 2 | LAYERED},
        {"cube", 3 | CUBE},
        {"acube", 3 | CUBE | LAYERED},
        {"2dms", MULTISAMPLED},
        {"a2dms", MULTISAMPLED},
        {NULL},
    };
    uint32_t geometry = lift_require(state, geometries);
    if (geometry & MULTISAMPLED)
        lift_unsupported(state, "there are no multisampled textures, as CUDA cannot make one");
    if (geometry & CUBE && coordinate_type != PTX_F32)
        lift_invalid(state, "a cube needs .f32 coordinates");
    const ptx_operand *pair = read_pair(state, next);
    texel_address address = {read_handle(state, &pair[0]), .coordinate_type = coordinate_type,
                             .axes = geometry & AXES_MASK, .is_cube = geometry & CUBE};
    address.form = (address.axes > 1 ? FORM_HAS_ROWS : 0) | (address.axes > 2 && !address.is_cube ? FORM_VOLUME : 0);
    bool has_layer = geometry & LAYERED;
    const ptx_operand *items = leading_items(state, &pair[1], address.axes + has_layer);
    address.layer = has_layer ? lift_read_word(state, items, PTX_U32) : ir_constant(state->builder.function, IR_I32, 0);
    read_words(state, items + has_layer, address.axes, coordinate_type, address.coordinates);
    return address;
}

static ir_value read_field(ir_builder *builder, ir_value handle, size_t offset)
{
    ir_mode mode = {.space = IR_SPACE_GLOBAL, .flags = IR_READ_ONLY};
    return ir_build_load(builder, IR_I32, mode, ir_build_with_constant(builder, IR_ADD, handle, offset));
}

#define FIELD(member) offsetof(texture_record, member)

static ir_value has_flag(ir_builder *builder, ir_value handle, uint32_t flag)
{
    ir_value bit = ir_build_with_constant(builder, IR_AND, read_field(builder, handle, FIELD(flags)), flag);
    return ir_build_compare_constant(builder, IR_NOT_EQUAL, bit, 0);
}

/* A query is encoded as the offset of a field in the record, or as one of these. */
enum {
    QUERY_FLAG = 1 << 16, /* Tests the record's flag that is given in the low bits. */
    QUERY_ZERO = QUERY_FLAG
};

#define COMMON_QUERIES                                                                            \
    {"width", FIELD(size[0])}, {"height", FIELD(size[1])}, {"depth", FIELD(size[2])},             \
        {"channel_data_type", FIELD(channel_data_type)}, {"channel_order", FIELD(channel_order)}, \
    {                                                                                             \
        "array_size", FIELD(array_size)                                                           \
    }

static void query(lifter *state, const lift_choice *queries, bool has_level)
{
    ir_builder *builder = &state->builder;
    uint32_t asked = lift_require(state, queries);
    const ptx_operand *operand = lift_operand(state, 1);
    if (operand->kind != PTX_OPERAND_ADDRESS || operand->count != 1)
        lift_invalid(state, "expected a handle in brackets");
    ir_value handle = read_handle(state, operand->items);
    ir_value one = ir_constant(builder->function, IR_I32, 1);
    ir_value answer = asked & QUERY_FLAG ? ir_build_select(builder, has_flag(builder, handle, asked ^ QUERY_FLAG), one,
                                                           ir_constant(builder->function, IR_I32, 0))
                                         : read_field(builder, handle, asked);
    if (asked == FIELD(size[2]))
        answer = ir_build_select(builder, has_flag(builder, handle, RECORD_VOLUME), answer, one);
    if (has_level) {
        if (asked < FIELD(size[0]) || asked > FIELD(size[2]))
            lift_invalid(state, "only a size can be asked of a level");
        answer = ir_build_binary(builder, IR_USHR, answer, lift_read(state, 2, PTX_U32));
        answer = ir_build_binary(builder, IR_UMAX, answer, one);
    }
    lift_write(state, 0, answer);
}

void lift_texture_query(lifter *state, ir_builder *builder)
{
    static const lift_choice queries[] = {
        COMMON_QUERIES,
        {"num_mipmap_levels", FIELD(mipmap_levels)},
        {"num_samples", QUERY_ZERO},
        {"normalized_coords", QUERY_FLAG | RECORD_NORMALIZED_COORDINATES},
        {"force_unnormalized_coords", QUERY_ZERO},
        {"filter_mode", QUERY_FLAG | RECORD_LINEAR_FILTER},
        {"addr_mode_0", FIELD(address_modes[0])},
        {"addr_mode_1", FIELD(address_modes[1])},
        {"addr_mode_2", FIELD(address_modes[2])},
        {NULL},
    };
    (void)builder;
    query(state, queries, lift_accept(state, "level"));
}

void lift_surface_query(lifter *state, ir_builder *builder)
{
    static const lift_choice queries[] = {COMMON_QUERIES, {"memory_layout", QUERY_ZERO}, {NULL}};
    (void)builder;
    query(state, queries, false);
}

void lift_handle_test(lifter *state, ir_builder *builder)
{
    ir_value is_surface = has_flag(builder, read_handle(state, lift_operand(state, 1)), RECORD_SURFACE);
    if (state->type == PTX_SAMPLERREF)
        lift_write(state, 0, ir_constant(builder->function, IR_PRED, false));
    else
        lift_write(state, 0, state->type == PTX_SURFREF ? is_surface : ir_build_unary(builder, IR_NOT, is_surface));
}
