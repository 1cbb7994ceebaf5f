/* The calls that copy. Each describes its copy as a CUDA_MEMCPY3D, and hands that to the driver. */
#include "cuda/copies.h"
#include "cuda/runtime/runtime.h"

cudaError_t describe_linear(CUDA_MEMCPY3D *copy, void *to, const void *from, size_t size, cudaMemcpyKind kind)
{
    static const struct {
        CUmemorytype from;
        CUmemorytype to;
    } types[] = {
        [cudaMemcpyHostToHost] = {CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_HOST},
        [cudaMemcpyHostToDevice] = {CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_DEVICE},
        [cudaMemcpyDeviceToHost] = {CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_HOST},
        [cudaMemcpyDeviceToDevice] = {CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_DEVICE},
        [cudaMemcpyDefault] = {CU_MEMORYTYPE_UNIFIED, CU_MEMORYTYPE_UNIFIED},
    };
    if ((size_t)kind >= COUNT_OF(types))
        return cudaErrorInvalidMemcpyDirection;
    *copy = plain_copy(types[kind].to, address_of(to), types[kind].from, address_of(from), size);
    return cudaSuccess;
}

static cudaError_t locate_in_symbol(const void *symbol, size_t size, size_t offset, void **pointer)
{
    CUdeviceptr address;
    size_t whole;
    TRY(find_symbol(symbol, &address, &whole));
    *pointer = pointer_of(address + offset);
    return offset <= whole && size <= whole - offset ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t describe_to_symbol(CUDA_MEMCPY3D *copy, const void *symbol, const void *from, size_t size, size_t offset,
                               cudaMemcpyKind kind)
{
    void *to;
    TRY(THEN(locate_in_symbol(symbol, size, offset, &to), describe_linear(copy, to, from, size, kind)));
    return copy->dstMemoryType == CU_MEMORYTYPE_HOST ? cudaErrorInvalidMemcpyDirection : cudaSuccess;
}

cudaError_t describe_from_symbol(CUDA_MEMCPY3D *copy, void *to, const void *symbol, size_t size, size_t offset,
                                 cudaMemcpyKind kind)
{
    void *from;
    TRY(THEN(locate_in_symbol(symbol, size, offset, &from), describe_linear(copy, to, from, size, kind)));
    return copy->srcMemoryType == CU_MEMORYTYPE_HOST ? cudaErrorInvalidMemcpyDirection : cudaSuccess;
}

/* Here the x positions and the width of `box` are in bytes, even for an array. */
static cudaError_t describe_bytes(CUDA_MEMCPY3D *copy, cudaMemcpy3DParms box)
{
    bool has_rows = box.extent.height > 1 || box.extent.depth > 1;
    if (has_rows && ((!box.dstArray && box.dstPtr.pitch < box.extent.width) ||
                     (!box.srcArray && box.srcPtr.pitch < box.extent.width)))
        return cudaErrorInvalidPitchValue;
    TRY(describe_linear(copy, box.dstPtr.ptr, box.srcPtr.ptr, box.extent.width, box.kind));
    if (box.dstArray)
        *copy = into_array(box.dstArray, 0, *copy);
    if (box.srcArray)
        *copy = out_of_array(box.srcArray, 0, *copy);
    copy->dstXInBytes = box.dstPos.x;
    copy->dstY = box.dstPos.y;
    copy->dstZ = box.dstPos.z;
    copy->dstPitch = box.dstPtr.pitch;
    copy->dstHeight = box.dstPtr.ysize;
    copy->srcXInBytes = box.srcPos.x;
    copy->srcY = box.srcPos.y;
    copy->srcZ = box.srcPos.z;
    copy->srcPitch = box.srcPtr.pitch;
    copy->srcHeight = box.srcPtr.ysize;
    copy->Height = box.extent.height;
    copy->Depth = box.extent.depth;
    return cudaSuccess;
}

/* In cudaMemcpy3DParms, an x position in an array counts texels. So does the width, if either end is an array. */
cudaError_t describe_box(CUDA_MEMCPY3D *copy, const cudaMemcpy3DParms *requested)
{
    size_t to_element_bytes = 1;
    size_t from_element_bytes = 1;
    size_t row_bytes;
    if (!requested)
        return cudaErrorInvalidValue;
    cudaMemcpy3DParms box = *requested;
    TRY(box.dstArray ? measure_array(box.dstArray, &to_element_bytes, &row_bytes) : cudaSuccess);
    TRY(box.srcArray ? measure_array(box.srcArray, &from_element_bytes, &row_bytes) : cudaSuccess);
    box.dstPos.x *= to_element_bytes;
    box.srcPos.x *= from_element_bytes;
    box.extent.width *= box.srcArray ? from_element_bytes : to_element_bytes;
    return describe_bytes(copy, box);
}

/* The result is a CUDA_MEMCPY3D_PEER, which has its contexts in the two reserved members. */
static cudaError_t describe_peer_box(CUDA_MEMCPY3D *copy, const cudaMemcpy3DPeerParms *box)
{
    CUcontext to;
    CUcontext from;
    if (!box)
        return cudaErrorInvalidValue;
    TRY(THEN(primary_context(box->dstDevice, &to), primary_context(box->srcDevice, &from)));
    TRY(describe_box(copy, &(cudaMemcpy3DParms){box->srcArray, box->srcPos, box->srcPtr, box->dstArray, box->dstPos,
                                                box->dstPtr, box->extent, cudaMemcpyDefault}));
    copy->reserved0 = from;
    copy->reserved1 = to;
    return cudaSuccess;
}

/* A NULL `stream` pointer selects the synchronous form. */
static cudaError_t run_copy(const CUDA_MEMCPY3D *copy, const CUstream *stream)
{
    return stream ? cuMemcpy3DAsync_v2(copy, *stream) : cuMemcpy3D_v2(copy);
}

/* Defines the synchronous and the asynchronous form of a call. `description` is an expression that fills in `copy`. */
#define COPY_CALLS(name, description, ...)                              \
    EXPORT cudaError_t name(__VA_ARGS__)                                \
    {                                                                   \
        CUDA_MEMCPY3D copy;                                             \
        return IN_CONTEXT(THEN(description, run_copy(&copy, NULL)));    \
    }                                                                   \
    EXPORT cudaError_t name##Async(__VA_ARGS__, CUstream stream)        \
    {                                                                   \
        CUDA_MEMCPY3D copy;                                             \
        return IN_CONTEXT(THEN(description, run_copy(&copy, &stream))); \
    }

/* Describes a 2-D copy in `copy`, from the caller's `row_bytes`, `rows` and `kind`, and these members of
 * cudaMemcpy3DParms. */
#define ROWS(...) describe_bytes(&copy, (cudaMemcpy3DParms){__VA_ARGS__, .extent = {row_bytes, rows, 1}, .kind = kind})

COPY_CALLS(cudaMemcpy, describe_linear(&copy, to, from, size, kind), void *to, const void *from, size_t size,
           cudaMemcpyKind kind)
COPY_CALLS(cudaMemcpyToSymbol, describe_to_symbol(&copy, symbol, from, size, offset, kind), const void *symbol,
           const void *from, size_t size, size_t offset, cudaMemcpyKind kind)
COPY_CALLS(cudaMemcpyFromSymbol, describe_from_symbol(&copy, to, symbol, size, offset, kind), void *to,
           const void *symbol, size_t size, size_t offset, cudaMemcpyKind kind)
COPY_CALLS(cudaMemcpy2D, ROWS(.dstPtr = {to, to_pitch}, .srcPtr = {from, from_pitch}), void *to, size_t to_pitch,
           void *from, size_t from_pitch, size_t row_bytes, size_t rows, cudaMemcpyKind kind)
COPY_CALLS(cudaMemcpy2DToArray, ROWS(.dstArray = to, .dstPos = {x, y}, .srcPtr = {from, pitch}), CUarray to, size_t x,
           size_t y, void *from, size_t pitch, size_t row_bytes, size_t rows, cudaMemcpyKind kind)
COPY_CALLS(cudaMemcpy2DFromArray, ROWS(.dstPtr = {to, pitch}, .srcArray = from, .srcPos = {x, y}), void *to,
           size_t pitch, CUarray from, size_t x, size_t y, size_t row_bytes, size_t rows, cudaMemcpyKind kind)
COPY_CALLS(cudaMemcpy3D, describe_box(&copy, box), const cudaMemcpy3DParms *box)

EXPORT cudaError_t cudaMemcpy3DPeer(const cudaMemcpy3DPeerParms *box)
{
    CUDA_MEMCPY3D copy;
    return IN_CONTEXT(THEN(describe_peer_box(&copy, box), cuMemcpy3DPeer(&copy)));
}

EXPORT cudaError_t cudaMemcpy3DPeerAsync(const cudaMemcpy3DPeerParms *box, CUstream stream)
{
    CUDA_MEMCPY3D copy;
    return IN_CONTEXT(THEN(describe_peer_box(&copy, box), cuMemcpy3DAsync_v2(&copy, stream)));
}

EXPORT cudaError_t cudaMemcpy2DArrayToArray(CUarray to, size_t to_x, size_t to_y, CUarray from, size_t from_x,
                                            size_t from_y, size_t row_bytes, size_t rows, cudaMemcpyKind kind)
{
    CUDA_MEMCPY3D copy;
    return IN_CONTEXT(THEN(ROWS(.dstArray = to, .dstPos = {to_x, to_y}, .srcArray = from, .srcPos = {from_x, from_y}),
                           run_copy(&copy, NULL)));
}

/* These copies treat an array as one run of bytes, which continues from the end of each row to the start of the next.
 * That takes up to three 2-D copies: the rest of the first row, the whole rows, and the start of the last. */
static cudaError_t copy_wrapping_rows(CUarray array, cudaPos at, char *memory, size_t size, bool is_to_array,
                                      cudaMemcpyKind kind, const CUstream *stream)
{
    size_t texel_bytes;
    size_t width;
    TRY(measure_array(array, &texel_bytes, &width));
    if (at.x >= width)
        return cudaErrorInvalidValue;
    while (size) {
        CUDA_MEMCPY3D copy;
        size_t row_bytes = size < width - at.x ? size : width - at.x;
        size_t rows = row_bytes == width ? size / width : 1;
        TRY(is_to_array ? ROWS(.dstArray = array, .dstPos = at, .srcPtr = {memory, width})
                        : ROWS(.srcArray = array, .srcPos = at, .dstPtr = {memory, width}));
        TRY(run_copy(&copy, stream));
        memory += row_bytes * rows;
        size -= row_bytes * rows;
        at = (cudaPos){0, at.y + rows};
    }
    return cudaSuccess;
}

EXPORT cudaError_t cudaMemcpyToArray(CUarray to, size_t x, size_t y, void *from, size_t size, cudaMemcpyKind kind)
{
    return IN_CONTEXT(copy_wrapping_rows(to, (cudaPos){x, y}, from, size, true, kind, NULL));
}

EXPORT cudaError_t cudaMemcpyToArrayAsync(CUarray to, size_t x, size_t y, void *from, size_t size, cudaMemcpyKind kind,
                                          CUstream stream)
{
    return IN_CONTEXT(copy_wrapping_rows(to, (cudaPos){x, y}, from, size, true, kind, &stream));
}

EXPORT cudaError_t cudaMemcpyFromArray(void *to, CUarray from, size_t x, size_t y, size_t size, cudaMemcpyKind kind)
{
    return IN_CONTEXT(copy_wrapping_rows(from, (cudaPos){x, y}, to, size, false, kind, NULL));
}

EXPORT cudaError_t cudaMemcpyFromArrayAsync(void *to, CUarray from, size_t x, size_t y, size_t size,
                                            cudaMemcpyKind kind, CUstream stream)
{
    return IN_CONTEXT(copy_wrapping_rows(from, (cudaPos){x, y}, to, size, false, kind, &stream));
}

static cudaError_t copy_peer(CUdeviceptr to, int to_device, CUdeviceptr from, int from_device, size_t size,
                             const CUstream *stream)
{
    CUcontext to_context;
    CUcontext from_context;
    TRY(THEN(primary_context(to_device, &to_context), primary_context(from_device, &from_context)));
    return stream ? cuMemcpyPeerAsync(to, to_context, from, from_context, size, *stream)
                  : cuMemcpyPeer(to, to_context, from, from_context, size);
}

EXPORT cudaError_t cudaMemcpyPeer(CUdeviceptr to, int to_device, CUdeviceptr from, int from_device, size_t size)
{
    return IN_CONTEXT(copy_peer(to, to_device, from, from_device, size, NULL));
}

EXPORT cudaError_t cudaMemcpyPeerAsync(CUdeviceptr to, int to_device, CUdeviceptr from, int from_device, size_t size,
                                       CUstream stream)
{
    return IN_CONTEXT(copy_peer(to, to_device, from, from_device, size, &stream));
}
