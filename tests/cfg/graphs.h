/* Control-flow graphs to test with: seeded random ones in families, and all the small ones. No edge leads to node 0. A
 * node with more than two successors is a switch. */
#ifndef TESTS_CFG_GRAPHS_H
#define TESTS_CFG_GRAPHS_H

#include "cfg/graph.h"

typedef enum graph_family {
    FAMILY_PLAIN, /* If, if-else, while and do-while. */
    FAMILY_JUMPS, /* Those, with break, continue and return. */
    FAMILY_MULTI_LEVEL,
    FAMILY_ACYCLIC,
    FAMILY_JUMP_TABLES,
    FAMILY_IRREDUCIBLE,
    FAMILY_WILD, /* Infinite loops, unreachable blocks, self loops and repeated edges. */
    FAMILY_EARLY_EXITS,
    FAMILY_LADDER,    /* Else-if, with one join for all. */
    FAMILY_STAIRCASE, /* Else-if, with a join for each. */
    FAMILY_LOOP_EXITS,
    FAMILY_COUNT,
    RANDOM_FAMILIES = FAMILY_EARLY_EXITS /* Those from here on have one graph of each size. */
} graph_family;

extern const char *const family_names[FAMILY_COUNT];

/* The graph has close to `size` nodes. */
cfg_graph generate_graph(arena *memory, graph_family family, uint32_t size, uint64_t seed);

/* `depth` do-while loops, each directly inside the last. */
cfg_graph nested_loops(arena *memory, uint32_t depth);

/* Visits each graph of up to `max_size` reachable nodes with at most two successors each, once: in its breadth-first
 * numbering. It is given a further node in front, so that its own first one may be a target. */
void for_each_small_graph(arena *memory, uint32_t max_size, void (*visit)(void *user, const cfg_graph *graph),
                          void *user);

#endif
