/* The device interface. A back end provides memory and launches, in the order in which they are asked for. The checks,
 * modules, variables and services above it are common to all. Everything here fails by context_fail(). */
#ifndef RUNTIME_DEVICE_H
#define RUNTIME_DEVICE_H

#include "compiler/compile.h"

#include <ptx2spv/runtime.h>

enum {
    ALLOCATION_ALIGNMENT = 256
};

typedef struct allocation {
    ptx2spv_address address;
    uint64_t size;
    void *backing; /* The back end's. */
    bool is_users; /* From ptx2spv_allocate(). */
} allocation;

/* Some bytes of one allocation, and at least one. */
typedef struct device_range {
    ptx2spv_address address;
    uint64_t size;
    void *backing;
} device_range;

typedef ARRAY(source_location) location_array;

/* A kernel, ready for launches of some shapes. A back end's own structure starts with this one. */
typedef struct executable {
    bool needs_variables;
    bool needs_services;
    uint32_t services;    /* A bit for each service. */
    location_array traps; /* A device reports a trap's line alone; these give the rest of its place. */
} executable;

typedef struct launch {
    const ptx2spv_shape *shape;
    const uint8_t *parameters;
    uint64_t number; /* Among the device's launches, from 1. */
    ptx2spv_address variables;
    ptx2spv_address services;
} launch;

typedef struct backend {
    const char *name;
    bool runs_spirv;
    size_t (*count)(arena *scratch);
    /* Sets the device's `state` and `target`. `close` follows even when this fails, and cannot fail itself. */
    void (*open)(ptx2spv_device *device, size_t index);
    void (*close)(ptx2spv_device *device);
    /* Fills in `target.floats`, which may cost a launch. */
    void (*probe_floats)(ptx2spv_device *device);
    void (*describe)(ptx2spv_device *device, text *out);

    allocation (*allocate)(ptx2spv_device *device, uint64_t size);
    void (*free)(ptx2spv_device *device, const allocation *idle);
    void (*write)(ptx2spv_device *device, device_range to, const void *from);
    void (*read)(ptx2spv_device *device, void *to, device_range from);
    void (*copy)(ptx2spv_device *device, device_range to, device_range from);
    void (*fill)(ptx2spv_device *device, device_range to, uint8_t byte);
    void (*finish)(ptx2spv_device *device);

    /* What it makes is kept in the kernel's `state`, until `release`. */
    executable *(*prepare)(ptx2spv_kernel *kernel, const ptx2spv_shape *shape);
    void (*launch)(ptx2spv_kernel *kernel, executable *prepared, const launch *request);
    void (*inspect)(ptx2spv_kernel *kernel, const ptx2spv_shape *shape, ptx2spv_inspection *out);
    void (*release)(ptx2spv_kernel *idle);
} backend;

extern const backend vulkan_backend;
extern const backend interpreter_backend;

/* A buffer that serves all of a device's kernels. It is allocated when one first needs it. */
typedef struct service_buffer {
    ptx2spv_address address;
    uint32_t capacity;
} service_buffer;

struct ptx2spv_device {
    ptx2spv_context *context;
    arena *memory;
    arena *scratch; /* See device_scratch(). */
    const backend *backend;
    void *state;
    target target;
    uint64_t launch_count;
    ARRAY(allocation) allocations; /* By address. */
    service_buffer services[SERVICE_COUNT];
    ARRAY(ptx2spv_kernel *) unchecked; /* Launched with services since those were last collected. */
    char failure[MESSAGE_CAPACITY];    /* The first of a kernel's since the last wait, or empty. */
};

struct ptx2spv_module {
    ptx2spv_device *device;
    arena *memory;
    const ptx2spv_program *program; /* NULL for stored SPIR-V. */
    ptx2spv_options options;
    const reflection *stored;
    u32_array stored_spirv;
    ARRAY(ptx2spv_kernel *) kernels; /* By number. NULL until it is looked up. */
    const reflected_variables *variables;
    ptx2spv_address variables_allocation;
    ptx2spv_address variables_address; /* 0 until they are first needed. */
};

struct ptx2spv_kernel {
    ptx2spv_module *module;
    size_t index;
    const kernel_signature *signature;
    uint8_t *parameters; /* Where a launch gathers its arguments. */
    void *state;
    ptx2spv_address services;
    const executable *unchecked; /* What was launched, while the kernel is in its device's list of that name. */
};

/* device.c */

/* Runs the body of a public call. */
ptx2spv_status device_call(ptx2spv_device *device, void (*body)(void *data), void *data);

/* Memory that lasts until the public call returns. */
arena *device_scratch(ptx2spv_device *device);

#define device_fail(device, status, ...) context_fail((device)->context, status, NO_LOCATION, __VA_ARGS__)

/* Keeps a kernel's failure, as context_error() worded it, for the next wait. */
void device_defer_failure(ptx2spv_device *device, const char *message);

/* Finishes the queued work and collects its services. A kernel's failure stays deferred. */
void device_settle(ptx2spv_device *device);
void device_wait(ptx2spv_device *device);

/* memory.c. Only device_free() needs the device to be idle. It accepts 0, and cannot fail. */

ptx2spv_address device_allocate(ptx2spv_device *device, uint64_t size);
void device_free(ptx2spv_device *device, ptx2spv_address address);
void device_write(ptx2spv_device *device, ptx2spv_address to, const void *from, uint64_t size);
void device_read(ptx2spv_device *device, void *to, ptx2spv_address from, uint64_t size);
void device_fill(ptx2spv_device *device, ptx2spv_address to, uint8_t byte, uint64_t size);

/* module.c */

/* The address of the module's variables, which the first call puts on the device. */
ptx2spv_address module_variables(ptx2spv_module *module);

/* The kernel lifted and optimised in `memory`, with `options.target` as complete as the kernel needs. What `prepared`
 * gets lasts as long as the module. */
compilation *kernel_compile(arena *memory, const ptx2spv_kernel *kernel, ptx2spv_options options, executable *prepared);

/* services.c */

/* The address of the kernel's services, ready for a launch. */
ptx2spv_address services_open(ptx2spv_kernel *kernel, const executable *prepared);

/* Sends out what kernels have printed, and defers the first failure that one has reported. */
void services_collect(ptx2spv_device *device);

#endif
