/* The nodes and edges of graphs. CUDA's edge data can only weaken a dependency, so it is safe to ignore, and every edge
 * is kept as a full dependency. */
#include "cuda/driver/work.h"

#include <stdlib.h>

bool has_node(const node_list *list, CUgraphNode node)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i] == node)
            return true;
    }
    return false;
}

void add_nodes(node_list *list, const CUgraphNode *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!has_node(list, nodes[i]))
            vector_push(list, nodes[i]);
    }
}

static void remove_node(node_list *list, CUgraphNode node)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i] != node)
            list->items[kept++] = list->items[i];
    }
    list->count = kept;
}

CUresult check_nodes(CUgraph graph, const CUgraphNode *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!nodes || !is_live(nodes[i], KIND_NODE) || nodes[i]->graph != graph)
            return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

static void release_node(void *self)
{
    CUgraphNode node = self;
    release_operation(&node->work);
    free(node->dependencies.items);
    free(node->arguments);
}

CUgraphNode add_node(CUgraph graph, operation work, const CUgraphNode *dependencies, size_t count)
{
    CUgraphNode node = create_object(sizeof *node, KIND_NODE, NULL, release_node);
    node->graph = graph;
    node->work = work;
    add_nodes(&node->dependencies, dependencies, count);
    vector_push(&graph->nodes, node);
    return node;
}

static void release_graph(void *self)
{
    CUgraph graph = self;
    for (size_t i = 0; i < graph->nodes.count; i++)
        destroy_object(graph->nodes.items[i]);
    free(graph->nodes.items);
    free(graph->order.items);
    ptx2spv_event_destroy(graph->launch_end);
}

CUgraph create_graph(object_kind kind)
{
    return create_object(sizeof(struct CUgraph_st), kind, NULL, release_graph);
}

CUgraph clone_graph(CUgraph graph, object_kind kind)
{
    CUgraph clone = create_graph(kind);
    for (size_t i = 0; i < graph->nodes.count; i++) {
        CUgraphNode node = graph->nodes.items[i];
        CUgraphNode copy = add_node(clone, clone_operation(&node->work), NULL, 0);
        copy->original = node->base.id;
        copy->is_disabled = node->is_disabled;
        node->mark = i;
    }
    for (size_t i = 0; i < clone->nodes.count; i++) {
        const node_list *dependencies = &graph->nodes.items[i]->dependencies;
        for (size_t j = 0; j < dependencies->count; j++)
            vector_push(&clone->nodes.items[i]->dependencies, clone->nodes.items[dependencies->items[j]->mark]);
    }
    return clone;
}

CUgraphNode find_copy(CUgraph clone, CUgraphNode original)
{
    size_t count = is_live(original, KIND_NODE) ? clone->nodes.count : 0;
    for (size_t i = 0; i < count; i++) {
        if (clone->nodes.items[i]->original == original->base.id)
            return clone->nodes.items[i];
    }
    return NULL;
}

EXPORT CUresult cuGraphCreate(CUgraph *graph, unsigned flags)
{
    return STARTED(flags ? CUDA_ERROR_INVALID_VALUE : GIVE(graph, create_graph(KIND_GRAPH)));
}

EXPORT CUresult cuGraphDestroy(CUgraph graph)
{
    return ON_GRAPH(graph, GRAPH, destroy_object(graph));
}

EXPORT CUresult cuGraphClone(CUgraph *clone, CUgraph graph)
{
    return ON_GRAPH(graph, GRAPH, GIVE(clone, clone_graph(graph, KIND_GRAPH)));
}

static CUresult give_copy(CUgraphNode *copy, CUgraphNode original, CUgraph clone)
{
    TRY(GIVE(copy, find_copy(clone, original)));
    return *copy ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

EXPORT CUresult cuGraphNodeFindInClone(CUgraphNode *copy, CUgraphNode original, CUgraph clone)
{
    return ON_GRAPH(clone, GRAPH, give_copy(copy, original, clone));
}

static CUresult destroy_node(CUgraphNode node)
{
    node_list *nodes = &node->graph->nodes;
    remove_node(nodes, node);
    for (size_t i = 0; i < nodes->count; i++)
        remove_node(&nodes->items[i]->dependencies, node);
    return destroy_object(node);
}

EXPORT CUresult cuGraphDestroyNode(CUgraphNode node)
{
    return ON_GRAPH(node, NODE, destroy_node(node));
}

static CUresult change_edges(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, size_t count, bool adds)
{
    TRY(THEN(check_nodes(graph, from, count), check_nodes(graph, to, count)));
    for (size_t i = 0; i < count; i++) {
        if (from[i] == to[i] || has_node(&to[i]->dependencies, from[i]) == adds)
            return CUDA_ERROR_INVALID_VALUE;
        if (adds)
            vector_push(&to[i]->dependencies, from[i]);
        else
            remove_node(&to[i]->dependencies, from[i]);
    }
    return CUDA_SUCCESS;
}

/* Defines a call and its _v2 form, which also takes edge data. */
#define EDGE_CALLS(name, adds)                                                                        \
    EXPORT CUresult name(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, size_t count) \
    {                                                                                                 \
        return ON_GRAPH(graph, GRAPH, change_edges(graph, from, to, count, adds));                    \
    }                                                                                                 \
    EXPORT CUresult name##_v2(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,          \
                              const CUgraphEdgeData *edges, size_t count)                             \
    {                                                                                                 \
        (void)edges;                                                                                  \
        return name(graph, from, to, count);                                                          \
    }

EDGE_CALLS(cuGraphAddDependencies, true)
EDGE_CALLS(cuGraphRemoveDependencies, false)

/* Follows CUDA's convention for lists. If `nodes` is NULL, `*count` is set to the length of the list. Otherwise
 * `*count` holds the capacity of `nodes` on entry, and the number of nodes stored on return. */
static CUresult give_list(const node_list *list, CUgraphNode *nodes, CUgraphEdgeData *edges, size_t *count)
{
    for (size_t i = 0; nodes && count && i < *count; i++) {
        nodes[i] = i < list->count ? list->items[i] : NULL;
        if (edges)
            edges[i] = (CUgraphEdgeData){0};
    }
    return GIVE(count, nodes && *count < list->count ? *count : list->count);
}

/* Lists the nodes that depend on `node` or, if that is NULL, the roots of the graph. */
static CUresult give_successors(CUgraph graph, CUgraphNode node, CUgraphNode *nodes, CUgraphEdgeData *edges,
                                size_t *count)
{
    node_list found = {0};
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const node_list *dependencies = &graph->nodes.items[i]->dependencies;
        if (node ? has_node(dependencies, node) : !dependencies->count)
            vector_push(&found, graph->nodes.items[i]);
    }
    CUresult result = give_list(&found, nodes, edges, count);
    free(found.items);
    return result;
}

static CUresult give_edges(CUgraph graph, CUgraphNode *from, CUgraphNode *to, CUgraphEdgeData *edges, size_t *count)
{
    if (!count || !from != !to)
        return CUDA_ERROR_INVALID_VALUE;
    node_list sources = {0};
    node_list targets = {0};
    for (size_t i = 0; i < graph->nodes.count; i++) {
        CUgraphNode node = graph->nodes.items[i];
        for (size_t j = 0; j < node->dependencies.count; j++) {
            vector_push(&sources, node->dependencies.items[j]);
            vector_push(&targets, node);
        }
    }
    give_list(&sources, from, NULL, &(size_t){from ? *count : 0});
    give_list(&targets, to, edges, count);
    free(sources.items);
    free(targets.items);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
    return ON_GRAPH(graph, GRAPH, give_list(&graph->nodes, nodes, NULL, count));
}

EXPORT CUresult cuGraphGetRootNodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
    return ON_GRAPH(graph, GRAPH, give_successors(graph, NULL, nodes, NULL, count));
}

EXPORT CUresult cuGraphGetEdges_v2(CUgraph graph, CUgraphNode *from, CUgraphNode *to, CUgraphEdgeData *edges,
                                   size_t *count)
{
    return ON_GRAPH(graph, GRAPH, give_edges(graph, from, to, edges, count));
}

EXPORT CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode *from, CUgraphNode *to, size_t *count)
{
    return cuGraphGetEdges_v2(graph, from, to, NULL, count);
}

EXPORT CUresult cuGraphNodeGetDependencies_v2(CUgraphNode node, CUgraphNode *nodes, CUgraphEdgeData *edges,
                                              size_t *count)
{
    return ON_GRAPH(node, NODE, give_list(&node->dependencies, nodes, edges, count));
}

EXPORT CUresult cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode *nodes, size_t *count)
{
    return cuGraphNodeGetDependencies_v2(node, nodes, NULL, count);
}

EXPORT CUresult cuGraphNodeGetDependentNodes_v2(CUgraphNode node, CUgraphNode *nodes, CUgraphEdgeData *edges,
                                                size_t *count)
{
    return ON_GRAPH(node, NODE, give_successors(node->graph, node, nodes, edges, count));
}

EXPORT CUresult cuGraphNodeGetDependentNodes(CUgraphNode node, CUgraphNode *nodes, size_t *count)
{
    return cuGraphNodeGetDependentNodes_v2(node, nodes, NULL, count);
}
