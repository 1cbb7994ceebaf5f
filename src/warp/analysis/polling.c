/* Takes a backward slice from the branches that can leave a loop, through data and control dependences inside the loop.
 * Every read in the slice is a poll, unless one of these shows that it cannot be:
 *
 * - The loop has no fence, and no strong read whose result is used. Nothing then orders another thread's write before
 *   one of its reads, so PTX does not promise that the write is ever seen.
 * - The loop is a lock-free update (is_lock_free()).
 * - The read is marked IR_NEVER_POLLS, as it is part of our own code. */
#include "warp/analysis/polling.h"

#include "analysis/same_values.h"

#include <string.h>

enum {
    MAX_PATTERN_DEPTH = 6
};

typedef struct slicer {
    arena *memory;
    const uniformity_analysis *analysis;
    const ir_function *function;
    const linear_order *order;
    uint32_t *sliced_in;             /* For each value: the last loop whose slice included it. */
    bool *is_used;                   /* For each value. */
    uint32_t loop;                   /* The loop that is being sliced. */
    u32_array reads;                 /* Its reads of mutable memory whose results are used. */
    bool writes[IR_SPACE_PARAM + 1]; /* Whether it stores to each space. */
    u32_array pending;
} slicer;

static bool is_inside(const slicer *state, ir_value value)
{
    ir_block block = ir_at(state->function, value)->block;
    return block != IR_NO_BLOCK && cfg_loop_contains(&state->order->forest, state->loop, block);
}

/* An operand with its bitcasts stripped, because a compare-and-swap loop on floats converts to integers and back. */
static ir_value operand_without_bitcasts(const ir_function *function, ir_value user, uint32_t index)
{
    return ir_without_casts(function, ir_operand(function, user, index));
}

/* Whether `read` gives the contents of the swap's address, afresh in each iteration. */
static bool reads_swapped_address(const slicer *state, ir_value read, ir_value swap)
{
    const ir_function *function = state->function;
    return read == swap || (ir_op_of(function, read) == IR_LOAD && is_inside(state, read) &&
                            values_are_same(function, ir_operand(function, read, 0), ir_operand(function, swap, 0)));
}

/* Whether a compare-and-swap expects the value that this thread last read from its address. That is either read in the
 * same iteration, or is a phi of the header that takes such a read on each back edge:
 *
 *     seen = atomicCAS(p, old, f(old));
 *     old = seen;    // or old = *p
 */
static bool expects_last_seen(const slicer *state, ir_value swap)
{
    const ir_function *function = state->function;
    ir_value expected = operand_without_bitcasts(function, swap, 1);
    ir_block header = state->order->forest.loops.items[state->loop].header;
    if (ir_op_of(function, expected) != IR_PHI || ir_at(function, expected)->block != header)
        return reads_swapped_address(state, expected, swap);
    for (uint32_t i = 0; i < ir_at(function, expected)->operand_count; i++) {
        if (cfg_is_back_edge(&state->order->forest, ir_predecessor(function, header, i), header) &&
            !reads_swapped_address(state, operand_without_bitcasts(function, expected, i), swap))
            return false;
    }
    return true;
}

static bool compares_with_expected(const ir_function *function, ir_value comparison, uint32_t side, ir_value swap)
{
    return operand_without_bitcasts(function, comparison, side) == swap &&
           operand_without_bitcasts(function, comparison, !side) == operand_without_bitcasts(function, swap, 1);
}

/* Whether the success of a swap is enough to make `predicate` equal `outcome`. A comparison of floats is not, as it
 * fails for a NaN.
 *
 *     } while (seen != old && seen < limit);    // false whenever the swap succeeds
 */
static bool follows_from_success(const ir_function *function, ir_value swap, ir_value predicate, bool outcome,
                                 unsigned depth)
{
    const ir_instruction *test = ir_at(function, predicate);
    if (test->op == IR_COMPARE)
        return (bool)(test->mode.kind & IR_EQUAL) == outcome && (compares_with_expected(function, predicate, 0, swap) ||
                                                                 compares_with_expected(function, predicate, 1, swap));
    bool negates = test->op == IR_NOT;
    for (uint32_t i = 0; depth && (negates || test->op == (outcome ? IR_OR : IR_AND)) && i < test->operand_count; i++) {
        if (follows_from_success(function, swap, ir_operand(function, predicate, i), outcome != negates, depth - 1))
            return true;
    }
    return false;
}

static bool is_invariant(const slicer *state, ir_value value, unsigned depth)
{
    const ir_function *function = state->function;
    if (!is_inside(state, value))
        return true;
    if (!depth || !ir_is_pure(function, value) || ir_op_of(function, value) == IR_PHI)
        return false;
    for (uint32_t i = 0; i < ir_at(function, value)->operand_count; i++) {
        if (!is_invariant(state, ir_operand(function, value, i), depth - 1))
            return false;
    }
    return true;
}

/* Whether every iteration tests a swap of one address for success, and leaves the loop on it. `swap` is the loop's only
 * write, so it fails only after another thread's write, and a thread that runs alone leaves within two iterations.
 *
 *     do {
 *         assumed = old;
 *         old = atomicCAS(p, assumed, f(assumed));
 *     } while (old != assumed);
 */
static bool is_lock_free(const slicer *state, ir_value swap)
{
    const ir_function *function = state->function;
    const linear_order *order = state->order;
    if (ir_op_of(function, swap) != IR_COMPARE_SWAP || !expects_last_seen(state, swap) ||
        !is_invariant(state, ir_operand(function, swap, 0), MAX_PATTERN_DEPTH))
        return false;
    for (uint32_t position = order->loop_start[state->loop]; position < order->loop_end[state->loop]; position++) {
        ir_block block = order->block_at[position];
        if (block == IR_NO_BLOCK || ir_op_of(function, ir_terminator(function, block)) != IR_BRANCH)
            continue;
        ir_value condition = ir_operand(function, ir_terminator(function, block), 0);
        for (uint32_t side = 0; side < 2; side++) {
            if (!cfg_loop_contains(&order->forest, state->loop, ir_successor(function, block, side)) &&
                follows_from_success(function, swap, condition, side == 0, MAX_PATTERN_DEPTH) &&
                linear_runs_in_each_iteration(order, state->loop, block))
                return true;
        }
    }
    return false;
}

/* Lists the loop's reads, and returns whether any of them can be a poll. */
static bool survey_loop(slicer *state)
{
    const ir_function *function = state->function;
    const linear_order *order = state->order;
    bool synchronizes = false;
    uint32_t write_count = 0;
    ir_value write = IR_NO_VALUE;
    state->reads.count = 0;
    memset(state->writes, 0, sizeof state->writes);
    for (uint32_t position = order->loop_start[state->loop]; position < order->loop_end[state->loop]; position++) {
        if (order->block_at[position] == IR_NO_BLOCK)
            continue;
        ir_for_each_instruction (function, order->block_at[position], value) {
            const ir_instruction *access = ir_at(function, value);
            if (access->mode.flags & IR_NEVER_POLLS)
                continue;
            if (reads_mutable_memory(access) && state->is_used[value])
                array_push(state->memory, &state->reads, value);
            bool acquires = access->mode.order > IR_ORDER_RELAXED;
            synchronizes |=
                access->op == IR_FENCE || (ir_is_strong_read(access) && (state->is_used[value] || acquires));
            if (!writes_memory(access))
                continue;
            state->writes[space_of(access)] = true;
            write = spaces_in_common(access) ? value : write;
            write_count += spaces_in_common(access) != 0;
        }
    }
    return synchronizes && !(write_count == 1 && is_lock_free(state, write));
}

static void add_to_slice(slicer *state, ir_value value)
{
    if (state->sliced_in[value] != state->loop && is_inside(state, value)) {
        state->sliced_in[value] = state->loop;
        array_push(state->memory, &state->pending, value);
    }
}

/* Adds the branches at positions from `first` up to `end` whose threads do not reconverge before position `join`. */
static void add_branches(slicer *state, uint32_t first, uint32_t end, uint32_t join)
{
    for (uint32_t position = first; position < end; position++) {
        ir_block block = state->order->block_at[position];
        if (block != IR_NO_BLOCK && state->analysis->joins.including_exits[position] >= join)
            add_to_slice(state, ir_terminator(state->function, block));
    }
}

/* Adds what a value depends on: its operands and, for a phi, the branches that decide which operand it takes. For a phi
 * at a loop header, those are the branches that lead to that loop's latches and exits. */
static void add_dependences(slicer *state, ir_value value)
{
    const linear_order *order = state->order;
    const ir_instruction *instruction = ir_at(state->function, value);
    for (uint32_t i = 0; i < instruction->operand_count; i++)
        add_to_slice(state, ir_operand(state->function, value, i));
    uint32_t position = order->position[instruction->block];
    uint32_t loop = order->loop_at[position];
    if (instruction->op == IR_PHI && order->forest.is_header[instruction->block])
        add_branches(state, position, order->loop_end[loop], order->loop_end[loop]);
    else if (instruction->op == IR_PHI)
        add_branches(state, order->position[order->dominators.parent[instruction->block]], position, position);
    /* What one read saw may come back through memory, or through another lane. Those ways are not tracked. */
    ir_space space = space_of(instruction);
    bool may_read_back = space == IR_SPACE_GENERIC || state->writes[space] || state->writes[IR_SPACE_GENERIC];
    if ((reads_mutable_memory(instruction) && may_read_back) || ir_has_effect(state->function, value, IR_COLLECTIVE)) {
        while (state->reads.count)
            add_to_slice(state, array_pop(&state->reads));
    }
}

static void slice_loop(slicer *state, polls *found)
{
    uint32_t end = state->order->loop_end[state->loop];
    ir_value *chosen = &found->of_loop[state->loop];
    add_branches(state, state->order->loop_start[state->loop], end, end + 1);
    while (state->pending.count) {
        ir_value value = array_pop(&state->pending);
        const ir_instruction *read = ir_at(state->function, value);
        if (reads_mutable_memory(read) && spaces_in_common(read) && !(read->mode.flags & IR_NEVER_POLLS)) {
            found->is_poll[value] = true;
            found->spaces |= spaces_in_common(read);
            *chosen = *chosen && ir_has_effect(state->function, *chosen, IR_WRITES) ? *chosen : value;
        }
        add_dependences(state, value);
    }
}

polls polls_find(arena *memory, const uniformity_analysis *analysis)
{
    const ir_function *function = analysis->function;
    uint32_t loop_count = analysis->order.forest.loops.count;
    polls found = {arena_new_array(memory, ir_value, loop_count)};
    found.is_poll = arena_new_array(memory, bool, function->value_count);
    if (loop_count == 1 || !ir_has_any(function, ir_may_synchronize))
        return found;
    slicer state = {memory,
                    analysis,
                    function,
                    &analysis->order,
                    cfg_filled(memory, function->value_count, CFG_NO_LOOP),
                    arena_new_array(memory, bool, function->value_count)};
    ir_for_each_value (function, value) {
        for (uint32_t i = 0; i < ir_at(function, value)->operand_count; i++)
            state.is_used[ir_operand(function, value, i)] = true;
    }
    for (state.loop = loop_count - 1; state.loop != CFG_NO_LOOP; state.loop--) {
        if (survey_loop(&state))
            slice_loop(&state, &found);
    }
    return found;
}
