/* In `if (found) { result = i; break; }` the assignment is on no cycle, so it is outside the loop. Laid out there it
 * would need a flag and a guard. Inside it needs neither, but runs once for each iteration in which some thread leaves:
 * so only short stretches move in, and none with a collective. */
#include "cfg/regions.h"

enum {
    MAX_ABSORBED_COST = 64
};

/* What an exit's target dominates. */
typedef struct stretch {
    bool fits;     /* It is short, and leads on to one node at most. */
    bool returns;  /* It fits, and leads nowhere. */
    uint32_t cost; /* If it fits. */
} stretch;

typedef struct absorber {
    arena *memory;
    const cfg_source *source;
    cfg_loops *forest;
    uint32_t *edges_seen; /* For each node, from the stretch in hand. */
    u32_array touched;    /* The nodes for which that is not 0. */
    u32_array members;
} absorber;

static void add_successors(absorber *state, uint32_t node)
{
    const cfg_graph *graph = &state->source->graph;
    cfg_for_each (&graph->successors, node, next) {
        if (!state->edges_seen[*next]++)
            array_push(state->memory, &state->touched, *next);
        if (state->edges_seen[*next] == cfg_length(&graph->predecessors, *next) && !state->forest->is_header[*next] &&
            state->forest->innermost[*next] == state->forest->innermost[node])
            array_push(state->memory, &state->members, *next);
    }
}

/* Leaves the stretch's nodes in `members`. */
static stretch measure(absorber *state, uint32_t start)
{
    const cfg_source *source = state->source;
    if (cfg_length(&source->graph.predecessors, start) != 1 || state->forest->is_header[start])
        return (stretch){0};
    while (state->touched.count)
        state->edges_seen[array_pop(&state->touched)] = 0;
    state->members.count = 0;
    array_push(state->memory, &state->members, start);
    uint64_t cost = 0;
    for (uint32_t i = 0; i < state->members.count; i++) {
        uint32_t node = state->members.items[i];
        cost += (uint64_t)source->traits[node].cost + cfg_length(&source->graph.successors, node);
        if (cost > MAX_ABSORBED_COST || source->traits[node].is_collective)
            return (stretch){0};
        add_successors(state, node);
    }
    uint32_t onward = state->touched.count - (state->members.count - 1);
    return (stretch){onward <= 1, onward == 0, (uint32_t)cost};
}

/* The exit that can follow the loop with no flag once the others have moved in, or CFG_NONE if several carry on. */
static uint32_t find_main_exit(absorber *state, const uint32_t *targets, uint32_t count)
{
    uint32_t carrying_on = CFG_NONE;
    uint32_t longest = CFG_NONE;
    uint32_t longest_cost = 0;
    for (uint32_t i = 0; i < count; i++) {
        stretch found = measure(state, targets[i]);
        if (!found.returns && carrying_on != CFG_NONE)
            return CFG_NONE;
        if (!found.returns)
            carrying_on = targets[i];
        if (found.cost >= longest_cost) {
            longest = targets[i];
            longest_cost = found.cost;
        }
    }
    return carrying_on != CFG_NONE ? carrying_on : longest;
}

static void absorb_into(absorber *state, uint32_t loop, const uint32_t *targets, uint32_t count)
{
    uint32_t main_exit = find_main_exit(state, targets, count);
    for (uint32_t i = 0; i < count; i++) {
        if (targets[i] == main_exit || !measure(state, targets[i]).fits)
            continue;
        array_for_each (&state->members, member)
            state->forest->innermost[*member] = loop;
    }
}

void cfg_absorb_side_exits(arena *memory, const cfg_source *source, cfg_loops *forest)
{
    const cfg_graph *graph = &source->graph;
    u32_array exits = {0};
    u32_array loops = {0};
    for (uint32_t node = 0; node < graph->count; node++) {
        uint32_t loop = forest->innermost[node];
        cfg_for_each (&graph->successors, node, target) {
            if (loop != CFG_NONE && !cfg_loop_contains(forest, loop, *target)) {
                array_push(memory, &loops, loop);
                array_push(memory, &exits, *target);
            }
        }
    }
    cfg_lists targets = cfg_group(memory, forest->loops.count, loops.items, loops.count);
    for (uint32_t i = 0; i < exits.count; i++)
        targets.items[i] = exits.items[targets.items[i]];
    absorber state = {memory, source, forest, arena_new_array(memory, uint32_t, graph->count)};
    for (uint32_t loop = 0; loop < forest->loops.count; loop++) {
        if (cfg_length(&targets, loop) > 1)
            absorb_into(&state, loop, cfg_list(&targets, loop), cfg_length(&targets, loop));
    }
}
