/* What the structurizer works out before it lays anything down. Each loop's body is a region: an acyclic graph of
 * units, where a unit is a node or a whole inner loop. */
#ifndef CFG_REGIONS_H
#define CFG_REGIONS_H

#include "cfg/loops.h"
#include "cfg/structurize.h"

/* Where a link goes in a region, if not to one of its units. */
#define CFG_CONTINUES (CFG_NONE - 1)
#define CFG_LEAVES (CFG_NONE - 2)

/* The weight of a collective, which is more than any amount of other code. */
#define CFG_COLLECTIVE_WEIGHT (UINT64_C(1) << 32)

/* All the edges from one node to another. */
typedef struct cfg_link {
    uint32_t source;
    uint32_t target;
    uint32_t edge_count;
} cfg_link;

/* Unit n is node n. The loops follow, with CFG_NO_LOOP as the root of all. */
typedef struct cfg_unit {
    uint32_t region;   /* The loop whose body it is in. */
    uint32_t arrivals; /* How many links lead to it. A loop's header has one, from the top of the body. */
    uint64_t weight;   /* Of all that it dominates. */
    bool falls;        /* A path leads out of what it dominates, other than by a break or a return. */
} cfg_unit;

typedef struct cfg_regions {
    const cfg_source *source;
    cfg_loops forest;
    ARRAY(cfg_link) links; /* Those of a node are together, in the order of its edges. */
    uint32_t *first_link;  /* For each node, and one more. */
    uint32_t *link_of;     /* For each edge. */
    uint32_t unit_count;
    cfg_unit *units;
    cfg_lists children; /* The units that each immediately dominates, in an order that every link follows. */
    bool *breaks_late;  /* For each loop: its exits fall to the end of the body, and leave by one branch there. */
} cfg_regions;

/* Sets nothing after `forest` if that is too deep. */
cfg_regions cfg_find_regions(arena *memory, const cfg_source *source);

/* Moves into a loop the short stretches that only one of its exits leads to. */
void cfg_absorb_side_exits(arena *memory, const cfg_source *source, cfg_loops *forest);

static inline uint32_t cfg_loop_unit(const cfg_regions *regions, uint32_t loop)
{
    return regions->source->graph.count + loop;
}

/* Where an edge to `target` goes in the body of `loop`: to a unit, CFG_CONTINUES or CFG_LEAVES. */
uint32_t cfg_destination(const cfg_regions *regions, uint32_t loop, uint32_t target);

#endif
