/* Opening a device, and waiting for it. */
#include "runtime/device.h"

#include <stdio.h>
#include <string.h>

enum {
    DEFAULT_SERVICE_BYTES = 8 << 20,
    MAX_SERVICE_BYTES = 1 << 30
};

/* The arguments and results of the public calls here. */
typedef struct call {
    ptx2spv_context *context;
    ptx2spv_backend backend;
    size_t number;
    arena *memory;
    ptx2spv_device *device;
    const char *description;
} call;

ptx2spv_status device_call(ptx2spv_device *device, void (*body)(void *data), void *data)
{
    ptx2spv_status status = context_guard(device->context, body, data);
    arena_destroy(device->scratch);
    device->scratch = NULL;
    return status;
}

arena *device_scratch(ptx2spv_device *device)
{
    if (!device->scratch)
        device->scratch = arena_create(device->context);
    return device->scratch;
}

static const backend *find_backend(ptx2spv_context *context, ptx2spv_backend which)
{
    switch (which) {
    case PTX2SPV_BACKEND_VULKAN:
        return &vulkan_backend;
    case PTX2SPV_BACKEND_INTERPRETER:
        return &interpreter_backend;
    case PTX2SPV_BACKEND_HIP:
        context_fail(context, PTX2SPV_ERROR_UNSUPPORTED, NO_LOCATION,
                     "the HIP back end is not offered yet; AMD GPUs run through the Vulkan one");
    }
    context_fail(context, PTX2SPV_ERROR_USAGE, NO_LOCATION, "there is no back end %d", (int)which);
}

static void count_devices(void *data)
{
    call *job = data;
    job->memory = arena_create(job->context);
    job->number = find_backend(job->context, job->backend)->count(job->memory);
}

ptx2spv_status ptx2spv_device_count(ptx2spv_context *context, ptx2spv_backend which, size_t *count)
{
    call job = {context, which};
    ptx2spv_status status = context_guard(context, count_devices, &job);
    arena_destroy(job.memory);
    *count = job.number;
    return status;
}

static void create_device(void *data)
{
    call *job = data;
    const backend *chosen = find_backend(job->context, job->backend);
    job->memory = arena_create(job->context);
    job->device = arena_new(job->memory, ptx2spv_device);
    *job->device = (ptx2spv_device){.context = job->context, .memory = job->memory, .backend = chosen};
    for (unsigned which = 0; which < SERVICE_COUNT; which++)
        job->device->services[which].capacity = DEFAULT_SERVICE_BYTES;
}

static void open_device(void *data)
{
    call *job = data;
    job->device->backend->open(job->device, job->number);
}

ptx2spv_status ptx2spv_device_open(ptx2spv_context *context, ptx2spv_backend which, size_t index,
                                   ptx2spv_device **device)
{
    *device = NULL;
    call job = {context, which, index};
    ptx2spv_status status = context_guard(context, create_device, &job);
    if (status) {
        arena_destroy(job.memory);
        return status;
    }
    status = device_call(job.device, open_device, &job);
    if (status)
        ptx2spv_device_destroy(job.device);
    else
        *device = job.device;
    return status;
}

static void finish(void *data)
{
    ptx2spv_device *device = data;
    device->backend->finish(device);
}

void ptx2spv_device_destroy(ptx2spv_device *device)
{
    if (!device)
        return;
    /* All queued work touches an allocation or a module, and destroying a module has waited already. */
    if (device->allocations.count)
        device_call(device, finish, device);
    array_for_each (&device->allocations, each)
        device->backend->free(device, each);
    device->backend->close(device);
    arena_destroy(device->memory);
}

const char *ptx2spv_device_name(const ptx2spv_device *device)
{
    return device->target.name;
}

static void describe(void *data)
{
    call *job = data;
    text out = {.memory = job->device->memory};
    job->device->backend->describe(job->device, &out);
    job->description = text_string(&out);
}

ptx2spv_status ptx2spv_device_describe(ptx2spv_device *device, const char **description)
{
    call job = {.device = device};
    ptx2spv_status status = device_call(device, describe, &job);
    *description = job.description;
    return status;
}

static void probe_floats(void *data)
{
    ptx2spv_device *device = data;
    device->backend->probe_floats(device);
}

ptx2spv_status ptx2spv_options_set_device(ptx2spv_options *options, ptx2spv_device *device)
{
    ptx2spv_status status = device_call(device, probe_floats, device);
    if (!status)
        options->target = device->target;
    return status;
}

ptx2spv_status ptx2spv_device_set_limit(ptx2spv_device *device, ptx2spv_limit limit, size_t bytes)
{
    if (limit != PTX2SPV_LIMIT_PRINTF_BYTES && limit != PTX2SPV_LIMIT_HEAP_BYTES)
        return context_error(device->context, PTX2SPV_ERROR_USAGE, NO_LOCATION, "there is no limit %d", (int)limit);
    service which = limit == PTX2SPV_LIMIT_HEAP_BYTES ? SERVICE_HEAP : SERVICE_PRINTF;
    if (bytes > MAX_SERVICE_BYTES)
        return context_error(device->context, PTX2SPV_ERROR_USAGE, NO_LOCATION,
                             "the %s buffer has at most %d bytes, not %zu", service_names[which], MAX_SERVICE_BYTES,
                             bytes);
    if (device->services[which].address)
        return context_error(device->context, PTX2SPV_ERROR_USAGE, NO_LOCATION,
                             "the %s buffer is in use; set its size before the first kernel that needs it",
                             service_names[which]);
    device->services[which].capacity = (uint32_t)bytes;
    return PTX2SPV_OK;
}

void device_defer_failure(ptx2spv_device *device, const char *message)
{
    if (!device->failure[0])
        snprintf(device->failure, sizeof device->failure, "%s", message);
}

void device_settle(ptx2spv_device *device)
{
    device->backend->finish(device);
    services_collect(device);
}

void device_wait(ptx2spv_device *device)
{
    device_settle(device);
    if (!device->failure[0])
        return;
    memcpy(device->context->error, device->failure, sizeof device->failure);
    device->context->status = PTX2SPV_ERROR_KERNEL;
    device->failure[0] = '\0';
    context_rethrow(device->context);
}

static void wait_for(void *device)
{
    device_wait(device);
}

ptx2spv_status ptx2spv_wait(ptx2spv_device *device)
{
    return device_call(device, wait_for, device);
}
