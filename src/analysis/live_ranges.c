/* Numbers the instructions, and then extends each value's range over its uses. Loops are contiguous in the linear
 * order, so no data flow iteration is needed. */
#include "analysis/live_ranges.h"

#include "support/bits.h"

static void number_instructions(const ir_function *function, const linear_order *order, live_ranges *ranges)
{
    uint32_t time = 0;
    for (uint32_t position = 0; position < order->count; position++) {
        if (order->block_at[position] != IR_NO_BLOCK) {
            ir_for_each_instruction (function, order->block_at[position], value) {
                time += ir_op_of(function, value) != IR_PHI;
                ranges->first[value] = ranges->last[value] = time;
            }
        }
        ranges->starts[position + 1] = ++time;
    }
}

/* The time until which this use keeps its operand live. Every iteration of a loop needs a value that was defined before
 * the loop, so the use counts at the end of the outermost loop that does not contain the definition. */
static uint32_t time_of_use(const ir_function *function, const linear_order *order, const live_ranges *ranges,
                            ir_value user, uint32_t index)
{
    ir_block block = ir_at(function, user)->block;
    uint32_t home = order->position[ir_at(function, ir_operand(function, user, index))->block];
    if (ir_op_of(function, user) == IR_PHI) {
        block = ir_predecessor(function, block, index);
        user = ir_terminator(function, block);
    }
    uint32_t time = ranges->first[user];
    for (uint32_t loop = order->loop_at[order->position[block]];
         loop != CFG_NO_LOOP && !linear_loop_covers(order, loop, home); loop = linear_outer_loop(order, loop))
        time = ranges->starts[order->loop_end[loop]];
    return time;
}

live_ranges live_ranges_find(arena *memory, const ir_function *function, const linear_order *order)
{
    live_ranges ranges = {arena_new_array(memory, uint32_t, function->value_count),
                          arena_new_array(memory, uint32_t, function->value_count),
                          arena_new_array(memory, uint32_t, order->count + 1)};
    number_instructions(function, order, &ranges);
    ir_for_each_value (function, user) {
        for (uint32_t i = 0; i < ir_at(function, user)->operand_count; i++) {
            ir_value value = ir_operand(function, user, i);
            if (ir_at(function, value)->block != IR_NO_BLOCK)
                ranges.last[value] =
                    (uint32_t)max_u64(ranges.last[value], time_of_use(function, order, &ranges, user, i));
        }
    }
    return ranges;
}
