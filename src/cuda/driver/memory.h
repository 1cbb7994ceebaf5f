/* Allocations, pools and arrays. */
#ifndef CUDA_DRIVER_MEMORY_H
#define CUDA_DRIVER_MEMORY_H

#include "cuda/driver/driver.h"

typedef enum allocation_kind {
    ALLOCATION_DEVICE,
    ALLOCATION_MANAGED,
    ALLOCATION_PINNED,
    ALLOCATION_REGISTERED,
    ALLOCATION_VARIABLES /* A library's __managed__ ones. No context owns it. */
} allocation_kind;

/* Memory that the program allocated or registered. Its key is its address on the device. */
typedef struct allocation {
    object base;
    allocation_kind kind;
    size_t size;
    void *host;
    unsigned flags;
    ptx2spv_address *on_others; /* By ordinal, where other devices reach host memory. NULL if none does. */
    bool is_freed;              /* The program has freed it, but a pool or a graph keeps it. */
    CUmemoryPool pool;          /* The pool that it came from, or NULL. */
    ptx2spv_event *freed_at;    /* In a pool, the point in a stream after which it may be reused. */
    uint64_t freed_in;          /* The id of that stream. */
    TAILQ_ENTRY(allocation) among_spares;
    unsigned graph_uses; /* How many allocation nodes of graphs refer to it. */
} allocation;

/* What a pointer points to. libptx2spv may report kinds that libcuda does not know, so compare `kind` only to take a
 * shortcut for a known one. Any other is then left to libptx2spv, which checks each copy and fill. */
typedef struct located_memory {
    cuda_device *device; /* NULL for pageable host memory, and for an invalid pointer. */
    ptx2spv_memory_kind kind;
    ptx2spv_memory whole;
    size_t offset;
} located_memory;

/* memory.c */

allocation *register_allocation(CUcontext context, allocation_kind kind, ptx2spv_memory where, unsigned flags);
CUresult free_allocation(allocation *memory);
CUresult allocate_on_device(CUcontext context, size_t size, allocation **result);

/* Finds what a value points to, given the type of pointer that the program says it is. Host memory that several
 * devices reach is found on the current one. An address that is only reserved has PTX2SPV_MEMORY_RESERVED. */
located_memory locate(CUdeviceptr value, CUmemorytype type);

/* Returns NULL for memory that the program did not allocate, such as a module's variables. */
allocation *allocation_of(const located_memory *memory);

/* Returns NULL unless the address is the start of a device or managed allocation. */
allocation *allocation_at(CUdeviceptr address);

/* Whether the address is in memory that the program allocated or mapped on a device, which the host cannot see. */
bool is_device_memory(CUdeviceptr address);
bool is_managed(const located_memory *memory);

/* Destroys the allocation if the program has freed it and no graph refers to it. */
void drop_if_unused(allocation *memory);

/* host_memory.c */

/* Fails, and says why, unless the device is unified. */
CUresult need_managed_memory(cuda_device *device);
CUresult allocate_for_variables(CUcontext context, size_t size, allocation **result);
void leave_other_devices(allocation *memory);

/* virtual_memory.c */

/* What cuMemMap() made. Its key is its address. */
typedef struct mapping {
    object base;
    size_t size;
    struct physical *memory;
    ptx2spv_memory reserved; /* The reservation that it starts in. */
    int access;              /* Only recorded: a kernel is not stopped from an access that this does not allow. */
} mapping;

/* NULL for any other kind of memory. */
mapping *mapping_of(const located_memory *memory);

/* pool.c */

CUmemoryPool create_pool(CUcontext context);

/* Both release spare blocks in all the context's pools. The first stops if the device is busy, and the second waits. */
void trim_pools_to_thresholds(CUcontext context);
void empty_pools(CUcontext context);
void leave_pool(allocation *memory);

/* arrays.c */

/* Each level of a mipmapped array is also a CUarray. The levels share one image, which the mipmapped array owns. */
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
