/* Executable graphs. A launch submits their nodes to one stream in topological order. */
#include "cuda/driver/memory.h"
#include "cuda/driver/work.h"

#include <stdlib.h>

#define SORTED SIZE_MAX

/* Appends `start` and its dependencies to the graph's order by a depth-first search, and returns false on a cycle. A
 * node's `mark` is 0 before it is reached, and SORTED once it is in the order. While the node is on the path, it is one
 * more than the index of the next dependency to visit. */
static bool visit(CUgraph graph, CUgraphNode start, node_list *path)
{
    start->mark = 1;
    vector_push(path, start);
    while (path->count) {
        CUgraphNode node = path->items[path->count - 1];
        if (node->mark > node->dependencies.count) {
            node->mark = SORTED;
            vector_push(&graph->order, node);
            path->count--;
            continue;
        }
        CUgraphNode dependency = node->dependencies.items[node->mark++ - 1];
        if (dependency->mark == SORTED)
            continue;
        if (dependency->mark)
            return false;
        dependency->mark = 1;
        vector_push(path, dependency);
    }
    return true;
}

static CUresult sort(CUgraph graph)
{
    if (graph->order.count == graph->nodes.count)
        return CUDA_SUCCESS;
    node_list path = {0};
    bool is_acyclic = true;
    graph->order.count = 0;
    for (size_t i = 0; i < graph->nodes.count; i++)
        graph->nodes.items[i]->mark = 0;
    for (size_t i = 0; i < graph->nodes.count && is_acyclic; i++)
        is_acyclic = graph->nodes.items[i]->mark || visit(graph, graph->nodes.items[i], &path);
    free(path.items);
    return is_acyclic ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult run_nodes(CUstream stream, CUgraph graph)
{
    TRY(LOCKED(sort(graph)));
    for (size_t i = 0; i < graph->order.count; i++) {
        const operation *work = &graph->order.items[i]->work;
        if (graph->order.items[i]->is_disabled)
            continue;
        TRY(work->type == CU_GRAPH_NODE_TYPE_MEMCPY ? run_copy_in_order(stream, &work->copy)
                                                    : run_operation(stream, work));
    }
    return CUDA_SUCCESS;
}

/* CUDA orders each launch of an executable graph after the one before, whatever their streams. */
static CUresult follow_previous_launch(CUstream stream, CUgraph executable)
{
    CUcontext context = stream->base.context;
    if (executable->launch_end)
        TRY(result_of(context, ptx2spv_stream_follow(stream->backing, executable->launch_end)));
    if (executable->launch_end && executable->launch_device == context->device)
        return CUDA_SUCCESS;
    ptx2spv_event_destroy(executable->launch_end);
    executable->launch_device = context->device;
    return result_of(context, ptx2spv_event_create(device_of(context), &executable->launch_end));
}

CUresult run_graph(CUstream stream, CUgraph graph)
{
    if (graph->base.kind != KIND_EXECUTABLE_GRAPH)
        return run_nodes(stream, graph);
    TRY(THEN(follow_previous_launch(stream, graph), run_nodes(stream, graph)));
    return result_of(stream->base.context, ptx2spv_event_mark(graph->launch_end, stream->backing));
}

static CUresult instantiate(CUgraphExec *executable, CUgraph graph, unsigned long long flags)
{
    if (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH)
        return ptx2spv_cuda_refuse("launching a graph from a kernel");
    CUgraph copy = clone_graph(graph, KIND_EXECUTABLE_GRAPH);
    copy->flags = flags;
    CUresult result = THEN(sort(copy), GIVE(executable, (CUgraphExec)copy));
    if (result)
        destroy_object(copy);
    return result;
}

EXPORT CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph, unsigned long long flags)
{
    return ON_GRAPH(graph, GRAPH, instantiate(executable, graph, flags));
}

EXPORT CUresult cuGraphInstantiateWithParams(CUgraphExec *executable, CUgraph graph,
                                             CUDA_GRAPH_INSTANTIATE_PARAMS *request)
{
    CUresult result =
        request ? cuGraphInstantiateWithFlags(executable, graph, request->flags) : CUDA_ERROR_INVALID_VALUE;
    if (request) {
        request->hErrNode_out = NULL;
        request->result_out = result != CUDA_SUCCESS;
    }
    return result;
}

EXPORT CUresult cuGraphExecDestroy(CUgraphExec executable)
{
    return ON_GRAPH(executable, EXECUTABLE_GRAPH, destroy_object(executable));
}

EXPORT CUresult cuGraphExecGetFlags(CUgraphExec executable, cuuint64_t *flags)
{
    return ON_GRAPH(executable, EXECUTABLE_GRAPH, GIVE(flags, ((CUgraph)executable)->flags));
}

EXPORT CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream)
{
    operation work = {CU_GRAPH_NODE_TYPE_GRAPH, .child = (CUgraph)executable};
    return ON_STREAM(stream,
                     is_live(executable, KIND_EXECUTABLE_GRAPH) ? submit(stream, &work) : CUDA_ERROR_INVALID_VALUE);
}

/* There is nothing to upload, since a launch submits each node anew. */
EXPORT CUresult cuGraphUpload(CUgraphExec executable, CUstream stream)
{
    return ON_STREAM(stream, is_live(executable, KIND_EXECUTABLE_GRAPH) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
}

/* Checks that two graphs have the same topology. Their nodes are paired in the order in which they were created. */
static CUgraphExecUpdateResultInfo compare(CUgraph old, CUgraph fresh)
{
    if (old->nodes.count != fresh->nodes.count)
        return (CUgraphExecUpdateResultInfo){CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED};
    for (size_t i = 0; i < old->nodes.count; i++)
        old->nodes.items[i]->mark = fresh->nodes.items[i]->mark = i;
    for (size_t i = 0; i < old->nodes.count; i++) {
        CUgraphNode before = old->nodes.items[i];
        CUgraphNode after = fresh->nodes.items[i];
        bool is_same = before->dependencies.count == after->dependencies.count;
        for (size_t j = 0; is_same && j < before->dependencies.count; j++)
            is_same = before->dependencies.items[j]->mark == after->dependencies.items[j]->mark;
        if (!is_same)
            return (CUgraphExecUpdateResultInfo){CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, after};
        if (before->work.type != after->work.type)
            return (CUgraphExecUpdateResultInfo){CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED, after};
        if (before->work.type == CU_GRAPH_NODE_TYPE_KERNEL &&
            before->work.launch.is_cooperative != after->work.launch.is_cooperative)
            return (CUgraphExecUpdateResultInfo){CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED, after};
    }
    return (CUgraphExecUpdateResultInfo){CU_GRAPH_EXEC_UPDATE_SUCCESS};
}

static CUresult update(CUgraph executable, CUgraph graph, CUgraphExecUpdateResultInfo *outcome)
{
    TRY(is_live(graph, KIND_GRAPH) ? GIVE(outcome, compare(executable, graph)) : CUDA_ERROR_INVALID_VALUE);
    if (outcome->result != CU_GRAPH_EXEC_UPDATE_SUCCESS)
        return CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
    for (size_t i = 0; i < graph->nodes.count; i++)
        replace_work(executable->nodes.items[i], clone_operation(&graph->nodes.items[i]->work));
    return CUDA_SUCCESS;
}

EXPORT CUresult cuGraphExecUpdate_v2(CUgraphExec executable, CUgraph graph, CUgraphExecUpdateResultInfo *outcome)
{
    return ON_GRAPH(executable, EXECUTABLE_GRAPH, update((CUgraph)executable, graph, outcome));
}

static CUresult set_enabled(CUgraphNode copy, bool is_enabled)
{
    if (!copy)
        return CUDA_ERROR_INVALID_VALUE;
    copy->is_disabled = !is_enabled;
    return CUDA_SUCCESS;
}

static CUresult get_enabled(CUgraphNode copy, unsigned *is_enabled)
{
    return copy ? GIVE(is_enabled, !copy->is_disabled) : CUDA_ERROR_INVALID_VALUE;
}

EXPORT CUresult cuGraphNodeSetEnabled(CUgraphExec executable, CUgraphNode node, unsigned is_enabled)
{
    return ON_GRAPH(executable, EXECUTABLE_GRAPH, set_enabled(find_copy((CUgraph)executable, node), is_enabled));
}

EXPORT CUresult cuGraphNodeGetEnabled(CUgraphExec executable, CUgraphNode node, unsigned *is_enabled)
{
    return ON_GRAPH(executable, EXECUTABLE_GRAPH, get_enabled(find_copy((CUgraph)executable, node), is_enabled));
}

static CUresult measure_graph_memory(CUcontext context, CUgraphMem_attribute attribute, cuuint64_t *bytes)
{
    if (attribute != CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT && attribute != CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT)
        return ptx2spv_cuda_refuse("the high mark of graphs' memory");
    TRY(GIVE(bytes, 0));
    for (object *item = LIST_FIRST(&context->objects); item; item = LIST_NEXT(item, in_context)) {
        if (item->kind == KIND_ALLOCATION && ((allocation *)item)->graph_uses)
            *bytes += ((allocation *)item)->size;
    }
    return CUDA_SUCCESS;
}

EXPORT CUresult cuDeviceGetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute, void *value)
{
    return ON_DEVICE(device, LOCKED(measure_graph_memory(context_on(device), attribute, value)));
}

/* A graph's memory is freed when the graph is destroyed, so there is never any to trim. */
EXPORT CUresult cuDeviceGraphMemTrim(CUdevice device)
{
    return ON_DEVICE(device, CUDA_SUCCESS);
}
