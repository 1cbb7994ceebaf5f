/* The dominance frontier of a node consists of the targets of the join edges that start in its dominator subtree and
 * end no deeper than the node itself (Sreedhar and Gao, 1995). A join edge is one whose source is not the immediate
 * dominator of its target. With these edges sorted by the preorder of their sources, the edges of a subtree form a
 * range, and a segment tree of minima finds the shallow ones in that range without walking the subtree. */
#include "cfg/frontier.h"

struct cfg_frontiers {
    arena *memory;
    const cfg_dominators *tree;
    /* For each position in the dominator tree's preorder, the first join edge from that node. */
    uint32_t *first_edge;
    uint32_t *targets; /* For each join edge, its target. */
    uint32_t leaves;   /* In the segment tree, edge e is slot `leaves + e`, and the parent of slot i is slot i / 2. */
    /* The segment tree. An edge's key is the least depth of a node to whose frontier the edge contributes. */
    uint32_t *minima;
    uint32_t *found_in; /* For each node, the latest query that found it. */
    uint32_t query;
    cfg_pair_array taken; /* The slots that the current query has emptied, each with the key to restore afterwards. */
    u32_array slots;
    u32_array found;
};

static uint32_t least_child(const cfg_frontiers *index, uint32_t slot)
{
    const uint32_t *children = &index->minima[(size_t)slot * 2];
    return children[0] < children[1] ? children[0] : children[1];
}

static void set_key(cfg_frontiers *index, uint32_t slot, uint32_t key)
{
    index->minima[slot] = key;
    for (slot /= 2; slot && index->minima[slot] != least_child(index, slot); slot /= 2)
        index->minima[slot] = least_child(index, slot);
}

/* Where several edges lead from one subtree to the same target, only the first needs to be found. The key hides the
 * others from the nodes above both, so a long chain of early exits adds just one edge to each frontier. */
static uint32_t edge_key(const cfg_dominators *tree, uint32_t source, uint32_t target, uint32_t previous_source)
{
    uint32_t key = tree->depth[target];
    if (previous_source == CFG_NONE)
        return key;
    uint32_t below_both = tree->depth[cfg_common_dominator(tree, source, previous_source)] + 1;
    return below_both > key ? below_both : key;
}

cfg_frontiers *cfg_index_frontiers(arena *memory, const cfg_graph *graph, const cfg_dominators *tree)
{
    cfg_frontiers *index = arena_new(memory, cfg_frontiers);
    *index = (cfg_frontiers){.memory = memory, .tree = tree};
    index->first_edge = arena_new_array(memory, uint32_t, tree->count + 1);
    index->found_in = arena_new_array(memory, uint32_t, graph->count);
    uint32_t *preorder = arena_new_array(memory, uint32_t, tree->count);
    uint32_t *previous_source = cfg_filled(memory, graph->count, CFG_NONE);
    for (uint32_t rank = 0; rank < tree->count; rank++)
        preorder[tree->first[tree->order[rank]]] = tree->order[rank];
    u32_array targets = {0};
    u32_array keys = {0};
    for (uint32_t position = 0; position < tree->count; position++) {
        uint32_t source = preorder[position];
        cfg_for_each (&graph->successors, source, target) {
            if (tree->parent[*target] == source)
                continue;
            array_push(memory, &targets, *target);
            array_push(memory, &keys, edge_key(tree, source, *target, previous_source[*target]));
            previous_source[*target] = source;
        }
        index->first_edge[position + 1] = targets.count;
    }
    index->targets = targets.items;
    index->leaves = keys.count;
    index->minima = cfg_filled(memory, (size_t)keys.count * 2, CFG_NONE);
    for (uint32_t edge = 0; edge < keys.count; edge++)
        set_key(index, keys.count + edge, keys.items[edge]);
    return index;
}

/* An edge is removed from the segment tree once it is found, so that a query finds each edge only once. */
static void take_edge(cfg_frontiers *index, uint32_t slot, uint32_t scope)
{
    uint32_t target = index->targets[slot - index->leaves];
    array_push(index->memory, &index->taken, (cfg_pair){slot, index->minima[slot]});
    set_key(index, slot, CFG_NONE);
    if (index->found_in[target] == index->query || index->tree->depth[target] <= index->tree->depth[scope])
        return;
    index->found_in[target] = index->query;
    array_push(index->memory, &index->found, target);
}

static void add_frontier(cfg_frontiers *index, uint32_t node, uint32_t scope)
{
    const cfg_dominators *tree = index->tree;
    u32_array *slots = &index->slots;
    uint32_t low = index->leaves + index->first_edge[tree->first[node]];
    uint32_t high = index->leaves + index->first_edge[tree->first[node] + tree->size[node]];
    for (; low < high; low /= 2, high /= 2) {
        if (low & 1)
            array_push(index->memory, slots, low++);
        if (high & 1)
            array_push(index->memory, slots, --high);
    }
    while (slots->count) {
        uint32_t slot = array_pop(slots);
        if (index->minima[slot] > tree->depth[node])
            continue;
        if (slot >= index->leaves) {
            take_edge(index, slot, scope);
        } else {
            array_push(index->memory, slots, slot * 2);
            array_push(index->memory, slots, slot * 2 + 1);
        }
    }
}

const u32_array *cfg_iterated_frontier(cfg_frontiers *index, const uint32_t *nodes, uint32_t count, uint32_t scope)
{
    index->query++;
    index->found.count = index->taken.count = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (nodes[i] != scope)
            add_frontier(index, nodes[i], scope);
    }
    for (uint32_t i = 0; i < index->found.count; i++)
        add_frontier(index, index->found.items[i], scope);
    array_for_each (&index->taken, taken)
        set_key(index, taken->from, taken->to);
    return &index->found;
}
