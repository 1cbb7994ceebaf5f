#include "cfg/graph.h"

uint32_t *cfg_filled(arena *memory, size_t count, uint32_t value)
{
    uint32_t *numbers = arena_resize(memory, NULL, 0, count * sizeof *numbers);
    for (size_t i = 0; i < count; i++)
        numbers[i] = value;
    return numbers;
}

cfg_lists cfg_group(arena *memory, uint32_t key_count, const uint32_t *keys, uint32_t count)
{
    uint32_t *start = arena_new_array(memory, uint32_t, (size_t)key_count + 1);
    for (uint32_t i = 0; i < count; i++) {
        if (keys[i] != CFG_NONE)
            start[keys[i]]++;
    }
    for (uint32_t key = 0; key < key_count; key++)
        start[key + 1] += start[key];
    uint32_t *items = arena_new_array(memory, uint32_t, start[key_count]);
    for (uint32_t i = count; i--;) {
        if (keys[i] != CFG_NONE)
            items[--start[keys[i]]] = i;
    }
    return (cfg_lists){start, items};
}

static cfg_lists neighbours(arena *memory, uint32_t node_count, const cfg_pair *edges, uint32_t count, bool forward)
{
    uint32_t *start = arena_new_array(memory, uint32_t, (size_t)node_count + 1);
    uint32_t *items = arena_new_array(memory, uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        start[forward ? edges[i].from : edges[i].to]++;
    for (uint32_t node = 0; node < node_count; node++)
        start[node + 1] += start[node];
    for (uint32_t i = count; i--;)
        items[--start[forward ? edges[i].from : edges[i].to]] = forward ? edges[i].to : edges[i].from;
    return (cfg_lists){start, items};
}

cfg_graph cfg_graph_from_edges(arena *memory, uint32_t node_count, const cfg_pair *edges, uint32_t edge_count)
{
    cfg_graph graph = {.count = node_count};
    graph.successors = neighbours(memory, node_count, edges, edge_count, true);
    graph.predecessors = neighbours(memory, node_count, edges, edge_count, false);
    return graph;
}

cfg_graph cfg_reverse(arena *memory, const cfg_graph *graph)
{
    cfg_pair_array edges = {0};
    for (uint32_t node = 0; node < graph->count; node++) {
        if (!cfg_length(&graph->successors, node))
            array_push(memory, &edges, (cfg_pair){graph->count, node});
        cfg_for_each (&graph->successors, node, successor)
            array_push(memory, &edges, (cfg_pair){*successor, node});
    }
    return cfg_graph_from_edges(memory, graph->count + 1, edges.items, edges.count);
}
