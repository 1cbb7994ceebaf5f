/* Lifts calls and the instructions that use the stack. A .param variable is treated as local memory. At a call it is
 * loaded and passed as a few integers, its pieces (see ptx_passing_type()), so that promoting memory to registers later
 * leaves only plain values. An unsized array, which holds variadic arguments, is passed by address. */
#include "ptx/lift.h"
#include "ptx/linker.h"
#include "ptx/parser.h"
#include "support/bits.h"

#include <string.h>

enum {
    STACK_ALIGNMENT = 8
};

typedef ARRAY(ir_value) value_array;

static const ir_mode local_access = {.space = IR_SPACE_LOCAL};

static bool is_parameter_variable(const ptx_operand *operand)
{
    return operand->kind == PTX_OPERAND_VARIABLE && operand->variable->space == PTX_SPACE_PARAM;
}

/* Returns a variable with the type and size in which the operand is passed. A constant or a sink has none of its own,
 * so it takes those of `parameter`. */
static ptx_variable shape_of(lifter *state, const ptx_operand *operand, const ptx_variable *parameter)
{
    if (is_parameter_variable(operand))
        return *operand->variable;
    const ptx_operand *element = operand->kind == PTX_OPERAND_VECTOR ? operand->items : operand;
    if (element->kind != PTX_OPERAND_REGISTER) {
        if (!parameter)
            lift_invalid(state, "expected a register or a .param variable");
        return *parameter;
    }
    ptx_variable shape = {.module = state->source->module, .lanes = element == operand ? 1 : operand->count};
    shape.type = state->body->registers.items[element->index].type;
    shape.size = (uint64_t)ptx_type_bits(shape.type) / 8 * shape.lanes;
    if (shape.lanes == 3 || shape.lanes > IR_MAX_LANES || shape.size > IR_MAX_TYPE_BITS / 8 ||
        (shape.lanes > 1 && shape.type == PTX_PRED))
        lift_invalid(state, "no parameter has the shape of this vector");
    return shape;
}

static ir_value piece_address(lifter *state, const ptx_operand *operand, ir_type piece, uint32_t index)
{
    ptx_operand part = *operand;
    part.offset = (uint64_t)index * ir_type_bytes(piece);
    return lift_variable_address(state, &part);
}

static void read_pieces(lifter *state, const ptx_operand *operand, const ptx_variable *parameter, value_array *values)
{
    ir_builder *builder = &state->builder;
    if (parameter && parameter->is_unsized) {
        if (!is_parameter_variable(operand))
            lift_invalid(state, "an array is passed in a .param variable");
        array_push(state->scratch, values, lift_variable_address(state, operand));
        return;
    }
    ptx_variable shape = shape_of(state, operand, parameter);
    uint32_t count;
    ir_type piece = ptx_passing_type(&shape, &count);
    array_reserve(state->scratch, values, values->count + count);
    ir_value *pieces = values->items + values->count;
    values->count += count;
    if (is_parameter_variable(operand)) {
        for (uint32_t i = 0; i < count; i++)
            pieces[i] = ir_build_load(builder, piece, local_access, piece_address(state, operand, piece, i));
        return;
    }
    if (shape.type != PTX_PRED && shape.size * 8 != (uint64_t)ptx_type_bits(shape.type) * shape.lanes)
        lift_invalid(state, "an array is passed in a .param variable");
    const ptx_operand *elements = lift_vector_items(state, operand, shape.lanes);
    ir_value lanes[IR_MAX_LANES];
    for (uint32_t i = 0; i < shape.lanes; i++) {
        ir_value lane = lift_read_operand(state, &elements[i], shape.type);
        lanes[i] = ir_build_bitcast(builder, ir_integer_type(ptx_type_bits(shape.type)), lane);
    }
    ir_build_split(builder, ir_build_vector(builder, lanes, shape.lanes), pieces, count);
}

/* Stores pieces into an operand, and returns how many it used. */
static uint32_t write_pieces(lifter *state, const ptx_operand *operand, const ptx_variable *parameter,
                             const ir_value *pieces)
{
    ir_builder *builder = &state->builder;
    ptx_variable shape = shape_of(state, operand, parameter);
    uint32_t count;
    ir_type piece = ptx_passing_type(&shape, &count);
    if (is_parameter_variable(operand)) {
        for (uint32_t i = 0; i < count; i++)
            ir_build_store(builder, local_access, piece_address(state, operand, piece, i), pieces[i]);
    } else if (operand->kind != PTX_OPERAND_SINK) {
        if (operand->kind != PTX_OPERAND_REGISTER && operand->kind != PTX_OPERAND_VECTOR)
            lift_invalid(state, "expected a register or a .param variable for the result");
        ir_value lanes[IR_MAX_LANES];
        ir_value whole = ir_build_join(builder, ir_integer_type(ir_type_bits(piece) * count), pieces, count);
        ir_build_split(builder, whole, lanes, shape.lanes);
        for (uint32_t i = 0; i < shape.lanes; i++)
            lift_write_operand(state, &lift_vector_items(state, operand, shape.lanes)[i], lanes[i]);
    }
    return count;
}

static bool is_variadic(const ptx_function *function)
{
    return function && function->parameters.count && array_last(&function->parameters)->is_unsized;
}

void lift_prologue(lifter *state)
{
    if (state->source->is_kernel)
        return;
    ir_function *function = state->builder.function;
    ir_value *arguments = arena_new_array(state->scratch, ir_value, function->parameters.count);
    for (uint32_t i = 0; i < function->parameters.count; i++)
        arguments[i] = ir_argument(function, i);
    for (uint32_t i = 0; i < state->source->parameters.count - is_variadic(state->source); i++)
        arguments += write_pieces(state, &state->body->parameters[i], state->source->parameters.items[i], arguments);
}

void lift_return(lifter *state)
{
    value_array results = {0};
    for (uint32_t i = 0; i < state->source->results.count; i++)
        read_pieces(state, &state->body->results[i], NULL, &results);
    ir_build(&state->builder, IR_RETURN, IR_VOID, IR_PLAIN, results.items, results.count);
}

void lift_restore_stack(lifter *state)
{
    ir_function *function = state->builder.function;
    ir_builder builder = ir_builder_before(function, ir_block_at(function, IR_ENTRY_BLOCK)->first);
    ir_value top = ir_build(&builder, IR_STACK_TOP, IR_I32, IR_PLAIN, NULL, 0);
    ir_for_each_value (function, value) {
        if (ir_op_of(function, value) != IR_RETURN)
            continue;
        builder = ir_builder_before(function, value);
        ir_build(&builder, IR_SET_STACK_TOP, IR_VOID, IR_PLAIN, &top, 1);
    }
}

typedef struct call_site {
    const ptx_operand *results; /* `results` and `arguments` are list operands, which may be empty. */
    const ptx_operand *arguments;
    const ptx_operand *callee;
    const ptx_function *prototype; /* NULL for a call through a table that is filled at run time. */
    bool omits_array;
} call_site;

static const ptx_function *first_in_table(const lifter *state, const ptx_operand *table)
{
    if (table->kind != PTX_OPERAND_VARIABLE)
        lift_invalid(state, "expected a table of functions, or the label of a .callprototype or .calltargets");
    const ptx_variable *variable = table->variable;
    return variable->relocations.count ? ptx_relocation_target(variable, variable->relocations.items).function : NULL;
}

static call_site read_call_site(lifter *state)
{
    static const ptx_operand nothing = {.kind = PTX_OPERAND_LIST};
    call_site site = {&nothing, &nothing};
    uint32_t next = 0;
    if (lift_operand(state, next)->kind == PTX_OPERAND_LIST)
        site.results = lift_operand(state, next++);
    site.callee = lift_operand(state, next++);
    if (lift_has_operand(state, next) && lift_operand(state, next)->kind == PTX_OPERAND_LIST)
        site.arguments = lift_operand(state, next++);
    if (site.callee->kind == PTX_OPERAND_FUNCTION) {
        site.prototype = site.callee->function;
        if (site.prototype->is_kernel || lift_has_operand(state, next))
            lift_invalid(state, "a direct call takes a .func and its arguments");
    } else if (site.callee->kind == PTX_OPERAND_NAME) {
        lift_invalid(state, "'%.*s' is not declared", PTX_WORD_ARGUMENTS(site.callee->name));
    } else if (lift_operand(state, next)->kind == PTX_OPERAND_LABEL) {
        site.prototype = state->body->labels.items[lift_operand(state, next)->index].prototype;
    } else {
        site.prototype = first_in_table(state, lift_operand(state, next));
    }
    site.omits_array = is_variadic(site.prototype) && site.arguments->count == site.prototype->parameters.count - 1;
    if (site.prototype && (site.prototype->parameters.count != site.arguments->count + site.omits_array ||
                           site.prototype->results.count != site.results->count))
        lift_invalid(state, "'%s' takes %u arguments and gives %u results", site.prototype->name,
                     site.prototype->parameters.count, site.prototype->results.count);
    return site;
}

static ir_type_array result_types(lifter *state, const call_site *site)
{
    ir_type_array types = {0};
    for (uint32_t i = 0; i < site->results->count; i++) {
        ptx_variable shape =
            shape_of(state, &site->results->items[i], site->prototype ? site->prototype->results.items[i] : NULL);
        uint32_t count;
        ir_type piece = ptx_passing_type(&shape, &count);
        while (count--)
            array_push(state->scratch, &types, piece);
    }
    return types;
}

static ir_value build_call(lifter *state, const call_site *site, const ir_type_array *results)
{
    ir_builder *builder = &state->builder;
    bool is_direct = site->callee->kind == PTX_OPERAND_FUNCTION;
    value_array operands = {0};
    if (!is_direct)
        array_push(state->scratch, &operands, lift_read_operand(state, site->callee, PTX_U64));
    for (uint32_t i = 0; i < site->arguments->count; i++)
        read_pieces(state, &site->arguments->items[i], site->prototype ? site->prototype->parameters.items[i] : NULL,
                    &operands);
    if (site->omits_array)
        array_push(state->scratch, &operands, ir_constant(builder->function, IR_I32, 0));
    ir_type_array parameters = {0};
    for (uint32_t i = !is_direct; i < operands.count; i++)
        array_push(state->scratch, &parameters, ir_type_of(builder->function, operands.items[i]));
    if (!is_direct) {
        ptx_link_call_targets(state->linker, &parameters, results);
        return ir_build(builder, IR_CALL_INDIRECT, IR_VOID, IR_PLAIN, operands.items, operands.count);
    }
    const ir_function *callee = ptx_link_function(state->linker, site->prototype, site->callee->location);
    if (!ir_same_types(&callee->parameters, &parameters) || !ir_same_types(&callee->results, results))
        lift_invalid(state, "the sizes of the arguments or results differ from those of '%s'", callee->name);
    ir_value call = ir_build(builder, IR_CALL, IR_VOID, IR_PLAIN, operands.items, operands.count);
    return ir_with_immediate(builder, call, callee->index);
}

/* Builtins get the address of the services buffer by calling __ptx2spv_services(), which is defined nowhere and is
 * replaced here. A builtin is recognised by having no source location. */
static bool asks_for_services(const lifter *state, const call_site *site)
{
    return !state->builder.location.line && site->prototype && !strcmp(site->prototype->name, "__ptx2spv_services");
}

static void lift_call(lifter *state, ir_builder *builder)
{
    lift_accept(state, "uni");
    call_site site = read_call_site(state);
    ir_type_array types = result_types(state, &site);
    ir_value *results = arena_new_array(state->scratch, ir_value, types.count + 1);
    if (asks_for_services(state, &site)) {
        results[0] = ir_build_hidden(builder, HIDDEN_SERVICES, 0);
    } else {
        ir_value call = build_call(state, &site, &types);
        for (uint32_t i = 0; i < types.count; i++)
            results[i] =
                ir_with_immediate(builder, ir_build(builder, IR_RESULT, types.items[i], IR_PLAIN, &call, 1), i);
    }
    for (uint32_t i = 0; i < site.results->count; i++)
        results += write_pieces(state, &site.results->items[i],
                                site.prototype ? site.prototype->results.items[i] : NULL, results);
}

static void write_pointer(lifter *state, ir_value address)
{
    lift_write(state, 0, ir_build_resize(&state->builder, ptx_ir_type(state->type), address, false));
}

static void lift_stack_save(lifter *state, ir_builder *builder)
{
    write_pointer(state, ir_build(builder, IR_STACK_TOP, IR_I32, IR_PLAIN, NULL, 0));
}

static void lift_stack_restore(lifter *state, ir_builder *builder)
{
    ir_value top = ir_build_resize(builder, IR_I32, lift_read(state, 0, state->type), false);
    ir_build(builder, IR_SET_STACK_TOP, IR_VOID, IR_PLAIN, &top, 1);
}

static ir_value round_up(ir_builder *builder, ir_value value, uint64_t alignment)
{
    return ir_build_with_constant(builder, IR_AND, ir_build_with_constant(builder, IR_ADD, value, alignment - 1),
                                  -alignment);
}

/* The size is clamped to far more than any stack holds, so that a huge request is reported as a stack overflow instead
 * of wrapping around. */
static void lift_alloca(lifter *state, ir_builder *builder)
{
    state->uses_alloca = true;
    uint64_t alignment = lift_has_operand(state, 2) ? lift_integer_constant(state, 2) : STACK_ALIGNMENT;
    if (!is_power_of_two(alignment) || alignment > PTX_MAX_ALIGNMENT)
        lift_invalid(state, "the alignment must be a power of two, of at most %d", PTX_MAX_ALIGNMENT);
    ir_value size = ir_build_with_constant(builder, IR_UMIN, lift_read(state, 1, state->type), INT32_MAX);
    size = round_up(builder, ir_build_resize(builder, IR_I32, size, false), STACK_ALIGNMENT);
    ir_value start = ir_build(builder, IR_STACK_TOP, IR_I32, IR_PLAIN, NULL, 0);
    start = round_up(builder, start, max_u64(alignment, STACK_ALIGNMENT));
    ir_value top = ir_build_binary(builder, IR_ADD, start, size);
    ir_build(builder, IR_SET_STACK_TOP, IR_VOID, IR_PLAIN, &top, 1);
    write_pointer(state, start);
}

const lift_rule lift_call_rules[] = {
    {"call", 0, lift_call},
    {"alloca", PTX_ADDRESS_TYPES, lift_alloca},
    {"stacksave", PTX_ADDRESS_TYPES, lift_stack_save},
    {"stackrestore", PTX_ADDRESS_TYPES, lift_stack_restore},
    {0},
};
