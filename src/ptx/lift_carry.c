/* Lifts extended-precision arithmetic, which uses the carry flag. The flag behaves as on NVIDIA's hardware, which
 * computes a - b as a + ~b + 1: after a subtraction it is set if there was no borrow. The difference is visible only in
 * a chain that mixes additions and subtractions. */
#include "ptx/lift.h"

static void add(lifter *state, ir_value a, ir_value b, ir_value carry, bool writes_carry)
{
    ir_builder *builder = &state->builder;
    ir_type type = ptx_ir_type(state->type);
    ir_value one = ir_constant(builder->function, type, 1);
    ir_value partial = ir_build_binary(builder, IR_ADD, a, b);
    ir_value carried = ir_build_select(builder, carry, one, ir_constant(builder->function, type, 0));
    ir_value sum = ir_build_binary(builder, IR_ADD, partial, carried);
    if (writes_carry) {
        ir_value first = ir_build_compare(builder, IR_LESS, partial, a);
        ir_value second = ir_build_compare(builder, IR_LESS, sum, partial);
        ir_build_set(builder, state->carry, ir_build_binary(builder, IR_OR, first, second));
    }
    lift_write(state, 0, sum);
}

static ir_value carry_in(lifter *state, bool reads_carry, bool otherwise)
{
    ir_builder *builder = &state->builder;
    return reads_carry ? ir_build_get(builder, state->carry) : ir_constant(builder->function, IR_PRED, otherwise);
}

void lift_add_with_carry(lifter *state, ir_op op, bool reads_carry, bool writes_carry)
{
    ir_value a = lift_read(state, 1, state->type);
    ir_value b = lift_read(state, 2, state->type);
    if (op == IR_SUB)
        b = ir_build_unary(&state->builder, IR_NOT, b);
    add(state, a, b, carry_in(state, reads_carry, op == IR_SUB), writes_carry);
}

void lift_multiply_with_carry(lifter *state, bool reads_carry, bool writes_carry)
{
    const lift_choice parts[] = {
        {"lo", IR_MUL}, {"hi", ptx_type_is_signed(state->type) ? IR_SMUL_HIGH : IR_UMUL_HIGH}, {NULL}};
    ir_op op = lift_require(state, parts);
    ir_value a = lift_read(state, 1, state->type);
    ir_value product = ir_build_binary(&state->builder, op, a, lift_read(state, 2, state->type));
    ir_value addend = lift_read(state, 3, state->type);
    add(state, product, addend, carry_in(state, reads_carry, false), writes_carry);
}

static void lift_chained(lifter *state, ir_builder *builder)
{
    (void)builder;
    bool writes_carry = lift_accept(state, "cc");
    if (state->rule->variant == IR_MUL)
        lift_multiply_with_carry(state, true, writes_carry);
    else
        lift_add_with_carry(state, state->rule->variant, true, writes_carry);
}

const lift_rule lift_carry_rules[] = {
    {"addc", PTX_WIDE_INTEGER_TYPES, lift_chained, IR_ADD},
    {"subc", PTX_WIDE_INTEGER_TYPES, lift_chained, IR_SUB},
    {"madc", PTX_WIDE_INTEGER_TYPES, lift_chained, IR_MUL},
    {0},
};
