/* Dominator trees, with a constant-time test for dominance and logarithmic-time nearest common dominators. To get
 * post-dominators, pass the graph that cfg_reverse() makes, and that graph's root. */
#ifndef CFG_DOMINATORS_H
#define CFG_DOMINATORS_H

#include "cfg/graph.h"

typedef struct cfg_dominators {
    uint32_t count;  /* How many nodes are reachable from the root. */
    uint32_t *order; /* Those nodes in reverse postorder. */
    /* The remaining arrays are indexed by node. */
    uint32_t *rank;   /* The node's position in `order`, or CFG_NONE if it is unreachable. */
    uint32_t *parent; /* The immediate dominator, or CFG_NONE for the root and for unreachable nodes. */
    uint32_t *depth;  /* 0 for the root. */
    uint32_t *first;  /* The node's number in a preorder walk of the tree that visits children in `order`. */
    uint32_t *size;   /* How many nodes it dominates, itself included. */
    uint32_t *jump;   /* A jump pointer: an ancestor from which any other ancestor is O(log n) steps away. */
} cfg_dominators;

cfg_dominators cfg_find_dominators(arena *memory, const cfg_graph *graph, uint32_t root);

/* Lists the reachable nodes in the preorder that `first` numbers. */
uint32_t *cfg_preorder(arena *memory, const cfg_dominators *tree);

static inline bool cfg_is_reachable(const cfg_dominators *tree, uint32_t node)
{
    return tree->rank[node] != CFG_NONE;
}

/* Every node dominates itself. The result is false if either node is unreachable. */
static inline bool cfg_dominates(const cfg_dominators *tree, uint32_t above, uint32_t below)
{
    return tree->first[below] - tree->first[above] < tree->size[above];
}

/* The nearest common dominator of two reachable nodes. */
uint32_t cfg_common_dominator(const cfg_dominators *tree, uint32_t a, uint32_t b);

#endif
