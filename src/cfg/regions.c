/* All the regions are put into one acyclic graph, in which a loop's supernode has edges both to the loop's headers and
 * to the destinations of its exits. A single dominator tree then serves every region. */
#include "cfg/regions.h"

enum {
    /* Each value that is live out of a loop needs a phi with an operand for each break. This limit keeps the total size
     * of those phis from being quadratic. */
    MAX_BREAKS = 64
};

typedef struct collapse {
    arena *memory;
    cfg_regions *regions;
    cfg_pair_array edges;
    uint32_t *exit_counts; /* For each loop, how many multiedges leave it. */
    bool *leaves;          /* For each supernode, whether one of its own multiedges leaves its region. */
    /* For each supernode, the least dominator-tree depth of any destination that its subtree falls through to. A back
     * edge counts as depth 0. */
    uint32_t *shallowest;
} collapse;

uint32_t cfg_destination(const cfg_regions *regions, uint32_t loop, uint32_t target)
{
    const cfg_loops *forest = &regions->forest;
    if (!cfg_loop_contains(forest, loop, target))
        return CFG_LEAVES;
    if (forest->innermost[target] != loop)
        return cfg_loop_supernode(regions, forest->innermost[target]);
    return forest->is_header[target] ? CFG_CONTINUES : target;
}

static void find_multiedges(arena *memory, cfg_regions *regions)
{
    const cfg_graph *graph = &regions->source->graph;
    uint32_t *latest = cfg_filled(memory, graph->count, CFG_NONE);
    regions->first_multiedge = arena_new_array(memory, uint32_t, graph->count + 1);
    regions->multiedge_of = arena_new_array(memory, uint32_t, cfg_edge_count(graph));
    array_reserve(memory, &regions->multiedges, cfg_edge_count(graph));
    for (uint32_t node = 0; node < graph->count; node++) {
        for (uint32_t edge = graph->successors.start[node]; edge < graph->successors.start[node + 1]; edge++) {
            uint32_t target = graph->successors.items[edge];
            if (latest[target] == CFG_NONE || latest[target] < regions->first_multiedge[node]) {
                latest[target] = regions->multiedges.count;
                array_push(memory, &regions->multiedges, (cfg_multiedge){node, target, 0});
            }
            regions->multiedge_of[edge] = latest[target];
            regions->multiedges.items[latest[target]].edge_count++;
        }
        regions->first_multiedge[node + 1] = regions->multiedges.count;
    }
}

static void add_edge(collapse *state, uint32_t from, uint32_t to)
{
    state->regions->supernodes[to].in_degree++;
    array_push(state->memory, &state->edges, (cfg_pair){from, to});
}

/* An edge that leaves loops becomes an edge from the supernode of the outermost loop that it leaves. */
static void follow_multiedge(collapse *state, const cfg_multiedge *multiedge)
{
    const cfg_regions *regions = state->regions;
    uint32_t from = multiedge->source;
    uint32_t to = cfg_destination(regions, regions->supernodes[from].region, multiedge->target);
    while (to == CFG_LEAVES) {
        state->leaves[from] = true;
        state->exit_counts[regions->supernodes[from].region]++;
        from = cfg_loop_supernode(regions, regions->supernodes[from].region);
        to = cfg_destination(regions, regions->supernodes[from].region, multiedge->target);
    }
    if (to == CFG_CONTINUES)
        state->shallowest[from] = 0;
    else
        add_edge(state, from, to);
}

static void describe_supernodes(arena *memory, cfg_regions *regions)
{
    const cfg_source *source = regions->source;
    regions->supernode_count = source->graph.count + regions->forest.loops.count;
    regions->supernodes = arena_new_array(memory, cfg_supernode, regions->supernode_count);
    for (uint32_t node = 0; node < source->graph.count; node++) {
        cfg_node_traits traits = source->traits[node];
        regions->supernodes[node].region = regions->forest.innermost[node];
        regions->supernodes[node].weight =
            UINT64_C(1) + traits.cost + (traits.is_collective ? CFG_COLLECTIVE_WEIGHT : 0);
    }
    for (uint32_t loop = 0; loop < regions->forest.loops.count; loop++)
        regions->supernodes[cfg_loop_supernode(regions, loop)].region = regions->forest.loops.items[loop].parent;
}

static cfg_graph connect_supernodes(collapse *state)
{
    const cfg_regions *regions = state->regions;
    add_edge(state, cfg_loop_supernode(regions, CFG_NO_LOOP), cfg_destination(regions, CFG_NO_LOOP, 0));
    for (uint32_t node = 0; node < regions->source->graph.count; node++) {
        if (regions->forest.is_header[node])
            add_edge(state, cfg_loop_supernode(regions, regions->forest.innermost[node]), node);
    }
    array_for_each (&regions->multiedges, multiedge) {
        if (regions->forest.innermost[multiedge->source] != CFG_NONE)
            follow_multiedge(state, multiedge);
    }
    return cfg_graph_from_edges(state->memory, regions->supernode_count, state->edges.items, state->edges.count);
}

/* Computes each supernode's `weight` and `falls_through`, from the leaves of the dominator tree up. */
static void summarise_subtrees(collapse *state, const cfg_graph *graph, const cfg_dominators *tree)
{
    cfg_regions *regions = state->regions;
    for (uint32_t rank = tree->count - 1; rank; rank--) {
        uint32_t index = tree->order[rank];
        uint32_t parent = tree->parent[index];
        cfg_supernode *supernode = &regions->supernodes[index];
        uint32_t shallowest =
            state->leaves[index] && regions->breaks_late[supernode->region] ? 0 : state->shallowest[index];
        cfg_for_each (&graph->successors, index, next) {
            if (tree->depth[*next] < shallowest)
                shallowest = tree->depth[*next];
        }
        supernode->falls_through = shallowest <= tree->depth[index];
        regions->supernodes[parent].weight += supernode->weight;
        if (regions->supernodes[parent].region == supernode->region && shallowest < state->shallowest[parent])
            state->shallowest[parent] = shallowest;
    }
}

static cfg_lists list_children(arena *memory, const cfg_dominators *tree, uint32_t supernode_count)
{
    uint32_t *parents = arena_new_array(memory, uint32_t, tree->count);
    for (uint32_t rank = 0; rank < tree->count; rank++)
        parents[rank] = tree->parent[tree->order[rank]];
    cfg_lists children = cfg_group(memory, supernode_count, parents, tree->count);
    for (uint32_t i = 0; i < children.start[supernode_count]; i++)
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
    find_multiedges(memory, &regions);
    describe_supernodes(memory, &regions);
    state.exit_counts = arena_new_array(state.memory, uint32_t, loop_count);
    state.leaves = arena_new_array(state.memory, bool, regions.supernode_count);
    state.shallowest = cfg_filled(state.memory, regions.supernode_count, CFG_NONE);
    cfg_graph graph = connect_supernodes(&state);
    regions.breaks_late = arena_new_array(memory, bool, loop_count);
    for (uint32_t loop = 0; loop < loop_count; loop++)
        regions.breaks_late[loop] = state.exit_counts[loop] > MAX_BREAKS;
    cfg_dominators tree = cfg_find_dominators(state.memory, &graph, cfg_loop_supernode(&regions, CFG_NO_LOOP));
    summarise_subtrees(&state, &graph, &tree);
    regions.children = list_children(memory, &tree, regions.supernode_count);
    arena_destroy(state.memory);
    return regions;
}
