/* Barriers before sm_70, where a warp has one program counter. A barrier counts a warp as soon as any of its lanes
 * arrives, and the whole warp stands still until it is released.
 *
 * In two cases the lanes wait for each other at the barrier instead, as they do from sm_70 on. One is that they have
 * run out of turn (patience.c). The other is an inner loop that shares its header with the barrier's. The linear order
 * takes the two for one loop, and would bring the first lanes that leave the inner one to the barrier alone:
 *
 *     for (;;) {
 *         if (has_work()) { work(); continue; }
 *         __syncthreads();
 *     }
 */
#include "interp/machine.h"

#include "support/bits.h"

/* Adds 1 to the count of each block that leads to `latch` within one iteration of the loop. */
static void count_latch(arena *memory, const linear_order *order, uint32_t loop, ir_block latch, uint32_t *counts)
{
    bool *is_seen = arena_new_array(memory, bool, order->graph.count);
    u32_array work = {0};
    array_push(memory, &work, latch);
    while (work.count) {
        ir_block block = array_pop(&work);
        if (is_seen[block] || !cfg_loop_contains(&order->forest, loop, block))
            continue;
        is_seen[block] = true;
        counts[block]++;
        bool is_header = order->forest.is_header[block] && order->forest.innermost[block] == loop;
        for (uint32_t i = 0; !is_header && i < cfg_length(&order->graph.predecessors, block); i++)
            array_push(memory, &work, cfg_list(&order->graph.predecessors, block)[i]);
    }
}

const bool *interp_find_bypassed_blocks(arena *memory, const linear_order *order)
{
    bool *is_bypassed = arena_new_array(memory, bool, order->graph.count);
    for (uint32_t loop = 1; loop < order->forest.loops.count; loop++) {
        arena *scratch = arena_create_child(memory);
        ir_block header = order->forest.loops.items[loop].header;
        u32_array latches = {0};
        for (uint32_t i = 0; i < cfg_length(&order->graph.predecessors, header); i++) {
            ir_block from = cfg_list(&order->graph.predecessors, header)[i];
            if (cfg_is_back_edge(&order->forest, from, header))
                array_push(scratch, &latches, from);
        }
        if (latches.count > 1) {
            uint32_t *counts = arena_new_array(scratch, uint32_t, order->graph.count);
            array_for_each (&latches, latch)
                count_latch(scratch, order, loop, *latch, counts);
            for (ir_block block = 0; block < order->graph.count; block++)
                is_bypassed[block] |= cfg_loop_contains(&order->forest, loop, block) && counts[block] < latches.count;
        }
        arena_destroy(scratch);
    }
    return is_bypassed;
}

bool interp_arrives_for_warp(const machine *state, const thread *self)
{
    if (!state->has_one_counter || self->is_out_of_step)
        return false;
    bool is_bypassed = step_of(state, self)->immediate;
    for (uint32_t depth = 1; depth < self->storage->calls.count; depth++)
        is_bypassed |= state->steps.items[self->storage->calls.items[depth].call].immediate;
    return !is_bypassed;
}

bool interp_stands_still(const machine *state, const thread *self)
{
    uint32_t first = self->index - self->index % WARP_SIZE;
    for (uint32_t i = first; state->has_one_counter && i < min_u64(first + WARP_SIZE, state->thread_count); i++) {
        if (self->block->threads[i].state == THREAD_ARRIVED)
            return self->state == THREAD_PAUSED;
    }
    return false;
}
