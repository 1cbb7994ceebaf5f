/* Iterated dominance frontiers. The frontiers themselves are never stored, because together they can be quadratic in
 * the size of the graph. A query costs a logarithmic factor more than the frontier nodes that it meets. */
#ifndef CFG_FRONTIER_H
#define CFG_FRONTIER_H

#include "cfg/dominators.h"

typedef struct cfg_frontiers cfg_frontiers;

cfg_frontiers *cfg_index_frontiers(arena *memory, const cfg_graph *graph, const cfg_dominators *tree);

/* The part of the iterated frontier of `nodes` that `scope` strictly dominates. `scope` dominates all of `nodes`. The
 * result lasts until the next query. */
const u32_array *cfg_iterated_frontier(cfg_frontiers *index, const uint32_t *nodes, uint32_t count, uint32_t scope);

#endif
