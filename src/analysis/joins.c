/* A join is an immediate post-dominator in the graph on positions, found as by Cooper, Harvey and Kennedy (2001). That
 * graph has no cycle, so one backward sweep is enough. */
#include "analysis/joins.h"

#include "ir/collective.h"

static cfg_graph find_flow(arena *memory, const linear_order *order)
{
    cfg_pair_array edges = {0};
    for (uint32_t from = 0; from < order->count; from++) {
        ir_block block = order->block_at[from];
        if (block == IR_NO_BLOCK)
            continue;
        cfg_for_each (&order->graph.successors, block, successor) {
            uint32_t to = linear_target(order, block, *successor);
            array_push(memory, &edges, (cfg_pair){from, to});
            for (uint32_t loop = order->loop_at[from]; to > order->loop_end[loop];
                 loop = linear_outer_loop(order, loop))
                array_push(memory, &edges, (cfg_pair){order->loop_end[loop], to});
        }
    }
    return cfg_graph_from_edges(memory, order->count, edges.items, edges.count);
}

static bool is_doomed(const ir_function *function, const linear_order *order, const joins *found, uint32_t position)
{
    cfg_for_each (&found->flow.successors, position, next) {
        if (!found->is_doomed[*next])
            return false;
    }
    ir_block block = order->block_at[position];
    if (block == IR_NO_BLOCK) {
        for (uint32_t inside = order->loop_start[order->loop_at[position]]; inside < position; inside++) {
            if (order->block_at[inside] != IR_NO_BLOCK && ir_block_waits(function, order->block_at[inside], false))
                return false;
        }
        return cfg_length(&found->flow.successors, position);
    }
    ir_op last = ir_op_of(function, ir_terminator(function, block));
    return last != IR_EXIT && last != IR_RETURN && !ir_block_waits(function, block, false);
}

static uint32_t intersect(const uint32_t *join, uint32_t a, uint32_t b)
{
    while (a != b && a != CFG_NONE && b != CFG_NONE) {
        uint32_t *behind = a < b ? &a : &b;
        *behind = join[*behind];
    }
    return a == CFG_NONE ? b : a;
}

static uint32_t join_successors(const joins *found, const uint32_t *join, const bool *ignored, uint32_t position)
{
    uint32_t result = CFG_NONE;
    cfg_for_each (&found->flow.successors, position, next)
        result = ignored[*next] ? result : intersect(join, result, *next);
    return result;
}

joins joins_find(arena *memory, const ir_function *function, const linear_order *order)
{
    joins found = {find_flow(memory, order), cfg_filled(memory, order->count, CFG_NONE),
                   cfg_filled(memory, order->count, CFG_NONE), arena_new_array(memory, bool, order->count)};
    bool *only_leaves = arena_new_array(memory, bool, order->count);
    for (uint32_t position = order->count; position--;) {
        ir_block block = order->block_at[position];
        found.is_doomed[position] = is_doomed(function, order, &found, position);
        found.of_survivors[position] = join_successors(&found, found.of_survivors, only_leaves, position);
        found.of_all[position] = join_successors(&found, found.of_all, found.is_doomed, position);
        if (found.of_all[position] == CFG_NONE)
            found.of_all[position] = order->count;
        bool is_empty = block != IR_NO_BLOCK && ir_block_at(function, block)->first == ir_terminator(function, block);
        only_leaves[position] = found.is_doomed[position] || (is_empty && found.of_survivors[position] == CFG_NONE);
    }
    return found;
}
