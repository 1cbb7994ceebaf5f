/* Lifts atomics, reductions and fences: atom, red, fence and membar. */
#include "ptx/lift.h"

#define ATOMIC_TYPES (PTX_BIT_TYPES | PTX_WIDE_INTEGER_TYPES | PTX_FLOAT_TYPES | PTX_HALF_TYPES)

static const struct atomic_form {
    const char *modifier;
    ptx_type_set types;
    ir_atomic kind;
} atomic_forms[] = {
    {"add", PTX_WIDE_INTEGER_TYPES, IR_ATOMIC_ADD},
    {"add", PTX_FLOAT_TYPES | PTX_HALF_TYPES, IR_ATOMIC_FADD},
    {"exch", PTX_WIDE_BIT_TYPES | PTX_WIDE_INTEGER_TYPES | PTX_FLOAT_TYPES, IR_ATOMIC_EXCHANGE},
    {"and", PTX_WIDE_BIT_TYPES, IR_ATOMIC_AND},
    {"or", PTX_WIDE_BIT_TYPES, IR_ATOMIC_OR},
    {"xor", PTX_WIDE_BIT_TYPES, IR_ATOMIC_XOR},
    {"min", PTX_UNSIGNED_TYPES, IR_ATOMIC_UMIN},
    {"max", PTX_UNSIGNED_TYPES, IR_ATOMIC_UMAX},
    {"min", PTX_SIGNED_TYPES, IR_ATOMIC_SMIN},
    {"max", PTX_SIGNED_TYPES, IR_ATOMIC_SMAX},
    {"inc", PTX_ONLY(U32), IR_ATOMIC_INCREMENT},
    {"dec", PTX_ONLY(U32), IR_ATOMIC_DECREMENT},
};

static ir_atomic atomic_kind(lifter *state)
{
    for (size_t i = 0; i < COUNT_OF(atomic_forms); i++) {
        if (ptx_type_in(state->type, atomic_forms[i].types) && lift_accept(state, atomic_forms[i].modifier))
            return atomic_forms[i].kind;
    }
    lift_unsupported(state, "it names no operation that is supported on .%s", ptx_type_name(state->type));
}

static ir_order memory_order(lifter *state, ir_order otherwise)
{
    const lift_choice orders[] = {{"relaxed", IR_ORDER_RELAXED},
                                  {"acquire", IR_ORDER_ACQUIRE},
                                  {"release", IR_ORDER_RELEASE},
                                  {"acq_rel", IR_ORDER_ACQUIRE_RELEASE},
                                  {NULL, otherwise}};
    return lift_choose(state, orders);
}

static ir_value read_operand(lifter *state, const ptx_operand *operand, ir_mode mode)
{
    ir_value value = lift_read_operand(state, operand, state->type);
    if (mode.kind == IR_ATOMIC_FADD)
        return value;
    return ir_build_bitcast(&state->builder, ir_integer_type(ptx_type_bits(state->type)), value);
}

/* A vector atomic is atomic only for each element, so it becomes one operation for each. */
static void lift_update(lifter *state, ir_mode mode, ir_value address, uint32_t source)
{
    ir_builder *builder = &state->builder;
    mode.kind = atomic_kind(state);
    if (mode.kind == IR_ATOMIC_FADD && !lift_accept(state, "noftz") && state->type == PTX_F32)
        mode.flags |= IR_FTZ;
    uint32_t count = lift_vector_length(state);
    const ptx_operand *operands = lift_vector_items(state, lift_operand(state, source), count);
    ir_value values[LIFT_MAX_ELEMENTS];
    for (uint32_t i = 0; i < count; i++) {
        ir_value operand = read_operand(state, &operands[i], mode);
        if (i)
            address = ir_build_with_constant(builder, IR_ADD, address, ptx_type_bits(state->type) / 8);
        values[i] =
            ir_build(builder, IR_ATOMIC, ir_type_of(builder->function, operand), mode, IR_OPERANDS(address, operand));
    }
    lift_cache_hints(state, source + 1);
    if (!state->rule->variant || lift_operand(state, 0)->kind == PTX_OPERAND_SINK)
        return;
    const ptx_operand *results = lift_vector_items(state, lift_operand(state, 0), count);
    for (uint32_t i = 0; i < count; i++)
        lift_write_operand(state, &results[i], values[i]);
}

/* The rule's variant is the number of destinations: 1 for atom and 0 for red. */
static void lift_atomic(lifter *state, ir_builder *builder)
{
    uint32_t first = state->rule->variant;
    ir_mode mode = {.order = memory_order(state, IR_ORDER_RELAXED)};
    mode.scope = lift_scope(state, IR_SCOPE_DEVICE);
    ir_value address = lift_address(state, lift_operand(state, first), lift_space(state), &mode);
    if (mode.flags & IR_READ_ONLY)
        lift_invalid(state, "this state space is read-only");
    if (!first || ptx_type_in(state->type, PTX_HALF_TYPES) || !lift_accept(state, "cas")) {
        lift_update(state, mode, address, first + 1);
        return;
    }
    ir_value expected = read_operand(state, lift_operand(state, 2), mode);
    ir_value desired = read_operand(state, lift_operand(state, 3), mode);
    ir_type type = ir_type_of(builder->function, expected);
    lift_write(state, 0, ir_build(builder, IR_COMPARE_SWAP, type, mode, IR_OPERANDS(address, expected, desired)));
}

/* The rule's variant is the default memory order. All accesses go through the generic proxy here, so a proxy fence is
 * an ordinary fence. */
static void lift_fence(lifter *state, ir_builder *builder)
{
    static const lift_choice proxies[] = {{"alias"}, {"async"}, {NULL}};
    ir_mode mode = {.order =
                        lift_accept(state, "sc") ? IR_ORDER_SEQUENTIAL : memory_order(state, state->rule->variant)};
    if (lift_accept(state, "proxy")) {
        lift_require(state, proxies);
        lift_space(state);
        mode.scope = IR_SCOPE_DEVICE;
    } else {
        lift_accept(state, "mbarrier_init");
        mode.scope = lift_accept(state, "gl") ? IR_SCOPE_DEVICE : lift_scope(state, IR_SCOPE_NONE);
    }
    if (!mode.scope || mode.order == IR_ORDER_RELAXED)
        lift_invalid(state, "a fence needs a scope, such as .gpu, and cannot be .relaxed");
    ir_build(builder, IR_FENCE, IR_VOID, mode, NULL, 0);
}

const lift_rule lift_atomic_rules[] = {
    {"atom", ATOMIC_TYPES, lift_atomic, 1},
    {"red", ATOMIC_TYPES, lift_atomic, 0},
    {"fence", 0, lift_fence, IR_ORDER_ACQUIRE_RELEASE},
    {"membar", 0, lift_fence, IR_ORDER_SEQUENTIAL},
    {0},
};
