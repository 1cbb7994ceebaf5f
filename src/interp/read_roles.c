/* Finds the reads that are meant to race, for races.c. A read whose value is tested may be a poll. And a plain load may
 * be a guess for an atomic, which puts it right if it is stale. Either a compare-and-swap takes the guess, or a test of
 * it decides whether the atomic runs:
 *
 *     old = *p;
 *     while ((seen = atomicCAS(p, old, f(old))) != old) old = seen;
 *
 *     if (x > *p) atomicMax(p, x);
 *
 * An atomic that does not run has no address to compare. So any that may be on the same symbol will do. */
#include "interp/races.h"

#include "analysis/pointers.h"
#include "ir/collective.h"

/* A bit for each shared symbol, which they take in turns, and one for a value that is tested. */
typedef uint64_t role_set;

enum {
    SYMBOL_BITS = 63
};

static const role_set TESTED = 1ULL << SYMBOL_BITS;
static const role_set ANY_SYMBOL = (1ULL << SYMBOL_BITS) - 1;

typedef struct role_finder {
    const ir_function *function;
    const cfg_dominators *post_dominators;
    const bool *has_atomic;
    pointer_roots pointers;
    role_set *roles;   /* For each value: what it reaches. */
    role_set *ahead;   /* For each block: the atomics that may follow its top, with no barrier between. */
    role_set *decided; /* For each block: those that it runs, and those that its branch decides on. */
    bool changed;
} role_finder;

/* The builtins have atomics only for data of their own. */
static bool runs_atomic(const ir_instruction *instruction, const bool *has_atomic)
{
    if (instruction->op == IR_ATOMIC || instruction->op == IR_COMPARE_SWAP)
        return may_be_shared(instruction) && !(instruction->mode.flags & IR_NEVER_POLLS);
    return instruction->op == IR_CALL_INDIRECT || (instruction->op == IR_CALL && has_atomic[instruction->immediate]);
}

const bool *find_functions_with_atomics(arena *memory, const ir_module *module)
{
    bool *has_atomic = arena_new_array(memory, bool, module->functions.count);
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t i = 0; i < module->functions.count; i++) {
            const ir_function *function = module->functions.items[i];
            if (!function || has_atomic[i])
                continue;
            ir_for_each_value (function, value)
                has_atomic[i] |= runs_atomic(ir_at(function, value), has_atomic);
            changed |= has_atomic[i];
        }
    }
    return has_atomic;
}

/* All dynamic shared symbols have one address. */
static role_set symbols_of(const role_finder *state, ir_value access)
{
    const ir_function *function = state->function;
    uint32_t root = ir_accesses_memory(function, access)
                        ? pointer_root(&state->pointers, ir_operand(function, access, 0))
                        : NO_SYMBOL;
    if (root == NO_SYMBOL)
        return ANY_SYMBOL;
    return function->module->symbols.items[root].dynamic ? 1 : 1ULL << (1 + root % (SYMBOL_BITS - 1));
}

static void add(role_finder *state, role_set *set, role_set added)
{
    state->changed |= (added & ~*set) != 0;
    *set |= added;
}

/* The atomics that are control dependent on the block's branch, directly or not. */
static role_set guarded_atomics(const role_finder *state, ir_block block)
{
    const uint32_t *parent = state->post_dominators->parent;
    role_set found = 0;
    array_for_each (&ir_block_at(state->function, block)->successors, edge) {
        for (uint32_t at = edge->block; at != parent[block] && at < state->function->blocks.count; at = parent[at])
            found |= state->decided[at];
    }
    return found;
}

/* A branch may hand its decision on in a phi with a constant, as the left side of `a || b` does. */
static role_set branch_roles(const role_finder *state, ir_block block, role_set ahead)
{
    role_set roles = TESTED | (guarded_atomics(state, block) & ahead);
    uint32_t join = state->post_dominators->parent[block];
    if (join < state->function->blocks.count) {
        ir_for_each_phi (state->function, join, phi) {
            for (uint32_t i = 0; i < ir_at(state->function, phi)->operand_count; i++)
                roles |= ir_is_constant(state->function, ir_operand(state->function, phi, i)) ? state->roles[phi] : 0;
        }
    }
    return roles;
}

/* A value that goes where it cannot be followed, to local memory or another function, may be tested there. */
static role_set operand_roles(const role_finder *state, ir_value value, role_set atomics, role_set ahead)
{
    const ir_instruction *user = ir_at(state->function, value);
    role_set own = state->roles[value];
    switch (user->op) {
    case IR_COMPARE:
    case IR_FCOMPARE:
        return own | TESTED;
    case IR_BRANCH:
    case IR_SWITCH:
        return branch_roles(state, user->block, ahead);
    case IR_COMPARE_SWAP:
    case IR_RETURN:
        return TESTED | atomics;
    case IR_CALL:
    case IR_CALL_INDIRECT:
        return own | TESTED | atomics;
    case IR_STORE:
        return user->mode.space == IR_SPACE_LOCAL || user->mode.space == IR_SPACE_GENERIC ? TESTED | ahead : 0;
    case IR_ATOMIC:
        return 0;
    default:
        return own;
    }
}

static void visit_block(role_finder *state, ir_block block, read_use *uses)
{
    const ir_function *function = state->function;
    role_set ahead = 0;
    array_for_each (&ir_block_at(function, block)->successors, edge)
        ahead |= state->ahead[edge->block];
    add(state, &state->decided[block], guarded_atomics(state, block));
    for (ir_value value = ir_terminator(function, block); value; value = ir_at(function, value)->previous) {
        const ir_instruction *instruction = ir_at(function, value);
        role_set atomics = runs_atomic(instruction, state->has_atomic) ? symbols_of(state, value) : 0;
        ahead = ir_op_is_block_barrier(instruction->op) ? 0 : ahead | atomics;
        add(state, &state->decided[block], atomics);
        role_set roles = operand_roles(state, value, atomics, ahead);
        for (uint32_t i = 0; i < instruction->operand_count; i++)
            add(state, &state->roles[ir_operand(function, value, i)], roles);
        if (instruction->op == IR_LOAD) {
            uses[value].flags |= state->roles[value] & TESTED ? READ_IS_TESTED : 0;
            uses[value].flags |= state->roles[value] & ahead & symbols_of(state, value) ? READ_IS_GUESS : 0;
        }
    }
    add(state, &state->ahead[block], ahead);
}

void find_read_roles(arena *memory, const ir_function *function, const linear_order *order,
                     const cfg_dominators *post_dominators, const bool *has_atomic, read_use *uses)
{
    role_finder state = {function,
                         post_dominators,
                         has_atomic,
                         find_pointer_roots(memory, function),
                         arena_new_array(memory, role_set, function->value_count),
                         arena_new_array(memory, role_set, function->blocks.count),
                         arena_new_array(memory, role_set, function->blocks.count)};
    do {
        state.changed = false;
        for (uint32_t i = order->dominators.count; i--;)
            visit_block(&state, order->dominators.order[i], uses);
    } while (state.changed);
}
