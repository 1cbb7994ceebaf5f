/* A treap (Seidel and Aragon, "Randomized Search Trees"). A node's priority is a hash of its key, so the same nodes
 * always give the same shape. */
#include "support/tree.h"

#include <stdbool.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static uint64_t priority_of(const tree_node *node)
{
    const uint64_t words[] = {node->key, node->tie};
    return XXH3_64bits(words, sizeof words);
}

static bool comes_after(const tree_node *node, const tree_node *other)
{
    return node->key != other->key ? node->key > other->key : node->tie > other->tie;
}

void tree_insert(tree *set, tree_node *node)
{
    uint64_t priority = priority_of(node);
    tree_node **link = &set->root;
    while (*link && priority_of(*link) > priority)
        link = &(*link)->below[comes_after(node, *link)];
    /* What stood in the node's place is split into its two subtrees. */
    tree_node **ends[] = {&node->below[0], &node->below[1]};
    for (tree_node *rest = *link; rest;) {
        bool side = comes_after(rest, node);
        *ends[side] = rest;
        ends[side] = &rest->below[!side];
        rest = *ends[side];
    }
    *ends[0] = *ends[1] = NULL;
    *link = node;
}

void tree_remove(tree *set, tree_node *node)
{
    tree_node **link = &set->root;
    while (*link != node)
        link = &(*link)->below[comes_after(node, *link)];
    /* Its two subtrees are merged in its place. */
    tree_node *rests[] = {node->below[0], node->below[1]};
    while (rests[0] && rests[1]) {
        bool side = priority_of(rests[1]) > priority_of(rests[0]);
        *link = rests[side];
        link = &rests[side]->below[!side];
        rests[side] = *link;
    }
    *link = rests[0] ? rests[0] : rests[1];
}

tree_node *tree_floor(const tree *set, uint64_t key)
{
    tree_node *found = NULL;
    for (tree_node *node = set->root; node; node = node->below[node->key <= key])
        found = node->key <= key ? node : found;
    return found;
}

tree_node *tree_ceiling(const tree *set, uint64_t key)
{
    tree_node *found = NULL;
    for (tree_node *node = set->root; node; node = node->below[node->key < key])
        found = node->key >= key ? node : found;
    return found;
}
