/* The rendezvous fallback, which emulates independent thread scheduling for the kernels that lockstep cannot run. Each
 * thread becomes a coroutine. Where it must wait, it records a request (what it waits for) and a resume point (where it
 * will continue), and jumps to a scheduler loop:
 *
 *     for (;;) {
 *         publish the request;  barrier;
 *         granted = whether the request can be met;  barrier;
 *         if (granted) run from the resume point to the next wait;
 *     }
 *
 * Every thread of the workgroup runs every round of that loop, including those that have exited, so these are the only
 * barriers and none is missed. Nothing changes between the two barriers. So all threads see the same requests, and
 * threads that wait for each other are granted in the same round. */
#include "warp/lowering.h"

#include "ir/collective.h"

/* What a thread waits for. A request has a second word, its detail, and lanes whose two words are equal are
 * partners. */
typedef enum request {
    REQUEST_EXIT,  /* Granted when all threads have asked for it, or one has trapped. */
    REQUEST_YIELD, /* Always granted: it only lets the other threads run. */
    REQUEST_BLOCK, /* Granted when all live threads are at a barrier of the whole thread block. */
    REQUEST_WARP,  /* The detail is a member mask. Granted when all its live lanes are partners. */
    REQUEST_ACTIVE /* Always granted. The detail is the resume point, so the partners are the active mask. */
} request;

/* A counted barrier is a named barrier that some instruction gives a thread count. Its state is one word: the low half
 * counts the warps that have arrived, and the high half the times that it has opened. */
enum {
    OPENINGS_SHIFT = 16,
    ARRIVALS_MASK = (1 << OPENINGS_SHIFT) - 1
};

enum {
    EXITED_THREADS,
    EXITED_WARPS,
    THREADS_AT_BARRIER,
    TRAPPED_THREADS,
    TOTAL_COUNT
};

typedef struct scheduler {
    warp_lowering *lowering;
    ir_block round; /* The header of the scheduler loop. */
    u32_array resume_points;
    uint32_t counted_names; /* A bit for each name that may be a counted barrier. */
    bool has_warp_requests;
    bool has_traps;
    /* IR variables, which each thread has for itself. */
    uint32_t resume_point;
    uint32_t request;
    uint32_t detail;
    uint32_t partners; /* The lanes that made the same request. */
    /* Indices of words in the lowering's shared counters. */
    uint32_t totals;   /* TOTAL_COUNT words for the thread block. */
    uint32_t exits;    /* For each warp: its threads that have exited. */
    uint32_t barriers; /* For each name: the state of a counted barrier. */
} scheduler;

static ir_value counter(const scheduler *state, ir_builder *builder, uint32_t first, ir_value index)
{
    return build_word_address(builder, &state->lowering->counters, first, index);
}

static ir_value add_to_total(const scheduler *state, ir_builder *builder, uint32_t total, ir_value amount)
{
    return build_shared_atomic(builder, IR_ATOMIC_ADD, counter(state, builder, state->totals + total, IR_NO_VALUE),
                               amount);
}

static ir_value load_total(const scheduler *state, ir_builder *builder, uint32_t total)
{
    return ir_build_load(builder, IR_I32, SHARED_RELAXED, counter(state, builder, state->totals + total, IR_NO_VALUE));
}

static ir_value first_of_warp(ir_builder *builder)
{
    return ir_build_with_constant(builder, IR_SHL, build_warp_id(builder), IR_WARP_SHIFT);
}

static ir_value threads_in_warp(const scheduler *state, ir_builder *builder)
{
    ir_value first = first_of_warp(builder);
    ir_value rest = ir_build_binary(builder, IR_SUB, build_thread_count(state->lowering, builder), first);
    return ir_build_with_constant(builder, IR_UMIN, rest, WARP_SIZE);
}

/* Ends the current block with a request and a jump to the scheduler, and leaves the cursor at the new resume point.
 * `detail` defaults to the resume point's number. */
static void wait_for(scheduler *state, ir_builder *builder, request kind, ir_value detail)
{
    ir_build_set(builder, state->request, word_constant(builder, kind));
    ir_build_set(builder, state->detail, detail ? detail : word_constant(builder, state->resume_points.count));
    ir_build_set(builder, state->resume_point, word_constant(builder, state->resume_points.count));
    ir_build_jump(builder, state->round);
    builder->block = ir_add_block(builder->function, "resume");
    array_push(state->lowering->scratch, &state->resume_points, builder->block);
    state->has_warp_requests |= kind >= REQUEST_WARP;
}

/* Barriers do not wait for threads that have exited. Counted barriers count warps, so they need a total of those
 * too. */
static void count_exit(const scheduler *state, ir_builder *builder)
{
    add_to_total(state, builder, EXITED_THREADS, word_constant(builder, 1));
    if (!state->counted_names)
        return;
    ir_value own = counter(state, builder, state->exits, build_warp_id(builder));
    ir_value exits = ir_build_with_constant(
        builder, IR_ADD, build_shared_atomic(builder, IR_ATOMIC_ADD, own, word_constant(builder, 1)), 1);
    ir_value is_last = ir_build_compare(builder, IR_EQUAL, exits, threads_in_warp(state, builder));
    add_to_total(state, builder, EXITED_WARPS, build_one_if(builder, is_last));
}

/* The arrivals that open a counted barrier. A thread count of 0 means every warp that has not exited. */
static ir_value expected_warps(const scheduler *state, ir_builder *builder, ir_value threads)
{
    ir_value is_whole_block = ir_build_compare_constant(builder, IR_LESS, threads, WARP_SIZE);
    ir_value padded =
        ir_build_with_constant(builder, IR_ADD, build_thread_count(state->lowering, builder), WARP_SIZE - 1);
    ir_value warps = ir_build_with_constant(builder, IR_USHR, padded, IR_WARP_SHIFT);
    ir_value live = ir_build_binary(builder, IR_SUB, warps, load_total(state, builder, EXITED_WARPS));
    return ir_build_select(builder, is_whole_block, live,
                           ir_build_with_constant(builder, IR_USHR, threads, IR_WARP_SHIFT));
}

/* Any thread that finds that enough warps have arrived opens the barrier. If its compare-and-swap fails, another thread
 * has just opened the barrier, or has arrived and will try in its turn. */
static void try_to_open(const scheduler *state, ir_builder *builder, ir_value address, ir_value threads)
{
    ir_value seen = ir_build_load(builder, IR_I32, SHARED_RELAXED, address);
    ir_value expected = expected_warps(state, builder, threads);
    ir_value arrivals = ir_build_with_constant(builder, IR_AND, seen, ARRIVALS_MASK);
    ir_block after = build_if(builder, ir_build_compare(builder, IR_GREATER | IR_EQUAL, arrivals, expected));
    ir_value opened =
        ir_build_with_constant(builder, IR_ADD, ir_build_binary(builder, IR_SUB, seen, expected), 1U << OPENINGS_SHIFT);
    ir_build(builder, IR_COMPARE_SWAP, IR_I32, SHARED_RELAXED, IR_OPERANDS(address, seen, opened));
    build_next(builder, after);
}

/* Yields until the barrier has opened for this warp. `ticket` is the barrier's word just before the warp arrived. If
 * enough warps for whole openings were ahead of it, it waits for those first. `last_closed` is the greatest value of
 * the word at which it must still wait. */
static void wait_until_open(scheduler *state, ir_builder *builder, ir_value address, ir_value threads, ir_value ticket)
{
    ir_value ahead = ir_build_with_constant(builder, IR_AND, ticket, ARRIVALS_MASK);
    ir_value openings_ahead = ir_build_binary(builder, IR_UDIV, ahead, expected_warps(state, builder, threads));
    ir_value shifted = ir_build_with_constant(builder, IR_SHL, openings_ahead, OPENINGS_SHIFT);
    ir_value last_closed =
        ir_build_binary(builder, IR_ADD, ir_build_with_constant(builder, IR_OR, ticket, ARRIVALS_MASK), shifted);
    ir_block loop = build_new_block(builder, "named_barrier");
    try_to_open(state, builder, address, threads);
    ir_value now = ir_build_load(builder, IR_I32, SHARED_RELAXED, address);
    ir_value past = ir_build_binary(builder, IR_SUB, now, last_closed);
    ir_block open = build_if(builder, ir_build_compare_constant(builder, IR_SIGNED | IR_LESS | IR_EQUAL, past, 0));
    wait_for(state, builder, REQUEST_YIELD, IR_NO_VALUE);
    ir_build_jump(builder, loop);
    builder->block = open;
}

/* The warp's lanes wait for each other, and the lowest then arrives for the whole warp. Unless this is bar.arrive, that
 * lane waits for the barrier to open, and the other lanes wait for that lane. */
static void counted_barrier(scheduler *state, ir_builder *builder, ir_value name, ir_value threads, bool waits)
{
    wait_for(state, builder, REQUEST_WARP, word_constant(builder, IR_FULL_WARP));
    ir_value leader = ir_build_lowest_lane(builder, ir_build_get(builder, state->partners));
    ir_block after = build_if(builder, ir_build_compare(builder, IR_EQUAL, leader, ir_build_lane(builder)));
    ir_value address =
        counter(state, builder, state->barriers, ir_build_with_constant(builder, IR_AND, name, IR_BARRIER_NAMES - 1));
    ir_value ticket = build_shared_atomic(builder, IR_ATOMIC_ADD, address, word_constant(builder, 1));
    if (waits)
        wait_until_open(state, builder, address, threads, ticket);
    else
        try_to_open(state, builder, address, threads);
    build_next(builder, after);
    if (waits)
        wait_for(state, builder, REQUEST_WARP, word_constant(builder, IR_FULL_WARP));
}

static uint32_t possible_names(const ir_function *function, ir_value name)
{
    return ir_is_constant(function, name) ? 1U << ir_at(function, name)->immediate % IR_BARRIER_NAMES
                                          : (1U << IR_BARRIER_NAMES) - 1;
}

static void block_barrier(scheduler *state, ir_builder *builder, ir_value barrier)
{
    ir_function *function = builder->function;
    bool is_named = ir_op_of(function, barrier) == IR_NAMED_BARRIER;
    ir_value name = is_named ? ir_operand(function, barrier, 0) : word_constant(builder, 0);
    if (state->counted_names & possible_names(function, name)) {
        counted_barrier(state, builder, name, is_named ? ir_operand(function, barrier, 1) : word_constant(builder, 0),
                        ir_at(function, barrier)->mode.kind != IR_BARRIER_ARRIVE);
        return;
    }
    add_to_total(state, builder, THREADS_AT_BARRIER, word_constant(builder, 1));
    wait_for(state, builder, REQUEST_BLOCK, IR_NO_VALUE);
    add_to_total(state, builder, THREADS_AT_BARRIER, word_constant(builder, UINT32_MAX));
}

static void lower_wait(scheduler *state, ir_value value)
{
    ir_function *function = state->lowering->function;
    ir_builder builder = ir_builder_before(function, value);
    ir_block rest = ir_open_gap(&builder);
    if (ir_op_of(function, value) == IR_ACTIVE_MASK) {
        wait_for(state, &builder, REQUEST_ACTIVE, IR_NO_VALUE);
        ir_replace(function, value, ir_build_get(&builder, state->partners));
    } else if (ir_op_of(function, value) == IR_WARP_BARRIER) {
        wait_for(state, &builder, REQUEST_WARP, ir_operand(function, value, 0));
    } else if (ir_op_of(function, value) == IR_SUBGROUP_BARRIER) {
        wait_for(state, &builder, REQUEST_YIELD, IR_NO_VALUE);
    } else if (ir_op_is_block_barrier(ir_op_of(function, value))) {
        block_barrier(state, &builder, value);
    } else {
        if (ir_op_of(function, value) == IR_TRAP) {
            add_to_total(state, &builder, TRAPPED_THREADS, word_constant(&builder, 1));
            state->has_traps = true;
        }
        count_exit(state, &builder);
        wait_for(state, &builder, REQUEST_EXIT, IR_NO_VALUE);
    }
    if (!ir_has_effect(function, value, IR_TERMINATOR))
        ir_remove(function, value);
    ir_close_gap(&builder, rest);
}

static void yield_at(scheduler *state, ir_block block)
{
    ir_function *function = state->lowering->function;
    ir_builder builder = ir_builder_before(function, ir_first_after_phis(function, block));
    ir_block rest = ir_open_gap(&builder);
    wait_for(state, &builder, REQUEST_YIELD, IR_NO_VALUE);
    ir_close_gap(&builder, rest);
}

static ir_value is_request(ir_builder *builder, ir_value asked, request kind)
{
    return ir_build_compare_constant(builder, IR_EQUAL, asked, kind);
}

static void add_lane_if(ir_builder *builder, uint32_t set, ir_value condition, ir_value bit)
{
    ir_value added = ir_build_select(builder, condition, bit, word_constant(builder, 0));
    ir_build_set(builder, set, ir_build_binary(builder, IR_OR, ir_build_get(builder, set), added));
}

/* Sets `partners` by reading every lane's request and detail, which lie in the two arrays at `slots`. `own` holds this
 * thread's. Returns the lanes that are absent: those that have not exited, but are not partners. */
static ir_value find_partners(const scheduler *state, ir_builder *builder, const uint32_t *slots, const ir_value *own)
{
    uint32_t absent = ir_add_variable(builder->function, IR_I32, "absent");
    uint32_t unread = ir_add_variable(builder->function, IR_I32, "unread");
    ir_build_set(builder, state->partners, word_constant(builder, 0));
    ir_build_set(builder, absent, word_constant(builder, 0));
    ir_build_set(builder, unread, threads_in_warp(state, builder));
    ir_block after = build_if(builder, ir_build_compare_constant(builder, IR_GREATER | IR_EQUAL, own[0], REQUEST_WARP));
    ir_block loop = build_new_block(builder, "find_partners");
    ir_value lane = ir_build_with_constant(builder, IR_SUB, ir_build_get(builder, unread), 1);
    ir_value thread = ir_build_binary(builder, IR_ADD, first_of_warp(builder), lane);
    ir_value theirs[2];
    ir_value agrees[2];
    for (unsigned i = 0; i < 2; i++) {
        theirs[i] = ir_build_load(builder, IR_I32, SHARED_WEAK,
                                  build_word_address(builder, &state->lowering->slots, slots[i], thread));
        agrees[i] = ir_build_compare(builder, IR_EQUAL, theirs[i], own[i]);
    }
    ir_value bit = ir_build_lane_bit(builder, lane);
    ir_value is_partner = ir_build_binary(builder, IR_AND, agrees[0], agrees[1]);
    add_lane_if(builder, state->partners, is_partner, bit);
    ir_value is_no_obstacle = ir_build_binary(builder, IR_OR, is_partner, is_request(builder, theirs[0], REQUEST_EXIT));
    add_lane_if(builder, absent, ir_build_unary(builder, IR_NOT, is_no_obstacle), bit);
    ir_build_set(builder, unread, lane);
    build_repeat_while(builder, ir_build_compare_constant(builder, IR_NOT_EQUAL, lane, 0), loop);
    build_next(builder, after);
    return ir_build_get(builder, absent);
}

/* Gives `condition` if the thread's request is `kind`, and otherwise `granted`. */
static ir_value decide_request(ir_builder *builder, ir_value granted, ir_value asked, request kind, ir_value condition)
{
    return ir_build_select(builder, is_request(builder, asked, kind), condition, granted);
}

/* Builds one round's two barriers and the decision between them. Returns whether the thread's request is granted. If
 * the kernel can trap, `has_failed` receives whether any thread of the thread block has trapped. */
static ir_value build_round(scheduler *state, ir_builder *builder, ir_value *has_failed)
{
    warp_lowering *lowering = state->lowering;
    ir_value own[2];
    uint32_t slots[2] = {0};
    own[0] = ir_build_get(builder, state->request);
    own[1] = ir_build_get(builder, state->detail);
    for (unsigned i = 0; state->has_warp_requests && i < 2; i++) {
        slots[i] = reserve_words(lowering, &lowering->slots, lowering->shape.max_threads);
        ir_build_store(builder, SHARED_WEAK,
                       build_word_address(builder, &lowering->slots, slots[i], build_flat_id(builder)), own[i]);
    }
    build_native_barrier(builder);
    ir_value granted = ir_constant(builder->function, IR_PRED, true);
    if (state->has_warp_requests) {
        ir_value missing = ir_build_binary(builder, IR_AND, find_partners(state, builder, slots, own), own[1]);
        granted = decide_request(builder, granted, own[0], REQUEST_WARP,
                                 ir_build_compare_constant(builder, IR_EQUAL, missing, 0));
    }
    ir_value exited = load_total(state, builder, EXITED_THREADS);
    ir_value live = ir_build_binary(builder, IR_SUB, build_thread_count(lowering, builder), exited);
    ir_value waiting = load_total(state, builder, THREADS_AT_BARRIER);
    granted =
        decide_request(builder, granted, own[0], REQUEST_BLOCK, ir_build_compare(builder, IR_EQUAL, waiting, live));
    granted =
        decide_request(builder, granted, own[0], REQUEST_EXIT, ir_build_compare_constant(builder, IR_EQUAL, live, 0));
    if (state->has_traps)
        *has_failed = ir_build_compare_constant(builder, IR_NOT_EQUAL, load_total(state, builder, TRAPPED_THREADS), 0);
    build_native_barrier(builder);
    return granted;
}

/* Adds a target to the scheduler's switch, and returns its number. */
static ir_value add_resume_point(scheduler *state, const ir_builder *builder, ir_block block)
{
    array_push(state->lowering->scratch, &state->resume_points, block);
    return word_constant(builder, state->resume_points.count - 1);
}

/* After a trap, all threads leave the scheduler in the same round. Those that asked to exit resume at their own return
 * or trap instruction, which is how the trap gets reported. The others just return. */
static ir_value abandon_if(scheduler *state, ir_builder *builder, ir_value has_failed, ir_value chosen)
{
    ir_function *function = builder->function;
    ir_builder end = ir_builder_at_end(function, ir_add_block(function, "abandon"), builder->location);
    ir_build(&end, IR_RETURN, IR_VOID, IR_PLAIN, NULL, 0);
    ir_value is_leaving = is_request(builder, ir_build_get(builder, state->request), REQUEST_EXIT);
    ir_value point = ir_build_get(builder, state->resume_point);
    point = ir_build_select(builder, is_leaving, point, add_resume_point(state, builder, end.block));
    return ir_build_select(builder, has_failed, point, chosen);
}

static void build_scheduler(scheduler *state, ir_builder *builder)
{
    ir_value has_failed = IR_NO_VALUE;
    ir_value granted = build_round(state, builder, &has_failed);
    ir_value point = ir_build_get(builder, state->resume_point);
    ir_value chosen = ir_build_select(builder, granted, point, add_resume_point(state, builder, state->round));
    if (has_failed)
        chosen = abandon_if(state, builder, has_failed, chosen);
    ir_build_switch(builder, chosen, state->resume_points.items, state->resume_points.count);
}

static uint32_t find_counted_names(ir_function *function)
{
    uint32_t names = 0;
    ir_for_each_value (function, value) {
        if (ir_op_of(function, value) == IR_NAMED_BARRIER &&
            ir_operand(function, value, 1) != ir_constant(function, IR_I32, 0))
            names |= possible_names(function, ir_operand(function, value, 0));
    }
    return names;
}

void lower_to_rendezvous(warp_lowering *lowering, const u32_array *yields)
{
    ir_function *function = lowering->function;
    scheduler state = {lowering, .counted_names = find_counted_names(function)};
    state.resume_point = ir_add_variable(function, IR_I32, "resume_point");
    state.request = ir_add_variable(function, IR_I32, "request");
    state.detail = ir_add_variable(function, IR_I32, "detail");
    state.partners = ir_add_variable(function, IR_I32, "partners");
    state.totals = reserve_words(lowering, &lowering->counters, TOTAL_COUNT);
    state.exits = reserve_words(lowering, &lowering->counters, state.counted_names ? max_warps(lowering) : 0);
    state.barriers = reserve_words(lowering, &lowering->counters, state.counted_names ? IR_BARRIER_NAMES : 0);
    u32_array values = ir_list_backward(lowering->scratch, function);
    state.round = ir_add_block(function, "scheduler");
    array_for_each (&values, value) {
        ir_op op = ir_op_of(function, *value);
        if (ir_has_effect(function, *value, IR_COLLECTIVE) || op == IR_RETURN || op == IR_EXIT || op == IR_TRAP)
            lower_wait(&state, *value);
    }
    array_for_each (yields, header)
        yield_at(&state, *header);
    /* With a yield on entry, the scheduler is the header of one loop around the whole kernel, and all threads start
     * each round together. */
    yield_at(&state, IR_ENTRY_BLOCK);
    ir_builder builder = ir_builder_at_end(function, state.round, function->location);
    build_scheduler(&state, &builder);
}
