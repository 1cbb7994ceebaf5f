/* The graph calls whose parameters differ from the driver's. The others are in forwarded.def. */
#include "cuda/runtime/runtime.h"

static cudaError_t describe_launch(CUDA_KERNEL_NODE_PARAMS *driver_form, const cudaKernelNodeParams *launch)
{
    CUfunction function;
    TRY(launch ? find_kernel(launch->func, &function) : cudaErrorInvalidValue);
    dim3 grid = launch->gridDim;
    dim3 block = launch->blockDim;
    *driver_form = (CUDA_KERNEL_NODE_PARAMS){
        function,     grid.x, grid.y, grid.z, block.x, block.y, block.z, launch->sharedMemBytes, launch->kernelParams,
        launch->extra};
    return cudaSuccess;
}

static cudaKernelNodeParams launch_for_program(const CUDA_KERNEL_NODE_PARAMS *driver_form)
{
    return (cudaKernelNodeParams){(void *)entry_of(driver_form->func),
                                  {driver_form->gridDimX, driver_form->gridDimY, driver_form->gridDimZ},
                                  {driver_form->blockDimX, driver_form->blockDimY, driver_form->blockDimZ},
                                  driver_form->sharedMemBytes,
                                  driver_form->kernelParams};
}

#define NEW_NODE CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count

EXPORT cudaError_t cudaGraphAddKernelNode(NEW_NODE, const cudaKernelNodeParams *launch)
{
    CUDA_KERNEL_NODE_PARAMS driver_form;
    return IN_CONTEXT(THEN(describe_launch(&driver_form, launch),
                           cuGraphAddKernelNode_v2(node, graph, dependencies, count, &driver_form)));
}

EXPORT cudaError_t cudaGraphKernelNodeSetParams(CUgraphNode node, const cudaKernelNodeParams *launch)
{
    CUDA_KERNEL_NODE_PARAMS driver_form;
    return IN_CONTEXT(THEN(describe_launch(&driver_form, launch), cuGraphKernelNodeSetParams_v2(node, &driver_form)));
}

EXPORT cudaError_t cudaGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                                    const cudaKernelNodeParams *launch)
{
    CUDA_KERNEL_NODE_PARAMS driver_form;
    return IN_CONTEXT(
        THEN(describe_launch(&driver_form, launch), cuGraphExecKernelNodeSetParams_v2(executable, node, &driver_form)));
}

EXPORT cudaError_t cudaGraphKernelNodeGetParams(CUgraphNode node, cudaKernelNodeParams *launch)
{
    CUDA_KERNEL_NODE_PARAMS driver_form;
    return IN_CONTEXT(
        THEN(cuGraphKernelNodeGetParams_v2(node, &driver_form), GIVE(launch, launch_for_program(&driver_form))));
}

/* Defines the calls that add a copy node, set its parameters, and set them in an executable graph. `description` is an
 * expression that fills in `copy`. */
#define COPY_NODE_CALLS(suffix, description, ...)                                                                      \
    EXPORT cudaError_t cudaGraphAddMemcpyNode##suffix(NEW_NODE, __VA_ARGS__)                                           \
    {                                                                                                                  \
        CUDA_MEMCPY3D copy;                                                                                            \
        return IN_CONTEXT(THEN(description, cuGraphAddMemcpyNode(node, graph, dependencies, count, &copy, NULL)));     \
    }                                                                                                                  \
    EXPORT cudaError_t cudaGraphMemcpyNodeSetParams##suffix(CUgraphNode node, __VA_ARGS__)                             \
    {                                                                                                                  \
        CUDA_MEMCPY3D copy;                                                                                            \
        return IN_CONTEXT(THEN(description, cuGraphMemcpyNodeSetParams(node, &copy)));                                 \
    }                                                                                                                  \
    EXPORT cudaError_t cudaGraphExecMemcpyNodeSetParams##suffix(CUgraphExec executable, CUgraphNode node, __VA_ARGS__) \
    {                                                                                                                  \
        CUDA_MEMCPY3D copy;                                                                                            \
        return IN_CONTEXT(THEN(description, cuGraphExecMemcpyNodeSetParams(executable, node, &copy, NULL)));           \
    }

COPY_NODE_CALLS(, describe_box(&copy, box), const cudaMemcpy3DParms *box)
COPY_NODE_CALLS(1D, describe_linear(&copy, to, from, size, kind), void *to, const void *from, size_t size,
                cudaMemcpyKind kind)
COPY_NODE_CALLS(ToSymbol, describe_to_symbol(&copy, symbol, from, size, offset, kind), const void *symbol,
                const void *from, size_t size, size_t offset, cudaMemcpyKind kind)
COPY_NODE_CALLS(FromSymbol, describe_from_symbol(&copy, to, symbol, size, offset, kind), void *to, const void *symbol,
                size_t size, size_t offset, cudaMemcpyKind kind)

EXPORT cudaError_t cudaGraphAddMemsetNode(NEW_NODE, const CUDA_MEMSET_NODE_PARAMS *fill)
{
    return IN_CONTEXT(cuGraphAddMemsetNode(node, graph, dependencies, count, fill, NULL));
}

EXPORT cudaError_t cudaGraphExecMemsetNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                                    const CUDA_MEMSET_NODE_PARAMS *fill)
{
    return IN_CONTEXT(cuGraphExecMemsetNodeSetParams(executable, node, fill, NULL));
}

static cudaError_t add_node(NEW_NODE, cudaGraphNodeParams *description)
{
    switch (description->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return cudaGraphAddKernelNode(node, graph, dependencies, count, &description->kernel);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return cudaGraphAddMemcpyNode(node, graph, dependencies, count, &description->memcpy.copyParams);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return cudaGraphAddMemsetNode(node, graph, dependencies, count, &description->memset);
    case CU_GRAPH_NODE_TYPE_HOST:
        return cuGraphAddHostNode(node, graph, dependencies, count, &description->host);
    case CU_GRAPH_NODE_TYPE_GRAPH:
        return description->graph.ownership
                   ? ptx2spv_cuda_refuse("moving a graph into a node")
                   : cuGraphAddChildGraphNode(node, graph, dependencies, count, description->graph.graph);
    case CU_GRAPH_NODE_TYPE_EMPTY:
        return cuGraphAddEmptyNode(node, graph, dependencies, count);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        return cuGraphAddEventWaitNode(node, graph, dependencies, count, description->eventWait.event);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        return cuGraphAddEventRecordNode(node, graph, dependencies, count, description->eventRecord.event);
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        return cuGraphAddMemAllocNode(node, graph, dependencies, count, &description->alloc);
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        return cuGraphAddMemFreeNode(node, graph, dependencies, count, description->free.dptr);
    default:
        return ptx2spv_cuda_refuse("a conditional node, or one of an external semaphore,");
    }
}

EXPORT cudaError_t LATEST(cudaGraphAddNode, _v2)(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                                                 const CUgraphEdgeData *edges, size_t count,
                                                 cudaGraphNodeParams *description)
{
    (void)edges;
    return IN_CONTEXT(description ? add_node(node, graph, dependencies, count, description) : cudaErrorInvalidValue);
}

#if CUDART_MAJOR == 12
EXPORT cudaError_t cudaGraphAddNode(NEW_NODE, cudaGraphNodeParams *description)
{
    return cudaGraphAddNode_v2(node, graph, dependencies, NULL, count, description);
}
#endif
