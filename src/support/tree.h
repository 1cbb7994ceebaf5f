/* Ordered sets whose nodes lie inside the caller's own structures, so that nothing here allocates or fails. Each
 * operation takes logarithmic time on average. A zeroed tree is empty. */
#ifndef SUPPORT_TREE_H
#define SUPPORT_TREE_H

#include <stddef.h>
#include <stdint.h>

/* Nodes are ordered by `key`, and then by `tie`. No two in a tree have both the same, and neither may change there. */
typedef struct tree_node {
    uint64_t key;
    uint64_t tie;
    struct tree_node *below[2]; /* The lesser nodes, and the greater. */
} tree_node;

typedef struct tree {
    tree_node *root;
} tree;

void tree_insert(tree *set, tree_node *node);
void tree_remove(tree *set, tree_node *node);

/* The last node whose key is at most `key`, and the first whose key is at least that. NULL if there is none. */
tree_node *tree_floor(const tree *set, uint64_t key);
tree_node *tree_ceiling(const tree *set, uint64_t key);

#endif
