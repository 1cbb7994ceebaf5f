/* Builds the CUDA_MEMCPY3D structures with which both libraries describe every copy. */
#ifndef CUDA_COPIES_H
#define CUDA_COPIES_H

#include "cuda/common.h"

static inline CUDA_MEMCPY3D plain_copy(CUmemorytype to_type, CUdeviceptr to, CUmemorytype from_type, CUdeviceptr from,
                                       size_t size)
{
    return (CUDA_MEMCPY3D){.srcMemoryType = from_type,
                           .srcHost = pointer_of(from),
                           .srcDevice = from,
                           .dstMemoryType = to_type,
                           .dstHost = pointer_of(to),
                           .dstDevice = to,
                           .WidthInBytes = size,
                           .Height = 1,
                           .Depth = 1};
}

static inline CUDA_MEMCPY3D into_array(CUarray array, size_t offset, CUDA_MEMCPY3D copy)
{
    copy.dstMemoryType = CU_MEMORYTYPE_ARRAY;
    copy.dstArray = array;
    copy.dstXInBytes = offset;
    return copy;
}

static inline CUDA_MEMCPY3D out_of_array(CUarray array, size_t offset, CUDA_MEMCPY3D copy)
{
    copy.srcMemoryType = CU_MEMORYTYPE_ARRAY;
    copy.srcArray = array;
    copy.srcXInBytes = offset;
    return copy;
}

#endif
