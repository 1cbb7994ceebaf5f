/* Decides whether a poll may starve. While some threads spin, lockstep holds others back. This finds the blocks at
 * which those others may be held, and searches forward from there for a write that may alias the poll. No thread can
 * pass a barrier of the thread block while another spins, even on NVIDIA's devices, so the search stops at barriers.
 *
 * Many kernels let one thread poll for another thread block, and the same thread writes the flag. Dominating conditions
 * on %tid are used to rule out such writes, which the poller cannot be waiting for:
 *
 *     if (threadIdx.x == 0) {
 *         while (atomicCAS(lock, 0, 1) != 0) {}
 *         atomicExch(lock, 0);
 *     }
 *
 * The answer rests on threads_may_alias(), and so on its assumptions. */
#include "warp/analysis/polling.h"

#include "ir/collective.h"
#include "support/bits.h"
#include "warp/analysis/thread_alias.h"

enum {
    MAX_PATTERN_DEPTH = 8
};

/* The threads of a thread block that can reach an instruction. Each set contains those after it. */
typedef enum thread_set {
    ANY_THREAD,
    FIRST_WARP,
    FIRST_THREAD
} thread_set;

typedef struct search {
    arena *memory;
    const ir_function *function;
    const linear_order *order;
    thread_pairs pairs;
    poll poll;
    thread_set pollers;     /* Unless this is ANY_THREAD, a write that only these threads make is ignored. */
    uint32_t pollers_bound; /* The pollers' %tid.x is below this. */
    bool *seen;             /* For each block. */
    u32_array pending;
    bool found;
} search;

/* The axes of %tid, a bit for each, that must be 0 if an integer `value` is 0, or if a predicate equals `outcome`. It
 * matches the usual ways to select a thread block's first thread:
 *
 *     threadIdx.x == 0 && threadIdx.y == 0
 *     (threadIdx.x | threadIdx.y) == 0
 *     threadIdx.y * blockDim.x + threadIdx.x == 0
 */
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

static bool is_thread_x(const ir_function *function, ir_value value)
{
    const ir_instruction *special = ir_at(function, value);
    return special->op == IR_SPECIAL && special->mode.kind == IR_SPECIAL_THREAD_ID && !special->immediate;
}

/* An exclusive upper bound on %tid.x in the threads for which `predicate` equals `outcome`, or MAX_BLOCK_THREADS if
 * there is none. Each of these gives 32:
 *
 *     threadIdx.x < 32
 *     threadIdx.x >> 5 == 0
 *     (threadIdx.x & ~31) == 0
 */
static uint32_t thread_x_bound(const ir_function *function, ir_value predicate, bool outcome)
{
    if (ir_op_of(function, predicate) != IR_COMPARE || !ir_is_constant(function, ir_operand(function, predicate, 1)))
        return MAX_BLOCK_THREADS;
    unsigned condition = (ir_at(function, predicate)->mode.kind ^ (outcome ? 0 : IR_ORDERED)) & IR_ORDERED;
    uint64_t bound = ir_at(function, ir_operand(function, predicate, 1))->immediate + (condition & IR_EQUAL ? 1 : 0);
    ir_value tested = ir_operand(function, predicate, 0);
    if (ir_op_of(function, tested) == IR_USHR && ir_is_constant(function, ir_operand(function, tested, 1))) {
        bound <<= min_u64(ir_at(function, ir_operand(function, tested, 1))->immediate, WARP_SIZE);
        tested = ir_operand(function, tested, 0);
    }
    if (ir_op_of(function, tested) == IR_AND && ir_is_constant(function, ir_operand(function, tested, 1))) {
        bound += ~ir_at(function, ir_operand(function, tested, 1))->immediate % MAX_BLOCK_THREADS;
        tested = ir_operand(function, tested, 0);
    }
    bool is_bound = !(condition & IR_GREATER) && bound && is_thread_x(function, tested);
    return (uint32_t)min_u64(is_bound ? bound : UINT64_MAX, MAX_BLOCK_THREADS);
}

/* Looks through a branch on a phi of constants, to the test that decided it:
 *
 *     if (tid == 0) leader = true;    // the edge that we return
 *     if (leader) ...                 // the edge that we were given
 *
 * Returns `edge` itself unless exactly one edge into the phi can give it that outcome, and that edge leaves a
 * branch. */
static ir_edge deciding_edge(const ir_function *function, ir_edge edge)
{
    ir_value flag = ir_operand(function, ir_terminator(function, edge.block), 0);
    bool outcome = edge.index == 0;
    for (; ir_op_of(function, flag) == IR_NOT; outcome = !outcome)
        flag = ir_operand(function, flag, 0);
    if (ir_op_of(function, flag) != IR_PHI)
        return edge;
    ir_edge earlier = edge;
    uint32_t count = 0;
    for (uint32_t i = 0; i < ir_at(function, flag)->operand_count; i++) {
        const ir_instruction *setting = ir_at(function, ir_operand(function, flag, i));
        if (setting->op != IR_CONSTANT || setting->immediate == outcome) {
            earlier = ir_block_at(function, ir_at(function, flag)->block)->predecessors.items[i];
            count++;
        }
    }
    return count == 1 && ir_op_of(function, ir_terminator(function, earlier.block)) == IR_BRANCH ? earlier : edge;
}

/* The threads that can reach an instruction, judging by its dominating conditions. `bound` receives an exclusive upper
 * bound on their %tid.x. */
static thread_set threads_reaching(const search *state, ir_value value, uint32_t *bound)
{
    const ir_function *function = state->function;
    unsigned axes = 0;
    *bound = MAX_BLOCK_THREADS;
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
        if (entries > 1 || ir_op_of(function, branch) != IR_BRANCH)
            continue;
        entry = deciding_edge(function, entry);
        branch = ir_terminator(function, entry.block);
        axes |= axes_at_zero(function, ir_operand(function, branch, 0), entry.index == 0, MAX_PATTERN_DEPTH);
        *bound = (uint32_t)min_u64(*bound, thread_x_bound(function, ir_operand(function, branch, 0), entry.index == 0));
    }
    bool is_first_warp = *bound <= WARP_SIZE;
    return !(state->pairs.axes & ~axes)              ? FIRST_THREAD
           : is_first_warp && state->pairs.axes == 1 ? FIRST_WARP
                                                     : ANY_THREAD;
}

/* Whether an instruction may be the write that the poll waits for: it may write the polled address, in a thread other
 * than the poller. The second alias test is the first again, with what dominating conditions say about %tid.x. */
static bool may_be_awaited(const search *state, ir_value value)
{
    ir_op op = ir_op_of(state->function, value);
    if ((op != IR_STORE && op != IR_ATOMIC && op != IR_COMPARE_SWAP) || value == state->poll.read ||
        !threads_may_alias(&state->pairs, state->poll.read, value))
        return false;
    thread_pairs bounded = state->pairs;
    thread_set writers = threads_reaching(state, value, &bounded.bound);
    bounded.bound = (uint32_t)max_u64(bounded.bound, state->pollers_bound);
    return (state->pollers == ANY_THREAD || writers < state->pollers) &&
           threads_may_alias(&bounded, state->poll.read, value);
}

static void enqueue(search *state, ir_block block)
{
    if (!state->seen[block])
        array_push(state->memory, &state->pending, block);
    state->seen[block] = true;
}

/* Looks for the write from `first` to the end of its block, and queues the successors unless a barrier comes first. */
static void scan_from(search *state, ir_value first)
{
    for (ir_value value = first; value; value = ir_at(state->function, value)->next) {
        if (ir_op_is_block_barrier(ir_op_of(state->function, value)))
            return;
        state->found |= may_be_awaited(state, value);
    }
    cfg_for_each (&state->order->graph.successors, ir_at(state->function, first)->block, next)
        enqueue(state, *next);
}

static ir_value last_barrier(const ir_function *function, ir_block block)
{
    ir_value value = ir_terminator(function, block);
    while (value && !ir_op_is_block_barrier(ir_op_of(function, value)))
        value = ir_at(function, value)->previous;
    return value;
}

/* Starts the search for other warps. They may be anywhere past the last barrier that the poller passed, so this walks
 * backward from the loop's header to the nearest barriers:
 *
 *     __syncthreads();
 *     if (warp == 1) *flag = 1;    // warp 1 may not have got here yet
 *     if (warp == 0) while (!*flag) {}
 */
static void start_at_other_warps(search *state, ir_block header)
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
        enqueue(state, block);
        cfg_for_each (&state->order->graph.predecessors, block, previous)
            array_push(state->memory, &behind, *previous);
    }
}

/* Starts the search for the other lanes of the poller's warp. They are held back at a divergent branch that has not
 * reconverged by the time that the loop runs. That is either an exit of the loop itself, as with a lock, or a branch
 * around the loop:
 *
 *     if (lane == 0) while (!*flag) {}
 *     else *flag = 1;
 *     ...                          // the sides reconverge here
 *
 * The loop's own blocks keep running, so they are not searched. If the two sides never reconverge, because both end the
 * kernel, a side that precedes the loop in the linear order is assumed to have run already. No driver promises that. */
static void start_at_other_lanes(search *state, ir_block header)
{
    const uniformity_analysis *analysis = state->pairs.analysis;
    const linear_order *order = state->order;
    uint32_t loop = state->poll.loop;
    for (uint32_t position = order->loop_start[loop]; position < order->loop_end[loop]; position++) {
        if (order->block_at[position] != IR_NO_BLOCK)
            state->seen[order->block_at[position]] = true;
    }
    /* For each position: the earliest position on any path from it at which a thread enters the spin loop, or starts
     * another iteration of that loop or of one around it. */
    uint32_t *entering = cfg_filled(state->memory, order->count, CFG_NONE);
    for (uint32_t position = order->count; position--;) {
        uint32_t ahead = CFG_NONE;
        cfg_for_each (&analysis->joins.flow.successors, position, next)
            ahead = (uint32_t)min_u64(ahead, entering[*next]);
        bool repeats = order->block_at[position] == IR_NO_BLOCK &&
                       linear_loop_covers(order, order->loop_at[position], order->loop_start[loop]);
        entering[position] = repeats || position == order->loop_start[loop] ? position : ahead;
        uint32_t join = analysis->joins.ignoring_exits[position];
        if (analysis->branches[position].level != DIVERGENT || join == CFG_NONE || ahead >= join)
            continue;
        cfg_for_each (&order->graph.successors, order->block_at[position], side) {
            if (!cfg_dominates(&order->dominators, *side, header))
                enqueue(state, *side);
        }
    }
}

/* Whether every iteration of the loop runs a collective, or with `only_barriers` a barrier of the thread block. */
static bool waits_in_each_iteration(const search *state, ir_block header, bool only_barriers)
{
    const linear_order *order = state->order;
    cfg_for_each (&order->graph.predecessors, header, latch) {
        ir_block block = *latch;
        if (!cfg_is_back_edge(&order->forest, block, header))
            continue;
        for (; !ir_block_has_collective(state->function, block, only_barriers);
             block = order->dominators.parent[block]) {
            if (block == header)
                return false;
        }
    }
    return true;
}

static bool search_from(search state, void (*start)(search *, ir_block), ir_block header)
{
    state.seen = arena_new_array(state.memory, bool, state.function->blocks.count);
    start(&state, header);
    while (state.pending.count && !state.found)
        scan_from(&state, ir_block_at(state.function, array_pop(&state.pending))->first);
    return state.found;
}

bool poll_may_starve(arena *memory, const uniformity_analysis *analysis, poll which, bool coupled)
{
    search in_warp = {memory, analysis->function, &analysis->order, thread_pairs_of(analysis, UNIFORM_IN_WARP), which};
    ir_block header = analysis->order.block_at[analysis->order.loop_start[which.loop]];
    /* A loop with a barrier in every iteration lets all other threads run. */
    if (waits_in_each_iteration(&in_warp, header, true))
        return false;
    thread_set pollers = threads_reaching(&in_warp, which.read, &in_warp.pollers_bound);
    search in_block = in_warp;
    in_block.pairs.together = UNIFORM_IN_BLOCK;
    in_warp.pollers = pollers == FIRST_THREAD ? FIRST_THREAD : ANY_THREAD;
    /* A collective in every iteration keeps the polling warp's lanes together however warps are lowered. The search of
     * other warps may then ignore that warp's writes. */
    in_block.pollers = waits_in_each_iteration(&in_warp, header, false) ? pollers : in_warp.pollers;
    return search_from(in_warp, start_at_other_lanes, header) ||
           (coupled && search_from(in_block, start_at_other_warps, header));
}
