/* Finds the polls of each loop. It takes a backward slice from the branches that can leave the loop, through data and
 * control dependences inside the loop, and every strong read in the slice is a candidate. Idioms that usually wait for
 * nobody are then exempted by pattern. The exemptions are guesses: a loop that matches one, but does wait, can hang. */
#include "warp/analysis/polling.h"

#include "support/bits.h"
#include "warp/analysis/thread_alias.h"

enum {
    MAX_PATTERN_DEPTH = 6
};

typedef struct slicer {
    arena *memory;
    const uniformity_analysis *analysis;
    const ir_function *function;
    const linear_order *order;
    uint32_t *sliced_in;    /* For each value: the last loop whose slice included it. */
    u32_array strong_reads; /* The strong reads that are inside any loop. */
    u32_array releases;     /* The writes of a constant, any of which may release a lock. */
    thread_pairs pairs;
    uint32_t loop; /* The loop that is being sliced. */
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
    ir_value value = ir_operand(function, user, index);
    while (ir_op_of(function, value) == IR_BITCAST)
        value = ir_operand(function, value, 0);
    return value;
}

/* Whether `read` gives the contents of the swap's address: it is the swap itself, or a load from that address. */
static bool reads_swapped_address(const ir_function *function, ir_value read, ir_value swap)
{
    return read == swap || (ir_op_of(function, read) == IR_LOAD &&
                            values_are_same(function, ir_operand(function, read, 0), ir_operand(function, swap, 0)));
}

/* Whether a compare-and-swap expects the value that this thread last read from its address. It can then fail only
 * because another thread has written in between, so some thread always makes progress. The expected value is either
 * read inside the loop, or is a phi that takes such a read on each edge from inside the loop:
 *
 *     seen = atomicCAS(p, old, f(old));
 *     old = seen;    // or old = *p
 */
static bool expects_last_seen(const slicer *state, ir_value swap)
{
    const ir_function *function = state->function;
    ir_value expected = operand_without_bitcasts(function, swap, 1);
    if (!is_inside(state, expected) || ir_op_of(function, expected) != IR_PHI)
        return is_inside(state, expected) && reads_swapped_address(function, expected, swap);
    for (uint32_t i = 0; i < ir_at(function, expected)->operand_count; i++) {
        ir_value seen = operand_without_bitcasts(function, expected, i);
        ir_block from = ir_predecessor(function, ir_at(function, expected)->block, i);
        if (cfg_loop_contains(&state->order->forest, state->loop, from) && !reads_swapped_address(function, seen, swap))
            return false;
    }
    return true;
}

/* Whether a comparison tests such a swap for success: operand `side` is the swap, and the other is what it expects. */
static bool tests_swap(const slicer *state, ir_value comparison, uint32_t side)
{
    const ir_function *function = state->function;
    ir_value swap = operand_without_bitcasts(function, comparison, side);
    return ir_op_of(function, swap) == IR_COMPARE_SWAP && is_inside(state, swap) &&
           operand_without_bitcasts(function, swap, 1) == operand_without_bitcasts(function, comparison, !side) &&
           expects_last_seen(state, swap);
}

/* Whether the success of such a swap is enough to make `predicate` equal `outcome`. It looks through NOT, AND and OR:
 *
 *     } while (seen != old && seen < limit);    // false whenever the swap succeeds
 */
static bool follows_from_success(const slicer *state, ir_value predicate, bool outcome, unsigned depth)
{
    const ir_function *function = state->function;
    const ir_instruction *test = ir_at(function, predicate);
    if (test->op == IR_COMPARE || test->op == IR_FCOMPARE)
        return (bool)(test->mode.kind & IR_EQUAL) == outcome &&
               (tests_swap(state, predicate, 0) || tests_swap(state, predicate, 1));
    bool negates = test->op == IR_NOT;
    for (uint32_t i = 0; depth && (negates || test->op == (outcome ? IR_OR : IR_AND)) && i < test->operand_count; i++) {
        if (follows_from_success(state, ir_operand(function, predicate, i), outcome != negates, depth - 1))
            return true;
    }
    return false;
}

/* Whether `block` dominates every latch of the loop. */
static bool runs_in_each_iteration(const slicer *state, ir_block block)
{
    const linear_order *order = state->order;
    cfg_for_each (&order->graph.predecessors, order->block_at[order->loop_start[state->loop]], latch) {
        if (cfg_loop_contains(&order->forest, state->loop, *latch) && !cfg_dominates(&order->dominators, block, *latch))
            return false;
    }
    return true;
}

/* Matches a lock-free update: every iteration tests such a swap, and leaves the loop if it succeeded.
 *
 *     do {
 *         assumed = old;
 *         old = atomicCAS(p, assumed, f(assumed));
 *     } while (old != assumed);
 */
static bool is_lock_free(const slicer *state)
{
    const ir_function *function = state->function;
    const linear_order *order = state->order;
    for (uint32_t position = order->loop_start[state->loop]; position < order->loop_end[state->loop]; position++) {
        ir_block block = order->block_at[position];
        if (block == IR_NO_BLOCK || ir_op_of(function, ir_terminator(function, block)) != IR_BRANCH)
            continue;
        ir_value condition = ir_operand(function, ir_terminator(function, block), 0);
        for (uint32_t side = 0; side < 2; side++) {
            if (!cfg_loop_contains(&order->forest, state->loop, ir_successor(function, block, side)) &&
                follows_from_success(state, condition, side == 0, MAX_PATTERN_DEPTH) &&
                runs_in_each_iteration(state, block))
                return true;
        }
    }
    return false;
}

/* Whether a value is computed from a phi at a loop header, and so probably changes from one iteration to the next. */
static bool is_loop_variant(const slicer *state, ir_value value, unsigned depth)
{
    const ir_instruction *instruction = ir_at(state->function, value);
    if (!is_inside(state, value) || !depth)
        return false;
    if (instruction->op == IR_PHI)
        return state->order->forest.is_header[instruction->block];
    for (uint32_t i = 0; i < instruction->operand_count; i++) {
        if (is_loop_variant(state, ir_operand(state->function, value, i), depth - 1))
            return true;
    }
    return false;
}

/* Whether the branch that ends `block` leaves the loop on a test of the atomic `count` that further counting does not
 * make true. Such a loop waits for another thread to reset the counter. For a counter that rises:
 *
 *     if (atomicAdd(p, 1) >= n) break;    // not matched: counting gets there
 *     if (atomicAdd(p, 1) == 0) break;    // matched, and so is !=
 *     if (atomicAdd(p, 1) < n) break;     // matched: counting moves away from the bound
 */
static bool waits_for_reset(const slicer *state, ir_block block, ir_value count)
{
    const ir_function *function = state->function;
    if (block == IR_NO_BLOCK || ir_op_of(function, ir_terminator(function, block)) != IR_BRANCH)
        return false;
    const cfg_loops *forest = &state->order->forest;
    bool leaves = !cfg_loop_contains(forest, state->loop, ir_successor(function, block, 0));
    if (!leaves && cfg_loop_contains(forest, state->loop, ir_successor(function, block, 1)))
        return false;
    ir_value test = ir_operand(function, ir_terminator(function, block), 0);
    for (; ir_op_of(function, test) == IR_NOT; leaves = !leaves)
        test = ir_operand(function, test, 0);
    if (ir_op_of(function, test) != IR_COMPARE || ir_operand(function, test, 0) != count)
        return false;
    unsigned condition = (ir_at(function, test)->mode.kind ^ (leaves ? 0 : IR_ORDERED)) & IR_ORDERED;
    const ir_instruction *amount = ir_at(function, ir_operand(function, count, 1));
    bool falls = ir_at(function, count)->mode.kind == IR_ATOMIC_DECREMENT ||
                 (ir_at(function, count)->mode.kind == IR_ATOMIC_ADD && amount->op == IR_CONSTANT &&
                  sign_extend(amount->immediate, ir_type_bits(amount->type)) < 0);
    return condition == IR_NOT_EQUAL || !(condition & (falls ? IR_LESS : IR_GREATER));
}

/* Guesses that an atomic add, increment or decrement only takes a ticket, which waits for nobody:
 *
 *     while ((i = atomicAdd(next, 1)) < n)
 *         work(i);
 *
 * It is not taken for a ticket if it adds zero, if an exit waits for the counter to be reset, or if the loop has
 * another atomic on that address with a different operand, as a semaphore does to undo a failed attempt:
 *
 *     while (atomicAdd(free, -1) <= 0)
 *         atomicAdd(free, 1);
 */
static bool takes_ticket(const slicer *state, ir_value value)
{
    const ir_function *function = state->function;
    const ir_instruction *atomic = ir_at(function, value);
    ir_atomic kind = atomic->mode.kind;
    if (atomic->op != IR_ATOMIC ||
        (kind != IR_ATOMIC_ADD && kind != IR_ATOMIC_INCREMENT && kind != IR_ATOMIC_DECREMENT))
        return false;
    array_for_each (&state->strong_reads, other) {
        if (*other != value && is_inside(state, *other) && ir_op_of(function, *other) == IR_ATOMIC &&
            ir_operand(function, *other, 0) == ir_operand(function, value, 0) &&
            ir_operand(function, *other, 1) != ir_operand(function, value, 1))
            return false;
    }
    const linear_order *order = state->order;
    for (uint32_t position = order->loop_start[state->loop]; position < order->loop_end[state->loop]; position++) {
        if (waits_for_reset(state, order->block_at[position], value))
            return false;
    }
    const ir_instruction *amount = ir_at(function, ir_operand(function, value, 1));
    return amount->op != IR_CONSTANT || amount->immediate;
}

/* A load, or an atomic that stands for one: atomicAdd(p, 0) or atomicOr(p, 0). */
static bool only_reads(const ir_function *function, ir_value value)
{
    const ir_instruction *atomic = ir_at(function, value);
    if (atomic->op != IR_ATOMIC)
        return atomic->op == IR_LOAD;
    const ir_instruction *amount = ir_at(function, ir_operand(function, value, 1));
    return (atomic->mode.kind == IR_ATOMIC_ADD || atomic->mode.kind == IR_ATOMIC_OR) && amount->op == IR_CONSTANT &&
           !amount->immediate;
}

static bool writes_constant(const ir_function *function, ir_value value)
{
    const ir_instruction *write = ir_at(function, value);
    bool replaces = write->op == IR_STORE || write->op == IR_COMPARE_SWAP ||
                    (write->op == IR_ATOMIC && write->mode.kind == IR_ATOMIC_EXCHANGE);
    return replaces && ir_is_constant(function, ir_operand(function, value, write->operand_count - 1));
}

/* Tells an array of locks from a hash table, where an atomic's address changes in each iteration. A table's slot stays
 * taken, so probing waits for nobody. A lock is released again, by a write of the constant that the swap expects, or of
 * zero if it was taken by another kind of atomic:
 *
 *     while (atomicCAS(&locks[i], 0, 1) != 0)
 *         i = (i + 1) % n;
 *     locks[i] = 0;    // without this write, the loop is taken to probe a table
 *
 * This is a guess. It misses a release that writes anything but that constant. */
static bool is_released(const slicer *state, ir_value acquire)
{
    const ir_function *function = state->function;
    const ir_instruction *expected = ir_at(function, ir_operand(function, acquire, 1));
    bool swaps = ir_op_of(function, acquire) == IR_COMPARE_SWAP;
    if (swaps && expected->op != IR_CONSTANT)
        return false;
    array_for_each (&state->releases, release) {
        ir_value written = ir_operand(function, *release, ir_at(function, *release)->operand_count - 1);
        if (*release != acquire && ir_at(function, written)->immediate == (swaps ? expected->immediate : 0) &&
            threads_may_alias(&state->pairs, acquire, *release))
            return true;
    }
    return false;
}

/* Whether a value in the slice is a strong read that no exemption covers. */
static bool is_poll(const slicer *state, ir_value value)
{
    const ir_instruction *read = ir_at(state->function, value);
    if (!ir_is_strong_read(read) || read->mode.flags & IR_NEVER_POLLS)
        return false;
    if (only_reads(state->function, value))
        return true;
    return !takes_ticket(state, value) &&
           (!is_loop_variant(state, ir_operand(state->function, value, 0), MAX_PATTERN_DEPTH) ||
            is_released(state, value));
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
    /* A polled value may reach the exit test through local or shared memory. Stores are not tracked, so a load that may
     * read those spaces is assumed to depend on every strong read in the loop. */
    ir_space space = instruction->mode.space;
    if (instruction->op == IR_LOAD && space != IR_SPACE_PARAM && space != IR_SPACE_GLOBAL) {
        array_for_each (&state->strong_reads, read)
            add_to_slice(state, *read);
    }
}

static void slice_loop(slicer *state, poll_array *polls)
{
    uint32_t end = state->order->loop_end[state->loop];
    add_branches(state, state->order->loop_start[state->loop], end, end + 1);
    while (state->pending.count) {
        ir_value value = array_pop(&state->pending);
        if (is_poll(state, value))
            array_push(state->memory, polls, (poll){state->loop, value});
        add_dependences(state, value);
    }
}

poll_array polls_find(arena *memory, const uniformity_analysis *analysis)
{
    const ir_function *function = analysis->function;
    uint32_t loop_count = analysis->order.forest.loops.count;
    slicer state = {memory, analysis, function, &analysis->order};
    ir_for_each_value (function, value) {
        const ir_instruction *instruction = ir_at(function, value);
        if (ir_is_strong_read(instruction) && analysis->order.forest.innermost[instruction->block] != CFG_NO_LOOP)
            array_push(memory, &state.strong_reads, value);
    }
    poll_array polls = {0};
    if (!state.strong_reads.count)
        return polls;
    ir_for_each_value (function, value) {
        if (writes_constant(function, value))
            array_push(memory, &state.releases, value);
    }
    state.pairs = thread_pairs_of(analysis, UNIFORM_IN_BLOCK);
    state.sliced_in = cfg_filled(memory, function->value_count, CFG_NO_LOOP);
    for (state.loop = loop_count - 1; state.loop != CFG_NO_LOOP; state.loop--) {
        if (!is_lock_free(&state))
            slice_loop(&state, &polls);
    }
    return polls;
}
