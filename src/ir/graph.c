/* Copies a function's edges into the adjacency lists of a cfg_graph. */
#include "ir/graph.h"

static cfg_lists neighbours(arena *memory, const ir_function *function, bool forward)
{
    uint32_t *start = arena_new_array(memory, uint32_t, function->blocks.count + 1);
    u32_array items = {0};
    array_reserve(memory, &items, (size_t)function->blocks.count * 2);
    ir_for_each_block (function, block) {
        const ir_block_data *data = ir_block_at(function, block);
        const ir_edge_array *edges = forward ? &data->successors : &data->predecessors;
        array_for_each (edges, edge)
            array_push(memory, &items, edge->block);
        start[block + 1] = items.count;
    }
    return (cfg_lists){start, items.items};
}

cfg_graph ir_graph(arena *memory, const ir_function *function)
{
    cfg_graph graph = {.count = function->blocks.count};
    graph.successors = neighbours(memory, function, true);
    graph.predecessors = neighbours(memory, function, false);
    return graph;
}
