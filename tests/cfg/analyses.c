/* Dominators, loops and SSA on random graphs, each against its definition worked out the slow way. */
#include "cfg/loops.h"
#include "cfg/ssa.h"
#include "tests/harness/random.h"

#include <stdarg.h>

#include <cmocka.h>

enum {
    GRAPHS = 3000,
    MAX_NODES = 24,
    VARIABLES = 4,
    WALK_STEPS = 200,
    DEFINITIONS = 12
};

typedef uint32_t node_set;

/* No edge leads to node 0. */
static cfg_graph random_graph(arena *memory, uint64_t *seed)
{
    uint32_t count = 2 + random_below(seed, MAX_NODES - 1);
    cfg_pair_array edges = {0};
    for (uint32_t node = 0; node < count; node++) {
        if (node + 1 < count && random_below(seed, 5))
            array_push(memory, &edges, (cfg_pair){node, node + 1});
        while (random_below(seed, 5) < 2)
            array_push(memory, &edges, (cfg_pair){node, 1 + random_below(seed, count - 1)});
    }
    return cfg_graph_from_edges(memory, count, edges.items, edges.count);
}

/* The nodes at the end of a path of one edge or more from `start` that enters only `allowed` nodes. */
static node_set reach(const cfg_graph *graph, uint32_t start, node_set allowed)
{
    node_set reached = 0;
    for (node_set before = 1; before != reached;) {
        before = reached;
        for (uint32_t node = 0; node < graph->count; node++) {
            if (node != start && !(reached >> node & 1))
                continue;
            cfg_for_each (&graph->successors, node, next)
                reached |= allowed & 1U << *next;
        }
    }
    return reached;
}

static void for_random_graphs(void (*check)(arena *memory, const cfg_graph *graph, uint64_t *seed))
{
    ptx2spv_context *context = ptx2spv_context_create();
    uint64_t seed = 1;
    for (unsigned i = 0; i < GRAPHS; i++) {
        arena *memory = arena_create(context);
        cfg_graph graph = random_graph(memory, &seed);
        check(memory, &graph, &seed);
        arena_destroy(memory);
    }
    ptx2spv_context_destroy(context);
}

static void check_tree(arena *memory, const cfg_graph *graph, uint32_t root, uint64_t *seed)
{
    cfg_dominators tree = cfg_find_dominators(memory, graph, root);
    node_set reachable = reach(graph, root, UINT32_MAX) | 1U << root;
    for (uint32_t above = 0; above < graph->count; above++) {
        node_set avoiding = above == root ? 0 : reach(graph, root, ~(1U << above)) | 1U << root;
        for (uint32_t below = 0; below < graph->count; below++)
            assert_int_equal(cfg_dominates(&tree, above, below), (reachable & ~avoiding) >> below & 1);
    }
    uint32_t a = tree.order[random_below(seed, tree.count)];
    uint32_t b = tree.order[random_below(seed, tree.count)];
    uint32_t expected = a;
    while (!cfg_dominates(&tree, expected, b))
        expected = tree.parent[expected];
    assert_int_equal(cfg_common_dominator(&tree, a, b), expected);
}

static void check_dominators(arena *memory, const cfg_graph *graph, uint64_t *seed)
{
    check_tree(memory, graph, 0, seed);
    cfg_graph reverse = cfg_reverse(memory, graph);
    check_tree(memory, &reverse, graph->count, seed);
}

static void check_loops(arena *memory, const cfg_graph *graph, uint64_t *seed)
{
    cfg_loops forest = cfg_find_loops(memory, graph, 0, CFG_NONE);
    node_set members[MAX_NODES + 1] = {0};
    node_set headers[MAX_NODES + 1] = {0};
    uint32_t deepest = 0;
    for (uint32_t loop = 0; loop < forest.loops.count; loop++) {
        for (uint32_t node = 0; node < graph->count; node++) {
            members[loop] |= (node_set)cfg_loop_contains(&forest, loop, node) << node;
            headers[loop] |= (node_set)(forest.is_header[node] && forest.innermost[node] == loop) << node;
        }
        if (forest.loops.items[loop].depth > deepest)
            deepest = forest.loops.items[loop].depth;
    }
    assert_int_equal(members[CFG_NO_LOOP], reach(graph, 0, UINT32_MAX) | 1);
    for (uint32_t node = 0; node < graph->count; node++) {
        uint32_t loop = forest.innermost[node];
        if (loop == CFG_NONE)
            continue;
        assert_false(reach(graph, node, members[loop] & ~headers[loop]) >> node & 1);
        bool entered = false;
        cfg_for_each (&graph->predecessors, node, from)
            entered |= (members[CFG_NO_LOOP] & ~members[loop]) >> *from & 1;
        assert_int_equal(forest.is_header[node], entered);
        if (loop != CFG_NO_LOOP)
            assert_int_equal(reach(graph, node, members[loop]), members[loop]);
    }
    uint32_t limit = random_below(seed, 3);
    assert_int_equal(cfg_find_loops(memory, graph, 0, limit).too_deep != CFG_NONE, deepest > limit);
}

typedef struct program {
    cfg_ssa ssa;
    uint32_t held[VARIABLES * MAX_NODES]; /* By each phi. */
    node_set defining[VARIABLES];
    node_set reading[VARIABLES];
} program;

static uint32_t value_now(const program *built, uint32_t answer)
{
    return answer >= CFG_PHI && answer != CFG_UNDEFINED ? built->held[answer - CFG_PHI] : answer;
}

static void take_edge(const cfg_graph *graph, program *built, uint32_t from, uint32_t to)
{
    uint32_t index = 0;
    while (cfg_list(&graph->predecessors, to)[index] != from)
        index++;
    program before = *built;
    for (uint32_t i = 0; i < built->ssa.phis.count; i++) {
        cfg_phi phi = built->ssa.phis.items[i];
        if (phi.node == to)
            built->held[i] = value_now(&before, built->ssa.operands.items[phi.first_operand + index]);
    }
}

static void walk(const cfg_ssa_problem *problem, program *built, uint64_t *seed)
{
    const cfg_lists *successors = &problem->graph->successors;
    uint32_t held[VARIABLES] = {CFG_UNDEFINED, CFG_UNDEFINED, CFG_UNDEFINED, CFG_UNDEFINED};
    for (uint32_t step = 0, node = 0; step < WALK_STEPS; step++) {
        array_for_each (&problem->uses, use) {
            if (use->node == node)
                assert_int_equal(value_now(built, use->value), held[use->variable]);
        }
        array_for_each (&problem->definitions, definition) {
            if (definition->node == node)
                held[definition->variable] = definition->value;
        }
        if (!cfg_length(successors, node))
            return;
        uint32_t next = cfg_list(successors, node)[random_below(seed, cfg_length(successors, node))];
        take_edge(problem->graph, built, node, next);
        node = next;
    }
}

static bool is_live(const cfg_graph *graph, const program *built, uint32_t variable, uint32_t start)
{
    node_set clear = ~built->defining[variable];
    node_set passed = (clear >> start & 1) ? reach(graph, start, clear) | 1U << start : 0;
    node_set entered = 1U << start;
    for (uint32_t node = 0; node < graph->count; node++) {
        cfg_for_each (&graph->successors, node, next)
            entered |= (passed >> node & 1) << *next;
    }
    return entered & built->reading[variable];
}

static void check_ssa(arena *memory, const cfg_graph *graph, uint64_t *seed)
{
    cfg_dominators tree = cfg_find_dominators(memory, graph, 0);
    program *built = arena_new(memory, program);
    cfg_ssa_problem problem = {graph, &tree, VARIABLES};
    for (uint32_t value = 1; value <= DEFINITIONS; value++) {
        cfg_access definition = {random_below(seed, VARIABLES), 0, value};
        definition.node = random_below(seed, graph->count);
        cfg_access use = {random_below(seed, VARIABLES)};
        use.node = random_below(seed, graph->count);
        array_push(memory, &problem.definitions, definition);
        array_push(memory, &problem.uses, use);
        built->defining[definition.variable] |= 1U << definition.node;
        built->reading[use.variable] |= 1U << use.node;
    }
    built->ssa = cfg_build_ssa(memory, &problem);
    for (uint32_t variable = 0; variable < VARIABLES; variable++) {
        for (uint32_t i = built->ssa.first_phi[variable]; i < built->ssa.first_phi[variable + 1]; i++)
            assert_true(is_live(graph, built, variable, built->ssa.phis.items[i].node));
    }
    walk(&problem, built, seed);
}

static void dominators_are_the_nodes_on_every_path(void **state)
{
    (void)state;
    for_random_graphs(check_dominators);
}

static void loops_are_nested_components_headed_by_their_entries(void **state)
{
    (void)state;
    for_random_graphs(check_loops);
}

static void ssa_reads_the_latest_write_and_has_only_live_phis(void **state)
{
    (void)state;
    for_random_graphs(check_ssa);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(dominators_are_the_nodes_on_every_path),
                                       cmocka_unit_test(loops_are_nested_components_headed_by_their_entries),
                                       cmocka_unit_test(ssa_reads_the_latest_write_and_has_only_live_phis)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
