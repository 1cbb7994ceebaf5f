/* Looks for the write that a poll waits for among the code that the threads which are kept waiting have ahead of them.
 * No thread passes a barrier while another polls, so barriers bound the search. */
#include "analysis/polling.h"

#include "analysis/split_collectives.h"
#include "analysis/thread_alias.h"

enum {
    MAX_PATTERN_DEPTH = 8
};

typedef struct search {
    arena *memory;
    const ir_function *function;
    const linear_order *order;
    thread_pairs pairs;
    poll poll;
    bool only_first_thread_polls;
    bool *seen;
    u32_array pending;
    bool found;
} search;

/* The axes of %tid that must be 0 for an integer to be 0, or for a predicate to be `outcome`. */
static unsigned axes_at_zero(const ir_function *function, ir_value value, bool outcome, unsigned depth)
{
    const ir_instruction *test = ir_at(function, value);
    if (test->op == IR_SPECIAL)
        return test->mode.kind == IR_SPECIAL_THREAD_ID ? 1U << test->immediate : 0;
    if (!depth || !test->operand_count)
        return 0;
    ir_value a = ir_operand(function, value, 0);
    ir_value b = ir_operand(function, value, test->operand_count - 1);
    const ir_instruction *second = ir_at(function, b);
    if (test->op == IR_NOT && test->type == IR_PRED)
        return axes_at_zero(function, a, !outcome, depth - 1);
    if (test->op == IR_COMPARE) {
        bool is_zero = (test->mode.kind & IR_ORDERED) == (outcome ? IR_EQUAL : IR_NOT_EQUAL) &&
                       second->op == IR_CONSTANT && !second->immediate;
        return is_zero ? axes_at_zero(function, a, false, depth - 1) : 0;
    }
    unsigned left = axes_at_zero(function, a, outcome, depth - 1);
    unsigned right = axes_at_zero(function, b, outcome, depth - 1);
    if (test->op == (outcome ? IR_AND : IR_OR) || (test->op == IR_ADD && left && right))
        return left | right;
    return test->op == IR_MUL && second->op == IR_SPECIAL && second->mode.kind == IR_SPECIAL_BLOCK_SIZE ? left : 0;
}

static bool is_for_first_thread(const search *state, ir_value value)
{
    const ir_function *function = state->function;
    unsigned axes = 0;
    for (ir_block block = ir_at(function, value)->block; block != IR_ENTRY_BLOCK;
         block = state->order->dominators.parent[block]) {
        ir_value branch = ir_terminator(function, state->order->dominators.parent[block]);
        uint32_t entries = 0;
        ir_edge entry = {0};
        array_for_each (&ir_block_at(function, block)->predecessors, edge) {
            if (!cfg_is_back_edge(&state->order->forest, edge->block, block)) {
                entry = *edge;
                entries++;
            }
        }
        if (entries == 1 && ir_op_of(function, branch) == IR_BRANCH)
            axes |= axes_at_zero(function, ir_operand(function, branch, 0), entry.index == 0, MAX_PATTERN_DEPTH);
    }
    return !(state->pairs.axes & ~axes);
}

static bool may_be_awaited(const search *state, ir_value value)
{
    ir_op op = ir_op_of(state->function, value);
    return (op == IR_STORE || op == IR_ATOMIC || op == IR_COMPARE_SWAP) && value != state->poll.read &&
           threads_may_alias(&state->pairs, state->poll.read, value) &&
           !(state->only_first_thread_polls && is_for_first_thread(state, value));
}

static void reach(search *state, ir_block block)
{
    if (!state->seen[block])
        array_push(state->memory, &state->pending, block);
    state->seen[block] = true;
}

static void scan_from(search *state, ir_value first)
{
    for (ir_value value = first; value; value = ir_at(state->function, value)->next) {
        if (ir_op_is_block_barrier(ir_op_of(state->function, value)))
            return;
        state->found |= may_be_awaited(state, value);
    }
    cfg_for_each (&state->order->graph.successors, ir_at(state->function, first)->block, next)
        reach(state, *next);
}

static ir_value last_barrier(const ir_function *function, ir_block block)
{
    ir_value value = ir_terminator(function, block);
    while (value && !ir_op_is_block_barrier(ir_op_of(function, value)))
        value = ir_at(function, value)->previous;
    return value;
}

/* Other subgroups may be anywhere since the last barrier. */
static void start_since_barriers(search *state, ir_block header)
{
    bool *is_behind = arena_new_array(state->memory, bool, state->function->blocks.count);
    u32_array behind = {0};
    array_push(state->memory, &behind, header);
    while (behind.count) {
        ir_block block = array_pop(&behind);
        if (is_behind[block])
            continue;
        is_behind[block] = true;
        ir_value barrier = last_barrier(state->function, block);
        if (barrier) {
            scan_from(state, ir_at(state->function, barrier)->next);
            continue;
        }
        reach(state, block);
        cfg_for_each (&state->order->graph.predecessors, block, previous)
            array_push(state->memory, &behind, *previous);
    }
}

/* Other lanes have left the loop, or taken another side of a branch before it. */
static void start_where_lanes_wait(search *state, ir_block header)
{
    const uniformity_analysis *analysis = state->pairs.analysis;
    const linear_order *order = state->order;
    uint32_t loop = state->poll.loop;
    for (uint32_t position = order->loop_start[loop]; position < order->loop_end[loop]; position++) {
        if (order->block_at[position] != IR_NO_BLOCK)
            state->seen[order->block_at[position]] = true;
    }
    for (uint32_t position = 0; position < order->count; position++) {
        uint32_t join = analysis->joins.of_survivors[position];
        uint32_t first = position;
        if (analysis->branches[position].level != DIVERGENT || join == CFG_NONE || join <= order->loop_end[loop])
            continue;
        for (uint32_t left = order->loop_at[position]; join > order->loop_end[left];
             left = linear_outer_loop(order, left))
            first = order->loop_start[left];
        if (first > order->loop_start[loop])
            continue;
        cfg_for_each (&order->graph.successors, order->block_at[position], side) {
            if (!cfg_dominates(&order->dominators, *side, header))
                reach(state, *side);
        }
    }
}

/* A barrier that each iteration passes lets everybody run. */
static bool passes_barrier(const search *state, ir_block header)
{
    const linear_order *order = state->order;
    cfg_for_each (&order->graph.predecessors, header, latch) {
        ir_block block = *latch;
        if (!cfg_is_back_edge(&order->forest, block, header))
            continue;
        for (; !last_barrier(state->function, block); block = order->dominators.parent[block]) {
            if (block == header)
                return false;
        }
    }
    return true;
}

bool poll_may_starve(arena *memory, const uniformity_analysis *analysis, poll which, bool coupled)
{
    arena *scratch = arena_create_child(memory);
    search state = {scratch, analysis->function, &analysis->order,
                    thread_pairs_of(analysis, coupled ? UNIFORM_IN_BLOCK : UNIFORM_IN_WARP), which};
    state.only_first_thread_polls = is_for_first_thread(&state, which.read);
    state.seen = arena_new_array(scratch, bool, analysis->function->blocks.count);
    ir_block header = analysis->order.block_at[analysis->order.loop_start[which.loop]];
    if (!passes_barrier(&state, header))
        (coupled ? start_since_barriers : start_where_lanes_wait)(&state, header);
    while (state.pending.count && !state.found)
        scan_from(&state, ir_block_at(state.function, array_pop(&state.pending))->first);
    arena_destroy(scratch);
    return state.found;
}
