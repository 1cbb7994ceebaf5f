/* What the structurizer promises beyond correctness: few flags, few blocks, shallow nesting and early joins. */
#include "cfg/loops.h"
#include "cfg/structurize.h"
#include "graphs.h"

#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum {
    SEEDS = 200,
    SIZE = 200,
    MAX_CHAIN_DEPTH = 16
};

static int create_context(void **state)
{
    *state = ptx2spv_context_create();
    return !*state;
}

static int destroy_context(void **state)
{
    ptx2spv_context_destroy(*state);
    return 0;
}

static arena *memory_of(void **state)
{
    return ((ptx2spv_context *)*state)->arena;
}

static cfg_source source_of(arena *memory, cfg_graph graph, bool all_collective, bool compact)
{
    cfg_node_traits *traits = arena_new_array(memory, cfg_node_traits, graph.count);
    for (uint32_t node = 0; node < graph.count; node++)
        traits[node] = (cfg_node_traits){1, cfg_length(&graph.successors, node) > 2, .is_collective = all_collective};
    return (cfg_source){graph, traits, CFG_SPIRV_MAX_DEPTH, compact};
}

static cfg_structure structure_of(arena *memory, cfg_graph graph, bool compact)
{
    cfg_source source = source_of(memory, graph, false, compact);
    return cfg_structurize(memory, &source);
}

static void plain_code_gets_no_flag(void **state)
{
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        cfg_graph graph = generate_graph(memory_of(state), FAMILY_PLAIN, SIZE, seed);
        assert_int_equal(structure_of(memory_of(state), graph, seed % 2).assignments.count, 0);
    }
}

static void chains_and_ladders_stay_shallow(void **state)
{
    for (graph_family family = RANDOM_FAMILIES; family < FAMILY_COUNT; family++) {
        cfg_graph graph = generate_graph(memory_of(state), family, 3000, 0);
        assert_in_range(structure_of(memory_of(state), graph, false).depth, 1, MAX_CHAIN_DEPTH);
    }
}

static void few_blocks_are_added(void **state)
{
    for (graph_family family = 0; family < FAMILY_COUNT; family++) {
        for (uint32_t seed = 0; seed < SEEDS / 4; seed++) {
            cfg_graph graph = generate_graph(memory_of(state), family, SIZE, seed);
            uint32_t limit = graph.count * (family == FAMILY_PLAIN ? 3 : 9) / 2;
            assert_in_range(structure_of(memory_of(state), graph, true).blocks.count, 1, limit);
        }
    }
}

static void loops_past_the_limit_are_reported(void **state)
{
    cfg_structure deepest = structure_of(memory_of(state), nested_loops(memory_of(state), CFG_SPIRV_MAX_DEPTH), false);
    assert_int_equal(deepest.too_deep, CFG_NONE);
    assert_int_equal(deepest.depth, CFG_SPIRV_MAX_DEPTH);
    cfg_graph deeper = nested_loops(memory_of(state), CFG_SPIRV_MAX_DEPTH + 1);
    assert_int_equal(structure_of(memory_of(state), deeper, false).too_deep, CFG_SPIRV_MAX_DEPTH + 1);
}

/* For each block, how many loops lie around it, or how many constructs of any kind. */
static uint32_t *find_depths(arena *memory, const cfg_structure *structure, bool only_loops)
{
    uint32_t *depths = arena_new_array(memory, uint32_t, structure->blocks.count);
    for (uint32_t header = 0; header < structure->blocks.count; header++) {
        const cfg_block *block = &structure->blocks.items[header];
        if (block->merge == CFG_NONE || (only_loops && block->continue_target == CFG_NONE))
            continue;
        for (uint32_t inside = header + 1; inside < block->merge; inside++)
            depths[inside]++;
    }
    return depths;
}

/* No node is copied, so threads that reach a node in the same iterations of the loops around it run it together. That
 * is as early as they can, provided that those are just the loops that it is part of. */
static void collectives_lie_in_their_own_loops_alone(void **state)
{
    arena *memory = memory_of(state);
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        cfg_source source = source_of(memory, generate_graph(memory, seed % RANDOM_FAMILIES, SIZE, seed), true, false);
        cfg_structure structure = cfg_structurize(memory, &source);
        cfg_loops forest = cfg_find_loops(memory, &source.graph, 0, CFG_NONE);
        const uint32_t *depths = find_depths(memory, &structure, true);
        for (uint32_t node = 0; node < source.graph.count; node++) {
            if (forest.innermost[node] != CFG_NONE)
                assert_int_equal(depths[structure.block_of[node]], forest.loops.items[forest.innermost[node]].depth);
        }
    }
}

static void what_every_thread_runs_once_lies_in_no_construct(void **state)
{
    arena *memory = memory_of(state);
    for (uint32_t seed = 0; seed < SEEDS * 4; seed++) {
        cfg_source source = source_of(memory, generate_graph(memory, seed % FAMILY_WILD, SIZE / 4, seed), true, false);
        cfg_structure structure = cfg_structurize(memory, &source);
        cfg_loops forest = cfg_find_loops(memory, &source.graph, 0, CFG_NONE);
        cfg_graph reverse = cfg_reverse(memory, &source.graph);
        cfg_dominators after = cfg_find_dominators(memory, &reverse, source.graph.count);
        const uint32_t *depths = find_depths(memory, &structure, false);
        for (uint32_t node = 0; node != source.graph.count; node = after.parent[node]) {
            if (forest.innermost[node] == CFG_NO_LOOP)
                assert_int_equal(depths[structure.block_of[node]], 0);
        }
    }
}

/* Nodes are letters from a, and a capital is a collective. In the result, ( ) is a selection, [ ] a loop, ? a flag test
 * and ^ a break. */
typedef struct example {
    const char *name;
    const char *edges;
    const char *expected;
} example;

static const example examples[] = {
    {"a diamond", "ab ac bd cd", "a(bc)d"},
    {"a rotated loop under its entry test", "ab ad bc cc cd", "a(b[c^])d"},
    {"an unrolled loop and its remainder", "ab ac bb bc cd ce dd de", "a([b^])c([d^])e"},
    {"a short-circuit and", "ab ad bc bd cd", "a(b(c))d"},
    {"a short-circuit or", "ac ab bc bd cd", "a(b)?(c)d"},
    {"a break with work of its own", "ab bc bd ce db de", "a[b(c^)d^]e"},
    {"a continue", "ab bc bf cb cd db", "a[b^c(d)]f"},
    {"a return from a loop, before a barrier", "ab bc bd db dE", "a[b(c)d^]E"},
    {"an early return, before a barrier", "aC ab", "a(b)C"},
    {"a shared trap, before a barrier", "ab ac bc bD eD ae", "a(be)?(c)D"},
    {"a collective in a loop's exit", "ab bC bd Ce db de", "a[b^d^]?(C)e"},
    {"a break from two loops", "ab bc cd cf dc de eb ef", "a[b[c^d^]?^e^]f"},
    {"a loop with two entries", "ab ac bc cb cd", "a[?(b)?(c^)]d"},
    {"a loop with no exit", "ab bb", "a[b]"},
    {"a collective under two labels", "aB aB ac Bd cd", "a(c)?(B)d"},
};

static uint32_t node_of(char letter)
{
    return (uint32_t)(letter >= 'a' ? letter - 'a' : letter - 'A');
}

static bool breaks(const cfg_structure *structure, uint32_t block, const u32_array *open)
{
    bool found = false;
    array_for_each (open, header) {
        cfg_for_each (&structure->graph.successors, block, next)
            found |= structure->is_loop_header[*header] && structure->blocks.items[*header].merge == *next;
    }
    return found;
}

static const char *describe(arena *memory, const cfg_structure *structure, const cfg_node_traits *traits)
{
    char *text = arena_new_array(memory, char, structure->blocks.count * 4 + 1);
    char *end = text;
    u32_array open = {0};
    for (uint32_t index = 0; index < structure->blocks.count; index++) {
        const cfg_block *block = &structure->blocks.items[index];
        if (open.count && structure->blocks.items[array_last(&open)].merge == index)
            *end++ = structure->is_loop_header[array_pop(&open)] ? ']' : ')';
        if (block->node != CFG_NONE)
            *end++ = (char)((traits[block->node].is_collective ? 'A' : 'a') + block->node);
        if (block->ending == CFG_END_FLAG_TEST)
            *end++ = '?';
        if (breaks(structure, index, &open))
            *end++ = '^';
        if (block->merge != CFG_NONE) {
            *end++ = structure->is_loop_header[index] ? '[' : '(';
            array_push(memory, &open, index);
        }
    }
    return text;
}

static void common_graphs_get_the_natural_shape(void **state)
{
    enum {
        LETTERS = 26
    };
    arena *memory = memory_of(state);
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        const char *letters = examples[i].edges;
        cfg_pair_array edges = {0};
        for (size_t at = 0; at < strlen(letters); at += strlen("ab "))
            array_push(memory, &edges, (cfg_pair){node_of(letters[at]), node_of(letters[at + 1])});
        cfg_source source =
            source_of(memory, cfg_graph_from_edges(memory, LETTERS, edges.items, edges.count), false, false);
        for (uint32_t node = 0; node < LETTERS; node++)
            ((cfg_node_traits *)source.traits)[node].is_collective = strchr(letters, 'A' + (int)node);
        cfg_structure structure = cfg_structurize(memory, &source);
        const char *found = describe(memory, &structure, source.traits);
        if (strcmp(found, examples[i].expected) != 0)
            fail_msg("%s: expected %s, found %s", examples[i].name, examples[i].expected, found);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, create_context, destroy_context)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(common_graphs_get_the_natural_shape),
        TEST(plain_code_gets_no_flag),
        TEST(chains_and_ladders_stay_shallow),
        TEST(few_blocks_are_added),
        TEST(loops_past_the_limit_are_reported),
        TEST(collectives_lie_in_their_own_loops_alone),
        TEST(what_every_thread_runs_once_lies_in_no_construct),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
