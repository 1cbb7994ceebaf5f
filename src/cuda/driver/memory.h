/* Allocations, pools and arrays. */
#ifndef CUDA_DRIVER_MEMORY_H
#define CUDA_DRIVER_MEMORY_H

#include "cuda/driver/driver.h"

typedef enum allocation_kind {
    ALLOCATION_DEVICE,
    ALLOCATION_MANAGED,
    ALLOCATION_PINNED,
    ALLOCATION_REGISTERED
} allocation_kind;

/* Its key is its address on the device. */
typedef struct allocation {
    object base;
    allocation_kind kind;
    size_t size;
    void *host;
    unsigned flags;
    bool is_freed;        /* By the program, while a pool or a graph keeps it. */
    CUmemoryPool pool;    /* Where it came from, or NULL. */
    ptx2spv_event *freed; /* In a pool: the point after which it may be used again. */
    unsigned graph_uses;  /* Nodes that allocate it at each launch. */
} allocation;

/* What a pointer points to. The library may have more kinds than libcuda knows, so compare `kind` only to pick a
 * shortcut for one that is known. Any other is then left to the library, which checks each copy and fill. */
typedef struct located_memory {
    cuda_device *device; /* NULL for the host's plain memory, or none at all. */
    ptx2spv_memory_kind kind;
    ptx2spv_memory whole;
    size_t offset;
} located_memory;

/* memory.c */

CUresult allocate_on_device(CUcontext context, size_t size, allocation **result);

/* What a value points to, which the program says is a pointer of this type. The current device is asked first, since
 * the addresses of two devices may be the same. */
located_memory locate(CUdeviceptr value, CUmemorytype type);

/* NULL for memory that the program did not allocate. */
allocation *allocation_of(const located_memory *memory);

/* NULL unless the address is the start of device or managed memory. */
allocation *allocation_at(CUdeviceptr address);

bool is_managed(const located_memory *memory);

/* Destroys an allocation that is freed and that no graph keeps. */
void drop_if_unused(allocation *memory);

/* pool.c */

CUmemoryPool create_pool(CUcontext context);
void trim_pool_to_threshold(CUmemoryPool pool);
void leave_pool(allocation *memory);

/* arrays.c */

/* A level of a mipmapped array is one too, which owns no image. */
struct CUarray_st {
    object base;
    CUcontext context;
    ptx2spv_image *image;
    uint32_t level;
    CUDA_ARRAY3D_DESCRIPTOR description;
};

struct CUmipmappedArray_st {
    object base;
    VECTOR(CUarray) levels;
};

CUresult texel_format_of(CUarray_format format, unsigned channels, ptx2spv_texel_format *result);

#endif
