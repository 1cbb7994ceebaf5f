/* A join is an immediate post-dominator in the graph on positions. It is found by the algorithm of Cooper, Harvey and
 * Kennedy, "A Simple, Fast Dominance Algorithm" (2001). That graph has no cycle, so one backward sweep is enough. */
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

/* Whether every path from a position traps without passing a collective, as the failing side of an assert does:
 *
 *     if (!ok) { report(); trap; }    // threads that come here need never reconverge
 *
 * The later positions have their answers already. At a loop's end the whole loop counts, as it may run again. */
static bool always_traps(const ir_function *function, const linear_order *order, const joins *found, uint32_t position)
{
    cfg_for_each (&found->flow.successors, position, next) {
        if (!found->always_traps[*next])
            return false;
    }
    ir_block block = order->block_at[position];
    if (block == IR_NO_BLOCK) {
        for (uint32_t inside = order->loop_start[order->loop_at[position]]; inside < position; inside++) {
            if (order->block_at[inside] != IR_NO_BLOCK &&
                ir_block_has_collective(function, order->block_at[inside], false))
                return false;
        }
        return cfg_length(&found->flow.successors, position);
    }
    ir_op last = ir_op_of(function, ir_terminator(function, block));
    return last != IR_EXIT && last != IR_RETURN && !ir_block_has_collective(function, block, false);
}

/* The nearest common post-dominator of two positions. If the threads of one side all exit before the sides meet, the
 * result is the position that the other side has reached by then. */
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
    /* The positions from which a thread traps, or exits without running anything else. */
    bool *only_exits = arena_new_array(memory, bool, order->count);
    for (uint32_t position = order->count; position--;) {
        ir_block block = order->block_at[position];
        found.always_traps[position] = always_traps(function, order, &found, position);
        found.ignoring_exits[position] = join_successors(&found, found.ignoring_exits, only_exits, position);
        found.including_exits[position] = join_successors(&found, found.including_exits, found.always_traps, position);
        if (found.including_exits[position] == CFG_NONE)
            found.including_exits[position] = order->count;
        bool is_empty = block != IR_NO_BLOCK && ir_block_at(function, block)->first == ir_terminator(function, block);
        only_exits[position] = found.always_traps[position] || (is_empty && found.ignoring_exits[position] == CFG_NONE);
    }
    return found;
}
