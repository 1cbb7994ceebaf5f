/* One variable at a time: the iterated frontier of its definitions says where a phi may stand (Cytron et al., 1991),
 * and the uses then ask for the phis that they need. Nothing walks a live range, so a variable costs what its accesses
 * and frontier do, however many nodes lie between them. */
#include "cfg/ssa.h"

#include "cfg/frontier.h"

#include <stdlib.h>

/* A node at which the variable may change. */
typedef struct site {
    uint32_t position; /* In the dominator tree's preorder. */
    uint32_t node;
    uint32_t definition;
    uint32_t phi;
    bool defines;
    bool joins;
    bool needs_phi;
} site;

typedef struct builder {
    arena *memory;
    cfg_ssa_problem *problem;
    const cfg_dominators *tree;
    cfg_frontiers *frontiers;
    uint32_t *cycles;  /* For each rank, how many backward edges span it. A node that none spans is on no cycle. */
    uint32_t *site_of; /* For each node. Stale unless that site names the node. */
    cfg_lists definitions;
    cfg_lists uses;
    /* The rest concerns the variable in hand. */
    uint32_t variable;
    ARRAY(site) sites;
    cfg_pair_array spans; /* From each preorder position on, the nearest dominating site or CFG_NONE. */
    u32_array work;
    bool reads_outside; /* A path from a use met no site. */
} builder;

/* Where a value comes from: the phi or the definition of a site, or nowhere. */
typedef struct origin {
    site *at;
    bool is_phi;
} origin;

static site *find_site(const builder *state, uint32_t node)
{
    uint32_t index = state->site_of[node];
    return index < state->sites.count && state->sites.items[index].node == node ? &state->sites.items[index] : NULL;
}

static site *add_site(builder *state, uint32_t node)
{
    if (!find_site(state, node)) {
        state->site_of[node] = state->sites.count;
        array_push(state->memory, &state->sites, (site){.position = state->tree->first[node], .node = node});
    }
    return &state->sites.items[state->site_of[node]];
}

static int compare_sites(const void *a, const void *b)
{
    return ((const site *)a)->position < ((const site *)b)->position ? -1 : 1;
}

static void close_spans(builder *state, uint32_t position)
{
    u32_array *open = &state->work;
    while (open->count) {
        const site *last = &state->sites.items[array_last(open)];
        uint32_t end = last->position + state->tree->size[last->node];
        if (end > position)
            return;
        open->count--;
        array_push(state->memory, &state->spans, (cfg_pair){end, open->count ? array_last(open) : CFG_NONE});
    }
}

static void index_sites(builder *state)
{
    if (state->sites.count > 1)
        qsort(state->sites.items, state->sites.count, sizeof(site), compare_sites);
    state->spans.count = state->work.count = 0;
    array_push(state->memory, &state->spans, (cfg_pair){0, CFG_NONE});
    for (uint32_t i = 0; i < state->sites.count; i++) {
        const site *next = &state->sites.items[i];
        state->site_of[next->node] = i;
        close_spans(state, next->position);
        array_push(state->memory, &state->work, i);
        array_push(state->memory, &state->spans, (cfg_pair){next->position, i});
    }
    close_spans(state, CFG_NONE);
}

static bool may_join(const builder *state, uint32_t node)
{
    if (!state->problem->is_loop_header || !state->problem->is_loop_header[node])
        return true;
    uint32_t header = state->problem->carried_at.items[state->variable];
    return header == node || header == CFG_EVERY_HEADER;
}

static void place_sites(builder *state, uint32_t scope)
{
    state->sites.count = state->work.count = 0;
    cfg_for_each (&state->definitions, state->variable, index) {
        const cfg_access *definition = &state->problem->definitions.items[*index];
        site *at = add_site(state, definition->node);
        at->defines = true;
        at->definition = definition->value;
        if (definition->node != scope)
            array_push(state->memory, &state->work, definition->node);
    }
    if (state->work.count) {
        if (!state->frontiers)
            state->frontiers = cfg_index_frontiers(state->memory, state->problem->graph, state->tree);
        const u32_array *joins = cfg_iterated_frontier(state->frontiers, state->work.items, state->work.count, scope);
        array_for_each (joins, join) {
            if (may_join(state, *join))
                add_site(state, *join)->joins = true;
        }
    }
    index_sites(state);
}

static origin origin_at_end(const builder *state, uint32_t node)
{
    if (node == CFG_NONE || !cfg_is_reachable(state->tree, node))
        return (origin){0};
    const cfg_pair *span = state->spans.items;
    for (uint32_t count = state->spans.count; count > 1; count -= count / 2) {
        if (span[count / 2].from <= state->tree->first[node])
            span += count / 2;
    }
    if (span->to == CFG_NONE)
        return (origin){0};
    return (origin){&state->sites.items[span->to], !state->sites.items[span->to].defines};
}

static origin origin_at_start(const builder *state, uint32_t node)
{
    site *own = find_site(state, node);
    return own && own->joins ? (origin){own, true} : origin_at_end(state, state->tree->parent[node]);
}

static void demand(builder *state, origin source)
{
    if (!source.at) {
        state->reads_outside = true;
    } else if (source.is_phi && !source.at->needs_phi) {
        source.at->needs_phi = true;
        array_push(state->memory, &state->work, source.at->node);
    }
}

/* Leaves the nodes that need a phi in `work`. */
static void find_phis(builder *state, uint32_t scope)
{
    place_sites(state, scope);
    state->reads_outside = false;
    cfg_for_each (&state->uses, state->variable, index)
        demand(state, origin_at_start(state, state->problem->uses.items[*index].node));
    for (uint32_t i = 0; i < state->work.count; i++) {
        cfg_for_each (&state->problem->graph->predecessors, state->work.items[i], predecessor)
            demand(state, origin_at_end(state, *predecessor));
    }
}

static uint32_t value_of(const builder *state, origin source)
{
    if (!source.at)
        return state->problem->undefined(state->problem->user, state->variable);
    return source.is_phi ? source.at->phi : source.at->definition;
}

static void write_answers(builder *state)
{
    cfg_ssa_problem *problem = state->problem;
    const cfg_lists *predecessors = &problem->graph->predecessors;
    array_for_each (&state->work, node)
        add_site(state, *node)->phi = problem->add_phi(problem->user, state->variable, *node);
    array_for_each (&state->work, node) {
        for (uint32_t i = 0; i < cfg_length(predecessors, *node); i++) {
            uint32_t value = value_of(state, origin_at_end(state, cfg_list(predecessors, *node)[i]));
            problem->set_operand(problem->user, add_site(state, *node)->phi, i, value);
        }
    }
    cfg_for_each (&state->uses, state->variable, index) {
        cfg_access *use = &problem->uses.items[*index];
        use->value = value_of(state, origin_at_start(state, use->node));
    }
}

static uint32_t common_dominator(const builder *state)
{
    const cfg_access *uses = state->problem->uses.items;
    uint32_t scope = uses[*cfg_list(&state->uses, state->variable)].node;
    cfg_for_each (&state->uses, state->variable, index)
        scope = cfg_common_dominator(state->tree, scope, uses[*index].node);
    cfg_for_each (&state->definitions, state->variable, index)
        scope = cfg_common_dominator(state->tree, scope, state->problem->definitions.items[*index].node);
    return scope;
}

/* Phis outside the accesses' common dominator matter only if a value can come around a cycle into it. */
static void build_variable(builder *state)
{
    uint32_t scope = common_dominator(state);
    find_phis(state, scope);
    if (state->reads_outside && !state->problem->is_loop_header && state->cycles[state->tree->rank[scope]])
        find_phis(state, state->tree->order[0]);
    write_answers(state);
}

static uint32_t *count_spanning_edges(arena *memory, const cfg_graph *graph, const cfg_dominators *tree)
{
    uint32_t *counts = arena_new_array(memory, uint32_t, tree->count + 1);
    for (uint32_t rank = 0; rank < tree->count; rank++) {
        cfg_for_each (&graph->successors, tree->order[rank], successor) {
            if (tree->rank[*successor] <= rank) {
                counts[tree->rank[*successor]]++;
                counts[rank + 1]--;
            }
        }
    }
    for (uint32_t rank = 1; rank < tree->count; rank++)
        counts[rank] += counts[rank - 1];
    return counts;
}

static cfg_lists group_reachable(const builder *state, const cfg_access_array *accesses)
{
    uint32_t *keys = cfg_filled(state->memory, accesses->count, CFG_NONE);
    for (uint32_t i = 0; i < accesses->count; i++) {
        if (cfg_is_reachable(state->tree, accesses->items[i].node))
            keys[i] = accesses->items[i].variable;
    }
    return cfg_group(state->memory, state->problem->variable_count, keys, accesses->count);
}

void cfg_build_ssa(arena *memory, cfg_ssa_problem *problem)
{
    builder state = {.memory = arena_create_child(memory), .problem = problem, .tree = problem->dominators};
    state.cycles = count_spanning_edges(state.memory, problem->graph, state.tree);
    state.site_of = cfg_filled(state.memory, problem->graph->count, CFG_NONE);
    state.definitions = group_reachable(&state, &problem->definitions);
    state.uses = group_reachable(&state, &problem->uses);
    for (; state.variable < problem->variable_count; state.variable++) {
        if (cfg_length(&state.uses, state.variable))
            build_variable(&state);
    }
    array_for_each (&problem->uses, use) {
        if (!cfg_is_reachable(state.tree, use->node))
            use->value = problem->undefined(problem->user, use->variable);
    }
    arena_destroy(state.memory);
}
