/* Sweeps over the live ranges in time order, keeping a running sum of the words that are live. */
#include "analysis/pressure.h"

#include "analysis/live_ranges.h"
#include "support/bits.h"

/* How the number of live words changes at each time. */
static int32_t *find_changes(arena *memory, const ir_function *function, const live_ranges *ranges, uint32_t end)
{
    int32_t *changes = arena_new_array(memory, int32_t, end + 1);
    ir_for_each_value (function, value) {
        changes[ranges->first[value]] += (int32_t)register_words(ir_type_of(function, value));
        changes[ranges->last[value]] -= (int32_t)register_words(ir_type_of(function, value));
    }
    return changes;
}

uint32_t *estimate_pressure(arena *memory, const ir_function *function, const linear_order *order)
{
    live_ranges ranges = live_ranges_find(memory, function, order);
    const int32_t *changes = find_changes(memory, function, &ranges, ranges.starts[order->count]);
    uint32_t *pressure = arena_new_array(memory, uint32_t, function->blocks.count);
    int32_t live = 0;
    for (uint32_t position = 0; position < order->count; position++) {
        uint32_t peak = 0;
        for (uint32_t time = ranges.starts[position]; time < ranges.starts[position + 1]; time++) {
            live += changes[time];
            peak = (uint32_t)max_u64(peak, (uint32_t)live);
        }
        if (order->block_at[position] != IR_NO_BLOCK)
            pressure[order->block_at[position]] = peak;
        for (uint32_t loop = order->loop_at[position]; loop != CFG_NO_LOOP; loop = linear_outer_loop(order, loop)) {
            uint32_t *of_loop = &pressure[order->forest.loops.items[loop].header];
            *of_loop = (uint32_t)max_u64(*of_loop, peak);
        }
    }
    return pressure;
}
