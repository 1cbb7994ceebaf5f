/* Finds polls by slicing backward from the branches that decide whether a loop goes on. */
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
    uint32_t *sliced_in; /* For each value: the loop whose slice last took it. */
    u32_array accesses;  /* The strong reads that lie in loops. */
    u32_array releases;  /* The stores and exchanges of a constant. */
    thread_pairs pairs;
    uint32_t loop;
    u32_array pending;
} slicer;

static bool is_inside(const slicer *state, ir_value value)
{
    ir_block block = ir_at(state->function, value)->block;
    return block != IR_NO_BLOCK && cfg_loop_contains(&state->order->forest, state->loop, block);
}

static ir_value bare_operand(const ir_function *function, ir_value user, uint32_t index)
{
    ir_value value = ir_operand(function, user, index);
    while (ir_op_of(function, value) == IR_BITCAST)
        value = ir_operand(function, value, 0);
    return value;
}

static bool reads_place_of(const ir_function *function, ir_value read, ir_value swap)
{
    return read == swap || (ir_op_of(function, read) == IR_LOAD &&
                            values_are_same(function, ir_operand(function, read, 0), ir_operand(function, swap, 0)));
}

/* Whether a swap expects just what was last seen in memory. It fails then only if another thread has got ahead. */
static bool expects_last_seen(const slicer *state, ir_value swap)
{
    const ir_function *function = state->function;
    ir_value expected = bare_operand(function, swap, 1);
    if (!is_inside(state, expected) || ir_op_of(function, expected) != IR_PHI)
        return is_inside(state, expected) && reads_place_of(function, expected, swap);
    for (uint32_t i = 0; i < ir_at(function, expected)->operand_count; i++) {
        ir_value seen = bare_operand(function, expected, i);
        ir_block from = ir_predecessor(function, ir_at(function, expected)->block, i);
        if (cfg_loop_contains(&state->order->forest, state->loop, from) && !reads_place_of(function, seen, swap))
            return false;
    }
    return true;
}

static bool tests_swap(const slicer *state, ir_value comparison, uint32_t side)
{
    const ir_function *function = state->function;
    ir_value swap = bare_operand(function, comparison, side);
    return ir_op_of(function, swap) == IR_COMPARE_SWAP && is_inside(state, swap) &&
           bare_operand(function, swap, 1) == bare_operand(function, comparison, !side) &&
           expects_last_seen(state, swap);
}

/* Whether the success of such a swap is enough for a predicate to be `outcome`. */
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

static bool ends_each_iteration(const slicer *state, ir_block block)
{
    const linear_order *order = state->order;
    cfg_for_each (&order->graph.predecessors, order->block_at[order->loop_start[state->loop]], latch) {
        if (cfg_loop_contains(&order->forest, state->loop, *latch) && !cfg_dominates(&order->dominators, block, *latch))
            return false;
    }
    return true;
}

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
                ends_each_iteration(state, block))
                return true;
        }
    }
    return false;
}

/* Whether a value is computed from something that the loop carries from one iteration to the next. */
static bool moves_on(const slicer *state, ir_value value, unsigned depth)
{
    const ir_instruction *instruction = ir_at(state->function, value);
    if (!is_inside(state, value) || !depth)
        return false;
    if (instruction->op == IR_PHI)
        return state->order->forest.is_header[instruction->block];
    for (uint32_t i = 0; i < instruction->operand_count; i++) {
        if (moves_on(state, ir_operand(state->function, value, i), depth - 1))
            return true;
    }
    return false;
}

/* Whether a branch leaves the loop on a test of a count that counting on does not come to pass: for one value, against
 * one value, or for a bound that lies behind. */
static bool awaits_count(const slicer *state, ir_block block, ir_value count)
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

/* Counting waits for nobody, unless it counts by nothing, the loop takes it back, or another thread must reset it. */
static bool only_counts(const slicer *state, ir_value value)
{
    const ir_function *function = state->function;
    const ir_instruction *atomic = ir_at(function, value);
    ir_atomic kind = atomic->mode.kind;
    if (atomic->op != IR_ATOMIC ||
        (kind != IR_ATOMIC_ADD && kind != IR_ATOMIC_INCREMENT && kind != IR_ATOMIC_DECREMENT))
        return false;
    array_for_each (&state->accesses, other) {
        if (*other != value && is_inside(state, *other) && ir_op_of(function, *other) == IR_ATOMIC &&
            ir_operand(function, *other, 0) == ir_operand(function, value, 0) &&
            ir_operand(function, *other, 1) != ir_operand(function, value, 1))
            return false;
    }
    const linear_order *order = state->order;
    for (uint32_t position = order->loop_start[state->loop]; position < order->loop_end[state->loop]; position++) {
        if (awaits_count(state, order->block_at[position], value))
            return false;
    }
    const ir_instruction *amount = ir_at(function, ir_operand(function, value, 1));
    return amount->op != IR_CONSTANT || amount->immediate;
}

static bool changes_nothing(const ir_function *function, ir_value value)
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

/* A slot of a table stays taken. One of several locks is given back, by a write of what a swap expects, or of zero. */
static bool is_given_back(const slicer *state, ir_value taking)
{
    const ir_function *function = state->function;
    const ir_instruction *expected = ir_at(function, ir_operand(function, taking, 1));
    bool swaps = ir_op_of(function, taking) == IR_COMPARE_SWAP;
    if (swaps && expected->op != IR_CONSTANT)
        return false;
    array_for_each (&state->releases, release) {
        ir_value written = ir_operand(function, *release, ir_at(function, *release)->operand_count - 1);
        if (*release != taking && ir_at(function, written)->immediate == (swaps ? expected->immediate : 0) &&
            threads_may_alias(&state->pairs, taking, *release))
            return true;
    }
    return false;
}

static bool is_poll(const slicer *state, ir_value value)
{
    const ir_instruction *read = ir_at(state->function, value);
    if (!ir_is_strong_read(read) || read->mode.flags & IR_NEVER_POLLS)
        return false;
    if (changes_nothing(state->function, value))
        return true;
    return !only_counts(state, value) &&
           (!moves_on(state, ir_operand(state->function, value, 0), MAX_PATTERN_DEPTH) || is_given_back(state, value));
}

static void take(slicer *state, ir_value value)
{
    if (state->sliced_in[value] != state->loop && is_inside(state, value)) {
        state->sliced_in[value] = state->loop;
        array_push(state->memory, &state->pending, value);
    }
}

/* Takes the branches from `first` up to `end` whose threads are not together again before `join`. */
static void take_branches(slicer *state, uint32_t first, uint32_t end, uint32_t join)
{
    for (uint32_t position = first; position < end; position++) {
        ir_block block = state->order->block_at[position];
        if (block != IR_NO_BLOCK && state->analysis->joins.including_exits[position] >= join)
            take(state, ir_terminator(state->function, block));
    }
}

static void take_causes(slicer *state, ir_value value)
{
    const linear_order *order = state->order;
    const ir_instruction *instruction = ir_at(state->function, value);
    for (uint32_t i = 0; i < instruction->operand_count; i++)
        take(state, ir_operand(state->function, value, i));
    uint32_t position = order->position[instruction->block];
    uint32_t loop = order->loop_at[position];
    if (instruction->op == IR_PHI && order->forest.is_header[instruction->block])
        take_branches(state, position, order->loop_end[loop], order->loop_end[loop]);
    else if (instruction->op == IR_PHI)
        take_branches(state, order->position[order->dominators.parent[instruction->block]], position, position);
    /* What the loop read may have been put aside in memory. */
    ir_space space = instruction->mode.space;
    if (instruction->op == IR_LOAD && space != IR_SPACE_PARAM && space != IR_SPACE_GLOBAL) {
        array_for_each (&state->accesses, read)
            take(state, *read);
    }
}

static void slice_loop(slicer *state, poll_array *polls)
{
    uint32_t end = state->order->loop_end[state->loop];
    take_branches(state, state->order->loop_start[state->loop], end, end + 1);
    while (state->pending.count) {
        ir_value value = array_pop(&state->pending);
        if (is_poll(state, value))
            array_push(state->memory, polls, (poll){state->loop, value});
        take_causes(state, value);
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
            array_push(memory, &state.accesses, value);
    }
    poll_array polls = {0};
    if (!state.accesses.count)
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
