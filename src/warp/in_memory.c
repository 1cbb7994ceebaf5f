/* Emulates warp collectives in shared memory, for targets whose subgroups cannot hold a warp.
 * Each member stores its operand in its own slot, waits for the others, and reads theirs. It then waits again, so that
 * nobody overwrites a slot that is still to be read:
 *
 *     slots[thread] = x;  warp_barrier;
 *     result = slots[first thread of the warp + source lane];  warp_barrier;
 *
 * Sets of lanes and counts are accumulated by atomics, in words that are zero when not in use. Each thread undoes its
 * own contribution afterwards, so no word needs clearing between uses. The warp barriers are lowered later. */
#include "warp/lowering.h"

#define NOT_RESERVED UINT32_MAX

typedef struct exchange {
    warp_lowering *state;
    uint32_t buffers[2];   /* Two arrays with a slot for each thread, for double buffering. */
    uint32_t lane_sets[2]; /* A word for each warp: [0] for collectives with a member mask, [1] for IR_ACTIVE_MASK. */
    /* The member mask of the next collective in the basic block, if that is a shuffle. Blocks are lowered backward, so
     * it has been seen already. */
    ir_value next_mask;
    unsigned buffer; /* The one of `buffers` that is in use. */
} exchange;

static ir_value slot_address(const exchange *words, ir_builder *builder, ir_value thread)
{
    return build_word_address(builder, &words->state->slots, words->buffers[words->buffer], thread);
}

static void publish(exchange *words, ir_builder *builder, ir_value value)
{
    if (words->buffers[words->buffer] == NOT_RESERVED)
        words->buffers[words->buffer] =
            reserve_words(words->state, &words->state->slots, max_warps(words->state) * WARP_SIZE);
    ir_build_store(builder, SHARED_WEAK, slot_address(words, builder, build_flat_id(builder)), value);
}

static ir_value read_lane(const void *user, ir_builder *builder, ir_value value, ir_value lane)
{
    (void)value;
    ir_value first = ir_build_with_constant(builder, IR_SHL, build_warp_id(builder), IR_WARP_SHIFT);
    return ir_build_load(builder, IR_I32, SHARED_WEAK,
                         slot_address(user, builder, ir_build_binary(builder, IR_ADD, first, lane)));
}

/* Consecutive shuffles with one member mask alternate between the two buffers. Each then needs only one barrier,
 * because the barrier of the next shuffle keeps its slots from being overwritten too early. */
static ir_value shuffle(exchange *words, ir_builder *builder, ir_value collective)
{
    ir_function *function = builder->function;
    ir_value mask = last_operand(function, collective);
    bool is_followed = words->next_mask == mask;
    words->buffer = is_followed && !words->buffer;
    publish(words, builder, ir_operand(function, collective, 0));
    ir_build_warp_barrier(builder, mask);
    ir_value lane = ir_build_shuffled_lane(builder, ir_at(function, collective)->mode.kind,
                                           ir_operand(function, collective, 1), ir_operand(function, collective, 2));
    ir_value result = read_lane(words, builder, IR_NO_VALUE, lane);
    if (!is_followed)
        ir_build_warp_barrier(builder, mask);
    return build_zero_unless_member(builder, collective, result);
}

/* Lowers every collective but a shuffle. Each first builds a set of lanes in the warp's word: those whose predicate is
 * true for a ballot, and otherwise all that take part. A match or reduction then reads the operands of those lanes. */
static ir_value combine(exchange *words, ir_builder *builder, ir_value collective)
{
    ir_function *function = builder->function;
    ir_op op = ir_op_of(function, collective);
    bool gathers = op == IR_MATCH || op == IR_WARP_REDUCE;
    bool has_no_mask = op == IR_ACTIVE_MASK;
    ir_value mask = has_no_mask ? word_constant(builder, IR_FULL_WARP) : last_operand(function, collective);
    /* In a masked region, lanes on another side of a branch may already have run up to their first barrier, and so have
     * added their bits to the word. A member mask filters those out. IR_ACTIVE_MASK has none, so it uses a word of its
     * own, and adds to it only after a barrier, which only the lanes at this instruction have passed. */
    if (has_no_mask)
        ir_build_warp_barrier(builder, mask);
    uint32_t *lane_sets = &words->lane_sets[has_no_mask];
    if (*lane_sets == NOT_RESERVED)
        *lane_sets = reserve_words(words->state, &words->state->counters, max_warps(words->state));
    ir_value set = build_word_address(builder, &words->state->counters, *lane_sets, build_warp_id(builder));
    ir_value bit = ir_build_lane_bit(builder, ir_build_lane(builder));
    if (op == IR_BALLOT)
        bit = ir_build_select(builder, ir_operand(function, collective, 0), bit, word_constant(builder, 0));
    words->buffer = 0;
    if (gathers)
        publish(words, builder, ir_operand(function, collective, 0));
    build_shared_atomic(builder, IR_ATOMIC_XOR, set, bit);
    ir_build_warp_barrier(builder, mask);
    ir_value result = build_within_mask(builder, ir_build_load(builder, IR_I32, SHARED_RELAXED, set), mask);
    if (gathers) {
        ir_block rest = ir_open_gap(builder);
        result = build_gather(builder, collective, result, read_lane, words);
        ir_close_gap(builder, rest);
    }
    ir_build_warp_barrier(builder, mask);
    build_shared_atomic(builder, IR_ATOMIC_XOR, set, bit);
    return result;
}

void lower_to_memory(warp_lowering *state)
{
    ir_function *function = state->function;
    exchange words = {state, {NOT_RESERVED, NOT_RESERVED}, {NOT_RESERVED, NOT_RESERVED}};
    u32_array values = ir_list_backward(state->scratch, function);
    array_for_each (&values, each) {
        ir_value value = *each;
        ir_op op = ir_op_of(function, value);
        ir_builder builder = ir_builder_before(function, value);
        if (op == IR_SHUFFLE)
            ir_replace(function, value, shuffle(&words, &builder, value));
        else if (op == IR_BALLOT || op == IR_MATCH || op == IR_WARP_REDUCE || op == IR_ACTIVE_MASK)
            ir_replace(function, value, combine(&words, &builder, value));
        if (ir_has_effect(function, value, IR_COLLECTIVE | IR_TERMINATOR))
            words.next_mask = op == IR_SHUFFLE ? last_operand(function, value) : IR_NO_VALUE;
    }
}

/* As for __syncthreads_count(): each thread adds its predicate to a counter, reads the sum between two barriers, and
 * subtracts its predicate again. */
void lower_barrier_counts(warp_lowering *state, bool by_name)
{
    ir_function *function = state->function;
    uint32_t first = NOT_RESERVED;
    ir_for_each_value (function, value) {
        if (ir_op_of(function, value) != IR_BARRIER_COUNT)
            continue;
        if (first == NOT_RESERVED)
            first = reserve_words(state, &state->counters, by_name ? IR_BARRIER_NAMES : 1);
        ir_builder builder = ir_builder_before(function, value);
        const ir_value operands[] = {ir_operand(function, value, 0), ir_operand(function, value, 1)};
        ir_value name =
            by_name ? ir_build_with_constant(&builder, IR_AND, operands[0], IR_BARRIER_NAMES - 1) : IR_NO_VALUE;
        ir_value counter = build_word_address(&builder, &state->counters, first, name);
        ir_value share = build_one_if(&builder, ir_operand(function, value, 2));
        build_shared_atomic(&builder, IR_ATOMIC_ADD, counter, share);
        ir_value barrier = ir_build(&builder, IR_NAMED_BARRIER, IR_VOID, ir_at(function, value)->mode, operands, 2);
        ir_value count = ir_build_load(&builder, IR_I32, SHARED_WEAK, counter);
        ir_build_copy(&builder, barrier);
        build_shared_atomic(&builder, IR_ATOMIC_ADD, counter,
                            ir_build_binary(&builder, IR_SUB, word_constant(&builder, 0), share));
        /* If the barrier has a thread count, other warps may use it next, and they must find the counter at zero. */
        if (operands[1] != word_constant(&builder, 0))
            ir_build_copy(&builder, barrier);
        ir_replace(function, value, count);
    }
}
