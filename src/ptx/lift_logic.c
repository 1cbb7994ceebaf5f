/* Lifts logic and shifts (PTX ISA, "Logic and Shift Instructions"), and the byte permutation prmt. */
#include "ptx/lift.h"

#define LOGIC_TYPES (PTX_BIT_TYPES | PTX_ONLY(PRED))

static void lift_logic(lifter *state, ir_builder *builder)
{
    ir_value a = lift_read(state, 1, state->type);
    lift_write(state, 0, ir_build_binary(builder, state->rule->variant, a, lift_read(state, 2, state->type)));
}

static void lift_not(lifter *state, ir_builder *builder)
{
    lift_write(state, 0, ir_build_unary(builder, IR_NOT, lift_read(state, 1, state->type)));
}

static void lift_logical_not(lifter *state, ir_builder *builder)
{
    ir_type type = ptx_ir_type(state->type);
    ir_value is_zero = ir_build_compare_constant(builder, IR_EQUAL, lift_read(state, 1, state->type), 0);
    ir_value one = ir_constant(builder->function, type, 1);
    lift_write(state, 0, ir_build_select(builder, is_zero, one, ir_constant(builder->function, type, 0)));
}

static void lift_shift(lifter *state, ir_builder *builder)
{
    ir_value a = lift_read(state, 1, state->type);
    lift_write(state, 0, ir_build_binary(builder, state->rule->variant, a, lift_read(state, 2, PTX_U32)));
}

ir_value lift_limited_count(lifter *state, ir_value count)
{
    static const lift_choice modes[] = {{"clamp", IR_UMIN}, {"wrap", IR_AND}, {NULL}};
    ir_op op = lift_require(state, modes);
    return ir_build_with_constant(&state->builder, op, count, op == IR_UMIN ? 32 : 31);
}

static void lift_funnel_shift(lifter *state, ir_builder *builder)
{
    static const lift_choice directions[] = {{"l", true}, {"r", false}, {NULL}};
    bool is_left = lift_require(state, directions);
    ir_value low = lift_read(state, 1, PTX_B32);
    ir_value high = lift_read(state, 2, PTX_B32);
    ir_value count = lift_limited_count(state, lift_read(state, 3, PTX_U32));
    ir_value rest = ir_build_binary(builder, IR_SUB, ir_constant(builder->function, IR_I32, 32), count);
    high = ir_build_binary(builder, IR_SHL, high, is_left ? count : rest);
    low = ir_build_binary(builder, IR_USHR, low, is_left ? rest : count);
    lift_write(state, 0, ir_build_binary(builder, IR_OR, high, low));
}

/* A bitwise select: takes each bit from `on_one` where `selector` has a 1, and from `on_zero` elsewhere. Constant
 * inputs are simplified. */
static ir_value choose_bits(ir_builder *builder, ir_value selector, ir_value on_one, ir_value on_zero)
{
    ir_value zeros = ir_constant(builder->function, IR_I32, 0);
    ir_value ones = ir_constant(builder->function, IR_I32, UINT32_MAX);
    if (on_one == on_zero)
        return on_one;
    if (on_zero == zeros)
        return on_one == ones ? selector : ir_build_binary(builder, IR_AND, selector, on_one);
    if (on_one == ones)
        return ir_build_binary(builder, IR_OR, selector, on_zero);
    ir_value inverse = ir_build_unary(builder, IR_NOT, selector);
    if (on_one == zeros)
        return on_zero == ones ? inverse : ir_build_binary(builder, IR_AND, inverse, on_zero);
    if (on_zero == ones)
        return ir_build_binary(builder, IR_OR, inverse, on_one);
    ir_value kept = ir_build_binary(builder, IR_AND, selector, on_one);
    return ir_build_binary(builder, IR_OR, kept, ir_build_binary(builder, IR_AND, inverse, on_zero));
}

/* Builds the function whose truth table lop3 gives, by Shannon expansion from the last input to the first. Comparing
 * the two halves of a table shows when the cofactors are equal, which needs no operation, or complementary, which needs
 * only an XOR:
 *
 *     lop3.b32 d, a, b, c, 0x96;    // becomes a ^ (b ^ c)
 */
static ir_value look_up_bits(ir_builder *builder, unsigned table, const ir_value *inputs)
{
    ir_value values[8];
    for (unsigned i = 0; i < 8; i++)
        values[i] = ir_constant(builder->function, IR_I32, table >> i & 1 ? UINT32_MAX : 0);
    for (unsigned width = 1, input = 2; width < 8; width *= 2, input--) {
        unsigned mask = (1U << width) - 1;
        for (unsigned i = 0; i < 8; i += 2 * width) {
            unsigned difference = (table >> i ^ table >> (i + width)) & mask;
            if (difference == mask && width > 1)
                values[i] = ir_build_binary(builder, IR_XOR, inputs[input], values[i]);
            else if (difference)
                values[i] = choose_bits(builder, inputs[input], values[i + width], values[i]);
        }
    }
    return values[0];
}

static void lift_three_input_logic(lifter *state, ir_builder *builder)
{
    ir_value inputs[3];
    for (uint32_t i = 0; i < 3; i++)
        inputs[i] = lift_read(state, 1 + i, PTX_B32);
    ir_value result = look_up_bits(builder, lift_integer_constant(state, 4) & UINT8_MAX, inputs);
    ir_op combine = lift_boolean_operation(state);
    if (combine != IR_CONSTANT) {
        const ptx_operand *predicate = lift_second(state, 0);
        if (!predicate)
            lift_invalid(state, "expected two destinations, as in d|p");
        ir_value is_set = ir_build_compare_constant(builder, IR_NOT_EQUAL, result, 0);
        lift_write_operand(state, predicate, ir_build_binary(builder, combine, is_set, lift_read(state, 5, PTX_PRED)));
    }
    lift_write(state, 0, result);
}

/* Returns prmt's selector. A mode such as .f4e has four fixed selectors, and the low two bits of the control operand
 * choose one. */
static ir_value permute_selector(lifter *state)
{
    static const struct {
        const char *modifier;
        uint64_t selectors;
    } modes[] = {
        {"f4e", 0x6543543243213210}, {"b4e", 0x0123701267015670}, {"rc8", 0x3333222211110000},
        {"ecl", 0x3333322232113210}, {"ecr", 0x3210221011100000}, {"rc16", 0x3232101032321010},
    };
    ir_builder *builder = &state->builder;
    ir_value control = lift_read(state, 3, PTX_B32);
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        if (!lift_accept(state, modes[i].modifier))
            continue;
        ir_value shift =
            ir_build_with_constant(builder, IR_SHL, ir_build_with_constant(builder, IR_AND, control, 3), 4);
        ir_value selectors = ir_constant(builder->function, IR_I64, modes[i].selectors);
        return ir_build_resize(builder, IR_I32, ir_build_binary(builder, IR_USHR, selectors, shift), false);
    }
    return control;
}

/* The low three bits of `choice` select one of eight bytes. If bit 3 is set, the result is that byte's sign,
 * replicated. */
static ir_value pick_byte(ir_builder *builder, ir_value low, ir_value high, ir_value choice)
{
    ir_value in_high =
        ir_build_compare_constant(builder, IR_NOT_EQUAL, ir_build_with_constant(builder, IR_AND, choice, 4), 0);
    ir_value word = ir_build_select(builder, in_high, high, low);
    ir_value shift = ir_build_with_constant(builder, IR_SHL, ir_build_with_constant(builder, IR_AND, choice, 3), 3);
    word = ir_build_binary(builder, IR_USHR, word, shift);
    ir_value wants_sign =
        ir_build_compare_constant(builder, IR_NOT_EQUAL, ir_build_with_constant(builder, IR_AND, choice, 8), 0);
    word = ir_build_select(builder, wants_sign, lift_field(builder, word, 7, 1, true), word);
    return ir_build_with_constant(builder, IR_AND, word, UINT8_MAX);
}

static void lift_permute(lifter *state, ir_builder *builder)
{
    ir_value low = lift_read(state, 1, PTX_B32);
    ir_value high = lift_read(state, 2, PTX_B32);
    ir_value selector = permute_selector(state);
    ir_value result = ir_constant(builder->function, IR_I32, 0);
    for (uint64_t i = 0; i < 4; i++) {
        ir_value byte = pick_byte(builder, low, high, ir_build_with_constant(builder, IR_USHR, selector, 4 * i));
        result = ir_build_binary(builder, IR_OR, result, ir_build_with_constant(builder, IR_SHL, byte, 8 * i));
    }
    lift_write(state, 0, result);
}

const lift_rule lift_logic_rules[] = {
    {"and", LOGIC_TYPES, lift_logic, IR_AND},       {"or", LOGIC_TYPES, lift_logic, IR_OR},
    {"xor", LOGIC_TYPES, lift_logic, IR_XOR},       {"not", LOGIC_TYPES, lift_not},
    {"cnot", PTX_BIT_TYPES, lift_logical_not},      {"lop3", PTX_ONLY(B32), lift_three_input_logic},
    {"shl", PTX_BIT_TYPES, lift_shift, IR_SHL},     {"shr", PTX_BIT_TYPES | PTX_UNSIGNED_TYPES, lift_shift, IR_USHR},
    {"shr", PTX_SIGNED_TYPES, lift_shift, IR_SSHR}, {"shf", PTX_ONLY(B32), lift_funnel_shift},
    {"prmt", PTX_ONLY(B32), lift_permute},          {0},
};
