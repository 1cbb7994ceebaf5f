/* Moves the code on a loop's side exits into the loop:
 *
 *     for (...) {
 *         if (found) { result = i; break; }    // the assignment is on no cycle, so it is not part of the loop
 *     }
 *
 * Placed after the loop, the assignment would need a flag and a flag test. Inside the loop it needs neither, but a
 * subgroup then executes it once for each iteration in which some thread leaves. So only short tails move in, and never
 * one with a collective operation, whose threads must reconverge first. */
#include "cfg/regions.h"

enum {
    MAX_ABSORBED_COST = 64
};

/* The tail of a loop exit: the code that only that exit leads to, up to the next join or loop. */
typedef struct exit_tail {
    bool fits;     /* Whether it may move into the loop: it is short, and has at most one successor. */
    bool returns;  /* Whether it fits and has no successor. */
    uint32_t cost; /* Valid only if it fits. */
} exit_tail;

typedef struct absorber {
    arena *memory;
    const cfg_source *source;
    cfg_loops *forest;
    uint32_t *edges_seen; /* For each node, how many edges lead to it from the tail that is being measured. */
    u32_array touched;    /* The nodes whose `edges_seen` is not 0. */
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

/* Describes the tail that begins at `start`, and stores its nodes in `members`. */
static exit_tail measure(absorber *state, uint32_t start)
{
    const cfg_source *source = state->source;
    if (cfg_length(&source->graph.predecessors, start) != 1 || state->forest->is_header[start])
        return (exit_tail){0};
    while (state->touched.count)
        state->edges_seen[array_pop(&state->touched)] = 0;
    state->members.count = 0;
    array_push(state->memory, &state->members, start);
    uint64_t cost = 0;
    for (uint32_t i = 0; i < state->members.count; i++) {
        uint32_t node = state->members.items[i];
        cost += (uint64_t)source->traits[node].cost + cfg_length(&source->graph.successors, node);
        if (cost > MAX_ABSORBED_COST || source->traits[node].is_collective)
            return (exit_tail){0};
        add_successors(state, node);
    }
    uint32_t onward = state->touched.count - (state->members.count - 1);
    return (exit_tail){onward <= 1, onward == 0, (uint32_t)cost};
}

/* Chooses the exit whose tail stays after the loop, where it needs no flag once the others have moved in. That is the
 * only exit that does not simply return or, if all do, the longest. Returns CFG_NONE if several do not return. */
static uint32_t find_main_exit(absorber *state, const uint32_t *targets, uint32_t count)
{
    uint32_t continuing = CFG_NONE;
    uint32_t longest = CFG_NONE;
    uint32_t longest_cost = 0;
    for (uint32_t i = 0; i < count; i++) {
        exit_tail found = measure(state, targets[i]);
        if (!found.returns && continuing != CFG_NONE)
            return CFG_NONE;
        if (!found.returns)
            continuing = targets[i];
        if (found.cost >= longest_cost) {
            longest = targets[i];
            longest_cost = found.cost;
        }
    }
    return continuing != CFG_NONE ? continuing : longest;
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
