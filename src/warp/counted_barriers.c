/* Lowers the named barriers. A barrier of the whole thread block becomes the plain one, whatever its name, because only
 * one such is in use at a time. A *counted* barrier is for only some of the warps, which Vulkan cannot express. It
 * becomes a word of shared memory, at which one lane arrives for its warp, and on which the warp then spins. The low
 * half of the word counts the warps that have arrived, and the high half the times that the barrier has opened. */
#include "warp/lowering.h"

#include "ir/collective.h"

enum {
    OPENINGS_SHIFT = 16,
    ARRIVALS_MASK = (1 << OPENINGS_SHIFT) - 1
};

static const ir_mode polled = {.space = IR_SPACE_SHARED, .order = IR_ORDER_RELAXED, .scope = IR_SCOPE_BLOCK};

typedef struct counting {
    warp_lowering *lowering;
    uint32_t barriers; /* The index of the first name's word, in the counters. */
    /* CFG_NONE unless some barrier waits for all warps that have not exited. The word at this index counts the warps
     * that have, and one after it for each warp counts its threads. */
    uint32_t exits;
} counting;

static ir_value counter(const counting *state, ir_builder *builder, uint32_t first, ir_value index)
{
    return build_word_address(builder, &state->lowering->counters, first, index);
}

static ir_value name_of(ir_function *function, ir_value barrier)
{
    return ir_op_of(function, barrier) == IR_BARRIER ? ir_constant(function, IR_I32, 0)
                                                     : ir_operand(function, barrier, 0);
}

/* Zero means the whole thread block. */
static ir_value thread_count_of(ir_function *function, ir_value barrier)
{
    return ir_op_of(function, barrier) == IR_BARRIER ? ir_constant(function, IR_I32, 0)
                                                     : ir_operand(function, barrier, 1);
}

/* A bit for each name that a barrier may have. */
static uint32_t possible_names(ir_function *function, ir_value barrier)
{
    const ir_instruction *name = ir_at(function, name_of(function, barrier));
    return name->op == IR_CONSTANT ? 1U << name->immediate % IR_BARRIER_NAMES : (1U << IR_BARRIER_NAMES) - 1;
}

static bool is_counted(const warp_lowering *state, ir_value barrier)
{
    ir_function *function = state->function;
    ir_value count = thread_count_of(function, barrier);
    bool is_everybody = count == ir_constant(function, IR_I32, 0) ||
                        (state->shape.size[0] && count == ir_constant(function, IR_I32, max_warps(state) * WARP_SIZE));
    return !is_everybody || ir_at(function, barrier)->mode.kind == IR_BARRIER_ARRIVE;
}

static void count_exit(const counting *state, ir_builder *builder)
{
    ir_value one = word_constant(builder, 1);
    ir_value warp = build_warp_id(builder);
    ir_value earlier =
        build_shared_atomic(builder, IR_ATOMIC_ADD, counter(state, builder, state->exits + 1, warp), one);
    ir_value first = ir_build_with_constant(builder, IR_SHL, warp, IR_WARP_SHIFT);
    ir_value rest = ir_build_binary(builder, IR_SUB, build_thread_count(state->lowering, builder), first);
    ir_value threads = ir_build_with_constant(builder, IR_UMIN, rest, WARP_SIZE);
    ir_value is_last = ir_build_compare(builder, IR_EQUAL, ir_build_binary(builder, IR_ADD, earlier, one), threads);
    ir_value total = counter(state, builder, state->exits, IR_NO_VALUE);
    build_shared_atomic(builder, IR_ATOMIC_ADD, total, build_one_if(builder, is_last));
}

/* The arrivals that open a barrier. */
static ir_value expected_warps(const counting *state, ir_builder *builder, ir_value threads)
{
    ir_value counted = ir_build_with_constant(builder, IR_USHR, threads, IR_WARP_SHIFT);
    if (state->exits == CFG_NONE)
        return counted;
    ir_value padded =
        ir_build_with_constant(builder, IR_ADD, build_thread_count(state->lowering, builder), WARP_SIZE - 1);
    ir_value warps = ir_build_with_constant(builder, IR_USHR, padded, IR_WARP_SHIFT);
    ir_value exited = ir_build_load(builder, IR_I32, polled, counter(state, builder, state->exits, IR_NO_VALUE));
    ir_value live = ir_build_binary(builder, IR_SUB, warps, exited);
    return ir_build_select(builder, ir_build_compare_constant(builder, IR_EQUAL, counted, 0), live, counted);
}

/* Any thread that finds that enough warps have arrived opens the barrier. If its compare-and-swap fails, another thread
 * has just opened the barrier, or has arrived and will try in its turn. */
static void try_to_open(const counting *state, ir_builder *builder, ir_value address, ir_value threads, ir_value seen)
{
    ir_value expected = expected_warps(state, builder, threads);
    ir_value arrivals = ir_build_with_constant(builder, IR_AND, seen, ARRIVALS_MASK);
    ir_block after = build_if(builder, ir_build_compare(builder, IR_GREATER | IR_EQUAL, arrivals, expected));
    ir_value opened =
        ir_build_with_constant(builder, IR_ADD, ir_build_binary(builder, IR_SUB, seen, expected), 1U << OPENINGS_SHIFT);
    ir_build(builder, IR_COMPARE_SWAP, IR_I32, polled, IR_OPERANDS(address, seen, opened));
    build_next(builder, after);
}

/* `ticket` is the barrier's word just before the warp arrived. If enough warps for whole openings were ahead of it, it
 * waits for those first, which cannot be at a barrier for all. `last_closed` is the greatest value of the word at which
 * it must still wait. */
static void wait_until_open(const counting *state, ir_builder *builder, ir_value address, ir_value threads,
                            ir_value ticket)
{
    ir_value ahead = ir_build_with_constant(builder, IR_AND, ticket, ARRIVALS_MASK);
    ir_value is_for_all = ir_build_compare_constant(builder, IR_EQUAL, threads, 0);
    ir_value counted = ir_build_with_constant(builder, IR_USHR, threads, IR_WARP_SHIFT);
    ir_value per_opening = ir_build_select(builder, is_for_all, word_constant(builder, ARRIVALS_MASK), counted);
    ir_value openings_ahead = ir_build_binary(builder, IR_UDIV, ahead, per_opening);
    ir_value shifted = ir_build_with_constant(builder, IR_SHL, openings_ahead, OPENINGS_SHIFT);
    ir_value last_closed =
        ir_build_binary(builder, IR_ADD, ir_build_with_constant(builder, IR_OR, ticket, ARRIVALS_MASK), shifted);
    ir_block loop = build_new_block(builder, "counted_barrier");
    ir_value seen = ir_build_load(builder, IR_I32, polled, address);
    ir_value past = ir_build_binary(builder, IR_SUB, seen, last_closed);
    ir_block open = build_if(builder, ir_build_compare_constant(builder, IR_SIGNED | IR_LESS | IR_EQUAL, past, 0));
    try_to_open(state, builder, address, threads, seen);
    ir_build_jump(builder, loop);
    builder->block = open;
}

static void build_fence(ir_builder *builder)
{
    ir_build(builder, IR_FENCE, IR_VOID, (ir_mode){.order = IR_ORDER_ACQUIRE_RELEASE, .scope = IR_SCOPE_BLOCK}, NULL,
             0);
}

/* Before sm_70, whichever lanes come to a barrier arrive for their whole warp. */
static void lower_counted_barrier(const counting *state, ir_value barrier)
{
    ir_function *function = state->lowering->function;
    ir_builder builder = ir_builder_before(function, barrier);
    ir_block rest = ir_open_gap(&builder);
    ir_value threads = thread_count_of(function, barrier);
    ir_value name = ir_build_with_constant(&builder, IR_AND, name_of(function, barrier), IR_BARRIER_NAMES - 1);
    ir_value address = counter(state, &builder, state->barriers, name);
    ir_value members =
        function->module->is_before_sm_70 ? ir_build_active_mask(&builder) : word_constant(&builder, IR_FULL_WARP);
    build_fence(&builder);
    ir_build_warp_barrier(&builder, members);
    ir_value leader =
        ir_build_lowest_lane(&builder, ir_build_ballot(&builder, ir_constant(function, IR_PRED, true), members));
    uint32_t ticket = ir_add_variable(function, IR_I32, "ticket");
    ir_build_set(&builder, ticket, word_constant(&builder, 0));
    ir_block after = build_if(&builder, ir_build_compare(&builder, IR_EQUAL, leader, ir_build_lane(&builder)));
    ir_value before = build_shared_atomic(&builder, IR_ATOMIC_ADD, address, word_constant(&builder, 1));
    ir_build_set(&builder, ticket, before);
    try_to_open(state, &builder, address, threads, ir_build_with_constant(&builder, IR_ADD, before, 1));
    build_next(&builder, after);
    if (ir_at(function, barrier)->mode.kind != IR_BARRIER_ARRIVE) {
        ir_value shared_ticket = build_broadcast(&builder, ir_build_get(&builder, ticket), leader, members);
        wait_until_open(state, &builder, address, threads, shared_ticket);
        build_fence(&builder);
        ir_build_warp_barrier(&builder, members);
    }
    ir_remove(function, barrier);
    ir_close_gap(&builder, rest);
}

static bool is_block_barrier(const ir_function *function, ir_value value)
{
    return ir_op_is_block_barrier(ir_op_of(function, value));
}

static counting reserve_counters(warp_lowering *lowering, uint32_t names)
{
    ir_function *function = lowering->function;
    counting state = {lowering, reserve_words(lowering, &lowering->counters, IR_BARRIER_NAMES), CFG_NONE};
    ir_for_each_value (function, value) {
        if (!is_block_barrier(function, value) || !(possible_names(function, value) & names))
            continue;
        const ir_instruction *count = ir_at(function, thread_count_of(function, value));
        if ((count->op != IR_CONSTANT || !count->immediate) && state.exits == CFG_NONE)
            state.exits = reserve_words(lowering, &lowering->counters, 1 + max_warps(lowering));
    }
    return state;
}

/* If a barrier may have the name of a counted one, they may be the same, so it is counted too. */
static uint32_t widen_names(ir_function *function, uint32_t names)
{
    ir_for_each_value (function, value) {
        if (is_block_barrier(function, value) && possible_names(function, value) & names)
            names |= possible_names(function, value);
    }
    return names;
}

static void lower_counted_barriers(warp_lowering *lowering, uint32_t names)
{
    ir_function *function = lowering->function;
    counting state = reserve_counters(lowering, names);
    u32_array values = ir_list_backward(lowering->scratch, function);
    array_for_each (&values, value) {
        ir_op op = ir_op_of(function, *value);
        ir_builder builder = ir_builder_before(function, *value);
        if (is_block_barrier(function, *value) && possible_names(function, *value) & names)
            lower_counted_barrier(&state, *value);
        else if (state.exits != CFG_NONE && (op == IR_RETURN || op == IR_EXIT))
            count_exit(&state, &builder);
    }
}

ir_value lower_named_barriers(warp_lowering *state)
{
    ir_function *function = state->function;
    ir_value first = IR_NO_VALUE;
    uint32_t names = 0;
    ir_for_each_value (function, value) {
        if (is_block_barrier(function, value) && is_counted(state, value)) {
            first = first ? first : value;
            names |= possible_names(function, value);
        }
    }
    lower_barrier_counts(state, names != 0);
    if (names)
        lower_counted_barriers(state, widen_names(function, names));
    ir_for_each_value (function, value) {
        if (ir_op_of(function, value) == IR_NAMED_BARRIER)
            make_plain_barrier(ir_at(function, value));
    }
    return first;
}
