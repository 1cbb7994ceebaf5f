/* The exported calls that copy. Each builds a CUDA_MEMCPY3D for copy.c to run. */
#include "cuda/copies.h"
#include "cuda/driver/memory.h"
#include "cuda/driver/work.h"

static bool is_on_device(CUmemorytype type, CUdeviceptr address)
{
    return type == CU_MEMORYTYPE_ARRAY || (type != CU_MEMORYTYPE_HOST && is_device_memory(address));
}

static CUresult copy_async(CUDA_MEMCPY3D copy, CUstream stream)
{
    return THEN(find_stream(&stream), submit(stream, &(operation){CU_GRAPH_NODE_TYPE_MEMCPY, .copy = copy}));
}

/* As in CUDA, the host does not wait for a copy that stays on the device. */
static CUresult copy_and_wait(CUDA_MEMCPY3D copy)
{
    CUstream stream = NULL;
    TRY(THEN(find_stream(&stream), check_not_captured(stream)));
    TRY(run_copy_in_order(stream, &copy));
    if (is_on_device(copy.dstMemoryType, copy.dstDevice) && is_on_device(copy.srcMemoryType, copy.srcDevice))
        return CUDA_SUCCESS;
    return wait_for_stream(stream);
}

static CUDA_MEMCPY3D unified_copy(CUdeviceptr to, CUdeviceptr from, size_t size)
{
    return plain_copy(CU_MEMORYTYPE_UNIFIED, to, CU_MEMORYTYPE_UNIFIED, from, size);
}

static CUDA_MEMCPY3D to_device(CUdeviceptr to, const void *from, size_t size)
{
    return plain_copy(CU_MEMORYTYPE_DEVICE, to, CU_MEMORYTYPE_HOST, address_of(from), size);
}

static CUDA_MEMCPY3D to_host(void *to, CUdeviceptr from, size_t size)
{
    return plain_copy(CU_MEMORYTYPE_HOST, address_of(to), CU_MEMORYTYPE_DEVICE, from, size);
}

static CUDA_MEMCPY3D on_device(CUdeviceptr to, CUdeviceptr from, size_t size)
{
    return plain_copy(CU_MEMORYTYPE_DEVICE, to, CU_MEMORYTYPE_DEVICE, from, size);
}

static CUDA_MEMCPY3D as_3d_copy(const CUDA_MEMCPY2D *flat)
{
    return (CUDA_MEMCPY3D){.srcXInBytes = flat->srcXInBytes,
                           .srcY = flat->srcY,
                           .srcMemoryType = flat->srcMemoryType,
                           .srcHost = flat->srcHost,
                           .srcDevice = flat->srcDevice,
                           .srcArray = flat->srcArray,
                           .srcPitch = flat->srcPitch,
                           .dstXInBytes = flat->dstXInBytes,
                           .dstY = flat->dstY,
                           .dstMemoryType = flat->dstMemoryType,
                           .dstHost = flat->dstHost,
                           .dstDevice = flat->dstDevice,
                           .dstArray = flat->dstArray,
                           .dstPitch = flat->dstPitch,
                           .WidthInBytes = flat->WidthInBytes,
                           .Height = flat->Height,
                           .Depth = 1};
}

/* Defines the synchronous and the asynchronous form of a call. `copy` is an expression that describes the copy. */
#define COPY_CALLS(name, async_name, copy, ...)              \
    EXPORT CUresult name(__VA_ARGS__)                        \
    {                                                        \
        return STARTED(copy_and_wait(copy));                 \
    }                                                        \
    EXPORT CUresult async_name(__VA_ARGS__, CUstream stream) \
    {                                                        \
        return STARTED(copy_async(copy, stream));            \
    }

COPY_CALLS(cuMemcpy, cuMemcpyAsync, unified_copy(to, from, size), CUdeviceptr to, CUdeviceptr from, size_t size)
COPY_CALLS(cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2, to_device(to, from, size), CUdeviceptr to, const void *from,
           size_t size)
COPY_CALLS(cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2, to_host(to, from, size), void *to, CUdeviceptr from, size_t size)
COPY_CALLS(cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2, on_device(to, from, size), CUdeviceptr to, CUdeviceptr from,
           size_t size)
COPY_CALLS(cuMemcpyHtoA_v2, cuMemcpyHtoAAsync_v2, into_array(to, offset, to_device(0, from, size)), CUarray to,
           size_t offset, const void *from, size_t size)
COPY_CALLS(cuMemcpyAtoH_v2, cuMemcpyAtoHAsync_v2, out_of_array(from, offset, to_host(to, 0, size)), void *to,
           CUarray from, size_t offset, size_t size)

EXPORT CUresult cuMemcpyDtoA_v2(CUarray to, size_t offset, CUdeviceptr from, size_t size)
{
    return STARTED(copy_and_wait(into_array(to, offset, on_device(0, from, size))));
}

EXPORT CUresult cuMemcpyAtoD_v2(CUdeviceptr to, CUarray from, size_t offset, size_t size)
{
    return STARTED(copy_and_wait(out_of_array(from, offset, on_device(to, 0, size))));
}

EXPORT CUresult cuMemcpyAtoA_v2(CUarray to, size_t to_offset, CUarray from, size_t from_offset, size_t size)
{
    return STARTED(copy_and_wait(into_array(to, to_offset, out_of_array(from, from_offset, on_device(0, 0, size)))));
}

EXPORT CUresult cuMemcpy2D_v2(const CUDA_MEMCPY2D *copy)
{
    return STARTED(copy ? copy_and_wait(as_3d_copy(copy)) : CUDA_ERROR_INVALID_VALUE);
}
ALIAS(cuMemcpy2DUnaligned_v2, cuMemcpy2D_v2);

EXPORT CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *copy, CUstream stream)
{
    return STARTED(copy ? copy_async(as_3d_copy(copy), stream) : CUDA_ERROR_INVALID_VALUE);
}

EXPORT CUresult cuMemcpy3D_v2(const CUDA_MEMCPY3D *copy)
{
    return STARTED(copy ? copy_and_wait(*copy) : CUDA_ERROR_INVALID_VALUE);
}

EXPORT CUresult cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D *copy, CUstream stream)
{
    return STARTED(copy ? copy_async(*copy, stream) : CUDA_ERROR_INVALID_VALUE);
}

/* No two devices have the same address, so the contexts of a copy between peers add nothing. */
static CUresult check_peers(CUcontext to, CUcontext from)
{
    return is_live(to, KIND_CONTEXT) && is_live(from, KIND_CONTEXT) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

static CUresult wait_for_context(CUcontext context)
{
    return result_of(context, ptx2spv_wait(device_of(context)));
}

/* CUDA orders this copy with all the work of three contexts, even that of their non-blocking streams. */
static CUresult copy_between_peers(CUDA_MEMCPY3D copy, CUcontext to, CUcontext from)
{
    CUstream stream = NULL;
    TRY(THEN(check_peers(to, from), THEN(find_stream(&stream), check_not_captured(stream))));
    TRY(THEN(wait_for_context(stream->base.context), THEN(wait_for_context(to), wait_for_context(from))));
    return THEN(run_copy(stream, &copy), wait_for_stream(stream));
}

EXPORT CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
                                  size_t size, CUstream stream)
{
    return STARTED(THEN(check_peers(to_context, from_context), copy_async(on_device(to, from, size), stream)));
}

EXPORT CUresult cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
                             size_t size)
{
    return STARTED(copy_between_peers(on_device(to, from, size), to_context, from_context));
}

/* CUDA_MEMCPY3D_PEER is a CUDA_MEMCPY3D with the contexts in its two reserved members. */
EXPORT CUresult cuMemcpy3DPeer(const CUDA_MEMCPY3D *copy)
{
    return STARTED(copy ? copy_between_peers(*copy, copy->reserved1, copy->reserved0) : CUDA_ERROR_INVALID_VALUE);
}

EXPORT CUresult cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D *copy, CUstream stream)
{
    return STARTED(copy ? THEN(check_peers(copy->reserved1, copy->reserved0), copy_async(*copy, stream))
                        : CUDA_ERROR_INVALID_VALUE);
}
