/* A sparse, optimistic data flow analysis over the 64-bit values. The lattice value, called an origin, is the set of
 * things that a value may be; it starts empty and grows by union. A value of unknown origin, such as a loaded pointer,
 * may be global or in any window that has escaped, so the propagation runs again whenever one more window escapes. */
#include "analysis/address_spaces.h"

#include "cfg/graph.h"
#include "support/bits.h"

/* An origin is a space_set, in which the bits of two spaces that no address can have are given other meanings. */
enum {
    OFFSET = SPACE_BIT(IR_SPACE_NONE),         /* An offset or null, and so not a usable address. */
    CROSS_SPACE = SPACE_BIT(IR_SPACE_GENERIC), /* A distance between two spaces, which can lead to any space. */
    GLOBAL = SPACE_BIT(IR_SPACE_GLOBAL),       /* A global address, or any other number too large to be an offset. */
    WINDOWS = SPACE_BIT(IR_SPACE_SHARED) | SPACE_BIT(IR_SPACE_LOCAL) | SPACE_BIT(IR_SPACE_PARAM),
    MAX_SCALE_SHIFT = 24 /* An offset times a constant up to about 2^24 is taken to be an offset still. */
};

typedef struct flow {
    const ir_function *function;
    uint8_t *origins;
    space_set unknown; /* The origin of a value that cannot be traced. */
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

/* A sum stays in the window of either operand. It can be global only if both operands can be outside the windows.
 *
 *     shared + offset -> shared
 *     shared + global -> shared    // the "global" operand is really an index of unknown origin
 *     global + offset -> global
 */
static space_set of_sum(space_set a, space_set b)
{
    if (!a || !b)
        return 0;
    bool has_plain_pair = a & (OFFSET | GLOBAL) && b & (OFFSET | GLOBAL);
    return ((a | b) & (WINDOWS | CROSS_SPACE)) | (a & b & OFFSET) | (has_plain_pair ? (a | b) & GLOBAL : 0);
}

/* Subtracting an address in a window gives an offset only if both operands are known to be in that one window.
 *
 *     shared - offset -> shared
 *     shared - shared -> offset
 *     global - shared -> cross-space    // added to a shared address, it gives a global one
 */
static space_set of_difference(space_set a, space_set b)
{
    if (!a || !(b & WINDOWS))
        return of_sum(a, b);
    return a == b && is_power_of_two(a) ? OFFSET : CROSS_SPACE | OFFSET;
}

/* Whether an and, or or xor has a constant operand that leaves the high word, and so the window, unchanged. Aligning a
 * pointer does this:
 *
 *     %end = add i64 %pointer, 15
 *     %aligned = and i64 %end, -16
 */
static bool keeps_high_word(const ir_function *function, ir_value value)
{
    const ir_instruction *mask = ir_at(function, ir_operand(function, value, 1));
    return mask->op == IR_CONSTANT && mask->immediate >> 32 == (ir_op_of(function, value) == IR_AND ? UINT32_MAX : 0);
}

/* Whether a multiplication or shift looks like the scaling of an index, which cannot build the high word of a window:
 *
 *     %a = shl i64 %index, 2     // scaling
 *     %b = shl i64 %high, 32     // not scaling: it may be putting a pointer together from its halves
 */
static bool is_scaling(const ir_function *function, ir_value value)
{
    const ir_instruction *factor = ir_at(function, ir_operand(function, value, 1));
    if (ir_op_of(function, value) == IR_SHL)
        return factor->op == IR_CONSTANT && factor->immediate <= MAX_SCALE_SHIFT;
    return factor->op != IR_CONSTANT || min_u64(factor->immediate, -factor->immediate) >> MAX_SCALE_SHIFT == 0;
}

/* Whether an address can be this operand of `user` without escaping: either transfer() carries its origin to the
 * result, or the instruction only dereferences, compares or truncates it. */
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
        return (uint32_t)((instruction->immediate >> 32) + 1) <= 1 ? OFFSET : state->unknown;
    case IR_UNDEFINED:
    case IR_ZERO_EXTEND:
    case IR_SIGN_EXTEND:
        return OFFSET;
    case IR_ADDRESS:
        return GLOBAL;
    case IR_HIDDEN:
        return instruction->mode.kind == HIDDEN_LAUNCH_NUMBER ? OFFSET : GLOBAL;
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
        if (is_scaling(state->function, value) && !(origin & (WINDOWS | CROSS_SPACE)))
            return OFFSET | (origin & GLOBAL);
        return state->unknown | OFFSET;
    default:
        return state->unknown;
    }
}

/* The def-use graph, with an edge from each operand to each 64-bit instruction that uses it. */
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
        escaped |= state->origins[value] & CROSS_SPACE;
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
        escaped = escaped & CROSS_SPACE ? windows : escaped;
        grew = escaped != spaces.escaped;
        spaces.escaped = escaped;
    }
    return spaces;
}

space_set spaces_of_address(const address_spaces *spaces, const ir_function *function, ir_value address)
{
    space_set origin = spaces->origins[function->index][address];
    if (origin & CROSS_SPACE)
        return GLOBAL | spaces->escaped;
    return origin & ~OFFSET ? origin & ~OFFSET : GLOBAL;
}
