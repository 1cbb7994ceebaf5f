/* A tree against a plain array of flags, over random insertions and removals. */
#include "support/tree.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>

#include <cmocka.h>

enum {
    NODES = 600,
    TIES = 3,
    KEY_STEP = 2, /* Leaves keys that no node has. */
    STEPS = 20000
};

static tree_node nodes[NODES];
static bool is_in[NODES];

static void check_bounds(const tree *set, uint64_t key)
{
    const tree_node *floor = NULL;
    const tree_node *ceiling = NULL;
    for (size_t i = 0; i < NODES; i++) {
        if (is_in[i] && nodes[i].key <= key)
            floor = &nodes[i];
        if (is_in[i] && nodes[i].key >= key && !ceiling)
            ceiling = &nodes[i];
    }
    assert_ptr_equal(tree_floor(set, key), floor);
    assert_ptr_equal(tree_ceiling(set, key), ceiling);
}

static void bounds_follow_insertions_and_removals(void **state)
{
    (void)state;
    tree set = {0};
    uint32_t random = 1;
    for (size_t i = 0; i < NODES; i++)
        nodes[i] = (tree_node){i / TIES * KEY_STEP, i % TIES};
    for (unsigned step = 0; step < STEPS; step++) {
        random = random * 1664525 + 1013904223;
        size_t chosen = (random >> 8) % NODES;
        (is_in[chosen] ? tree_remove : tree_insert)(&set, &nodes[chosen]);
        is_in[chosen] = !is_in[chosen];
        check_bounds(&set, (random >> 20) % (NODES / TIES * KEY_STEP + 1));
    }
}

/* Addresses come in order, which would make a plain search tree a list. */
static void ordered_keys_give_a_shallow_tree(void **state)
{
    (void)state;
    tree set = {0};
    for (size_t i = 0; i < NODES; i++) {
        nodes[i] = (tree_node){i << 8};
        tree_insert(&set, &nodes[i]);
    }
    for (size_t i = 0; i < NODES; i++) {
        unsigned depth = 0;
        for (const tree_node *at = set.root; at != &nodes[i]; at = at->below[at < &nodes[i]])
            depth++;
        assert_in_range(depth, 0, 30);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bounds_follow_insertions_and_removals),
        cmocka_unit_test(ordered_keys_give_a_shallow_tree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
