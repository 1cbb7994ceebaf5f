/* The analysis that the structurizer runs before it lays out any block. Each loop's body is a region, and so is the
 * function outside all loops. With its back edges removed and each inner loop collapsed, a region is an acyclic graph.
 * Its vertices are called supernodes: each is either one node of the input or one whole inner loop. */
#ifndef CFG_REGIONS_H
#define CFG_REGIONS_H

#include "cfg/loops.h"
#include "cfg/structurize.h"

/* The destinations in a region that are not supernodes: a back edge of the region's loop, and an exit from it. */
#define CFG_CONTINUES (CFG_NONE - 1)
#define CFG_LEAVES (CFG_NONE - 2)

/* The weight of a collective operation. It exceeds the weight of any amount of ordinary code. */
#define CFG_COLLECTIVE_WEIGHT (UINT64_C(1) << 32)

/* All the parallel edges from one node to another, as when several cases of a switch share a target. */
typedef struct cfg_multiedge {
    uint32_t source;
    uint32_t target;
    uint32_t edge_count;
} cfg_multiedge;

/* Supernode n is node n. The supernodes of the loops come after those, and that of CFG_NO_LOOP is the root. */
typedef struct cfg_supernode {
    uint32_t region; /* The loop whose body it is in. */
    /* How many multiedges lead to it. A loop's header counts one, from the top of the loop's body. */
    uint32_t in_degree;
    uint64_t weight;    /* The total cost of the code that it dominates. */
    bool falls_through; /* Whether control can leave the code that it dominates other than by a break or a return. */
} cfg_supernode;

typedef struct cfg_regions {
    const cfg_source *source;
    cfg_loops forest;
    ARRAY(cfg_multiedge) multiedges; /* Sorted by source node, and then in the order of that node's edges. */
    uint32_t
        *first_multiedge;   /* For each node, the index of its first multiedge. One more entry ends the last node's. */
    uint32_t *multiedge_of; /* For each edge, the multiedge that it belongs to. */
    uint32_t supernode_count;
    cfg_supernode *supernodes;
    cfg_lists children; /* For each supernode, its children in the dominator tree, in topological order. */
    /* For each loop, whether it has so many exits that they all fall through to the end of the body and share one break
     * there. */
    bool *breaks_late;
} cfg_regions;

/* If `forest.too_deep` is set, the fields after `forest` are not. */
cfg_regions cfg_find_regions(arena *memory, const cfg_source *source);

/* Extends each loop in `forest` by the short tails of code that only one of its exits leads to. */
void cfg_absorb_side_exits(arena *memory, const cfg_source *source, cfg_loops *forest);

static inline uint32_t cfg_loop_supernode(const cfg_regions *regions, uint32_t loop)
{
    return regions->source->graph.count + loop;
}

/* Returns where an edge to `target` goes in the body of `loop`: a supernode, CFG_CONTINUES or CFG_LEAVES. */
uint32_t cfg_destination(const cfg_regions *regions, uint32_t loop, uint32_t target);

#endif
