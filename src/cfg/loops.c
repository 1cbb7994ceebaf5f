/* Finds the loop nesting forest by running Tarjan's algorithm for strongly connected components, first on the whole
 * graph and then on the body of each loop that it finds. The search is iterative, so its depth is not limited by the C
 * stack. */
#include "cfg/loops.h"

#define FINISHED (CFG_NONE - 1) /* Replaces a node's `number` once its component is known. */

/* A component whose inner loops have yet to be found. The nodes of the last one are the last `size` of `members`. */
typedef struct component {
    uint32_t parent;
    uint32_t size;
} component;

typedef struct search {
    arena *scratch;
    const cfg_graph *graph;
    cfg_loops *forest;
    ARRAY(component) components;
    u32_array members;
    u32_array open; /* Tarjan's stack: the nodes that have been visited and are not yet in a component. */
    uint32_t visits;
    /* The remaining arrays are indexed by node. */
    /* The preorder number. It is CFG_NONE for exactly the nodes that the current search may still visit. */
    uint32_t *number;
    uint32_t *lowest;
    uint32_t *caller;
    uint32_t *next_edge;
} search;

static uint32_t visit(search *state, uint32_t node, uint32_t caller)
{
    state->number[node] = state->lowest[node] = state->visits++;
    state->caller[node] = caller;
    state->next_edge[node] = state->graph->successors.start[node];
    array_push(state->scratch, &state->open, node);
    return node;
}

static bool has_self_edge(const cfg_graph *graph, uint32_t node)
{
    cfg_for_each (&graph->successors, node, successor) {
        if (*successor == node)
            return true;
    }
    return false;
}

static void close_component(search *state, uint32_t root, uint32_t loop)
{
    bool is_loop = array_last(&state->open) != root || has_self_edge(state->graph, root);
    uint32_t size = 0;
    for (uint32_t node = CFG_NONE; node != root; size++) {
        node = array_pop(&state->open);
        state->number[node] = FINISHED;
        state->forest->innermost[node] = loop;
        if (is_loop)
            array_push(state->scratch, &state->members, node);
    }
    if (is_loop)
        array_push(state->scratch, &state->components, (component){loop, size});
}

static void lower(uint32_t *lowest, uint32_t number)
{
    if (number < *lowest)
        *lowest = number;
}

static void search_from(search *state, uint32_t start, uint32_t loop)
{
    const cfg_lists *successors = &state->graph->successors;
    for (uint32_t node = visit(state, start, CFG_NONE); node != CFG_NONE;) {
        if (state->next_edge[node] < successors->start[node + 1]) {
            uint32_t next = successors->items[state->next_edge[node]++];
            if (state->number[next] == CFG_NONE)
                node = visit(state, next, node);
            else
                lower(&state->lowest[node], state->number[next]);
            continue;
        }
        if (state->lowest[node] == state->number[node])
            close_component(state, node, loop);
        else
            lower(&state->lowest[state->caller[node]], state->lowest[node]);
        node = state->caller[node];
    }
}

static bool is_entered(const search *state, uint32_t node, uint32_t loop)
{
    cfg_for_each (&state->graph->predecessors, node, predecessor) {
        uint32_t other = state->forest->innermost[*predecessor];
        if (other != loop && other != CFG_NONE)
            return true;
    }
    return false;
}

/* Adds the last component to the forest as a loop, and stores its headers in `headers`. Its other nodes are marked
 * unvisited, so that the search for inner loops covers only them. */
static uint32_t open_loop(arena *memory, search *state, uint32_t root, u32_array *headers)
{
    cfg_loops *forest = state->forest;
    component found = array_pop(&state->components);
    uint32_t loop = forest->loops.count;
    state->members.count -= found.size;
    const uint32_t *members = state->members.items + state->members.count;
    for (uint32_t i = 0; i < found.size; i++)
        forest->innermost[members[i]] = loop;
    headers->count = 0;
    uint32_t header = CFG_NONE;
    for (uint32_t i = 0; i < found.size; i++) {
        if (members[i] == root || is_entered(state, members[i], loop)) {
            header = members[i];
            forest->is_header[header] = true;
            array_push(state->scratch, headers, header);
        } else {
            state->number[members[i]] = CFG_NONE;
        }
    }
    uint32_t depth = forest->loops.items[found.parent].depth + 1;
    array_push(memory, &forest->loops, (cfg_loop){found.parent, loop + 1, depth, header, headers->count});
    return loop;
}

static void search_loop(search *state, uint32_t loop, const u32_array *headers)
{
    state->visits = 0;
    array_for_each (headers, header) {
        cfg_for_each (&state->graph->successors, *header, successor) {
            if (state->number[*successor] == CFG_NONE)
                search_from(state, *successor, loop);
        }
    }
}

cfg_loops cfg_find_loops(arena *memory, const cfg_graph *graph, uint32_t root, uint32_t max_depth)
{
    cfg_loops forest = {.innermost = cfg_filled(memory, graph->count, CFG_NONE), .too_deep = CFG_NONE};
    forest.is_header = arena_new_array(memory, bool, graph->count);
    array_push(memory, &forest.loops, (cfg_loop){.parent = CFG_NONE, .end = 1, .header = CFG_NONE});
    search state = {.scratch = arena_create_child(memory), .graph = graph, .forest = &forest};
    uint32_t **work[] = {&state.number, &state.lowest, &state.caller, &state.next_edge};
    for (size_t i = 0; i < COUNT_OF(work); i++)
        *work[i] = cfg_filled(state.scratch, graph->count, CFG_NONE);
    search_from(&state, root, CFG_NO_LOOP);
    u32_array headers = {0};
    while (state.components.count && forest.too_deep == CFG_NONE) {
        uint32_t loop = open_loop(memory, &state, root, &headers);
        if (forest.loops.items[loop].depth > max_depth)
            forest.too_deep = forest.loops.items[loop].header;
        search_loop(&state, loop, &headers);
    }
    for (uint32_t loop = forest.loops.count - 1; loop != CFG_NO_LOOP; loop--) {
        cfg_loop *parent = &forest.loops.items[forest.loops.items[loop].parent];
        if (parent->end < forest.loops.items[loop].end)
            parent->end = forest.loops.items[loop].end;
    }
    arena_destroy(state.scratch);
    return forest;
}
