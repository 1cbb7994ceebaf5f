/* All regions go into one acyclic graph, in which a loop's unit leads both to its headers and to where its exits land.
 * One dominator tree then serves them all. */
#include "cfg/regions.h"

enum {
    /* Each value that leaves a loop needs a phi with an operand for each break, which is quadratic without a limit. */
    MAX_BREAKS = 64
};

typedef struct collapse {
    arena *memory;
    cfg_regions *regions;
    cfg_pair_array edges;
    uint32_t *exit_counts; /* For each loop. */
    bool *leaves;          /* For each unit: one of its own links leaves its region. */
    uint32_t *shallowest;  /* For each unit, the least depth that a link from its subtree falls to. */
} collapse;

uint32_t cfg_destination(const cfg_regions *regions, uint32_t loop, uint32_t target)
{
    const cfg_loops *forest = &regions->forest;
    if (!cfg_loop_contains(forest, loop, target))
        return CFG_LEAVES;
    if (forest->innermost[target] != loop)
        return cfg_loop_unit(regions, forest->innermost[target]);
    return forest->is_header[target] ? CFG_CONTINUES : target;
}

static void find_links(arena *memory, cfg_regions *regions)
{
    const cfg_graph *graph = &regions->source->graph;
    uint32_t *latest = cfg_filled(memory, graph->count, CFG_NONE);
    regions->first_link = arena_new_array(memory, uint32_t, graph->count + 1);
    regions->link_of = arena_new_array(memory, uint32_t, cfg_edge_count(graph));
    array_reserve(memory, &regions->links, cfg_edge_count(graph));
    for (uint32_t node = 0; node < graph->count; node++) {
        for (uint32_t edge = graph->successors.start[node]; edge < graph->successors.start[node + 1]; edge++) {
            uint32_t target = graph->successors.items[edge];
            if (latest[target] == CFG_NONE || latest[target] < regions->first_link[node]) {
                latest[target] = regions->links.count;
                array_push(memory, &regions->links, (cfg_link){node, target, 0});
            }
            regions->link_of[edge] = latest[target];
            regions->links.items[latest[target]].edge_count++;
        }
        regions->first_link[node + 1] = regions->links.count;
    }
}

static void add_edge(collapse *state, uint32_t from, uint32_t to)
{
    state->regions->units[to].arrivals++;
    array_push(state->memory, &state->edges, (cfg_pair){from, to});
}

static void follow_link(collapse *state, const cfg_link *link)
{
    const cfg_regions *regions = state->regions;
    uint32_t from = link->source;
    uint32_t to = cfg_destination(regions, regions->units[from].region, link->target);
    while (to == CFG_LEAVES) {
        state->leaves[from] = true;
        state->exit_counts[regions->units[from].region]++;
        from = cfg_loop_unit(regions, regions->units[from].region);
        to = cfg_destination(regions, regions->units[from].region, link->target);
    }
    if (to == CFG_CONTINUES)
        state->shallowest[from] = 0;
    else
        add_edge(state, from, to);
}

static void describe_units(arena *memory, cfg_regions *regions)
{
    const cfg_source *source = regions->source;
    regions->unit_count = source->graph.count + regions->forest.loops.count;
    regions->units = arena_new_array(memory, cfg_unit, regions->unit_count);
    for (uint32_t node = 0; node < source->graph.count; node++) {
        cfg_node_traits traits = source->traits[node];
        regions->units[node].region = regions->forest.innermost[node];
        regions->units[node].weight = UINT64_C(1) + traits.cost + (traits.is_collective ? CFG_COLLECTIVE_WEIGHT : 0);
    }
    for (uint32_t loop = 0; loop < regions->forest.loops.count; loop++)
        regions->units[cfg_loop_unit(regions, loop)].region = regions->forest.loops.items[loop].parent;
}

static cfg_graph connect_units(collapse *state)
{
    const cfg_regions *regions = state->regions;
    add_edge(state, cfg_loop_unit(regions, CFG_NO_LOOP), cfg_destination(regions, CFG_NO_LOOP, 0));
    for (uint32_t node = 0; node < regions->source->graph.count; node++) {
        if (regions->forest.is_header[node])
            add_edge(state, cfg_loop_unit(regions, regions->forest.innermost[node]), node);
    }
    array_for_each (&regions->links, link) {
        if (regions->forest.innermost[link->source] != CFG_NONE)
            follow_link(state, link);
    }
    return cfg_graph_from_edges(state->memory, regions->unit_count, state->edges.items, state->edges.count);
}

static void summarise_subtrees(collapse *state, const cfg_graph *graph, const cfg_dominators *tree)
{
    cfg_regions *regions = state->regions;
    for (uint32_t rank = tree->count - 1; rank; rank--) {
        uint32_t index = tree->order[rank];
        uint32_t parent = tree->parent[index];
        cfg_unit *unit = &regions->units[index];
        uint32_t shallowest = state->leaves[index] && regions->breaks_late[unit->region] ? 0 : state->shallowest[index];
        cfg_for_each (&graph->successors, index, next) {
            if (tree->depth[*next] < shallowest)
                shallowest = tree->depth[*next];
        }
        unit->falls = shallowest <= tree->depth[index];
        regions->units[parent].weight += unit->weight;
        if (regions->units[parent].region == unit->region && shallowest < state->shallowest[parent])
            state->shallowest[parent] = shallowest;
    }
}

static cfg_lists list_children(arena *memory, const cfg_dominators *tree, uint32_t unit_count)
{
    uint32_t *parents = arena_new_array(memory, uint32_t, tree->count);
    for (uint32_t rank = 0; rank < tree->count; rank++)
        parents[rank] = tree->parent[tree->order[rank]];
    cfg_lists children = cfg_group(memory, unit_count, parents, tree->count);
    for (uint32_t i = 0; i < children.start[unit_count]; i++)
        children.items[i] = tree->order[children.items[i]];
    return children;
}

cfg_regions cfg_find_regions(arena *memory, const cfg_source *source)
{
    cfg_regions regions = {source, cfg_find_loops(memory, &source->graph, 0, source->max_depth)};
    if (regions.forest.too_deep != CFG_NONE)
        return regions;
    collapse state = {arena_create_child(memory), &regions};
    uint32_t loop_count = regions.forest.loops.count;
    cfg_absorb_side_exits(state.memory, source, &regions.forest);
    find_links(memory, &regions);
    describe_units(memory, &regions);
    state.exit_counts = arena_new_array(state.memory, uint32_t, loop_count);
    state.leaves = arena_new_array(state.memory, bool, regions.unit_count);
    state.shallowest = cfg_filled(state.memory, regions.unit_count, CFG_NONE);
    cfg_graph graph = connect_units(&state);
    regions.breaks_late = arena_new_array(memory, bool, loop_count);
    for (uint32_t loop = 0; loop < loop_count; loop++)
        regions.breaks_late[loop] = state.exit_counts[loop] > MAX_BREAKS;
    cfg_dominators tree = cfg_find_dominators(state.memory, &graph, cfg_loop_unit(&regions, CFG_NO_LOOP));
    summarise_subtrees(&state, &graph, &tree);
    regions.children = list_children(memory, &tree, regions.unit_count);
    arena_destroy(state.memory);
    return regions;
}
