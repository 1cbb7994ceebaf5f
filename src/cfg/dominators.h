/* Dominator trees. For post-dominators, pass cfg_reverse() and its root. */
#ifndef CFG_DOMINATORS_H
#define CFG_DOMINATORS_H

#include "cfg/graph.h"

typedef struct cfg_dominators {
    uint32_t count;  /* Of the nodes that the root reaches. */
    uint32_t *order; /* Those nodes in reverse postorder. */
    /* The rest is indexed by node. */
    uint32_t *rank;   /* The position in `order`, or CFG_NONE. */
    uint32_t *parent; /* The immediate dominator; CFG_NONE for the root and for what it does not reach. */
    uint32_t *depth;  /* 0 for the root. */
    uint32_t *first;  /* The position in a preorder walk of the tree that takes children in `order`. */
    uint32_t *size;   /* How many nodes it dominates, itself included. */
    uint32_t *jump;   /* An ancestor, chosen so that any other is a logarithmic number of steps away. */
} cfg_dominators;

cfg_dominators cfg_find_dominators(arena *memory, const cfg_graph *graph, uint32_t root);

/* The reachable nodes by their `first`. */
uint32_t *cfg_preorder(arena *memory, const cfg_dominators *tree);

static inline bool cfg_is_reachable(const cfg_dominators *tree, uint32_t node)
{
    return tree->rank[node] != CFG_NONE;
}

/* A node dominates itself. False if either is unreachable. */
static inline bool cfg_dominates(const cfg_dominators *tree, uint32_t above, uint32_t below)
{
    return tree->first[below] - tree->first[above] < tree->size[above];
}

/* The deepest node that dominates two reachable ones. */
uint32_t cfg_common_dominator(const cfg_dominators *tree, uint32_t a, uint32_t b);

#endif
