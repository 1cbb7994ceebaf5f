/* Finds the loads that may race without harm, for races.c. Compilers move a load above the test that guards it, so a
 * load is checked only where its value is certain to be used:
 *
 *     x = s[tid + 1];               // another warp may be writing this
 *     y = lane < 31 ? x : 0;        // checked here, in the lanes that choose x
 *
 * And a plain load is the usual first guess for an atomic, which puts it right if it is stale:
 *
 *     old = *p;
 *     while ((seen = atomicCAS(p, old, f(old))) != old) old = seen;
 *
 * So a load that an atomic follows, with no barrier between, does not race with other atomics. */
#include "interp/races.h"

#include "ir/collective.h"

/* A place that a thread passes whenever it uses a value: a block, or in it one arm of a select. */
typedef struct demand {
    bool exists;
    uint8_t arm;
    ir_block block;
    ir_value select;
} demand;

typedef struct use_finder {
    const ir_function *function;
    const linear_order *order;
    read_use *uses;
    demand *demands;
    /* For each instruction, how many before it in the linear order may order accesses or change shared memory. */
    uint32_t *epochs;
} use_finder;

static void add_demand(const use_finder *state, ir_value value, demand added)
{
    demand *known = &state->demands[value];
    if (!known->exists)
        *known = added;
    else if (added.exists && (!added.select || added.select != known->select || added.arm != known->arm))
        *known = (demand){true, 0, cfg_common_dominator(&state->order->dominators, known->block, added.block)};
}

static void demand_operands(const use_finder *state, ir_value value)
{
    const ir_function *function = state->function;
    const ir_instruction *user = ir_at(function, value);
    demand own = ir_is_pure(function, value) ? state->demands[value] : (demand){true, 0, user->block};
    for (uint32_t i = 0; own.exists && user->op != IR_PHI && i < user->operand_count; i++) {
        bool is_arm = user->op == IR_SELECT && i;
        add_demand(state, ir_operand(function, value, i),
                   is_arm ? (demand){true, (uint8_t)i, user->block, value} : own);
    }
}

/* Every user of a value comes after it in reverse postorder, except for phis, which therefore go first. */
static void find_demands(const use_finder *state)
{
    const ir_function *function = state->function;
    const cfg_dominators *tree = &state->order->dominators;
    for (uint32_t i = 0; i < tree->count; i++) {
        array_for_each (&ir_block_at(function, tree->order[i])->successors, edge) {
            ir_for_each_phi (function, edge->block, phi)
                add_demand(state, ir_operand(function, phi, edge->index), (demand){true, 0, tree->order[i]});
        }
    }
    for (uint32_t i = tree->count; i--;) {
        for (ir_value value = ir_terminator(function, tree->order[i]); value; value = ir_at(function, value)->previous)
            demand_operands(state, value);
    }
}

static bool is_weak_load(const ir_instruction *instruction)
{
    return instruction->op == IR_LOAD && instruction->mode.order == IR_ORDER_WEAK;
}

static void count_epochs(const use_finder *state)
{
    uint32_t epoch = 0;
    for (uint32_t position = 0; position < state->order->count; position++) {
        if (state->order->block_at[position] == IR_NO_BLOCK)
            continue;
        ir_for_each_instruction (state->function, state->order->block_at[position], value) {
            const ir_instruction *instruction = ir_at(state->function, value);
            state->epochs[value] = epoch;
            epoch += instruction->mode.order != IR_ORDER_WEAK ||
                     (ir_has_effect(state->function, value, IR_WRITES) && instruction->op != IR_STORE);
        }
    }
}

static bool may_be_shared(const ir_instruction *access)
{
    return access->mode.space == IR_SPACE_SHARED || access->mode.space == IR_SPACE_GENERIC;
}

/* A load's check can wait for its use only if that is in the same order with the accesses of other warps. */
static void place_check(const use_finder *state, ir_value value)
{
    const ir_instruction *load = ir_at(state->function, value);
    demand needed = state->demands[value];
    state->uses[value].flags |= needed.exists ? READ_IS_USED : 0;
    if (!needed.exists || !is_weak_load(load) || !may_be_shared(load) || !state->order->is_reducible ||
        (needed.block == load->block && !needed.select))
        return;
    ir_value place = needed.select ? needed.select : ir_first_after_phis(state->function, needed.block);
    const uint32_t *innermost = state->order->forest.innermost;
    if (state->epochs[place] != state->epochs[value] || innermost[needed.block] != innermost[load->block])
        return;
    state->uses[value].flags |= READ_IS_CHECKED_LATER;
    state->uses[value].arm = needed.arm;
    state->uses[value].next_checked = state->uses[place].first_checked;
    state->uses[place].first_checked = value;
}

/* Marks the block's guesses, and returns whether an atomic may follow its top. A callee may have one. */
static bool mark_guesses(const use_finder *state, ir_block block, const bool *precedes_atomic)
{
    const ir_function *function = state->function;
    bool is_ahead = false;
    array_for_each (&ir_block_at(function, block)->successors, edge)
        is_ahead |= precedes_atomic[edge->block];
    for (ir_value value = ir_terminator(function, block); value; value = ir_at(function, value)->previous) {
        ir_op op = ir_op_of(function, value);
        is_ahead &= !ir_op_is_block_barrier(op);
        is_ahead |= op == IR_CALL || op == IR_CALL_INDIRECT ||
                    ((op == IR_ATOMIC || op == IR_COMPARE_SWAP) && may_be_shared(ir_at(function, value)));
        state->uses[value].flags |= is_ahead && op == IR_LOAD ? READ_IS_GUESS : 0;
    }
    return is_ahead;
}

const read_use *find_read_uses(arena *memory, const ir_function *function, const linear_order *order)
{
    use_finder state = {function, order, arena_new_array(memory, read_use, function->value_count),
                        arena_new_array(memory, demand, function->value_count),
                        arena_new_array(memory, uint32_t, function->value_count)};
    find_demands(&state);
    count_epochs(&state);
    ir_for_each_value (function, value) {
        if (ir_accesses_memory(function, value))
            place_check(&state, value);
    }
    bool *precedes_atomic = arena_new_array(memory, bool, function->blocks.count);
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t i = order->dominators.count; i--;) {
            ir_block block = order->dominators.order[i];
            bool found = mark_guesses(&state, block, precedes_atomic);
            changed |= found != precedes_atomic[block];
            precedes_atomic[block] = found;
        }
    }
    return state.uses;
}
