/* An optimistic data flow over the 64-bit values. A value that cannot be followed may be in any window that escaped,
 * so the flow is run again whenever another one is found to. */
#include "analysis/address_spaces.h"

#include "cfg/graph.h"
#include "support/bits.h"

enum {
    NUMBER = SPACE_BIT(IR_SPACE_NONE),   /* An offset, or null: no address that can be used. */
    WILD = SPACE_BIT(IR_SPACE_GENERIC),  /* A distance between spaces, which can move an address to any of them. */
    GLOBAL = SPACE_BIT(IR_SPACE_GLOBAL), /* Or a number of any size. */
    WINDOWS = SPACE_BIT(IR_SPACE_SHARED) | SPACE_BIT(IR_SPACE_LOCAL) | SPACE_BIT(IR_SPACE_PARAM),
    MAX_SCALE_SHIFT = 24
};

typedef struct flow {
    const ir_function *function;
    uint8_t *origins;
    space_set unknown; /* What a value that cannot be followed may be. */
} flow;

space_set find_windows(const ir_module *module)
{
    space_set windows = 0;
    ir_for_each_function (module, function) {
        ir_for_each_value (function, value) {
            if (ir_op_of(function, value) == IR_TO_GENERIC)
                windows |= SPACE_BIT(ir_at(function, value)->mode.space);
        }
    }
    return windows;
}

static space_set operand_origin(const flow *state, ir_value value, uint32_t index)
{
    return state->origins[ir_operand(state->function, value, index)];
}

static space_set of_sum(space_set a, space_set b)
{
    if (!a || !b)
        return 0;
    bool has_plain_pair = a & (NUMBER | GLOBAL) && b & (NUMBER | GLOBAL);
    return ((a | b) & (WINDOWS | WILD)) | (a & b & NUMBER) | (has_plain_pair ? (a | b) & GLOBAL : 0);
}

static space_set of_difference(space_set a, space_set b)
{
    if (!a || !(b & WINDOWS))
        return of_sum(a, b);
    return a == b && is_power_of_two(a) ? NUMBER : WILD | NUMBER;
}

/* Whether it is an and, or or xor with a constant that leaves the high word as it is, as aligning a pointer does. */
static bool keeps_high_word(const ir_function *function, ir_value value)
{
    const ir_instruction *mask = ir_at(function, ir_operand(function, value, 1));
    return mask->op == IR_CONSTANT && mask->immediate >> 32 == (ir_op_of(function, value) == IR_AND ? UINT32_MAX : 0);
}

static bool is_scaling(const ir_function *function, ir_value value)
{
    const ir_instruction *factor = ir_at(function, ir_operand(function, value, 1));
    if (ir_op_of(function, value) == IR_SHL)
        return factor->op == IR_CONSTANT && factor->immediate <= MAX_SCALE_SHIFT;
    return factor->op != IR_CONSTANT || min_u64(factor->immediate, -factor->immediate) >> MAX_SCALE_SHIFT == 0;
}

/* Whether the flow sees where the address in an operand goes. */
static bool is_followed(const ir_function *function, ir_value user, uint32_t index)
{
    switch (ir_op_of(function, user)) {
    case IR_PHI:
    case IR_SELECT:
    case IR_ADD:
    case IR_SUB:
    case IR_TRUNCATE:
    case IR_COMPARE:
    case IR_MATRIX_LOAD:
    case IR_MATRIX_STORE:
        return true;
    case IR_AND:
    case IR_OR:
    case IR_XOR:
        return keeps_high_word(function, user);
    default:
        return ir_accesses_memory(function, user) && !index;
    }
}

static space_set transfer(const flow *state, ir_value value)
{
    const ir_instruction *instruction = ir_at(state->function, value);
    space_set origin = 0;
    switch ((ir_op)instruction->op) {
    case IR_CONSTANT:
        return (uint32_t)((instruction->immediate >> 32) + 1) <= 1 ? NUMBER : state->unknown;
    case IR_UNDEFINED:
    case IR_ZERO_EXTEND:
    case IR_SIGN_EXTEND:
        return NUMBER;
    case IR_ADDRESS:
        return GLOBAL;
    case IR_HIDDEN:
        return instruction->mode.kind == HIDDEN_LAUNCH_NUMBER ? NUMBER : GLOBAL;
    case IR_TO_GENERIC:
        return SPACE_BIT(instruction->mode.space);
    case IR_LOAD:
        return instruction->mode.flags & IR_READ_ONLY ? GLOBAL : state->unknown;
    case IR_PHI:
    case IR_SELECT:
        for (uint32_t i = instruction->op == IR_SELECT; i < instruction->operand_count; i++)
            origin |= operand_origin(state, value, i);
        return origin;
    case IR_ADD:
        return of_sum(operand_origin(state, value, 0), operand_origin(state, value, 1));
    case IR_SUB:
        return of_difference(operand_origin(state, value, 0), operand_origin(state, value, 1));
    case IR_AND:
    case IR_OR:
    case IR_XOR:
        return keeps_high_word(state->function, value) ? operand_origin(state, value, 0) : state->unknown;
    case IR_MUL:
    case IR_SHL:
        /* A product can be a global address, as when one is aligned by dividing and multiplying. */
        origin = operand_origin(state, value, 0) | operand_origin(state, value, 1);
        if (is_scaling(state->function, value) && !(origin & (WINDOWS | WILD)))
            return NUMBER | (origin & GLOBAL);
        return state->unknown | NUMBER;
    default:
        return state->unknown;
    }
}

static cfg_graph find_uses(arena *memory, const ir_function *function)
{
    cfg_pair_array uses = {0};
    ir_for_each_value (function, value) {
        for (uint32_t i = 0; ir_type_of(function, value) == IR_I64 && i < ir_at(function, value)->operand_count; i++)
            array_push(memory, &uses, (cfg_pair){ir_operand(function, value, i), value});
    }
    return cfg_graph_from_edges(memory, function->value_count, uses.items, uses.count);
}

static void propagate(arena *memory, const flow *state)
{
    const ir_function *function = state->function;
    arena *scratch = arena_create_child(memory);
    cfg_graph uses = find_uses(scratch, function);
    bool *is_queued = arena_new_array(scratch, bool, function->value_count);
    u32_array queue = {0};
    for (ir_value value = 1; value < function->value_count; value++) {
        const ir_instruction *instruction = ir_at(function, value);
        is_queued[value] = instruction->type == IR_I64 &&
                           (instruction->block != IR_NO_BLOCK || ir_has_effect(function, value, IR_FLOATING));
        if (is_queued[value])
            array_push(scratch, &queue, value);
    }
    for (uint32_t next = 0; next < queue.count; next++) {
        ir_value value = queue.items[next];
        is_queued[value] = false;
        space_set grown = state->origins[value] | transfer(state, value);
        if (grown == state->origins[value])
            continue;
        state->origins[value] = (uint8_t)grown;
        cfg_for_each (&uses.successors, value, user) {
            if (!is_queued[*user])
                array_push(scratch, &queue, *user);
            is_queued[*user] = true;
        }
    }
    arena_destroy(scratch);
}

static space_set find_escapes(const flow *state)
{
    const ir_function *function = state->function;
    space_set escaped = 0;
    ir_for_each_value (function, value) {
        escaped |= state->origins[value] & WILD;
        for (uint32_t i = 0; i < ir_at(function, value)->operand_count; i++) {
            if (operand_origin(state, value, i) & WINDOWS && !is_followed(function, value, i))
                escaped |= operand_origin(state, value, i) & WINDOWS;
        }
    }
    return escaped;
}

address_spaces find_address_spaces(arena *memory, const ir_module *module)
{
    address_spaces spaces = {arena_new_array(memory, uint8_t *, module->functions.count)};
    ir_for_each_function (module, function)
        spaces.origins[function->index] = arena_new_array(memory, uint8_t, function->value_count);
    space_set windows = find_windows(module);
    for (bool grew = windows; grew;) {
        space_set escaped = spaces.escaped;
        ir_for_each_function (module, function) {
            flow state = {function, spaces.origins[function->index], GLOBAL | spaces.escaped};
            propagate(memory, &state);
            escaped |= find_escapes(&state);
        }
        escaped = escaped & WILD ? windows : escaped;
        grew = escaped != spaces.escaped;
        spaces.escaped = escaped;
    }
    return spaces;
}

space_set spaces_of_address(const address_spaces *spaces, const ir_function *function, ir_value address)
{
    space_set origin = spaces->origins[function->index][address];
    if (origin & WILD)
        return GLOBAL | spaces->escaped;
    return origin & ~NUMBER ? origin & ~NUMBER : GLOBAL;
}
