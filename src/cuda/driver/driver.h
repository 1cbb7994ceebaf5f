/* libcuda's devices and contexts, and the objects that a program holds handles to. A device is opened once and shared
 * by its contexts, each of which lists the objects that go when it does. */
#ifndef CUDA_DRIVER_DRIVER_H
#define CUDA_DRIVER_DRIVER_H

#include "cuda/driver_calls.h"

#include <ptx2spv/ptx2spv.h>
#include <stdatomic.h>
#include <sys/queue.h>

/* Every device presents itself as one of compute capability 8.9, the newest whose PTX is all translated. */
enum {
    ARCHITECTURE = 89,
    WARP_THREADS = 32,
    MAX_BLOCK_DEPTH = 64,
    DEFAULT_SHARED_BYTES = 48 << 10,
    MAX_SHARED_BYTES = 99 << 10,
    PROCESSOR_SHARED_BYTES = 100 << 10,
    PROCESSOR_THREADS = 1536,
    PROCESSOR_BLOCKS = 24,
    ALLOCATION_ALIGNMENT = 256
};

typedef enum object_kind {
    KIND_CONTEXT,
    KIND_ALLOCATION,
    KIND_POOL,
    KIND_ARRAY,
    KIND_MIPMAPPED_ARRAY,
    KIND_TEXTURE,
    KIND_SURFACE,
    KIND_LINK,
    KIND_LIBRARY,
    KIND_KERNEL,
    KIND_MODULE,
    KIND_FUNCTION,
    KIND_STREAM,
    KIND_EVENT,
    KIND_GRAPH,
    KIND_NODE,
    KIND_EXECUTABLE_GRAPH
} object_kind;

typedef struct cuda_device cuda_device;

/* The first member of whatever has a handle. A handle is looked up before it is used, so a stale one is an error. */
typedef struct object {
    object_kind kind;
    uint64_t key;              /* The handle: the object's own address, or a value on `device`. */
    const cuda_device *device; /* NULL for the first of those. */
    uint64_t id;               /* Never used again. */
    CUcontext context;         /* NULL if it outlives contexts, or is a part of another object. */
    void (*release)(void *self);
    LIST_ENTRY(object) in_context;
} object;

struct CUctx_st {
    object base;
    cuda_device *device;
    LIST_HEAD(, object) objects; /* The newest first. */
    unsigned flags;
    unsigned retained;
    atomic_bool is_active;
    atomic_bool has_launched;
    CUcontext older; /* On its device. */
    atomic_int sticky_error;
    size_t limits[CU_LIMIT_PERSISTING_L2_CACHE_SIZE + 1];
    CUfunc_cache cache_preference;
    CUmemoryPool default_pool;
    CUmemoryPool pool;
    CUstream default_stream;
};

struct cuda_device {
    size_t index; /* The back end's. */
    ptx2spv_device *handle;
    CUdevice ordinal;
    bool is_unified;
    uint32_t max_block_threads;
    atomic_uint unaliased_count; /* Of host allocations whose device address is not their pointer. */
    atomic_uint pending_calls;   /* Of host functions. */
    CUcontext primary;
    _Atomic(CUcontext) newest;
};

/* The bodies of calls that need cuInit(), a device, or a current context that has not failed. */
#define STARTED(result) LOGGED(THEN(start_status(), result))
#define ON_DEVICE(ordinal, result) STARTED(device_at(ordinal) ? (result) : CUDA_ERROR_INVALID_DEVICE)
#define IN_CONTEXT(result) STARTED(THEN(context_status(current_context()), result))

/* Evaluates the result only if the handle is a live one of that kind. */
#define WITH(handle, kind, result) (is_live(handle, KIND_##kind) ? (result) : CUDA_ERROR_INVALID_HANDLE)

/* objects.c. One lock protects the table, the objects' lists and the captures. It nests. */

void lock_objects(void);
void unlock_objects(void);

/* Evaluates the result under the lock. */
#define LOCKED(result) (lock_objects(), unlock_and_give(result))
CUresult unlock_and_give(CUresult result);

/* A zeroed structure that starts with an object. `release` may be NULL, and does not free the structure itself. */
void *create_object(size_t size, object_kind kind, CUcontext context, void (*release)(void *self));
void *create_keyed_object(size_t size, object_kind kind, CUcontext context, void (*release)(void *self), uint64_t key);

/* Always succeeds. */
CUresult destroy_object(void *self);

bool is_live(const void *handle, object_kind kind);
void *find_keyed_object(object_kind kind, const cuda_device *device, uint64_t key);

/* log.c */

bool is_logging(void);
double milliseconds_now(void);

/* errors.c */

/* The result for a call of the runtime. It prints the cause unless the program is at fault, and makes a kernel's
 * failure a sticky error. The context may be NULL. */
CUresult result_of(CUcontext context, ptx2spv_status status);
CUresult result_of_failure(ptx2spv_failure failure);

/* device.c */

ptx2spv_context *library_context(void);
CUresult start_status(void);
bool is_exiting(void);

/* NULL past the last. */
cuda_device *device_at(CUdevice ordinal);
uint64_t device_property(const cuda_device *device, ptx2spv_property property);
int attribute_value(const cuda_device *device, CUdevice_attribute attribute);

/* context.c */

CUcontext create_context(cuda_device *device);
CUcontext current_context(void);

/* Also counts as a use, which makes a context active again after a reset. */
CUresult context_status(CUcontext context);

/* For calls that name a device: the current context if it is there, or else the primary one. */
CUcontext context_on(CUdevice device);

static inline ptx2spv_device *device_of(CUcontext context)
{
    return context->device->handle;
}

#endif
