/* Handles one variable at a time. The iterated dominance frontier of its definitions gives the nodes that may need a
 * phi (Cytron et al., 1991). A phi is created only when a use, or another phi, turns out to read it, so the result is
 * pruned without a liveness analysis. No live range is ever walked: the time for a variable depends on its accesses and
 * its frontier, and not on how many nodes lie between them. */
#include "cfg/ssa.h"

#include "cfg/frontier.h"

#include <stdlib.h>

enum {
    FEW_SITES = 16
};

/* A node at which the variable's value may change, because the node defines it or is a candidate for a phi. */
typedef struct site {
    uint32_t position; /* The node's preorder number in the dominator tree. */
    uint32_t node;
    uint32_t definition;
    uint32_t phi; /* The answer that names the node's phi, or 0 until something reads that phi. */
    bool defines;
    bool joins;
} site;

typedef struct builder {
    arena *memory;
    arena *result_memory;
    cfg_ssa result;
    cfg_ssa_problem *problem;
    const cfg_dominators *tree;
    cfg_frontiers *frontiers;
    /* For each position in reverse postorder, how many retreating edges span it. A node that none spans is on no
     * cycle. */
    uint32_t *cycles;
    /* For each node, an index into `sites`. It is never cleared, so it is valid only if that site names the node. */
    uint32_t *site_of;
    cfg_lists definitions;
    cfg_lists uses;
    /* The remaining fields describe the current variable. */
    uint32_t variable;
    ARRAY(site) sites;
    /* A sorted table for binary search. From preorder number `from` up to the next entry's, the nearest dominating site
     * is `to`, which may be CFG_NONE. */
    cfg_pair_array spans;
    u32_array work;
    bool reads_outside; /* Whether the search for a reaching definition has found no dominating site. */
} builder;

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

/* Most variables have only a few sites, and for those a call to qsort() would cost more than all the other work. */
static void sort_sites(site *sites, uint32_t count)
{
    if (count > FEW_SITES) {
        qsort(sites, count, sizeof *sites, compare_sites);
        return;
    }
    for (uint32_t sorted = 1; sorted < count; sorted++) {
        site next = sites[sorted];
        uint32_t at = sorted;
        for (; at && sites[at - 1].position > next.position; at--)
            sites[at] = sites[at - 1];
        sites[at] = next;
    }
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
    sort_sites(state->sites.items, state->sites.count);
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
    uint32_t header = state->problem->carried_at ? state->problem->carried_at[state->variable] : CFG_NONE;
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

static uint32_t phi_of(builder *state, site *at)
{
    if (!at->phi) {
        at->phi = CFG_PHI + state->result.phis.count;
        array_push(state->result_memory, &state->result.phis, (cfg_phi){at->node});
    }
    return at->phi;
}

static uint32_t value_at_end(builder *state, uint32_t node)
{
    if (node == CFG_NONE || !cfg_is_reachable(state->tree, node))
        return CFG_UNDEFINED;
    const cfg_pair *span = state->spans.items;
    for (uint32_t count = state->spans.count; count > 1; count -= count / 2) {
        if (span[count / 2].from <= state->tree->first[node])
            span += count / 2;
    }
    if (span->to == CFG_NONE) {
        state->reads_outside = true;
        return CFG_UNDEFINED;
    }
    site *nearest = &state->sites.items[span->to];
    return nearest->defines ? nearest->definition : phi_of(state, nearest);
}

static uint32_t value_at_start(builder *state, uint32_t node)
{
    site *own = find_site(state, node);
    return own && own->joins ? phi_of(state, own) : value_at_end(state, state->tree->parent[node]);
}

static void answer_uses(builder *state, uint32_t scope)
{
    cfg_ssa *result = &state->result;
    place_sites(state, scope);
    state->reads_outside = false;
    cfg_for_each (&state->uses, state->variable, index) {
        cfg_access *use = &state->problem->uses.items[*index];
        use->value = value_at_start(state, use->node);
    }
    for (uint32_t phi = result->first_phi[state->variable]; phi < result->phis.count; phi++) {
        uint32_t node = result->phis.items[phi].node;
        result->phis.items[phi].first_operand = result->operands.count;
        cfg_for_each (&state->problem->graph->predecessors, node, predecessor)
            array_push(state->result_memory, &result->operands, value_at_end(state, *predecessor));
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

/* First places phis only below the common dominator of the variable's accesses. That is enough unless a value can leave
 * that subtree and come back around a cycle, in which case the work is redone for the whole graph:
 *
 *     loop:
 *         if (c) { use(x); x = ...; }    // all accesses are in this arm, but x needs a phi at the loop's header
 */
static void build_variable(builder *state)
{
    uint32_t scope = common_dominator(state);
    uint32_t operand_count = state->result.operands.count;
    answer_uses(state, scope);
    if (!state->reads_outside || state->problem->is_loop_header || !state->cycles[state->tree->rank[scope]])
        return;
    state->result.phis.count = state->result.first_phi[state->variable];
    state->result.operands.count = operand_count;
    answer_uses(state, state->tree->order[0]);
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

cfg_ssa cfg_build_ssa(arena *memory, cfg_ssa_problem *problem)
{
    builder state = {arena_create_child(memory), memory, .problem = problem, .tree = problem->dominators};
    state.result.first_phi = arena_new_array(memory, uint32_t, problem->variable_count + 1);
    if (!problem->is_loop_header)
        state.cycles = count_spanning_edges(state.memory, problem->graph, state.tree);
    state.site_of = cfg_filled(state.memory, problem->graph->count, CFG_NONE);
    state.definitions = group_reachable(&state, &problem->definitions);
    state.uses = group_reachable(&state, &problem->uses);
    array_for_each (&problem->uses, use)
        use->value = CFG_UNDEFINED;
    for (; state.variable < problem->variable_count; state.variable++) {
        if (cfg_length(&state.uses, state.variable))
            build_variable(&state);
        state.result.first_phi[state.variable + 1] = state.result.phis.count;
    }
    arena_destroy(state.memory);
    return state.result;
}
