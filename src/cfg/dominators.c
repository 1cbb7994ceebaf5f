/* Computes dominators with the Semi-NCA algorithm (Georgiadis, "Linear-Time Algorithms for Dominators and Related
 * Problems", 2005). Its second phase climbs the partly built tree, and does so here by skew-binary jump pointers
 * (Myers, 1983), which bounds the time by O(m log n) on any graph. */
#include "cfg/dominators.h"

/* `number` maps a node to its position in a depth-first preorder. The other arrays are indexed by that number. */
typedef struct search {
    const cfg_graph *graph;
    uint32_t count;
    uint32_t *number;
    uint32_t *node;
    uint32_t *parent;
    uint32_t *semi;
    uint32_t *ancestor; /* `parent`, with paths compressed. */
    uint32_t *lowest;   /* The least `semi` on the path up to, but not including, `ancestor`. */
    uint32_t *stack;
} search;

static uint32_t discover(search *state, uint32_t node, uint32_t parent)
{
    uint32_t number = state->count++;
    state->number[node] = number;
    state->node[number] = node;
    state->parent[number] = state->ancestor[number] = parent;
    state->stack[number] = cfg_length(&state->graph->successors, node);
    return number;
}

/* Returns the reverse postorder. Successors are visited last to first, so that it lists them first to last. */
static uint32_t *search_depth_first(arena *memory, search *state, uint32_t root)
{
    uint32_t *order = arena_new_array(memory, uint32_t, state->graph->count) + state->graph->count;
    uint32_t *successors_left = state->stack;
    for (uint32_t current = discover(state, root, CFG_NONE); current != CFG_NONE;) {
        uint32_t node = state->node[current];
        if (!successors_left[current]) {
            *--order = node;
            current = state->parent[current];
            continue;
        }
        uint32_t next = cfg_list(&state->graph->successors, node)[--successors_left[current]];
        if (state->number[next] == CFG_NONE)
            current = discover(state, next, current);
    }
    return order;
}

/* The EVAL of Lengauer and Tarjan: the least semidominator among `number` and those of its ancestors that are numbered
 * above `limit`. */
static uint32_t evaluate(search *state, uint32_t number, uint32_t limit)
{
    uint32_t depth = 0;
    for (uint32_t at = number; state->ancestor[at] > limit; at = state->ancestor[at])
        state->stack[depth++] = at;
    while (depth) {
        uint32_t at = state->stack[--depth];
        uint32_t above = state->ancestor[at];
        if (state->lowest[above] < state->lowest[at])
            state->lowest[at] = state->lowest[above];
        state->ancestor[at] = state->ancestor[above];
    }
    return state->lowest[number];
}

static void find_semidominators(search *state)
{
    for (uint32_t number = state->count - 1; number; number--) {
        uint32_t semi = number;
        cfg_for_each (&state->graph->predecessors, state->node[number], predecessor) {
            uint32_t candidate = state->number[*predecessor];
            if (candidate != CFG_NONE && candidate > number)
                candidate = evaluate(state, candidate, number);
            if (candidate < semi)
                semi = candidate;
        }
        state->semi[number] = state->lowest[number] = semi;
    }
}

static void attach(cfg_dominators *tree, uint32_t node, uint32_t parent)
{
    uint32_t once = tree->jump[parent];
    uint32_t twice = tree->jump[once];
    bool equal_strides = tree->depth[parent] - tree->depth[once] == tree->depth[once] - tree->depth[twice];
    tree->parent[node] = parent;
    tree->depth[node] = tree->depth[parent] + 1;
    tree->jump[node] = equal_strides ? twice : parent;
}

/* A node's immediate dominator is the nearest common ancestor, in the dominator tree, of its semidominator and its
 * depth-first parent. */
static void find_parents(const search *state, cfg_dominators *tree)
{
    tree->jump[state->node[0]] = state->node[0];
    for (uint32_t number = 1; number < state->count; number++) {
        uint32_t semi = state->semi[number];
        uint32_t above = state->node[state->parent[number]];
        while (state->number[above] > semi)
            above = state->number[tree->jump[above]] > semi ? tree->jump[above] : tree->parent[above];
        attach(tree, state->node[number], above);
    }
}

static void number_tree(cfg_dominators *tree, uint32_t *next_free)
{
    for (uint32_t rank = tree->count; rank--;) {
        uint32_t node = tree->order[rank];
        tree->rank[node] = rank;
        tree->size[node]++;
        if (rank)
            tree->size[tree->parent[node]] += tree->size[node];
    }
    for (uint32_t rank = 0; rank < tree->count; rank++) {
        uint32_t node = tree->order[rank];
        tree->first[node] = rank ? next_free[tree->parent[node]] : 0;
        next_free[node] = tree->first[node] + 1;
        if (rank)
            next_free[tree->parent[node]] += tree->size[node];
    }
}

cfg_dominators cfg_find_dominators(arena *memory, const cfg_graph *graph, uint32_t root)
{
    arena *scratch = arena_create_child(memory);
    search state = {.graph = graph};
    uint32_t **work[] = {&state.number,   &state.node,   &state.parent, &state.semi,
                         &state.ancestor, &state.lowest, &state.stack};
    for (size_t i = 0; i < COUNT_OF(work); i++)
        *work[i] = cfg_filled(scratch, graph->count, CFG_NONE);
    cfg_dominators tree = {.order = search_depth_first(memory, &state, root)};
    tree.count = state.count;
    tree.rank = cfg_filled(memory, graph->count, CFG_NONE);
    tree.parent = cfg_filled(memory, graph->count, CFG_NONE);
    tree.first = cfg_filled(memory, graph->count, CFG_NONE);
    tree.jump = cfg_filled(memory, graph->count, CFG_NONE);
    tree.depth = arena_new_array(memory, uint32_t, graph->count);
    tree.size = arena_new_array(memory, uint32_t, graph->count);
    find_semidominators(&state);
    find_parents(&state, &tree);
    number_tree(&tree, state.stack);
    arena_destroy(scratch);
    return tree;
}

uint32_t cfg_common_dominator(const cfg_dominators *tree, uint32_t a, uint32_t b)
{
    while (!cfg_dominates(tree, a, b))
        a = cfg_dominates(tree, tree->jump[a], b) ? tree->parent[a] : tree->jump[a];
    return a;
}

uint32_t *cfg_preorder(arena *memory, const cfg_dominators *tree)
{
    uint32_t *nodes = arena_new_array(memory, uint32_t, tree->count);
    for (uint32_t i = 0; i < tree->count; i++)
        nodes[tree->first[tree->order[i]]] = tree->order[i];
    return nodes;
}
