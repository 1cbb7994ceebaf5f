/* Helpers for the float lowering: tests of constant operands, and builders of native operations and of calls of
 * builtins. float_lowering.h describes each. */
#include "lower/float_lowering.h"

enum {
    MAX_BUILTIN_ARGUMENTS = 5
};

bool float_is_constant_within(const float_lowering *state, ir_value x, int least, int most)
{
    const ir_instruction *constant = ir_at(state->builder->function, x);
    float_format format = format_of_type(constant->type);
    uint64_t magnitude = constant->immediate & format_nan(format);
    return constant->op == IR_CONSTANT && magnitude >= format_power_of_two(format, least) &&
           magnitude <= format_power_of_two(format, most);
}

bool float_is_at_least(const ir_function *function, ir_value x, int exponent)
{
    float_format format = format_of_type(ir_type_of(function, x));
    if (ir_op_of(function, x) == IR_BITCAST && ir_type_is_integer(ir_type_of(function, ir_operand(function, x, 0))))
        x = ir_operand(function, x, 0);
    ir_op op = ir_op_of(function, x);
    ir_value bounds[] = {x, x};
    if (op == IR_OR || op == IR_SELECT) {
        bounds[0] = ir_operand(function, x, 1);
        bounds[1] = ir_operand(function, x, op == IR_OR ? 1 : 2);
    }
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        const ir_instruction *bound = ir_at(function, bounds[i]);
        if (bound->op != IR_CONSTANT || (bound->immediate & format_nan(format)) < format_power_of_two(format, exponent))
            return false;
    }
    return true;
}

bool float_has_constant_zero(const float_lowering *state, const float_operation *operation)
{
    for (uint32_t i = 0; i < operation->count; i++) {
        const ir_instruction *operand = ir_at(state->builder->function, operation->operands[i]);
        if (operand->op == IR_CONSTANT && !(operand->immediate & format_nan(format_of_type(operand->type))))
            return true;
    }
    return false;
}

void float_set_doubts(float_lowering *state, unsigned doubts)
{
    while (state->value_doubts.count < state->builder->function->value_count)
        array_push(state->scratch, &state->value_doubts, state->doubts);
    state->doubts = doubts;
}

ir_value float_rounding_of(const float_lowering *state, const float_operation *operation)
{
    return float_constant(state, IR_I32,
                          float_is_directed(operation->mode) ? operation->mode.rounding : IR_ROUND_NEAREST);
}

float_operation float_read_operation(const ir_function *function, ir_value value)
{
    const ir_instruction *instruction = ir_at(function, value);
    float_operation operation = {instruction->op, instruction->type, IR_VOID, instruction->mode,
                                 instruction->operand_count};
    for (uint32_t i = 0; i < operation.count; i++)
        operation.operands[i] = ir_operand(function, value, i);
    operation.source = ir_type_of(function, operation.operands[0]);
    return operation;
}

ir_value float_build_choice(float_lowering *state, ir_value condition, ir_value if_true, ir_value if_false)
{
    if (ir_is_constant(state->builder->function, condition))
        return float_is_constant(state, condition, true) ? if_true : if_false;
    return ir_build_select(state->builder, condition, if_true, if_false);
}

ir_value float_build_both(float_lowering *state, ir_value a, ir_value b)
{
    if (ir_is_constant(state->builder->function, b))
        return float_build_choice(state, b, a, b);
    if (ir_is_constant(state->builder->function, a))
        return float_build_choice(state, a, b, a);
    return ir_build_binary(state->builder, IR_AND, a, b);
}

ir_value float_build_on_sign_bit(float_lowering *state, ir_op op, ir_value x)
{
    ir_builder *builder = state->builder;
    ir_type type = ir_type_of(builder->function, x);
    ir_value bits = op == IR_FABS ? ir_build_magnitude_bits(builder, x)
                                  : ir_build_with_constant(builder, IR_XOR, ir_build_bits(builder, x),
                                                           format_sign(format_of_type(type)));
    return ir_build_bitcast(builder, type, bits);
}

ir_value float_build_flag(float_lowering *state, ir_value condition)
{
    return float_build_choice(state, condition, float_constant(state, IR_I32, 1), float_constant(state, IR_I32, 0));
}

ir_value float_build_native(float_lowering *state, const float_operation *operation)
{
    ir_mode mode = {.flags = IR_NATIVE, .kind = operation->mode.kind, .rounding = operation->mode.rounding};
    /* An approximate operation stays so only if the target has instructions for that. IR_ROUND_DEFAULT would let the
     * driver contract operations, but Vulkan cannot allow that without also allowing reassociation, which breaks
     * compensated sums. So only fast math keeps it. */
    if (float_is_approximate(mode) && float_traits_of(state, IR_F32)->has_estimates)
        mode.rounding = IR_ROUND_APPROXIMATE;
    else if (float_is_approximate(mode) || mode.rounding == IR_ROUND_DEFAULT)
        mode.rounding = state->fast ? IR_ROUND_DEFAULT : IR_ROUND_NEAREST;
    if (state->flushing && (operation->type == IR_F32 || operation->source == IR_F32))
        mode.flags |= IR_FTZ;
    return ir_build(state->builder, operation->op, operation->type, mode, operation->operands, operation->count);
}

ir_value float_build(float_lowering *state, ir_op op, const ir_value *operands, uint32_t count)
{
    ir_type type = ir_type_of(state->builder->function, operands[0]);
    return ir_build(state->builder, op, type, (ir_mode){.rounding = IR_ROUND_NEAREST}, operands, count);
}

ir_value float_build_convert(float_lowering *state, ir_type type, ir_rounding rounding, ir_value x)
{
    if (ir_type_of(state->builder->function, x) == type)
        return x;
    return ir_build(state->builder, IR_FCONVERT, type, (ir_mode){.rounding = rounding}, &x, 1);
}

ir_value float_build_call(float_lowering *state, const char *name, ir_type type, const ir_value *operands,
                          uint32_t count)
{
    ir_builder *builder = state->builder;
    uint32_t index = pass_link_builtin(state->pass, name);
    const ir_function *callee = state->pass->module->functions.items[index];
    ir_value arguments[MAX_BUILTIN_ARGUMENTS];
    for (uint32_t i = 0; i < count; i++)
        arguments[i] =
            ir_build_resize(builder, callee->parameters.items[i], ir_build_bits(builder, operands[i]), false);
    ir_value call = ir_build(builder, IR_BUILTIN, callee->results.items[0], IR_PLAIN, arguments, count);
    ir_with_immediate(builder, call, index);
    return ir_build_bitcast(builder, type, ir_build_resize(builder, ir_integer_type(ir_type_bits(type)), call, false));
}
