/* Lifts mov, including its packing and unpacking forms, and cvta and isspacep, which convert and test addresses. */
#include "ptx/lift.h"
#include "ptx/linker.h"

static bool is_vector(const ptx_operand *operand)
{
    return operand->kind == PTX_OPERAND_VECTOR && operand->count > 1;
}

static ptx_type piece_type(const lifter *state, const ptx_operand *vector)
{
    unsigned bits = ptx_type_bits(state->type) / vector->count;
    if ((vector->count != 2 && vector->count != IR_MAX_LANES) || bits < 8)
        lift_invalid(state, ".%s cannot be packed from %u pieces", ptx_type_name(state->type), vector->count);
    return lift_bit_type(bits);
}

static ir_value read_packed(lifter *state, const ptx_operand *source)
{
    ptx_type type = piece_type(state, source);
    ir_value pieces[IR_MAX_LANES];
    for (uint32_t i = 0; i < source->count; i++)
        pieces[i] = lift_read_operand(state, &source->items[i], type);
    return ir_build_join(&state->builder, ptx_ir_type(state->type), pieces, source->count);
}

static void write_unpacked(lifter *state, const ptx_operand *destination, ir_value value)
{
    piece_type(state, destination);
    ir_value pieces[IR_MAX_LANES];
    ir_build_split(&state->builder, value, pieces, destination->count);
    for (uint32_t i = 0; i < destination->count; i++)
        lift_write_operand(state, &destination->items[i], pieces[i]);
}

/* The source may also be a vector special register, such as %tid. */
static void move_vector(lifter *state, uint32_t count)
{
    const ptx_operand *source = lift_operand(state, 1);
    if (count > IR_MAX_LANES && source->kind == PTX_OPERAND_NAME)
        lift_invalid(state, "a special register has at most %d elements", IR_MAX_LANES);
    ir_value values[LIFT_MAX_ELEMENTS];
    for (uint32_t i = 0; i < count; i++) {
        ptx_operand element = source->kind == PTX_OPERAND_NAME ? *source : lift_vector_items(state, source, count)[i];
        if (source->kind == PTX_OPERAND_NAME)
            element.selector = (ptx_word){&"xyzw"[i], 1};
        values[i] = lift_read_operand(state, &element, state->type);
    }
    const ptx_operand *destinations = lift_vector_items(state, lift_operand(state, 0), count);
    for (uint32_t i = 0; i < count; i++)
        lift_write_operand(state, &destinations[i], values[i]);
}

static void lift_move(lifter *state, ir_builder *builder)
{
    (void)builder;
    uint32_t count = lift_vector_length(state);
    if (count > 1) {
        move_vector(state, count);
        return;
    }
    const ptx_operand *destination = lift_operand(state, 0);
    const ptx_operand *source = lift_operand(state, 1);
    ir_value value = is_vector(source) ? read_packed(state, source) : lift_read_operand(state, source, state->type);
    if (is_vector(destination))
        write_unpacked(state, destination, value);
    else
        lift_write_operand(state, destination, value);
}

/* In cvta and isspacep, a plain .param means the kernel's parameters, even in a device function. */
static ptx_space window_space(lifter *state)
{
    ptx_space space = lift_accept(state, "param") ? PTX_SPACE_KERNEL_PARAM : lift_space(state);
    if (space == PTX_SPACE_GENERIC)
        lift_invalid(state, "expected a state space");
    return space;
}

static void lift_convert_address(lifter *state, ir_builder *builder)
{
    if (state->type != PTX_U64)
        lift_unsupported(state, "a generic address needs a register of 64 bits");
    ptx_space space = window_space(state);
    const ptx_operand *source = lift_operand(state, 1);
    if (source->kind == PTX_OPERAND_VARIABLE && source->variable->space == PTX_SPACE_PARAM)
        space = PTX_SPACE_PARAM;
    ir_value address = lift_fit_address(state, space, lift_read(state, 1, PTX_U64));
    if (lift_accept(state, "to"))
        lift_write(state, 0, ir_build_resize(builder, IR_I64, address, false));
    else
        lift_write(state, 0, lift_to_generic(builder, lift_ir_space(space), address));
}

static ir_value is_constant_address(lifter *state, ir_value address)
{
    ir_builder *builder = &state->builder;
    uint64_t size = state->linker->program->constant_bytes;
    if (!size)
        return ir_constant(builder->function, IR_PRED, false);
    ir_value offset = ir_build_binary(builder, IR_SUB, address, ir_build_hidden(builder, HIDDEN_VARIABLES, 0));
    return ir_build_compare_constant(builder, IR_LESS, offset, size);
}

/* PTX puts the window of kernel parameters inside the global window, so isspacep.global is true for them. */
static void lift_is_space(lifter *state, ir_builder *builder)
{
    ptx_space space = window_space(state);
    ir_value address = lift_read(state, 1, PTX_U64);
    if (ir_space_has_window(lift_ir_space(space))) {
        lift_write(state, 0, ir_build_in_window(builder, lift_ir_space(space), address));
        return;
    }
    ir_value result = is_constant_address(state, address);
    if (space == PTX_SPACE_GLOBAL) {
        result = ir_build_binary(builder, IR_OR, result, ir_build_in_window(builder, IR_SPACE_SHARED, address));
        result = ir_build_binary(builder, IR_OR, result, ir_build_in_window(builder, IR_SPACE_LOCAL, address));
        result = ir_build_unary(builder, IR_NOT, result);
    }
    lift_write(state, 0, result);
}

const lift_rule lift_move_rules[] = {
    {"mov", PTX_REGISTER_TYPES | PTX_ONLY(PRED) | PTX_ONLY(B128) | PTX_ONLY(F16), lift_move},
    {"cvta", PTX_ADDRESS_TYPES, lift_convert_address},
    {"isspacep", 0, lift_is_space},
    {0},
};
