/* Lifts state spaces, the addresses of variables, and address operands such as [%rd1+4]. */
#include "ptx/lift.h"
#include "ptx/linker.h"
#include "support/bits.h"

#include <string.h>

enum {
    CALL_PARAMETER_ALIGNMENT = 8 /* Parameters are copied to and from calls in pieces of up to this size. */
};

ptx_space lift_space(lifter *state)
{
    /* A cluster always has one block here, so the cluster's shared memory is that block's. */
    static const lift_choice spaces[] = {
        {"global", PTX_SPACE_GLOBAL},      {"shared", PTX_SPACE_SHARED},
        {"local", PTX_SPACE_LOCAL},        {"const", PTX_SPACE_CONST},
        {"shared::cta", PTX_SPACE_SHARED}, {"shared::cluster", PTX_SPACE_SHARED},
        {"param::func", PTX_SPACE_PARAM},  {"param::entry", PTX_SPACE_KERNEL_PARAM},
        {NULL, PTX_SPACE_GENERIC},
    };
    if (lift_accept(state, "param"))
        return state->source->is_kernel ? PTX_SPACE_KERNEL_PARAM : PTX_SPACE_PARAM;
    return lift_choose(state, spaces);
}

ir_space lift_ir_space(ptx_space space)
{
    static const ir_space spaces[] = {
        [PTX_SPACE_GENERIC] = IR_SPACE_GENERIC,    [PTX_SPACE_GLOBAL] = IR_SPACE_GLOBAL,
        [PTX_SPACE_CONST] = IR_SPACE_GLOBAL,       [PTX_SPACE_SHARED] = IR_SPACE_SHARED,
        [PTX_SPACE_LOCAL] = IR_SPACE_LOCAL,        [PTX_SPACE_PARAM] = IR_SPACE_LOCAL,
        [PTX_SPACE_KERNEL_PARAM] = IR_SPACE_PARAM, [PTX_SPACE_TEX] = IR_SPACE_NONE,
    };
    return spaces[space];
}

static ir_symbol make_symbol(lifter *state, const ptx_variable *variable)
{
    ir_function *function = state->builder.function;
    ir_symbol symbol = {.name = arena_string(function->module->memory, variable->name, strlen(variable->name)),
                        .location = function->location.line ? variable->location : NO_LOCATION,
                        .space = lift_ir_space(variable->space),
                        .size = variable->size,
                        .alignment = variable->alignment,
                        .offset = variable->offset,
                        .owner = IR_NO_FUNCTION,
                        .dynamic = variable->space == PTX_SPACE_SHARED && variable->is_unsized};
    if (!symbol.space || variable->type == PTX_SAMPLERREF)
        lift_unsupported(state, "'%s' is a sampler, or is in .tex space, which are not supported", variable->name);
    if (variable->has_fields)
        lift_unsupported(state, "'%s' has an initialiser; give those fields when creating its texture", variable->name);
    if (variable->linkage == PTX_EXTERN && !symbol.dynamic)
        lift_invalid(state, "no module defines the variable '%s'; link the one that does", variable->name);
    if (symbol.space == IR_SPACE_GLOBAL && variable->module->program != state->linker->program)
        lift_unsupported(state, "a builtin cannot have a module variable");
    if (symbol.space != IR_SPACE_GLOBAL && symbol.size > MAX_WINDOW_BYTES)
        lift_unsupported(state, "'%s' is larger than the 16 MiB that shared and local memory allow", variable->name);
    if (symbol.space == IR_SPACE_LOCAL && variable->in_function)
        symbol.owner = function->index;
    if (variable->space == PTX_SPACE_PARAM)
        symbol.alignment = (uint32_t)max_u64(symbol.alignment, CALL_PARAMETER_ALIGNMENT);
    return symbol;
}

static ir_value load_managed_shift(lifter *state)
{
    ir_builder *builder = &state->builder;
    ir_value word = ir_build_with_constant(builder, IR_ADD, ir_build_hidden(builder, HIDDEN_VARIABLES, 0),
                                           ptx_managed_shift_offset(state->linker->program));
    return ir_build_load(builder, IR_I64, (ir_mode){.space = IR_SPACE_GLOBAL, .flags = IR_READ_ONLY}, word);
}

static ir_value symbol_address(lifter *state, const ptx_variable *variable)
{
    if (variable->space == PTX_SPACE_PARAM && variable->is_unsized) {
        const ptx_variable_array *parameters = &state->source->parameters;
        if (!parameters->count || variable != array_last(parameters))
            lift_invalid(state, "'%s' needs a size, as it is not the function's last parameter", variable->name);
        return ir_argument(state->builder.function, state->builder.function->parameters.count - 1);
    }
    ptx_linker *linker = state->linker;
    uintptr_t key = (uintptr_t)variable;
    uint32_t *slot = variable->in_function ? map_slot(state->scratch, &state->symbols, &key, sizeof key)
                                           : map_slot(linker->memory, &linker->symbols, &key, sizeof key);
    if (!*slot)
        *slot = ir_add_symbol(linker->module, make_symbol(state, variable)) + 1;
    ir_value address = ir_address(state->builder.function, *slot - 1);
    if (!variable->is_managed || variable->space != PTX_SPACE_GLOBAL)
        return address;
    return ir_build_binary(&state->builder, IR_ADD, address, load_managed_shift(state));
}

static ir_value add_offset(ir_builder *builder, ir_value address, uint64_t offset)
{
    return offset ? ir_build_with_constant(builder, IR_ADD, address, offset) : address;
}

/* Reads a register or constant at its own width, ignoring any offset. */
static ir_value read_base(lifter *state, const ptx_operand *operand)
{
    unsigned bits = lift_register_bits(state, operand);
    ptx_operand base = *operand;
    base.offset = 0;
    return lift_read_operand(state, &base, bits == 16 || bits == 32 ? lift_bit_type(bits) : PTX_B64);
}

ir_value lift_variable_address(lifter *state, const ptx_operand *operand)
{
    ir_builder *builder = &state->builder;
    const ptx_variable *variable = operand->variable;
    ir_value address = add_offset(builder, symbol_address(state, variable), operand->offset);
    if (operand->kind != PTX_OPERAND_ELEMENT)
        return address;
    if (operand->count != 1 || operand->items->kind > PTX_OPERAND_CONSTANT)
        lift_invalid(state, "an array takes one index, which is a register or a constant");
    ir_type type = ir_type_of(builder->function, address);
    ir_value index = ir_build_resize(builder, type, read_base(state, operand->items), true);
    index = add_offset(builder, index, operand->items->offset);
    uint64_t stride = (uint64_t)ptx_type_bits(variable->type) / 8 * variable->lanes;
    return ir_build_binary(builder, IR_ADD, address, ir_build_with_constant(builder, IR_MUL, index, stride));
}

ir_value lift_to_generic(ir_builder *builder, ir_space space, ir_value address)
{
    if (!ir_space_has_window(space))
        return address;
    return ir_build(builder, IR_TO_GENERIC, IR_I64, (ir_mode){.space = space}, &address, 1);
}

/* A .const address is a 64-bit global address here, but PTX may keep it in a 32-bit register. The lost high word is
 * recovered from the address of the buffer that holds the module's variables. */
ir_value lift_fit_address(lifter *state, ptx_space space, ir_value address)
{
    ir_builder *builder = &state->builder;
    ir_type type = ir_address_type(lift_ir_space(space));
    if (space == PTX_SPACE_CONST && ir_op_of(builder->function, address) == IR_ZERO_EXTEND)
        address = ir_operand(builder->function, address, 0);
    if (ir_type_bits(ir_type_of(builder->function, address)) >= ir_type_bits(type) || type == IR_I32)
        return ir_build_resize(builder, type, address, false);
    if (space != PTX_SPACE_CONST)
        lift_unsupported(state, "a global or generic address needs a register of 64 bits");
    ir_value base = ir_build_hidden(builder, HIDDEN_VARIABLES, 0);
    ir_value offset = ir_build_resize(builder, IR_I32, address, false);
    offset = ir_build_binary(builder, IR_SUB, offset, ir_build_resize(builder, IR_I32, base, false));
    return ir_build_binary(builder, IR_ADD, base, ir_build_resize(builder, IR_I64, offset, false));
}

static bool is_parameter_space(ptx_space space)
{
    return space == PTX_SPACE_PARAM || space == PTX_SPACE_KERNEL_PARAM;
}

ir_value lift_address(lifter *state, const ptx_operand *operand, ptx_space space, ir_mode *mode)
{
    if (operand->kind == PTX_OPERAND_ADDRESS && operand->count == 1)
        operand = operand->items;
    else if (operand->kind != PTX_OPERAND_ELEMENT)
        lift_invalid(state, "expected an address in brackets");
    ir_value address;
    if (operand->kind == PTX_OPERAND_VARIABLE || operand->kind == PTX_OPERAND_ELEMENT) {
        ptx_space own = operand->variable->space;
        if (space != own && space != PTX_SPACE_GENERIC && !(is_parameter_space(space) && is_parameter_space(own)) &&
            !(space == PTX_SPACE_LOCAL && own == PTX_SPACE_PARAM))
            lift_invalid(state, "'%s' is in another state space", operand->variable->name);
        space = own;
        address = lift_variable_address(state, operand);
    } else {
        address =
            add_offset(&state->builder, lift_fit_address(state, space, read_base(state, operand)), operand->offset);
    }
    mode->space = lift_ir_space(space);
    if (space == PTX_SPACE_CONST || space == PTX_SPACE_KERNEL_PARAM)
        mode->flags |= IR_READ_ONLY;
    return address;
}
