#include "analysis/pressure.h"

#include "support/bits.h"

typedef struct timeline {
    uint32_t *times;  /* For each value. */
    uint32_t *starts; /* For each position, and one past the last. */
} timeline;

static timeline number_instructions(arena *memory, const ir_function *function, const linear_order *order)
{
    timeline line = {arena_new_array(memory, uint32_t, function->value_count),
                     arena_new_array(memory, uint32_t, order->count + 1)};
    uint32_t time = 0;
    for (uint32_t position = 0; position < order->count; position++) {
        if (order->block_at[position] != IR_NO_BLOCK) {
            ir_for_each_instruction (function, order->block_at[position], value)
                line.times[value] = time++;
        }
        line.starts[position + 1] = time;
    }
    return line;
}

static uint32_t time_of_use(const ir_function *function, const linear_order *order, const timeline *line, ir_value user,
                            uint32_t index)
{
    ir_block block = ir_at(function, user)->block;
    uint32_t home = order->position[ir_at(function, ir_operand(function, user, index))->block];
    if (ir_op_of(function, user) == IR_PHI) {
        block = ir_predecessor(function, block, index);
        user = ir_terminator(function, block);
    }
    uint32_t time = line->times[user];
    for (uint32_t loop = order->loop_at[order->position[block]];
         loop != CFG_NO_LOOP && !linear_loop_covers(order, loop, home); loop = linear_outer_loop(order, loop))
        time = line->starts[order->loop_end[loop]];
    return time;
}

/* How the number of live words changes at each time. */
static int32_t *find_changes(arena *memory, const ir_function *function, const linear_order *order,
                             const timeline *line)
{
    uint32_t *last_uses = arena_new_array(memory, uint32_t, function->value_count);
    ir_for_each_value (function, user) {
        for (uint32_t i = 0; i < ir_at(function, user)->operand_count; i++) {
            ir_value value = ir_operand(function, user, i);
            if (ir_at(function, value)->block != IR_NO_BLOCK)
                last_uses[value] = (uint32_t)max_u64(last_uses[value], time_of_use(function, order, line, user, i));
        }
    }
    int32_t *changes = arena_new_array(memory, int32_t, line->starts[order->count] + 1);
    ir_for_each_value (function, value) {
        if (last_uses[value] > line->times[value]) {
            changes[line->times[value]] += (int32_t)register_words(ir_type_of(function, value));
            changes[last_uses[value]] -= (int32_t)register_words(ir_type_of(function, value));
        }
    }
    return changes;
}

uint32_t *estimate_pressure(arena *memory, const ir_function *function, const linear_order *order)
{
    timeline line = number_instructions(memory, function, order);
    const int32_t *changes = find_changes(memory, function, order, &line);
    uint32_t *pressure = arena_new_array(memory, uint32_t, function->blocks.count);
    int32_t live = 0;
    for (uint32_t position = 0; position < order->count; position++) {
        uint32_t peak = 0;
        for (uint32_t time = line.starts[position]; time < line.starts[position + 1]; time++) {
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
