/* Running, copying and releasing operations. */
#include "cuda/driver/memory.h"
#include "cuda/driver/work.h"

#include <stdlib.h>
#include <string.h>

/* Returns NULL if the allocation has been destroyed, as it is with its context. The id tells it from a later allocation
 * at the same address. */
static allocation *memory_of(const operation *work)
{
    allocation *memory = find_keyed_object(KIND_ALLOCATION, work->memory.device, work->memory.address);
    return memory && memory->base.id == work->memory.id ? memory : NULL;
}

static operation memory_operation(CUgraphNodeType type, const allocation *memory)
{
    return (operation){type, .memory = {memory->base.device, memory->base.key, memory->base.id, memory->size}};
}

CUresult describe_allocation(operation *work, CUcontext context, size_t size, CUdeviceptr *address)
{
    allocation *memory;
    TRY(size ? allocate_on_device(context, size, &memory) : CUDA_ERROR_INVALID_VALUE);
    memory->is_freed = true;
    memory->graph_uses = 1;
    *work = memory_operation(CU_GRAPH_NODE_TYPE_MEM_ALLOC, memory);
    *address = memory->base.key;
    return CUDA_SUCCESS;
}

CUresult describe_free(operation *work, CUdeviceptr address)
{
    const allocation *memory = allocation_at(address);
    if (!memory || memory->pool)
        return CUDA_ERROR_INVALID_VALUE;
    *work = memory_operation(CU_GRAPH_NODE_TYPE_MEM_FREE, memory);
    return CUDA_SUCCESS;
}

/* A graph's memory exists for as long as its node does, so running an allocation or a free only sets `is_freed`. */
static CUresult mark_memory(const operation *work)
{
    allocation *memory = memory_of(work);
    if (!memory)
        return CUDA_ERROR_INVALID_VALUE;
    memory->is_freed = work->type == CU_GRAPH_NODE_TYPE_MEM_FREE;
    drop_if_unused(memory);
    return CUDA_SUCCESS;
}

CUresult run_operation(CUstream stream, const operation *work)
{
    switch (work->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return run_launch(stream, &work->launch);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return run_copy(stream, &work->copy);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return run_fill(stream, &work->fill);
    case CU_GRAPH_NODE_TYPE_HOST:
        return run_host_function(stream, &work->call);
    case CU_GRAPH_NODE_TYPE_GRAPH:
        return run_graph(stream, work->child);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        return WITH(work->event, EVENT, run_wait(stream, work->event));
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        return WITH(work->event, EVENT, run_record(stream, work->event));
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        return LOCKED(mark_memory(work));
    default:
        return CUDA_SUCCESS;
    }
}

CUresult submit(CUstream stream, const operation *work)
{
    if (stream->capture)
        return LOCKED(capture_operation(stream, work));
    return THEN(check_not_captured(stream), run_operation(stream, work));
}

CUresult submit_once(CUstream stream, operation *work)
{
    CUresult result = submit(stream, work);
    release_operation(work);
    return result;
}

operation clone_operation(const operation *work)
{
    operation clone = *work;
    if (work->type == CU_GRAPH_NODE_TYPE_KERNEL) {
        size_t size = work->launch.parameter_bytes;
        clone.launch.parameters = memcpy(ptx2spv_cuda_new(size, 1), work->launch.parameters, size);
    }
    if (work->type == CU_GRAPH_NODE_TYPE_GRAPH)
        clone.child = clone_graph(work->child, KIND_GRAPH);
    if (work->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC && memory_of(work))
        memory_of(work)->graph_uses++;
    return clone;
}

void release_operation(operation *work)
{
    if (work->type == CU_GRAPH_NODE_TYPE_KERNEL)
        free(work->launch.parameters);
    if (work->type == CU_GRAPH_NODE_TYPE_GRAPH)
        destroy_object(work->child);
    if (work->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC && memory_of(work)) {
        memory_of(work)->graph_uses--;
        drop_if_unused(memory_of(work));
    }
}
