#include "graphs.h"

#include "tests/harness/random.h"

enum {
    MAX_STATEMENT_DEPTH = 8,
    MAX_STATEMENT_SIZE = 120,
    NEARBY = 12,        /* How far most edges of an unstructured graph reach. */
    SECTION_SIZE = 200, /* No edge of one leads back past a multiple of this, which bounds the depth of its loops. */
    MAX_TABLE_SIZE = 9
};

const char *const family_names[FAMILY_COUNT] = {"plain",       "jumps",       "multi-level", "acyclic",
                                                "jump-tables", "irreducible", "wild",        "early-exits",
                                                "ladder",      "staircase",   "loop-exits"};

typedef struct maker {
    arena *memory;
    graph_family family;
    uint64_t seed;
    uint32_t count;
    cfg_pair_array edges;
    cfg_pair_array loops; /* Where a continue and a break go in each open one. */
    uint32_t shared_return;
} maker;

static uint32_t below(maker *state, uint32_t limit)
{
    return random_below(&state->seed, limit);
}

static uint32_t jump(maker *state, uint32_t from, uint32_t to)
{
    array_push(state->memory, &state->edges, (cfg_pair){from, to});
    return to;
}

static void branch(maker *state, uint32_t from, uint32_t a, uint32_t b)
{
    bool swapped = below(state, 2);
    jump(state, from, swapped ? b : a);
    jump(state, from, swapped ? a : b);
}

static uint32_t add_statements(maker *state, uint32_t at, uint32_t size, uint32_t depth);

static uint32_t add_selection(maker *state, uint32_t at, uint32_t size, uint32_t depth)
{
    uint32_t join = state->count++;
    uint32_t first = state->count++;
    uint32_t second = below(state, 2) ? state->count++ : join;
    branch(state, at, first, second);
    if (second != join) {
        size /= 2;
        jump(state, add_statements(state, second, size, depth), join);
    }
    return jump(state, add_statements(state, first, size, depth), join);
}

static uint32_t add_loop(maker *state, uint32_t at, uint32_t size, uint32_t depth)
{
    uint32_t header = jump(state, at, state->count++);
    uint32_t exit = state->count++;
    bool tests_first = below(state, 2);
    uint32_t body = tests_first ? state->count++ : header;
    if (tests_first)
        branch(state, header, body, exit);
    array_push(state->memory, &state->loops, (cfg_pair){header, exit});
    uint32_t latch = add_statements(state, body, size, depth);
    state->loops.count--;
    if (tests_first)
        jump(state, latch, header);
    else
        branch(state, latch, header, exit);
    return exit;
}

/* A conditional return, break or continue, with or without a block of its own. */
static uint32_t add_escape(maker *state, uint32_t at)
{
    uint32_t next = state->count++;
    uint32_t target = state->shared_return;
    if (state->loops.count && below(state, 4)) {
        uint32_t outward = state->family == FAMILY_MULTI_LEVEL ? below(state, state->loops.count) : 0;
        cfg_pair loop = state->loops.items[state->loops.count - 1 - outward];
        target = below(state, 2) ? loop.from : loop.to;
    } else if (below(state, 2)) {
        target = state->count++;
    }
    uint32_t first = below(state, 2) ? state->count++ : target;
    if (first != target)
        jump(state, first, target);
    branch(state, at, first, next);
    return next;
}

/* Returns the node at which they end. */
static uint32_t add_statements(maker *state, uint32_t at, uint32_t size, uint32_t depth)
{
    for (uint32_t end = state->count + size; state->count + 1 < end;) {
        uint32_t room = end - state->count - 1;
        uint32_t inner =
            depth + 1 < MAX_STATEMENT_DEPTH ? below(state, room < MAX_STATEMENT_SIZE ? room : MAX_STATEMENT_SIZE) : 0;
        if (state->family != FAMILY_PLAIN && depth && !below(state, 3))
            at = add_escape(state, at);
        else
            at = (below(state, 2) ? add_selection : add_loop)(state, at, inner, depth + 1);
    }
    return at;
}

static uint32_t pick_target(maker *state, uint32_t from, bool may_go_back)
{
    uint32_t reach = below(state, 8) ? NEARBY : SECTION_SIZE;
    if (may_go_back && from) {
        uint32_t room = (from - 1) % SECTION_SIZE + 1;
        return from - below(state, room < reach ? room : reach);
    }
    uint32_t room = state->count - 1 - from;
    return from + 1 + below(state, room < reach ? room : reach);
}

static void add_gotos(maker *state)
{
    /* In how many of 16 cases: an edge leads back, a node is a switch, and a node does not lead to the next. */
    static const struct odds {
        uint32_t back, table, gap;
    } odds_of[FAMILY_COUNT] = {
        [FAMILY_JUMP_TABLES] = {1, 4, 0}, [FAMILY_IRREDUCIBLE] = {6, 1, 0}, [FAMILY_WILD] = {6, 1, 3}};
    struct odds odds = odds_of[state->family];
    for (uint32_t node = 0; node + 1 < state->count; node++) {
        uint32_t count =
            below(state, 16) < odds.table ? 3 + below(state, MAX_TABLE_SIZE - 2) : 1 + (below(state, 4) > 0);
        bool is_gap = below(state, 16) < odds.gap;
        uint32_t onward = is_gap ? CFG_NONE : below(state, count);
        if (is_gap && !below(state, 8))
            count = 0;
        for (uint32_t i = 0; i < count; i++)
            jump(state, node, i == onward ? node + 1 : pick_target(state, node, below(state, 16) < odds.back));
    }
}

static void add_chain(maker *state, uint32_t size)
{
    uint32_t join = state->count++;
    uint32_t at = jump(state, 0, state->count++);
    uint32_t first = at;
    while (state->count < size) {
        uint32_t next = state->count++;
        bool has_arm = state->family == FAMILY_LADDER || state->family == FAMILY_STAIRCASE;
        uint32_t arm = has_arm ? state->count++ : join;
        if (has_arm)
            jump(state, arm, join);
        branch(state, at, arm, next);
        if (state->family == FAMILY_STAIRCASE) {
            jump(state, state->count, join);
            join = state->count++;
        }
        at = next;
    }
    jump(state, at, state->family == FAMILY_LOOP_EXITS ? first : join);
}

static cfg_graph finish(const maker *state)
{
    return cfg_graph_from_edges(state->memory, state->count, state->edges.items, state->edges.count);
}

cfg_graph generate_graph(arena *memory, graph_family family, uint32_t size, uint64_t seed)
{
    maker state = {memory, family, seed * FAMILY_COUNT + family, 1};
    if (family == FAMILY_PLAIN) {
        add_statements(&state, 0, size, 0);
    } else if (family <= FAMILY_MULTI_LEVEL) {
        state.shared_return = state.count++;
        jump(&state, add_statements(&state, 0, size, 0), state.shared_return);
    } else if (family < RANDOM_FAMILIES) {
        state.count = size;
        add_gotos(&state);
    } else {
        add_chain(&state, size);
    }
    return finish(&state);
}

cfg_graph nested_loops(arena *memory, uint32_t depth)
{
    maker state = {memory, .count = 2 * depth + 2};
    for (uint32_t node = 0; node + 1 < state.count; node++) {
        jump(&state, node, node + 1);
        if (node > depth)
            jump(&state, node, 2 * depth + 1 - node);
    }
    return finish(&state);
}

typedef struct enumeration {
    maker graph;
    uint32_t max_size;
    void (*visit)(void *user, const cfg_graph *graph);
    void *user;
} enumeration;

/* `node` has `degree` successors so far. A successor is a node that has been met, or the next number. */
static void enumerate(enumeration *state, uint32_t node, uint32_t degree)
{
    maker *graph = &state->graph;
    uint32_t met = graph->count;
    if (node == met) {
        arena *memory = arena_create_child(graph->memory);
        cfg_graph whole = cfg_graph_from_edges(memory, met, graph->edges.items, graph->edges.count);
        state->visit(state->user, &whole);
        arena_destroy(memory);
        return;
    }
    enumerate(state, node + 1, 0);
    for (uint32_t target = 1; degree < 2 && target <= met && target <= state->max_size; target++) {
        jump(graph, node, target);
        graph->count = met + (target == met);
        enumerate(state, node, degree + 1);
        graph->count = met;
        graph->edges.count--;
    }
}

void for_each_small_graph(arena *memory, uint32_t max_size, void (*visit)(void *user, const cfg_graph *graph),
                          void *user)
{
    enumeration state = {{memory, .count = 2}, max_size, visit, user};
    jump(&state.graph, 0, 1);
    enumerate(&state, 1, 0);
}
