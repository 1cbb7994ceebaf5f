/* Computes the linear order. It counts the positions that each loop needs, and then hands them out in reverse
 * postorder. */
#include "ir/linear_order.h"

#include "cfg/structurize.h"
#include "ir/builder.h"

/* The number of positions in each loop, including its inner loops and its end. */
static uint32_t *measure_loops(arena *memory, const linear_order *order)
{
    uint32_t *sizes = cfg_filled(memory, order->forest.loops.count, 0);
    for (uint32_t i = 0; i < order->dominators.count; i++)
        sizes[order->forest.innermost[order->dominators.order[i]]]++;
    for (uint32_t loop = order->forest.loops.count - 1; loop != CFG_NO_LOOP; loop--)
        sizes[linear_outer_loop(order, loop)] += ++sizes[loop];
    return sizes;
}

/* Blocks keep their reverse postorder within a loop, and a loop stands where its header would. */
static void place_blocks(arena *memory, linear_order *order, const uint32_t *sizes)
{
    uint32_t *next = cfg_filled(memory, order->forest.loops.count, CFG_NONE);
    next[CFG_NO_LOOP] = 0;
    order->loop_end[CFG_NO_LOOP] = order->count;
    for (uint32_t i = 0; i < order->dominators.count; i++) {
        ir_block block = order->dominators.order[i];
        uint32_t loop = order->forest.innermost[block];
        if (next[loop] == CFG_NONE) {
            uint32_t *outer = &next[linear_outer_loop(order, loop)];
            next[loop] = order->loop_start[loop] = *outer;
            *outer += sizes[loop];
            order->loop_end[loop] = *outer - 1;
            order->loop_at[*outer - 1] = loop;
            order->is_reducible &= order->forest.loops.items[loop].header_count == 1;
        }
        order->position[block] = next[loop];
        order->loop_at[next[loop]] = loop;
        order->block_at[next[loop]++] = block;
    }
}

linear_order linear_order_find(arena *memory, const ir_function *function)
{
    linear_order order = {.graph = ir_graph(memory, function), .is_reducible = true};
    order.dominators = cfg_find_dominators(memory, &order.graph, IR_ENTRY_BLOCK);
    order.forest = cfg_find_loops(memory, &order.graph, IR_ENTRY_BLOCK, CFG_SPIRV_MAX_DEPTH);
    if (order.forest.too_deep != CFG_NONE)
        context_fail(arena_context(memory), PTX2SPV_ERROR_UNSUPPORTED,
                     ir_at(function, ir_terminator(function, order.forest.too_deep))->location,
                     "loops nest more than %d deep", CFG_SPIRV_MAX_DEPTH);
    const uint32_t *sizes = measure_loops(memory, &order);
    order.count = sizes[CFG_NO_LOOP];
    order.block_at = cfg_filled(memory, order.count, IR_NO_BLOCK);
    order.loop_at = cfg_filled(memory, order.count, CFG_NO_LOOP);
    order.position = cfg_filled(memory, function->blocks.count, CFG_NONE);
    order.loop_start = cfg_filled(memory, order.forest.loops.count, 0);
    order.loop_end = cfg_filled(memory, order.forest.loops.count, 0);
    place_blocks(memory, &order, sizes);
    return order;
}

bool linear_runs_in_each_iteration(const linear_order *order, uint32_t loop, ir_block block)
{
    cfg_for_each (&order->graph.predecessors, order->forest.loops.items[loop].header, latch) {
        if (cfg_loop_contains(&order->forest, loop, *latch) && !cfg_dominates(&order->dominators, block, *latch))
            return false;
    }
    return true;
}

loop_ways linear_simplify_loop(arena *memory, ir_function *function, const linear_order *order, uint32_t loop)
{
    ir_block header = order->forest.loops.items[loop].header;
    uint32_t count = ir_block_at(function, header)->predecessors.count;
    bool *is_chosen = arena_new_array(memory, bool, count + 1);
    for (uint32_t i = 0; i < count; i++)
        is_chosen[i] = cfg_is_back_edge(&order->forest, ir_predecessor(function, header, i), header);
    ir_block latch = ir_gather_edges(function, header, is_chosen);
    for (uint32_t i = 0; i < ir_block_at(function, header)->predecessors.count; i++)
        is_chosen[i] = ir_predecessor(function, header, i) != latch;
    return (loop_ways){ir_gather_edges(function, header, is_chosen), latch};
}
