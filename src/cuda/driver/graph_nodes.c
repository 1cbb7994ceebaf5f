/* The calls that add a node to a graph, and that get or set what it does. For each type of node, one describe_ function
 * turns CUDA's parameters into an operation. Macros then generate the calls that put it in a new node, in an existing
 * one, or in that node's copy in an executable graph. */
#include "cuda/driver/module.h"
#include "cuda/driver/work.h"

#include <stdlib.h>

static CUresult describe_copy(operation *work, const CUDA_MEMCPY3D *copy)
{
    return copy ? GIVE(work, ((operation){CU_GRAPH_NODE_TYPE_MEMCPY, .copy = *copy})) : CUDA_ERROR_INVALID_VALUE;
}

static CUresult describe_fill(operation *work, const CUDA_MEMSET_NODE_PARAMS *fill)
{
    if (!fill || (fill->elementSize != 1 && fill->elementSize != 2 && fill->elementSize != 4))
        return CUDA_ERROR_INVALID_VALUE;
    return GIVE(work, ((operation){CU_GRAPH_NODE_TYPE_MEMSET, .fill = *fill}));
}

static CUresult describe_call(operation *work, const CUDA_HOST_NODE_PARAMS *call)
{
    return call && call->fn ? GIVE(work, ((operation){CU_GRAPH_NODE_TYPE_HOST, .call = *call}))
                            : CUDA_ERROR_INVALID_VALUE;
}

static CUresult describe_child(operation *work, CUgraph child)
{
    TRY(is_live(child, KIND_GRAPH) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
    return GIVE(work, ((operation){CU_GRAPH_NODE_TYPE_GRAPH, .child = clone_graph(child, KIND_GRAPH)}));
}

static CUresult describe_record(operation *work, CUevent event)
{
    return WITH(event, EVENT, GIVE(work, ((operation){CU_GRAPH_NODE_TYPE_EVENT_RECORD, .event = event})));
}

static CUresult describe_wait(operation *work, CUevent event)
{
    return WITH(event, EVENT, GIVE(work, ((operation){CU_GRAPH_NODE_TYPE_WAIT_EVENT, .event = event})));
}

static CUresult describe_graph_memory(operation *work, CUDA_MEM_ALLOC_NODE_PARAMS *request)
{
    if (!request || !device_at(request->poolProps.location.id))
        return CUDA_ERROR_INVALID_VALUE;
    return describe_allocation(work, context_on(request->poolProps.location.id), request->bytesize, &request->dptr);
}

static CUresult add(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count, operation *work)
{
    CUresult result =
        THEN(check_nodes(graph, dependencies, count), GIVE(node, add_node(graph, *work, dependencies, count)));
    if (result)
        release_operation(work);
    return result;
}

/* A launch keeps its attributes when it gets other parameters. */
static CUresult replace(CUgraphNode node, operation *work)
{
    CUresult result = node && node->work.type == work->type ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    if (!result && work->type == CU_GRAPH_NODE_TYPE_KERNEL)
        result = set_cooperative(&work->launch, node->work.launch.is_cooperative);
    if (result)
        release_operation(work);
    else
        replace_work(node, *work);
    return result;
}

void replace_work(CUgraphNode node, operation work)
{
    release_operation(&node->work);
    free(node->arguments);
    node->arguments = NULL;
    node->work = work;
}

/* Each of these macros defines an exported call. The variable arguments are the call's last parameters. One of them
 * must be named `described`, and is passed to `describe`. */
#define ADD_CALL(name, describe, ...)                                                                                  \
    EXPORT CUresult name(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count, __VA_ARGS__) \
    {                                                                                                                  \
        operation work;                                                                                                \
        return ON_GRAPH(graph, GRAPH, THEN(describe(&work, described), add(node, graph, dependencies, count, &work))); \
    }

#define SET_CALL(name, describe, ...)                                                        \
    EXPORT CUresult name(CUgraphNode node, __VA_ARGS__)                                      \
    {                                                                                        \
        operation work;                                                                      \
        return ON_GRAPH(node, NODE, THEN(describe(&work, described), replace(node, &work))); \
    }

#define EXECUTABLE_SET_CALL(name, describe, ...)                                                                 \
    EXPORT CUresult name(CUgraphExec executable, CUgraphNode node, __VA_ARGS__)                                  \
    {                                                                                                            \
        operation work;                                                                                          \
        return ON_GRAPH(executable, EXECUTABLE_GRAPH,                                                            \
                        THEN(describe(&work, described), replace(find_copy((CUgraph)executable, node), &work))); \
    }

#define GET_CALL(name, node_type, result_type, value)                                                  \
    EXPORT CUresult name(CUgraphNode node, result_type *result)                                        \
    {                                                                                                  \
        return ON_GRAPH(node, NODE,                                                                    \
                        node->work.type == CU_GRAPH_NODE_TYPE_##node_type ? GIVE(result, value)        \
                                                                          : CUDA_ERROR_INVALID_VALUE); \
    }

/* The context parameter of these calls is not needed, since the addresses show which device has the memory. */
#define ANY_CONTEXT CUcontext context __attribute__((unused))

/* The result's kernelParams point into the node's own copy of the arguments. */
static CUDA_KERNEL_NODE_PARAMS launch_of(CUgraphNode node)
{
    const launch *work = &node->work.launch;
    const ptx2spv_shape *shape = &work->shape;
    CUfunction function = work->function;
    if (!node->arguments && !find_function(&function, current_context())) {
        node->arguments = ptx2spv_cuda_new(function->parameter_count, sizeof *node->arguments);
        for (size_t i = 0; i < function->parameter_count; i++)
            node->arguments[i] = work->parameters + function->parameters[i].offset;
    }
    return (CUDA_KERNEL_NODE_PARAMS){work->function,  shape->grid[0],  shape->grid[1],  shape->grid[2],
                                     shape->block[0], shape->block[1], shape->block[2], shape->dynamic_shared_bytes,
                                     node->arguments};
}

ADD_CALL(cuGraphAddKernelNode_v2, describe_launch, const CUDA_KERNEL_NODE_PARAMS *described)
SET_CALL(cuGraphKernelNodeSetParams_v2, describe_launch, const CUDA_KERNEL_NODE_PARAMS *described)
EXECUTABLE_SET_CALL(cuGraphExecKernelNodeSetParams_v2, describe_launch, const CUDA_KERNEL_NODE_PARAMS *described)
GET_CALL(cuGraphKernelNodeGetParams_v2, KERNEL, CUDA_KERNEL_NODE_PARAMS, launch_of(node))

static bool is_kernel_node(CUgraphNode node)
{
    return is_live(node, KIND_NODE) && node->work.type == CU_GRAPH_NODE_TYPE_KERNEL;
}

#define ON_KERNEL_NODE(node, result) STARTED(LOCKED(is_kernel_node(node) ? (result) : CUDA_ERROR_INVALID_VALUE))

static CUresult set_attribute(launch *work, CUlaunchAttributeID id, const CUlaunchAttributeValue *value)
{
    TRY(value ? check_launch_attribute(id, value) : CUDA_ERROR_INVALID_VALUE);
    return id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE ? set_cooperative(work, value->cooperative) : CUDA_SUCCESS;
}

/* A hint was ignored, so it still has its default. */
static CUresult get_attribute(const launch *work, CUlaunchAttributeID id, CUlaunchAttributeValue *value)
{
    CUlaunchAttributeValue found = {0};
    TRY(check_launch_attribute(id, &found));
    if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
        found.cooperative = work->is_cooperative;
    return GIVE(value, found);
}

EXPORT CUresult cuGraphKernelNodeSetAttribute(CUgraphNode node, CUlaunchAttributeID id,
                                              const CUlaunchAttributeValue *value)
{
    return ON_KERNEL_NODE(node, set_attribute(&node->work.launch, id, value));
}

EXPORT CUresult cuGraphKernelNodeGetAttribute(CUgraphNode node, CUlaunchAttributeID id, CUlaunchAttributeValue *value)
{
    return ON_KERNEL_NODE(node, get_attribute(&node->work.launch, id, value));
}

EXPORT CUresult cuGraphKernelNodeCopyAttributes(CUgraphNode to, CUgraphNode from)
{
    return ON_KERNEL_NODE(to, is_kernel_node(from) ? set_cooperative(&to->work.launch, from->work.launch.is_cooperative)
                                                   : CUDA_ERROR_INVALID_VALUE);
}

ADD_CALL(cuGraphAddMemcpyNode, describe_copy, const CUDA_MEMCPY3D *described, ANY_CONTEXT)
SET_CALL(cuGraphMemcpyNodeSetParams, describe_copy, const CUDA_MEMCPY3D *described)
EXECUTABLE_SET_CALL(cuGraphExecMemcpyNodeSetParams, describe_copy, const CUDA_MEMCPY3D *described, ANY_CONTEXT)
GET_CALL(cuGraphMemcpyNodeGetParams, MEMCPY, CUDA_MEMCPY3D, node->work.copy)

ADD_CALL(cuGraphAddMemsetNode, describe_fill, const CUDA_MEMSET_NODE_PARAMS *described, ANY_CONTEXT)
SET_CALL(cuGraphMemsetNodeSetParams, describe_fill, const CUDA_MEMSET_NODE_PARAMS *described)
EXECUTABLE_SET_CALL(cuGraphExecMemsetNodeSetParams, describe_fill, const CUDA_MEMSET_NODE_PARAMS *described,
                    ANY_CONTEXT)
GET_CALL(cuGraphMemsetNodeGetParams, MEMSET, CUDA_MEMSET_NODE_PARAMS, node->work.fill)

ADD_CALL(cuGraphAddHostNode, describe_call, const CUDA_HOST_NODE_PARAMS *described)
SET_CALL(cuGraphHostNodeSetParams, describe_call, const CUDA_HOST_NODE_PARAMS *described)
EXECUTABLE_SET_CALL(cuGraphExecHostNodeSetParams, describe_call, const CUDA_HOST_NODE_PARAMS *described)
GET_CALL(cuGraphHostNodeGetParams, HOST, CUDA_HOST_NODE_PARAMS, node->work.call)

ADD_CALL(cuGraphAddChildGraphNode, describe_child, CUgraph described)
EXECUTABLE_SET_CALL(cuGraphExecChildGraphNodeSetParams, describe_child, CUgraph described)
GET_CALL(cuGraphChildGraphNodeGetGraph, GRAPH, CUgraph, node->work.child)

ADD_CALL(cuGraphAddEventRecordNode, describe_record, CUevent described)
SET_CALL(cuGraphEventRecordNodeSetEvent, describe_record, CUevent described)
EXECUTABLE_SET_CALL(cuGraphExecEventRecordNodeSetEvent, describe_record, CUevent described)
GET_CALL(cuGraphEventRecordNodeGetEvent, EVENT_RECORD, CUevent, node->work.event)

ADD_CALL(cuGraphAddEventWaitNode, describe_wait, CUevent described)
SET_CALL(cuGraphEventWaitNodeSetEvent, describe_wait, CUevent described)
EXECUTABLE_SET_CALL(cuGraphExecEventWaitNodeSetEvent, describe_wait, CUevent described)
GET_CALL(cuGraphEventWaitNodeGetEvent, WAIT_EVENT, CUevent, node->work.event)

ADD_CALL(cuGraphAddMemAllocNode, describe_graph_memory, CUDA_MEM_ALLOC_NODE_PARAMS *described)
ADD_CALL(cuGraphAddMemFreeNode, describe_free, CUdeviceptr described)
GET_CALL(cuGraphMemFreeNodeGetParams, MEM_FREE, CUdeviceptr, node->work.memory.address)

static CUDA_MEM_ALLOC_NODE_PARAMS allocation_request(const operation *work)
{
    return (CUDA_MEM_ALLOC_NODE_PARAMS){
        .poolProps = {CU_MEM_ALLOCATION_TYPE_PINNED, 0, {CU_MEM_LOCATION_TYPE_DEVICE, work->memory.device->ordinal}},
        .bytesize = work->memory.size,
        .dptr = work->memory.address};
}

GET_CALL(cuGraphMemAllocNodeGetParams, MEM_ALLOC, CUDA_MEM_ALLOC_NODE_PARAMS, allocation_request(&node->work))

EXPORT CUresult cuGraphAddEmptyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count)
{
    return ON_GRAPH(graph, GRAPH, add(node, graph, dependencies, count, &(operation){CU_GRAPH_NODE_TYPE_EMPTY}));
}

EXPORT CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type)
{
    return ON_GRAPH(node, NODE, GIVE(type, node->work.type));
}
