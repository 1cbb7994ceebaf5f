/* Plain directed graphs, stored as adjacency lists, for the algorithms that know nothing of the IR or of SPIR-V. Nodes
 * are numbered from 0, and there may be parallel edges between two nodes. */
#ifndef CFG_GRAPH_H
#define CFG_GRAPH_H

#include "support/array.h"

#define CFG_NONE UINT32_MAX

typedef struct cfg_pair {
    uint32_t from;
    uint32_t to;
} cfg_pair;

typedef ARRAY(cfg_pair) cfg_pair_array;

/* A list of numbers for each key, in compressed sparse row form: list k runs from items[start[k]] up to, but not
 * including, items[start[k + 1]]. */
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

/* Allocates an array of `count` numbers, all equal to `value`. */
uint32_t *cfg_filled(arena *memory, size_t count, uint32_t value);

/* Groups the indices of the array `keys` by the key that they hold: list k has each i for which keys[i] is k, in
 * increasing order. An index whose key is CFG_NONE is left out. */
cfg_lists cfg_group(arena *memory, uint32_t key_count, const uint32_t *keys, uint32_t count);

/* Each node's successors and predecessors come in the order of `edges`. */
cfg_graph cfg_graph_from_edges(arena *memory, uint32_t node_count, const cfg_pair *edges, uint32_t edge_count);

/* Returns the graph whose dominators are the post-dominators of `graph`. Every edge is reversed, and a new root,
 * numbered graph->count, has an edge to each exit (a node without successors). A node that cannot reach an exit, as in
 * an infinite loop, is unreachable from that root. */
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
