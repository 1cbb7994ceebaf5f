/* The cuMemset calls. */
#include "cuda/driver/memory.h"
#include "cuda/driver/work.h"

CUresult run_fill(CUstream stream, const CUDA_MEMSET_NODE_PARAMS *fill)
{
    ptx2spv_region region = {.rows = fill->height, .to_row_pitch = fill->height > 1 ? fill->pitch : 0};
    if (!fill->width || !fill->height)
        return CUDA_SUCCESS;
    located_memory memory = locate(fill->dst, CU_MEMORYTYPE_DEVICE);
    if (!memory.device || __builtin_mul_overflow(fill->width, fill->elementSize, &region.row_bytes) ||
        (fill->height > 1 && fill->pitch < region.row_bytes))
        return CUDA_ERROR_INVALID_VALUE;
    ptx2spv_address address = memory.whole.address + memory.offset;
    if (memory.device == stream->base.context->device)
        return result_of(stream->base.context,
                         ptx2spv_stream_fill(stream->backing, address, fill->value, fill->elementSize, &region));
    ptx2spv_stream *other = ptx2spv_device_stream(memory.device->backing);
    TRY(wait_for_stream(stream));
    TRY(result_of(NULL, ptx2spv_stream_fill(other, address, fill->value, fill->elementSize, &region)));
    return wait_for_default_stream(memory.device);
}

static CUresult fill_async(CUDA_MEMSET_NODE_PARAMS fill, CUstream stream)
{
    return THEN(find_stream(&stream), submit(stream, &(operation){CU_GRAPH_NODE_TYPE_MEMSET, .fill = fill}));
}

/* As in CUDA, the call waits only if the host can see the memory that it fills. */
static CUresult fill_and_wait(CUDA_MEMSET_NODE_PARAMS fill)
{
    TRY(fill_async(fill, NULL));
    return is_device_memory(fill.dst) ? CUDA_SUCCESS : cuStreamSynchronize(NULL);
}

#define FILL_CALLS(bits, type)                                                                                        \
    EXPORT CUresult cuMemsetD##bits##_v2(CUdeviceptr to, type value, size_t count)                                    \
    {                                                                                                                 \
        return STARTED(fill_and_wait((CUDA_MEMSET_NODE_PARAMS){to, 0, value, sizeof value, count, 1}));               \
    }                                                                                                                 \
    EXPORT CUresult cuMemsetD##bits##Async(CUdeviceptr to, type value, size_t count, CUstream stream)                 \
    {                                                                                                                 \
        return STARTED(fill_async((CUDA_MEMSET_NODE_PARAMS){to, 0, value, sizeof value, count, 1}, stream));          \
    }                                                                                                                 \
    EXPORT CUresult cuMemsetD2D##bits##_v2(CUdeviceptr to, size_t pitch, type value, size_t width, size_t height)     \
    {                                                                                                                 \
        return STARTED(fill_and_wait((CUDA_MEMSET_NODE_PARAMS){to, pitch, value, sizeof value, width, height}));      \
    }                                                                                                                 \
    EXPORT CUresult cuMemsetD2D##bits##Async(CUdeviceptr to, size_t pitch, type value, size_t width, size_t height,   \
                                             CUstream stream)                                                         \
    {                                                                                                                 \
        return STARTED(fill_async((CUDA_MEMSET_NODE_PARAMS){to, pitch, value, sizeof value, width, height}, stream)); \
    }

FILL_CALLS(8, unsigned char)
FILL_CALLS(16, unsigned short)
FILL_CALLS(32, unsigned)
