/* Adds a point at the end of each loop that polls or has another point. In the second kind, it keeps a lane that is an
 * iteration ahead from being taken for one that is behind. In the first, it is where a thread that has spun for some
 * turns lets the lanes run that it holds back.
 *
 * Any number of turns would end every wait. But lanes that are let go are out of step, and the loop may be serial work
 * whose result they are about to read with no __syncwarp():
 *
 *     if (lane == 0) for (i = 0; list[i]; i++) sum += list[i], *total = sum;    // both are volatile and shared
 *     x = *total;
 *
 * So where the region has code that counts on lanes being in step, each turn uses up the others' patience by how much
 * it looks like waiting.
 *
 * A turn with no poll is free. The dispatch loop of calls has many, as it polls if anything in it does. But in a loop
 * with a collective, one lane may poll for all. There such a turn is free only if the lanes *count as a group*, and all
 * stop once one has run out. That takes a ballot, so only a loop that asks for its active lanes anyway does it. */
#include "warp/scheduling/region.h"

/* What a turn costs. */
enum {
    COST_OF_SPINNING = PATIENCE / 32, /* It read what the last one did and did nothing else, or nothing is in step. */
    COST_OF_SAME_READS = PATIENCE / 256, /* It read what the last one did, but stored or counted something. */
    COST_OF_OTHER_READS = PATIENCE / 4096,
    COST_OF_COUNTED_WORK = PATIENCE / 16384 /* See ir/counted_loop.h. */
};

typedef struct loop_range {
    region *state;
    const linear_order *order;
    uint32_t loop;
} loop_range;

static bool is_active_mask(const ir_instruction *instruction)
{
    return instruction->op == IR_ACTIVE_MASK;
}

static bool needs_lanes_in_step(const ir_instruction *instruction)
{
    return instruction->op == IR_SUBGROUP_BARRIER || is_active_mask(instruction);
}

/* An IR_SET stands for a phi. */
static bool is_work(const ir_instruction *instruction)
{
    return instruction->op == IR_STORE || instruction->op == IR_SET;
}

static bool is_collective(const ir_instruction *instruction)
{
    return ir_ops[instruction->op].effects & IR_COLLECTIVE;
}

/* The instructions of a kind that are both in the loop and in the region. */
static u32_array find_all(const loop_range *range, bool (*is_sought)(const ir_instruction *instruction))
{
    const linear_order *order = range->order;
    u32_array found = {0};
    for (uint32_t position = order->loop_start[range->loop]; position < order->loop_end[range->loop]; position++) {
        if (!is_inside(range->state, order->block_at[position]))
            continue;
        ir_for_each_instruction (range->state->function, order->block_at[position], value) {
            if (is_sought(ir_at(range->state->function, value)))
                array_push(range->state->memory, &found, value);
        }
    }
    return found;
}

static polling_loop poll_of(const loop_range *range, uint32_t loop)
{
    return range->state->plan->poll_at[range->order->forest.loops.items[loop].header];
}

static bool has_points(const loop_range *range)
{
    for (uint32_t inner = range->loop; inner < range->order->forest.loops.items[range->loop].end; inner++) {
        if (poll_of(range, inner).read)
            return true;
    }
    return find_all(range, is_collective).count;
}

static ir_value low_word(ir_builder *builder, ir_value value)
{
    if (ir_type_lanes(ir_type_of(builder->function, value)) > 1)
        value = ir_build_extract(builder, value, 0);
    ir_type bits = ir_integer_type(ir_type_bits(ir_type_of(builder->function, value)));
    return ir_build_resize(builder, IR_I32, ir_build_bitcast(builder, bits, value), false);
}

/* Whether the lane has polled in this turn. */
static ir_value has_polled(const loop_range *range, ir_builder *entry, ir_builder *latch)
{
    ir_function *function = entry->function;
    uint32_t polled = ir_add_variable(function, IR_PRED, "has_polled");
    u32_array found = find_all(range, ir_may_poll);
    array_for_each (&found, poll) {
        ir_builder before = ir_builder_before(function, *poll);
        ir_build_set(&before, polled, ir_constant(function, IR_PRED, true));
    }
    ir_value result = ir_build_get(latch, polled);
    ir_build_set(entry, polled, ir_constant(function, IR_PRED, false));
    ir_build_set(latch, polled, ir_constant(function, IR_PRED, false));
    return result;
}

/* A turn's strong reads are summed up, with their addresses, for a comparison with those of the last turn that
 * counted. */
static ir_value cost_of_reads(const loop_range *range, ir_builder *entry, ir_builder *latch, bool has_free_turns)
{
    ir_function *function = entry->function;
    uint32_t reads = ir_add_variable(function, IR_I32, "reads");
    uint32_t last_reads = ir_add_variable(function, IR_I32, "last_reads");
    uint32_t cost_if_same = find_all(range, is_work).count ? COST_OF_SAME_READS : COST_OF_SPINNING;
    u32_array found = find_all(range, ir_is_strong_read);
    array_for_each (&found, read) {
        ir_builder after = ir_builder_before(function, ir_at(function, *read)->next);
        ir_value address = low_word(&after, ir_operand(function, *read, 0));
        ir_value seen = ir_build_binary(&after, IR_ADD, address, low_word(&after, *read));
        ir_build_set(&after, reads, ir_build_binary(&after, IR_ADD, ir_build_get(&after, reads), seen));
    }
    ir_value counts = has_free_turns ? has_polled(range, entry, latch) : ir_constant(function, IR_PRED, true);
    ir_value zero = word_constant(entry, 0);
    ir_build_set(entry, reads, zero);
    ir_build_set(entry, last_reads, zero);
    ir_value sum = ir_build_get(latch, reads);
    ir_value last_sum = ir_build_get(latch, last_reads);
    ir_value is_same = ir_build_compare(latch, IR_EQUAL, sum, last_sum);
    ir_build_set(latch, last_reads, ir_build_select(latch, counts, sum, last_sum));
    ir_build_set(latch, reads, zero);
    ir_value if_same = word_constant(latch, cost_if_same);
    ir_value cost = ir_build_select(latch, is_same, if_same, word_constant(latch, COST_OF_OTHER_READS));
    return ir_build_select(latch, counts, cost, zero);
}

/* Before sm_70 a warp has one program counter, so that lanes wait for ever for one that spins. The only exception made
 * here is for a lane that has left the same loop, and may hold the lock that the others want. */
static void count_turns(const loop_range *range, point *turn, ir_builder *entry, ir_builder *latch, bool keeps_step)
{
    const region *state = range->state;
    uint32_t turns = ir_add_variable(state->function, IR_I32, "turns");
    turn->has_spun = ir_add_variable(state->function, IR_PRED, "has_spun");
    turn->is_tested = true;
    /* The count bounds the loop, which a driver would take as a reason to unroll it. */
    ir_block header = range->order->forest.loops.items[range->loop].header;
    ir_at(state->function, ir_terminator(state->function, header))->mode.flags |= IR_NO_UNROLL;
    bool counts_as_group = find_all(range, is_active_mask).count;
    bool has_free_turns = counts_as_group || !find_all(range, is_collective).count;
    ir_value cost = !keeps_step                                   ? word_constant(latch, COST_OF_SPINNING)
                    : poll_of(range, range->loop).is_counted_work ? word_constant(latch, COST_OF_COUNTED_WORK)
                                                                  : cost_of_reads(range, entry, latch, has_free_turns);
    ir_build_set(entry, turns, word_constant(entry, 0));
    ir_value count = ir_build_binary(latch, IR_ADD, ir_build_get(latch, turns), cost);
    ir_build_set(latch, turns, count);
    ir_value is_over = ir_build_compare(latch, IR_GREATER, count, ir_build_get(latch, state->patience));
    if (counts_as_group) {
        ir_value over = ir_build_ballot(latch, is_over, ir_build_active_mask(latch));
        is_over = ir_build_compare_constant(latch, IR_NOT_EQUAL, over, 0);
    }
    if (has_one_counter(state)) {
        ir_value contenders = ir_build_active_mask(entry);
        ir_value one_has_won = ir_build_compare(latch, IR_NOT_EQUAL, ir_build_active_mask(latch), contenders);
        is_over = ir_build_binary(latch, IR_AND, is_over, one_has_won);
    }
    ir_build_set(latch, turn->has_spun, is_over);
}

static void add_turn(const loop_range *range, bool keeps_step)
{
    region *state = range->state;
    ir_function *function = state->function;
    loop_ways ways = linear_simplify_loop(state->memory, function, range->order, range->loop);
    ir_block end = adopt_block(state, split_before(function, ir_terminator(function, ways.latch)));
    ir_builder entry = ir_builder_before(function, ir_terminator(function, adopt_block(state, ways.preheader)));
    ir_builder latch = ir_builder_before(function, ir_terminator(function, adopt_block(state, ways.latch)));
    point *turn = add_point(state, POINT_TURN, end);
    ir_value poll = poll_of(range, range->loop).read;
    if (poll && (!has_one_counter(state) || ir_has_effect(function, poll, IR_WRITES)))
        count_turns(range, turn, &entry, &latch, keeps_step);
}

/* Inner loops go first, because what an outer one adds to them is no work of theirs. */
void add_turns(region *state)
{
    linear_order order = linear_order_find(state->memory, state->function);
    loop_range range = {state, &order, CFG_NO_LOOP};
    bool keeps_step = find_all(&range, needs_lanes_in_step).count;
    for (range.loop = order.forest.loops.count - 1; range.loop != CFG_NO_LOOP; range.loop--) {
        if (is_inside(state, order.forest.loops.items[range.loop].header) && has_points(&range))
            add_turn(&range, keeps_step);
    }
}
