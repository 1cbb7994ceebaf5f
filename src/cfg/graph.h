/* Plain directed graphs, for the algorithms that know nothing of the IR or of SPIR-V. Nodes are numbered from 0, and
 * two of them may be joined by several edges. */
#ifndef CFG_GRAPH_H
#define CFG_GRAPH_H

#include "support/array.h"

#define CFG_NONE UINT32_MAX

typedef struct cfg_pair {
    uint32_t from;
    uint32_t to;
} cfg_pair;

typedef ARRAY(cfg_pair) cfg_pair_array;

/* A list of numbers for each key. List k is items[start[k]] up to items[start[k + 1]]. */
typedef struct cfg_lists {
    uint32_t *start;
    uint32_t *items;
} cfg_lists;

/* An edge's number is its position in `successors.items`. */
typedef struct cfg_graph {
    uint32_t count;
    cfg_lists successors;
    cfg_lists predecessors;
} cfg_graph;

/* `count` numbers, all equal to `value`. */
uint32_t *cfg_filled(arena *memory, size_t count, uint32_t value);

/* For each key, the indices in `keys` that hold it, in order. CFG_NONE is in no list. */
cfg_lists cfg_group(arena *memory, uint32_t key_count, const uint32_t *keys, uint32_t count);

/* Each node's successors and predecessors come in the order of `edges`. */
cfg_graph cfg_graph_from_edges(arena *memory, uint32_t node_count, const cfg_pair *edges, uint32_t edge_count);

/* The graph whose dominators are the post-dominators of `graph`: every edge is turned around, and a new root, node
 * graph->count, leads to each node that has no successor. It does not reach the nodes that lead to no such end. */
cfg_graph cfg_reverse(arena *memory, const cfg_graph *graph);

static inline uint32_t cfg_length(const cfg_lists *lists, uint32_t key)
{
    return lists->start[key + 1] - lists->start[key];
}

static inline uint32_t *cfg_list(const cfg_lists *lists, uint32_t key)
{
    return lists->items + lists->start[key];
}

static inline uint32_t cfg_edge_count(const cfg_graph *graph)
{
    return graph->successors.start[graph->count];
}

/* `item` points at each number of the list in turn. */
#define cfg_for_each(lists, key, item) \
    for (const uint32_t *item = cfg_list(lists, key); (item) < cfg_list(lists, (key) + 1); (item)++)

#endif
