/* The reference interpreter as a device. It does each piece of work at once, so there is never any to finish. */
#include "interp/interp.h"
#include "runtime/device.h"

#include <stdio.h>
#include <string.h>

typedef struct interpreted_kernel {
    executable common;
    const ir_module *module;
} interpreted_kernel;

static size_t count(arena *scratch)
{
    (void)scratch;
    return 1;
}

static void open_device(ptx2spv_device *device, size_t index)
{
    if (index)
        device_fail(device, PTX2SPV_ERROR_NO_DEVICE, "there is no device %zu: the interpreter is device 0", index);
    device->state = interp_memory_create(device->memory);
    device->target = default_options(device->context).target;
    snprintf(device->target.name, sizeof device->target.name, "reference interpreter");
}

/* Its state lies in arenas, and its arithmetic does not depend on a target. */
static void do_nothing(ptx2spv_device *device)
{
    (void)device;
}

static void describe(ptx2spv_device *device, text *out)
{
    (void)device;
    text_printf(out, "  warps: 32 threads, scheduled independently\n"
                     "  checks: bounds, alignment and deadlock\n");
}

static allocation allocate(ptx2spv_device *device, uint64_t size)
{
    return (allocation){interp_allocate(device->state, size), size};
}

static void free_memory(ptx2spv_device *device, const allocation *idle)
{
    interp_free(device->state, idle->address);
}

static void *bytes_of(const ptx2spv_device *device, device_range range)
{
    return interp_host_bytes(device->state, range.address, range.size);
}

static void write_memory(ptx2spv_device *device, device_range to, const void *from)
{
    memcpy(bytes_of(device, to), from, to.size);
}

static void read_memory(ptx2spv_device *device, void *to, device_range from)
{
    memcpy(to, bytes_of(device, from), from.size);
}

static void copy(ptx2spv_device *device, device_range to, device_range from)
{
    memcpy(bytes_of(device, to), bytes_of(device, from), to.size);
}

static void fill(ptx2spv_device *device, device_range to, uint8_t byte)
{
    memset(bytes_of(device, to), byte, to.size);
}

static executable *prepare(ptx2spv_kernel *kernel, const ptx2spv_shape *shape)
{
    (void)shape;
    if (!kernel->state) {
        ptx2spv_module *module = kernel->module;
        interpreted_kernel *prepared = arena_new(module->memory, interpreted_kernel);
        arena *memory = arena_create_child(module->memory);
        prepared->module = kernel_compile(memory, kernel, module->options, &prepared->common)->module;
        kernel->state = prepared;
    }
    return kernel->state;
}

typedef struct run {
    interp_memory *memory;
    interp_launch launch;
} run;

static void interpret(void *data)
{
    run *job = data;
    interp_run(job->memory, &job->launch);
}

static void launch_kernel(ptx2spv_kernel *kernel, executable *prepared, const launch *request)
{
    ptx2spv_device *device = kernel->module->device;
    run job = {device->state,
               {
                   .module = ((const interpreted_kernel *)prepared)->module,
                   .dynamic_shared_bytes = request->shape->dynamic_shared_bytes,
                   .stack_bytes = kernel->module->options.stack_bytes,
                   .parameters = request->parameters,
                   .variables = request->variables,
                   .services = request->services,
               }};
    memcpy(job.launch.grid, request->shape->grid, sizeof job.launch.grid);
    memcpy(job.launch.block, request->shape->block, sizeof job.launch.block);
    ptx2spv_status status = context_guard(device->context, interpret, &job);
    if (!status)
        return;
    if (status != PTX2SPV_ERROR_KERNEL)
        context_rethrow(device->context);
    /* A builtin that traps has left a better account in the services, so that goes first. */
    const char *message = device->context->error;
    message = arena_string(device_scratch(device), message, strlen(message));
    services_collect(device);
    device_defer_failure(device, message);
}

static void inspect(ptx2spv_kernel *kernel, const ptx2spv_shape *shape, ptx2spv_inspection *out)
{
    (void)shape;
    (void)out;
    device_fail(kernel->module->device, PTX2SPV_ERROR_MISSING_FEATURE, "the interpreter has no compiled code to show");
}

static void release(ptx2spv_kernel *idle)
{
    (void)idle;
}

const backend interpreter_backend = {
    .name = "the interpreter",
    .count = count,
    .open = open_device,
    .close = do_nothing,
    .probe_floats = do_nothing,
    .describe = describe,
    .allocate = allocate,
    .free = free_memory,
    .write = write_memory,
    .read = read_memory,
    .copy = copy,
    .fill = fill,
    .finish = do_nothing,
    .prepare = prepare,
    .launch = launch_kernel,
    .inspect = inspect,
    .release = release,
};
