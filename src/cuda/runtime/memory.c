/* Allocating and filling memory. Unlike the driver API, the runtime API returns a null pointer for a size of 0. */
#include "cuda/runtime/runtime.h"

enum {
    WIDEST_ACCESS_BYTES = 16
};

EXPORT cudaError_t cudaMalloc(CUdeviceptr *address, size_t size)
{
    return IN_CONTEXT(THEN(GIVE(address, 0), size ? cuMemAlloc_v2(address, size) : cudaSuccess));
}

static cudaError_t allocate_rows(CUdeviceptr *address, size_t *pitch, size_t row_bytes, size_t rows)
{
    TRY(THEN(GIVE(address, 0), GIVE(pitch, 0)));
    return row_bytes && rows ? cuMemAllocPitch_v2(address, pitch, row_bytes, rows, WIDEST_ACCESS_BYTES) : cudaSuccess;
}

EXPORT cudaError_t cudaMallocPitch(CUdeviceptr *address, size_t *pitch, size_t row_bytes, size_t rows)
{
    return IN_CONTEXT(allocate_rows(address, pitch, row_bytes, rows));
}

static cudaError_t allocate_box(cudaPitchedPtr *box, cudaExtent extent)
{
    CUdeviceptr address;
    size_t pitch;
    size_t rows;
    if (__builtin_mul_overflow(extent.height, extent.depth, &rows))
        return cudaErrorMemoryAllocation;
    TRY(box ? allocate_rows(&address, &pitch, extent.width, rows) : cudaErrorInvalidValue);
    *box = (cudaPitchedPtr){pointer_of(address), pitch, extent.width, extent.height};
    return cudaSuccess;
}

EXPORT cudaError_t cudaMalloc3D(cudaPitchedPtr *box, cudaExtent extent)
{
    return IN_CONTEXT(allocate_box(box, extent));
}

EXPORT cudaError_t cudaFreeArray(CUarray array)
{
    return IN_CONTEXT(array ? cuArrayDestroy(array) : cudaSuccess);
}

EXPORT cudaError_t cudaFreeMipmappedArray(CUmipmappedArray array)
{
    return IN_CONTEXT(array ? cuMipmappedArrayDestroy(array) : cudaSuccess);
}

static cudaError_t describe_pointer(cudaPointerAttributes *out, CUdeviceptr pointer)
{
    unsigned is_managed;
    CUdeviceptr on_device;
    TRY(GIVE(out, (cudaPointerAttributes){0}));
    CUpointer_attribute names[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                   CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CU_POINTER_ATTRIBUTE_HOST_POINTER,
                                   CU_POINTER_ATTRIBUTE_IS_MANAGED};
    void *values[] = {&out->type, &out->device, &on_device, &out->hostPointer, &is_managed};
    TRY(cuPointerGetAttributes(COUNT_OF(names), names, values, pointer));
    out->devicePointer = pointer_of(on_device);
    out->hostPointer = out->type ? out->hostPointer : pointer_of(pointer);
    out->type = is_managed ? cudaMemoryTypeManaged : out->type;
    return cudaSuccess;
}

EXPORT cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, CUdeviceptr pointer)
{
    return IN_CONTEXT(describe_pointer(attributes, pointer));
}

EXPORT cudaError_t cudaMemset(CUdeviceptr to, int byte, size_t size)
{
    return IN_CONTEXT(cuMemsetD8_v2(to, (unsigned char)byte, size));
}

EXPORT cudaError_t cudaMemsetAsync(CUdeviceptr to, int byte, size_t size, CUstream stream)
{
    return IN_CONTEXT(cuMemsetD8Async(to, (unsigned char)byte, size, stream));
}

EXPORT cudaError_t cudaMemset2D(CUdeviceptr to, size_t pitch, int byte, size_t row_bytes, size_t rows)
{
    return IN_CONTEXT(cuMemsetD2D8_v2(to, pitch, (unsigned char)byte, row_bytes, rows));
}

EXPORT cudaError_t cudaMemset2DAsync(CUdeviceptr to, size_t pitch, int byte, size_t row_bytes, size_t rows,
                                     CUstream stream)
{
    return IN_CONTEXT(cuMemsetD2D8Async(to, pitch, (unsigned char)byte, row_bytes, rows, stream));
}

/* A NULL `stream` pointer selects the synchronous form. */
static cudaError_t fill_box(cudaPitchedPtr box, int byte, cudaExtent extent, const CUstream *stream)
{
    for (size_t slice = 0; slice < extent.depth; slice++) {
        CUdeviceptr to = address_of(box.ptr) + slice * box.ysize * box.pitch;
        TRY(stream ? cudaMemset2DAsync(to, box.pitch, byte, extent.width, extent.height, *stream)
                   : cudaMemset2D(to, box.pitch, byte, extent.width, extent.height));
    }
    return cudaSuccess;
}

EXPORT cudaError_t cudaMemset3D(cudaPitchedPtr box, int byte, cudaExtent extent)
{
    return IN_CONTEXT(fill_box(box, byte, extent, NULL));
}

EXPORT cudaError_t cudaMemset3DAsync(cudaPitchedPtr box, int byte, cudaExtent extent, CUstream stream)
{
    return IN_CONTEXT(fill_box(box, byte, extent, &stream));
}
