/* Lifts comparison and selection for every type: setp, set, selp and slct. */
#include "ptx/lift.h"

#define COMPARED_TYPES (PTX_REGISTER_TYPES | PTX_HALF_TYPES)
#define SET_RESULT_TYPES (PTX_WORD_TYPES | PTX_ONLY(U16) | PTX_ONLY(S16) | PTX_ONLY(F32) | PTX_HALF_TYPES)

unsigned lift_condition(lifter *state, ptx_type type)
{
    static const lift_choice ordered[] = {
        {"eq", IR_EQUAL},   {"ne", IR_NOT_EQUAL},          {"lt", IR_LESS}, {"le", IR_LESS | IR_EQUAL},
        {"gt", IR_GREATER}, {"ge", IR_GREATER | IR_EQUAL}, {NULL},
    };
    static const lift_choice for_unsigned[] = {
        {"lo", IR_LESS}, {"ls", IR_LESS | IR_EQUAL}, {"hi", IR_GREATER}, {"hs", IR_GREATER | IR_EQUAL}, {NULL},
    };
    static const lift_choice for_floats[] = {
        {"equ", IR_UNORDERED | IR_EQUAL},
        {"neu", IR_UNORDERED | IR_NOT_EQUAL},
        {"ltu", IR_UNORDERED | IR_LESS},
        {"leu", IR_UNORDERED | IR_LESS | IR_EQUAL},
        {"gtu", IR_UNORDERED | IR_GREATER},
        {"geu", IR_UNORDERED | IR_GREATER | IR_EQUAL},
        {"num", IR_ORDERED},
        {"nan", IR_UNORDERED},
        {NULL},
    };
    unsigned condition = lift_choose(state, ptx_type_category(type) == PTX_FLOAT ? for_floats : for_unsigned);
    if (condition)
        return condition;
    condition = lift_require(state, ordered);
    bool has_order = condition != IR_EQUAL && condition != IR_NOT_EQUAL;
    return has_order && ptx_type_is_signed(type) ? condition | IR_SIGNED : condition;
}

ir_op lift_boolean_operation(lifter *state)
{
    static const lift_choice operations[] = {{"and", IR_AND}, {"or", IR_OR}, {"xor", IR_XOR}, {NULL, IR_CONSTANT}};
    return lift_choose(state, operations);
}

static ir_value compare(ir_builder *builder, unsigned condition, bool flushes, ir_value a, ir_value b)
{
    ir_value result = ir_build_compare(builder, condition, a, b);
    ir_type type = ir_type_of(builder->function, a);
    if (flushes && (type == IR_F32 || type == IR_F16))
        ir_at(builder->function, result)->mode.flags |= IR_FTZ;
    return result;
}

/* Computes the two predicates of setp. For a packed type they are the comparisons of the two halves. Otherwise they are
 * the comparison and, if wanted, its complement. */
static void compare_operands(lifter *state, ptx_type type, bool wants_complement, ir_value *results)
{
    ir_builder *builder = &state->builder;
    unsigned condition = lift_condition(state, type);
    bool flushes = lift_accept(state, "ftz");
    ir_value a = lift_read(state, 1, type);
    ir_value b = lift_read(state, 2, type);
    unsigned count = ir_type_lanes(ptx_ir_type(type));
    for (unsigned i = 0; i < count; i++) {
        ir_value left = ir_build_extract(builder, a, i);
        results[i] = compare(builder, condition, flushes, left, ir_build_extract(builder, b, i));
    }
    if (count == 1 && wants_complement)
        results[count++] = ir_build_unary(builder, IR_NOT, results[0]);
    ir_op combine = lift_boolean_operation(state);
    for (unsigned i = 0; combine != IR_CONSTANT && i < count; i++)
        results[i] = ir_build_binary(builder, combine, results[i], lift_read(state, 3, PTX_PRED));
}

static void lift_set_predicate(lifter *state, ir_builder *builder)
{
    (void)builder;
    const ptx_operand *second = lift_second(state, 0);
    ir_value results[2] = {0};
    compare_operands(state, state->type, second, results);
    lift_write(state, 0, results[0]);
    if (second)
        lift_write_operand(state, second, results[1]);
}

static void lift_set(lifter *state, ir_builder *builder)
{
    static const uint64_t ones[IR_SCALAR_COUNT] = {
        [IR_I16] = UINT16_MAX, [IR_I32] = UINT32_MAX, [IR_F16] = 0x3c00, [IR_BF16] = 0x3f80, [IR_F32] = 0x3f800000};
    ptx_type source = lift_type(state, 1, COMPARED_TYPES);
    unsigned count = ir_type_lanes(ptx_ir_type(source));
    ir_type type = ptx_ir_type(state->type);
    if (count == 2 && type == IR_I32)
        type = ir_vector_type(IR_I16, 2);
    if (ir_type_lanes(type) != count)
        lift_invalid(state, "a .%s comparison cannot give .%s", ptx_type_name(source), ptx_type_name(state->type));
    type = ir_scalar_type(type);
    ir_value results[2] = {0};
    compare_operands(state, source, false, results);
    ir_value one = ir_constant(builder->function, type, ones[type]);
    for (unsigned i = 0; i < count; i++)
        results[i] = ir_build_select(builder, results[i], one, ir_constant(builder->function, type, 0));
    lift_write(state, 0, ir_build_vector(builder, results, count));
}

static void write_selected(lifter *state, ir_value condition)
{
    ir_value a = lift_read(state, 1, state->type);
    lift_write(state, 0, ir_build_select(&state->builder, condition, a, lift_read(state, 2, state->type)));
}

static void lift_select(lifter *state, ir_builder *builder)
{
    (void)builder;
    write_selected(state, lift_read(state, 3, PTX_PRED));
}

static void lift_select_by_sign(lifter *state, ir_builder *builder)
{
    ptx_type type = lift_type(state, 1, PTX_ONLY(S32) | PTX_ONLY(F32));
    unsigned condition = IR_GREATER | IR_EQUAL | (type == PTX_S32 ? IR_SIGNED : 0);
    bool flushes = type == PTX_F32 && lift_accept(state, "ftz");
    ir_value zero = ir_constant(builder->function, ptx_ir_type(type), 0);
    write_selected(state, compare(builder, condition, flushes, lift_read(state, 3, type), zero));
}

const lift_rule lift_compare_rules[] = {
    {"setp", COMPARED_TYPES, lift_set_predicate},
    {"set", SET_RESULT_TYPES, lift_set},
    {"selp", PTX_REGISTER_TYPES, lift_select},
    {"slct", PTX_REGISTER_TYPES, lift_select_by_sign},
    {0},
};
