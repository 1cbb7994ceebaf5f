/* Iterated dominance frontiers, for placing phis. The frontiers themselves are never stored, because their total size
 * can be quadratic in the size of the graph. Instead, a query takes logarithmic time for each frontier node that it
 * finds. */
#ifndef CFG_FRONTIER_H
#define CFG_FRONTIER_H

#include "cfg/dominators.h"

typedef struct cfg_frontiers cfg_frontiers;

cfg_frontiers *cfg_index_frontiers(arena *memory, const cfg_graph *graph, const cfg_dominators *tree);

/* Returns those nodes in the iterated dominance frontier of `nodes` that `scope` strictly dominates. `scope` must
 * dominate all of `nodes`. The result is valid until the next query. */
const u32_array *cfg_iterated_frontier(cfg_frontiers *index, const uint32_t *nodes, uint32_t count, uint32_t scope);

#endif
