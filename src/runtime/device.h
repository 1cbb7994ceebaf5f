/* The device interface. A back end provides memory, streams and launches. The checks, modules, variables and services
 * above it are common to all. Everything here runs inside device_call(), so under the device's lock, and fails by
 * context_fail(). */
#ifndef RUNTIME_DEVICE_H
#define RUNTIME_DEVICE_H

#include "runtime/cache.h"
#include "runtime/variants.h"
#include "support/os.h"

#include <ptx2spv/stream.h>

enum {
    ALLOCATION_ALIGNMENT = 256,
    PROPERTY_COUNT = PTX2SPV_PROPERTY_IS_CPU + 1
};

typedef struct allocation {
    ptx2spv_address address;
    uint64_t size;
    void *backing; /* The back end's. */
    uint8_t *host; /* NULL unless the host can reach it, with no flushing. */
    ptx2spv_memory_kind kind;
} allocation;

/* Some bytes of one allocation, and at least one. */
typedef struct device_range {
    ptx2spv_address address;
    uint64_t size;
    void *backing;
} device_range;

typedef ARRAY(allocation) allocation_array;

/* How a copy or a fill lies in its ranges: `count` rows, and at least one, of `size` bytes each. */
typedef struct row_layout {
    uint64_t size;
    uint64_t count;
    uint64_t to_pitch;
    uint64_t from_pitch;
} row_layout;

static inline row_layout one_row(uint64_t size)
{
    return (row_layout){size, 1, size, size};
}

static inline uint8_t fill_byte(uint32_t word, ptx2spv_address address)
{
    return (uint8_t)(word >> address % sizeof word * 8);
}

struct ptx2spv_stream {
    ptx2spv_device *device;
    void *state; /* The back end's. NULL in the device's own stream, unless `open` sets it. */
};

struct ptx2spv_event {
    ptx2spv_device *device;
    void *state; /* The back end's. */
    bool is_recorded;
    uint64_t nanoseconds; /* On the host's clock, where the back end has no `streams`. */
};

typedef struct launch {
    ptx2spv_stream *stream;
    const ptx2spv_shape *shape;
    const uint8_t *parameters;
    uint64_t number; /* Among the device's launches, from 1. */
    ptx2spv_address variables;
    ptx2spv_address services;
} launch;

typedef void (*host_function)(void *user);

/* A back end that queues work. Work must start without a wait. The two waits block between device_unlock() and
 * device_relock(). No `destroy` can fail, or follows a failed `create`, and what it destroys may still be queued. */
typedef struct stream_backend {
    void (*create_stream)(ptx2spv_stream *stream);
    void (*destroy_stream)(ptx2spv_stream *stream);
    bool (*is_idle)(ptx2spv_stream *stream);
    void (*wait_for_stream)(ptx2spv_stream *stream);
    void (*call)(ptx2spv_stream *stream, host_function function, void *user);

    void (*create_event)(ptx2spv_event *event);
    void (*destroy_event)(ptx2spv_event *event);
    void (*record)(ptx2spv_event *event, ptx2spv_stream *stream);
    /* The rest get recorded events, and `elapsed` reached ones. */
    void (*follow)(ptx2spv_stream *stream, ptx2spv_event *event);
    bool (*is_reached)(ptx2spv_event *event);
    void (*wait_for_event)(ptx2spv_event *event);
    double (*elapsed_seconds)(ptx2spv_event *start, ptx2spv_event *end);
} stream_backend;

/* What a back end loads. */
typedef enum code_kind {
    CODE_SPIRV,
    CODE_HIP,
    CODE_IR
} code_kind;

typedef struct backend {
    const char *name;
    code_kind runs;
    size_t variant_size;
    const stream_backend *streams;      /* NULL if all work is done when its call returns. */
    const struct image_backend *images; /* NULL if all images lie in plain memory. */
    size_t (*count)(arena *scratch);
    /* Sets the device's `state`, `target` and `properties`. `close` follows even when this fails, and cannot fail
     * itself. */
    void (*open)(ptx2spv_device *device, size_t index);
    void (*close)(ptx2spv_device *device);
    /* Fills in `target.floats` and `target.coopmats`, which may cost a launch. */
    void (*probe_floats)(ptx2spv_device *device);
    void (*describe)(ptx2spv_device *device, text *out);

    allocation (*allocate)(ptx2spv_device *device, uint64_t size);
    allocation (*allocate_host)(ptx2spv_device *device, uint64_t size);
    /* Called only under PTX2SPV_PROPERTY_MAPS_HOST_MEMORY. */
    allocation (*map_host)(ptx2spv_device *device, void *host, uint64_t size);
    void (*free)(ptx2spv_device *device, const allocation *idle);
    /* Optional: better than device_unallocated_bytes(). */
    uint64_t (*free_bytes)(ptx2spv_device *device);
    /* A range reaches from the first row's start to the last row's end. `write` and `read` are done with the host's
     * memory when they return. */
    void (*write)(ptx2spv_stream *stream, device_range to, const void *from, row_layout rows);
    void (*read)(ptx2spv_stream *stream, void *to, device_range from, row_layout rows);
    void (*copy)(ptx2spv_stream *stream, device_range to, device_range from, row_layout rows);
    /* Each byte gets its fill_byte(). */
    void (*fill)(ptx2spv_stream *stream, device_range to, uint32_t word, row_layout rows);
    /* Waits for all streams, and keeps the lock meanwhile. */
    void (*finish)(ptx2spv_device *device);

    /* What a translation for this launch should have fixed, with no dynamic shared memory. */
    variant_key (*key_for)(const ptx2spv_kernel *kernel, const ptx2spv_shape *shape);
    /* Fills in the back end's part of a variant. `unload`, which is optional, follows even when this failed or was
     * never called, and cannot fail itself. */
    void (*load)(ptx2spv_kernel *kernel, kernel_variant *variant, const translated_kernel *translated);
    void (*unload)(ptx2spv_device *idle, const kernel_variant *variant);
    /* kernel_find_variant(), and anything else that must be compiled for the shape. */
    kernel_variant *(*prepare)(ptx2spv_kernel *kernel, const ptx2spv_shape *shape);
    void (*launch)(ptx2spv_kernel *kernel, kernel_variant *prepared, const launch *request);
    void (*inspect)(ptx2spv_kernel *kernel, const ptx2spv_shape *shape, ptx2spv_inspection *out);
} backend;

extern const backend vulkan_backend;
extern const backend interpreter_backend;
extern const backend hip_backend;

/* A buffer that serves all of a device's kernels. It is allocated when one first needs it. */
typedef struct service_buffer {
    ptx2spv_address address;
    uint8_t *host;
    uint32_t capacity;
} service_buffer;

struct ptx2spv_device {
    ptx2spv_context *context;
    arena *memory;
    arena *scratch; /* See device_scratch(). */
    const backend *backend;
    void *state;
    target target;
    uint64_t properties[PROPERTY_COUNT];
    bool is_reference; /* The reference interpreter, which runs kernels that are not lowered. */
    bool is_adopted;   /* The application's own: a launch that it records must need no work on the queue. */
    disk_cache cache;
    uint64_t launch_count;
    os_mutex lock;
    ptx2spv_stream stream;
    allocation_array allocations;      /* By address. */
    allocation_array host_allocations; /* Those of the user that the host can reach, by pointer. */
    struct image_set *images;          /* NULL until one is created. */
    service_buffer services[SERVICE_COUNT];
    ARRAY(ptx2spv_kernel *) unchecked; /* Launched with services since those were last collected. */
    char failure[MESSAGE_CAPACITY];    /* The first of a kernel's since the last wait, if it has a kind. */
    ptx2spv_failure failure_kind;
    ptx2spv_failure reported_failure;
};

struct ptx2spv_module {
    ptx2spv_device *device;
    arena *memory;
    const ptx2spv_program *program; /* NULL for stored SPIR-V. */
    ptx2spv_options options;
    bool has_key;
    cache_key key; /* Of the program. */
    const reflection *stored;
    u32_array stored_spirv;
    bool reads_dispatch_size;        /* The stored SPIR-V does. */
    ARRAY(ptx2spv_kernel *) kernels; /* By number. NULL until it is looked up. */
    const reflected_variables *variables;
    ptx2spv_address variables_allocation;
    ptx2spv_address variables_address; /* 0 until they are first needed. */
};

struct ptx2spv_kernel {
    ptx2spv_module *module;
    size_t index;
    const kernel_signature *signature;
    uint8_t *parameters; /* Where a launch gathers its arguments. It has whole words. */
    kernel_variant *variants;
    service_buffer services;
    const kernel_variant *unchecked; /* What was launched, while the kernel is in its device's list of that name. */
    bool is_recorded;                /* In the application's commands, which may run at any time, so it stays there. */
    bool is_measured;
    uint32_t static_shared_bytes;
    uint32_t local_bytes;
};

/* device.c */

/* Sets `*device`, and then has `open` do what the back end's does. After a failure `*device` is NULL. */
ptx2spv_status device_create(ptx2spv_context *context, ptx2spv_backend which, void (*open)(void *data), void *data,
                             ptx2spv_device **device);

/* Runs the body of a public call, under the device's lock. Such calls do not nest. */
ptx2spv_status device_call(ptx2spv_device *device, void (*body)(void *data), void *data);

/* Between these two, other threads use the device, and nothing may fail. The first's result goes to the second. */
arena *device_unlock(ptx2spv_device *device);
void device_relock(ptx2spv_device *device, arena *scratch);

/* Runs `body`, which may fail, between those two. */
void device_without_lock(ptx2spv_device *device, void (*body)(void *data), void *data);

/* Memory that lasts until the public call returns. */
arena *device_scratch(ptx2spv_device *device);

#define device_fail(device, status, ...) context_fail((device)->context, status, NO_LOCATION, __VA_ARGS__)

/* The memory's size, less our allocations. */
uint64_t device_unallocated_bytes(ptx2spv_device *device);

/* Keeps a kernel's failure, as context_error() worded it, for the next wait. */
void device_defer_failure(ptx2spv_device *device, ptx2spv_failure kind, const char *message);

/* Finishes the queued work and collects its services. A kernel's failure stays deferred. */
void device_settle(ptx2spv_device *device);
void device_report_failure(ptx2spv_device *device);

/* memory.c. Only device_free() needs the device to be idle. It accepts 0, and cannot fail. */

ptx2spv_address device_allocate(ptx2spv_device *device, uint64_t size);
allocation device_allocate_host(ptx2spv_device *device, uint64_t size);
void device_free(ptx2spv_device *device, ptx2spv_address address);

/* Enters what the back end has just made, or has it free that and fails. */
void device_add_allocation(ptx2spv_device *device, allocation added, ptx2spv_memory_kind kind);

/* Fails unless the bytes lie in one allocation. */
device_range device_find_range(const ptx2spv_device *device, ptx2spv_address address, uint64_t size);

/* NULL unless the pointer lies in pinned or mapped memory. */
const allocation *device_find_pointer(const ptx2spv_device *device, const void *host);

/* copy.c */

void copy_host_rows(void *to, const void *from, row_layout rows);

/* These use the device's own stream. */
void device_write(ptx2spv_device *device, ptx2spv_address to, const void *from, uint64_t size);
void device_read(ptx2spv_device *device, void *to, ptx2spv_address from, uint64_t size);
void device_fill(ptx2spv_device *device, ptx2spv_address to, uint8_t byte, uint64_t size);

/* stream.c */

/* Other threads may use the device during these. The second also sends out what kernels printed, and reports one that
 * failed. */
void stream_drain(ptx2spv_stream *stream);
void stream_wait(ptx2spv_stream *stream);

/* launch.c */

/* Checks a launch, and does all but the back end's `launch`. The request lacks only its stream. */
kernel_variant *launch_prepare(ptx2spv_kernel *kernel, const ptx2spv_launch_description *description, launch *request);

/* module.c */

/* The address of the module's variables, which the first call puts on the device. */
ptx2spv_address module_variables(ptx2spv_module *module);

/* services.c */

/* The address of the kernel's services, ready for a launch. */
ptx2spv_address services_open(ptx2spv_kernel *kernel, const kernel_variant *prepared);

/* Of an trap_code, or of a builtin's failure. */
ptx2spv_failure services_failure_kind(uint32_t failure);

/* Takes the module's kernels off the device's list. It cannot fail. */
void services_forget(const ptx2spv_module *module);

/* Whether a kernel has failed, and whether one has printed or failed. They may be asked while kernels run. */
bool services_have_failure(const ptx2spv_device *device);
bool services_have_news(const ptx2spv_device *device);

/* Where the kernel's failure appears, for services_failure_kind(). It stays until the device next settles. */
const volatile uint32_t *services_failure_word(const ptx2spv_kernel *kernel);

/* On an idle device: sends out what kernels have printed, and defers the first failure that one has reported. */
void services_collect(ptx2spv_device *device);

#endif
