/* libcuda's devices and contexts, and the objects that a program holds handles to. A device is opened once, and all its
 * contexts share it. Each context lists the objects that are destroyed with it.
 *
 * A "handle" is always a value that the program holds. The libptx2spv object that does the work for one of ours is its
 * `backing`. */
#ifndef CUDA_DRIVER_DRIVER_H
#define CUDA_DRIVER_DRIVER_H

#include "cuda/driver_calls.h"

#include <ptx2spv/ptx2spv.h>
#include <stdatomic.h>
#include <sys/queue.h>

/* Every device accepts the limits of compute capability 8.9, whichever it reports. */
enum {
    WARP_THREADS = 32,
    MAX_BLOCK_DEPTH = 64,
    DEFAULT_SHARED_BYTES = 48 << 10,
    MAX_SHARED_BYTES = 99 << 10,
    HOST_PAGE_BYTES = 4096,
    ALLOCATION_ALIGNMENT = 256
};

typedef enum object_kind {
    KIND_CONTEXT,
    KIND_ALLOCATION,
    KIND_POOL,
    KIND_RESERVATION,
    KIND_PHYSICAL,
    KIND_MAPPING,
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

/* The first member of every structure that has a handle. A handle is looked up in the table of live objects before it
 * is used, so a stale one gives an error rather than a crash. */
typedef struct object {
    object_kind kind;
    uint64_t key;              /* The handle. */
    const cuda_device *device; /* NULL unless the object is keyed. */
    uint64_t id;               /* Unlike a handle, this is never reused. */
    CUcontext context;         /* Its owner. NULL if it has none, or another object owns it. */
    void (*release)(void *self);
    LIST_ENTRY(object) in_context;
} object;

struct CUctx_st {
    object base;
    cuda_device *device;
    LIST_HEAD(, object) objects; /* The newest first. */
    unsigned flags;
    unsigned retained; /* The reference count of a primary context. */
    atomic_bool is_active;
    atomic_bool has_launched;
    CUcontext older;         /* The next in its device's list of contexts. */
    atomic_int sticky_error; /* Once this is set, calls that need the context return it. */
    size_t limits[CU_LIMIT_PERSISTING_L2_CACHE_SIZE + 1];
    CUfunc_cache cache_preference;
    LIST_HEAD(, CUmemPoolHandle_st) pools;
    CUmemoryPool default_pool;
    CUmemoryPool pool;
    CUstream default_stream;
};

struct cuda_device {
    size_t index; /* Its number in the back end, where `ordinal` is the one that the program sees. */
    ptx2spv_device *backing;
    CUdevice ordinal;
    bool is_unified; /* Pinned memory has the same address on host and device. */
    char why_not_unified[512];
    atomic_bool has_said_why;
    bool is_cpu;
    uint32_t max_block_threads;
    atomic_uint separate_address_count; /* How many host allocations have another address on the device. */
    atomic_uint pending_host_functions; /* How many are queued in streams and have not yet returned. */
    CUcontext primary;
    _Atomic(CUcontext) newest; /* The head of the list of its contexts. */
};

/* These wrap the body of an exported call. They first check that cuInit() has succeeded and then, for the last two,
 * that the device exists, or that there is a current context with no sticky error. */
#define STARTED(result) LOGGED(THEN(start_status(), result))
#define ON_DEVICE(ordinal, result) STARTED(device_at(ordinal) ? (result) : CUDA_ERROR_INVALID_DEVICE)
#define IN_CONTEXT(result) STARTED(THEN(context_status(current_context()), result))

/* Evaluates the result only if the handle is a live one of that kind. */
#define WITH(handle, kind, result) (is_live(handle, KIND_##kind) ? (result) : CUDA_ERROR_INVALID_HANDLE)

/* objects.c. One recursive lock protects the table of objects, the lists that they are in, and stream captures. */

void lock_objects(void);
void unlock_objects(void);

/* Evaluates the result under the lock. */
#define LOCKED(result) (lock_objects(), unlock_and_give(result))
CUresult unlock_and_give(CUresult result);

/* Allocates a zeroed structure that starts with an `object`, and makes its handle live. `release`, which may be NULL,
 * frees what the structure owns but not the structure. The handle is the structure's address or, for a keyed object,
 * `key`: a device address or a texture handle, which is unique only on its device. */
void *create_object(size_t size, object_kind kind, CUcontext context, void (*release)(void *self));
void *create_keyed_object(size_t size, object_kind kind, CUcontext context, void (*release)(void *self), uint64_t key);

/* An object of no context, whose key is unique in the process. It is found with a NULL device. */
void *create_unowned_object(size_t size, object_kind kind, uint64_t key);

/* Takes an object from its context, so that it outlasts that. */
void disown_object(void *self);

/* Always returns CUDA_SUCCESS, so that it can be the body of a call. */
CUresult destroy_object(void *self);

bool is_live(const void *handle, object_kind kind);
void *find_keyed_object(object_kind kind, const cuda_device *device, uint64_t key);

/* log.c */

bool is_logging(void);
double milliseconds_now(void);

/* settings.c */

/* A program sizes its stack for NVIDIA's frames. Ours are larger, so its request is multiplied, up to a maximum. */
enum {
    STACK_FACTOR = 4,
    MAX_STACK_BYTES = 512 << 10
};

typedef struct size_setting {
    bool is_set;
    size_t bytes;
} size_setting;

typedef struct linked_file {
    const char *path;
    char *bytes;
    size_t size;
} linked_file;

typedef struct cuda_settings {
    unsigned backend;    /* ptx2spv_backend */
    unsigned capability; /* 89 for 8.9. */
    unsigned scheduling; /* ptx2spv_scheduling */
    unsigned optimize;
    unsigned fast_math;
    unsigned remarks;
    unsigned no_validate;
    const char *disabled_passes;
    VECTOR(linked_file) links; /* Files to add to every module. */
    /* By CUlimit. One that is set is a context's first value, which the program can raise but not lower. */
    size_setting limits[CU_LIMIT_MALLOC_HEAP_SIZE + 1];
} cuda_settings;

CUresult read_settings(void);
const cuda_settings *settings(void);

/* The options for a context that has this CU_LIMIT_STACK_SIZE. Destroy them even after a failure. */
ptx2spv_status create_options(size_t stack_limit, ptx2spv_options **options);

/* errors.c */

/* Converts the status of a libptx2spv call to a CUresult. It prints the cause, except for bad arguments, which
 * programs handle themselves, and for lack of memory after the first few times. A failed kernel or a lost device also
 * becomes the sticky error of the context, unless that is NULL. */
CUresult result_of(CUcontext context, ptx2spv_status status);
CUresult result_of_failure(ptx2spv_failure failure);

/* device.c */

ptx2spv_context *libptx2spv_context(void);
CUresult start_status(void);

/* Makes every later call fail with this result. */
void stop_calls(CUresult result);

/* Returns NULL if there is no such device. */
cuda_device *device_at(CUdevice ordinal);
uint64_t device_property(const cuda_device *device, ptx2spv_property property);
int attribute_value(const cuda_device *device, CUdevice_attribute attribute);

/* process.c */

void watch_process(void);
bool is_exiting(void);

/* host_memory.c: opens a device with addresses that no other has, and with the host's if it can have those. */
CUresult open_in_address_space(cuda_device *device, ptx2spv_backend backend, bool is_alone);

/* context.c */

CUcontext create_context(cuda_device *device);
CUcontext current_context(void);

/* Frees the device's heap and printf buffer, and gives them the sizes that a context starts with. */
CUresult reset_buffers(const cuda_device *device);

/* Fails if the context is NULL or has a sticky error. Otherwise it marks the context as active, which is how a primary
 * context comes back after a reset. */
CUresult context_status(CUcontext context);

/* Returns the current context if it is on that device, and otherwise the device's primary context. */
CUcontext context_on(CUdevice device);

static inline ptx2spv_device *device_of(CUcontext context)
{
    return context->device->backing;
}

#endif
