/* A warp as words of shared memory. Each member publishes its operand, waits for the others, reads theirs, and waits
 * again so that the words can be used anew. Sets and counts lie in words that are zero when idle: each thread takes
 * back what it added. */
#include "warp/lowering.h"

#define NOT_RESERVED UINT32_MAX

typedef struct exchange {
    warp_lowering *state;
    uint32_t banks[2]; /* A slot for each thread. */
    uint32_t sets[2];  /* A counter for each warp: for operations with a mask, and for IR_ACTIVE_MASK. */
    /* The collective after the one in hand, if that is a shuffle of the same block. */
    ir_value next_mask;
    unsigned bank;
} exchange;

static ir_value slot_address(const exchange *words, ir_builder *builder, ir_value thread)
{
    return build_word_address(builder, &words->state->slots, words->banks[words->bank], thread);
}

static void publish(exchange *words, ir_builder *builder, ir_value value)
{
    if (words->banks[words->bank] == NOT_RESERVED)
        words->banks[words->bank] =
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

/* Shuffles in a row use two banks in turn, so that the first wait of one serves as the second of the one before. */
static ir_value shuffle(exchange *words, ir_builder *builder, ir_value collective)
{
    ir_function *function = builder->function;
    ir_value mask = last_operand(function, collective);
    bool is_followed = words->next_mask == mask;
    words->bank = is_followed && !words->bank;
    publish(words, builder, ir_operand(function, collective, 0));
    ir_build_warp_barrier(builder, mask);
    ir_value lane = ir_build_shuffled_lane(builder, ir_at(function, collective)->mode.kind,
                                           ir_operand(function, collective, 1), ir_operand(function, collective, 2));
    ir_value result = read_lane(words, builder, IR_NO_VALUE, lane);
    if (!is_followed)
        ir_build_warp_barrier(builder, mask);
    return build_zero_unless_member(builder, collective, result);
}

/* Anything but a shuffle starts from the set of members, or for a ballot of those whose predicate is true. */
static ir_value combine(exchange *words, ir_builder *builder, ir_value collective)
{
    ir_function *function = builder->function;
    ir_op op = ir_op_of(function, collective);
    bool gathers = op == IR_MATCH || op == IR_WARP_REDUCE;
    bool has_no_mask = op == IR_ACTIVE_MASK;
    ir_value mask = has_no_mask ? word_constant(builder, IR_FULL_WARP) : last_operand(function, collective);
    /* Lanes on another side of a branch run up to their first barrier meanwhile. Only a mask can leave their bits out,
     * so this has a set of its own, and waits for its turn before it adds to it. */
    if (has_no_mask)
        ir_build_warp_barrier(builder, mask);
    uint32_t *sets = &words->sets[has_no_mask];
    if (*sets == NOT_RESERVED)
        *sets = reserve_words(words->state, &words->state->counters, max_warps(words->state));
    ir_value set = build_word_address(builder, &words->state->counters, *sets, build_warp_id(builder));
    ir_value bit = ir_build_lane_bit(builder, ir_build_lane(builder));
    if (op == IR_BALLOT)
        bit = ir_build_select(builder, ir_operand(function, collective, 0), bit, word_constant(builder, 0));
    words->bank = 0;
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

void lower_to_memory(warp_lowering *state, bool keeps_active_mask)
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
        else if (op == IR_BALLOT || op == IR_MATCH || op == IR_WARP_REDUCE ||
                 (op == IR_ACTIVE_MASK && !keeps_active_mask))
            ir_replace(function, value, combine(&words, &builder, value));
        if (ir_has_effect(function, value, IR_COLLECTIVE | IR_TERMINATOR))
            words.next_mask = op == IR_SHUFFLE ? last_operand(function, value) : IR_NO_VALUE;
    }
}

/* Where all barriers are of the whole block, only one is in use at a time, whatever its name. */
bool lower_barrier_counts(warp_lowering *state, bool by_name)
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
        /* Other warps may use the barrier next, and must find the counter at zero. */
        if (operands[1] != word_constant(&builder, 0))
            ir_build_copy(&builder, barrier);
        ir_replace(function, value, count);
    }
    return first != NOT_RESERVED;
}
