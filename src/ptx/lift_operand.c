/* Reads and writes the operands of instructions. Within a block, reading a register gives the IR value that was last
 * written to it. Between blocks the value goes through an IR variable of integer type, because PTX's registers hold
 * untyped bits. */
#include "ptx/lift.h"

static noreturn void fail_at(const lifter *state, const ptx_operand *operand, const char *cause)
{
    context_fail(arena_context(state->scratch), PTX2SPV_ERROR_INPUT, operand->location, "in '%.*s': %s",
                 PTX_WORD_ARGUMENTS(state->statement->spelling), cause);
}

const ptx_operand *lift_operand(lifter *state, uint32_t index)
{
    if (!lift_has_operand(state, index))
        lift_invalid(state, "expected at least %u operands, found %u", index + 1, state->statement->operand_count);
    state->unused_operands &= ~(1U << index);
    return &state->statement->operands[index];
}

const ptx_operand *lift_second(lifter *state, uint32_t index)
{
    state->unused_seconds &= ~(1U << index);
    return lift_operand(state, index)->second;
}

uint64_t lift_integer_constant(lifter *state, uint32_t index)
{
    const ptx_operand *operand = lift_operand(state, index);
    if (operand->kind != PTX_OPERAND_CONSTANT || operand->constant.kind > PTX_CONSTANT_UNSIGNED)
        fail_at(state, operand, "expected an integer constant");
    return operand->constant.bits;
}

unsigned lift_register_bits(const lifter *state, const ptx_operand *operand)
{
    return operand->kind == PTX_OPERAND_REGISTER ? ptx_type_bits(state->body->registers.items[operand->index].type) : 0;
}

const ptx_operand *lift_vector_items(const lifter *state, const ptx_operand *operand, uint32_t count)
{
    if (operand->kind == PTX_OPERAND_VECTOR && operand->count == count)
        return operand->items;
    if (count == 1 && operand->kind != PTX_OPERAND_VECTOR)
        return operand;
    text cause = {.memory = state->scratch};
    text_printf(&cause, "expected a vector of %u", count);
    fail_at(state, operand, text_string(&cause));
}

static noreturn void fail_width(const lifter *state, const ptx_operand *operand, unsigned bits)
{
    text cause = {.memory = state->scratch};
    if (bits == 1)
        text_printf(&cause, "'%.*s' is not a predicate", PTX_WORD_ARGUMENTS(operand->name));
    else
        text_printf(&cause, "'%.*s' is not a register of %u bits", PTX_WORD_ARGUMENTS(operand->name), bits);
    fail_at(state, operand, text_string(&cause));
}

static const char *register_name(lifter *state, uint32_t index)
{
    lift_register *known = &state->registers.items[index];
    ptx_word name = state->body->registers.items[index].name;
    if (!known->name)
        known->name = arena_string(state->builder.function->module->memory, name.text, name.length);
    return known->name;
}

static ir_value read_register(lifter *state, const ptx_operand *operand, unsigned bits)
{
    if (lift_register_bits(state, operand) != bits)
        fail_width(state, operand, bits);
    ir_builder *builder = &state->builder;
    lift_register *known = &state->registers.items[operand->index];
    if (!known->value || known->block != builder->block) {
        if (!known->variable)
            known->variable =
                ir_add_variable(builder->function, ir_integer_type(bits), register_name(state, operand->index)) + 1;
        known->block = builder->block;
        known->value = ir_build_get(builder, known->variable - 1);
        known->write = 0;
    }
    if (!operand->offset)
        return known->value;
    if (!ir_type_is_integer(ir_integer_type(bits)))
        fail_at(state, operand, "this register cannot take an offset");
    return ir_build_with_constant(builder, IR_ADD, ir_build_bitcast(builder, ir_integer_type(bits), known->value),
                                  operand->offset);
}

static ir_value read_constant(lifter *state, const ptx_operand *operand, ptx_type type)
{
    uint64_t bits;
    if (!ptx_constant_bits(operand->constant, type, &bits))
        fail_at(state, operand,
                ptx_type_category(type) == PTX_FLOAT ? "expected a float, such as 1.0 or 0f3F800000"
                                                     : "expected an integer");
    ir_function *function = state->builder.function;
    if (type != PTX_B128)
        return ir_constant(function, ir_integer_type(ptx_type_bits(type)), bits);
    uint64_t high = operand->constant.kind == PTX_CONSTANT_SIGNED && (int64_t)bits < 0 ? UINT64_MAX : 0;
    ir_value low = ir_constant(function, IR_I64, bits);
    ir_value halves[] = {low, ir_constant(function, IR_I64, high)};
    return ir_build_vector(&state->builder, halves, 2);
}

/* A .texref or .surfref variable holds a handle, and its name as an operand means that handle and not its address. */
static ir_value read_reference(lifter *state, const ptx_operand *operand)
{
    ir_mode mode = {.space = lift_ir_space(operand->variable->space)};
    mode.flags = mode.space == IR_SPACE_LOCAL ? 0 : IR_READ_ONLY;
    return ir_build_load(&state->builder, IR_I64, mode, lift_variable_address(state, operand));
}

/* Reads an address or a special register, and resizes it from its own width to `bits`. */
static ir_value read_named(lifter *state, const ptx_operand *operand, unsigned bits)
{
    ir_value value;
    if (operand->kind == PTX_OPERAND_NAME)
        value = lift_special_register(state, operand);
    else if (operand->kind == PTX_OPERAND_FUNCTION)
        value = ir_constant(state->builder.function, IR_I64, operand->function->address + operand->offset);
    else if (ptx_type_category(operand->variable->type) == PTX_OPAQUE)
        value = read_reference(state, operand);
    else
        value = lift_variable_address(state, operand);
    if (operand->kind == PTX_OPERAND_FUNCTION && !operand->function->body.cursor)
        lift_invalid(state, "no module defines the function '%s'", operand->function->name);
    bool is_predicate = ir_type_of(state->builder.function, value) == IR_PRED;
    if (is_predicate != (bits == 1) || bits == IR_MAX_TYPE_BITS)
        fail_width(state, operand, bits);
    return ir_build_resize(&state->builder, ir_integer_type(bits), value, false);
}

static const ptx_operand *without_braces(const ptx_operand *operand)
{
    return operand->kind == PTX_OPERAND_VECTOR && operand->count == 1 ? operand->items : operand;
}

static ir_value read_bits(lifter *state, const ptx_operand *operand, ptx_type type)
{
    switch (operand->kind) {
    case PTX_OPERAND_REGISTER:
        return read_register(state, operand, ptx_type_bits(type));
    case PTX_OPERAND_CONSTANT:
        return read_constant(state, operand, type);
    case PTX_OPERAND_VARIABLE:
    case PTX_OPERAND_ELEMENT:
    case PTX_OPERAND_FUNCTION:
    case PTX_OPERAND_NAME:
        return read_named(state, operand, ptx_type_bits(type));
    default:
        fail_at(state, operand, "expected a register or a constant");
    }
}

ir_value lift_read_operand(lifter *state, const ptx_operand *operand, ptx_type type)
{
    operand = without_braces(operand);
    if (operand->negated || (operand->inverted && type != PTX_PRED) ||
        (operand->selector.length && operand->kind != PTX_OPERAND_NAME))
        fail_at(state, operand, "this instruction takes its operand plain");
    ir_value value = ir_build_bitcast(&state->builder, ptx_ir_type(type), read_bits(state, operand, type));
    return operand->inverted ? ir_build_unary(&state->builder, IR_NOT, value) : value;
}

void lift_write_operand(lifter *state, const ptx_operand *operand, ir_value value)
{
    operand = without_braces(operand);
    if (operand->kind == PTX_OPERAND_SINK)
        return;
    if (operand->kind == PTX_OPERAND_NAME)
        lift_invalid(state, "'%.*s' is not declared", PTX_WORD_ARGUMENTS(operand->name));
    if (operand->kind != PTX_OPERAND_REGISTER || operand->negated || operand->inverted || operand->offset ||
        operand->selector.length)
        fail_at(state, operand, "expected a register to write");
    ir_builder *builder = &state->builder;
    ir_instruction *written = ir_at(builder->function, value);
    if (lift_register_bits(state, operand) != ir_type_bits(written->type))
        fail_width(state, operand, ir_type_bits(written->type));
    if (!written->name && written->block != IR_NO_BLOCK)
        written->name = register_name(state, operand->index);
    lift_register *known = &state->registers.items[operand->index];
    if (!known->write || known->block != builder->block) {
        array_push(state->scratch, &state->writes, (lift_last_write){operand->index, builder->block});
        known->write = state->writes.count;
    }
    known->block = builder->block;
    known->value = state->writes.items[known->write - 1].value = value;
}

ir_value lift_read(lifter *state, uint32_t index, ptx_type type)
{
    return lift_read_operand(state, lift_operand(state, index), type);
}

void lift_write(lifter *state, uint32_t index, ir_value value)
{
    lift_write_operand(state, lift_operand(state, index), value);
}

ptx_type lift_bit_type(unsigned bits)
{
    return bits == 1 ? PTX_PRED : (ptx_type)(PTX_B8 + __builtin_ctz(bits / 8));
}

ir_value lift_read_chopped(lifter *state, const ptx_operand *operand, ptx_type type)
{
    ir_builder *builder = &state->builder;
    unsigned bits = lift_register_bits(state, without_braces(operand));
    if (bits <= ptx_type_bits(type))
        return lift_read_operand(state, operand, type);
    ir_value wide = ir_build_extract(builder, lift_read_operand(state, operand, lift_bit_type(bits)), 0);
    ir_value chopped = ir_build_resize(builder, ir_integer_type(ptx_type_bits(type)), wide, false);
    return ir_build_bitcast(builder, ptx_ir_type(type), chopped);
}

void lift_write_extended(lifter *state, const ptx_operand *operand, ptx_type type, ir_value value)
{
    ir_builder *builder = &state->builder;
    unsigned bits = lift_register_bits(state, without_braces(operand));
    if (bits > ptx_type_bits(type)) {
        bool is_signed = ptx_type_is_signed(type);
        value = ir_build_bitcast(builder, ir_integer_type(ptx_type_bits(type)), value);
        value = ir_build_resize(builder, ir_scalar_type(ir_integer_type(bits)), value, is_signed);
        if (bits == IR_MAX_TYPE_BITS) {
            ir_value high = ir_build_with_constant(builder, is_signed ? IR_SSHR : IR_USHR, value, 64);
            value = ir_build_vector(builder, IR_OPERANDS(value, high));
        }
    }
    lift_write_operand(state, operand, value);
}
