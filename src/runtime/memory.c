/* Allocates and frees memory, and checks ranges of it. */
#include "runtime/device.h"
#include "support/bits.h"

#include <inttypes.h>

/* The arguments and results of the public calls here. */
typedef struct call {
    ptx2spv_device *device;
    ptx2spv_address address;
    uint64_t size;
    void *host;
} call;

void device_check_range(const ptx2spv_device *device, ptx2spv_address address, uint64_t size)
{
    const allocation *first = index_find_address(device, address, 1);
    if (!first)
        device_fail(device, PTX2SPV_ERROR_USAGE, "the address 0x%" PRIx64 " is in no allocation of the device",
                    address);
    uint64_t offset = address - first->address;
    uint64_t extent = first->size;
    while (first->physical && size > extent - offset) {
        const allocation *next = index_find_address(device, first->address + extent, 1);
        if (!next || !next->physical)
            break;
        extent += next->size;
    }
    if (size > extent - offset)
        device_fail(device, PTX2SPV_ERROR_USAGE,
                    "%" PRIu64 " bytes at offset %" PRIu64 " pass the end of an allocation of %" PRIu64 " bytes", size,
                    offset, extent);
}

device_range device_first_piece(const ptx2spv_device *device, ptx2spv_address address, uint64_t size)
{
    const allocation *owner = index_find_address(device, address, 1);
    device_range range = {address, min_u64(size, owner->size - (address - owner->address)), owner->backing};
    return device->backend->first_piece ? device->backend->first_piece(device, range) : range;
}

typedef struct addition {
    ptx2spv_device *device;
    allocation added;
} addition;

static void add_allocation(void *data)
{
    addition *job = data;
    ptx2spv_device *device = job->device;
    if (index_find_address(device, job->added.address, job->added.size))
        device_fail(device, PTX2SPV_ERROR_USAGE, "the device has some of the memory at 0x%" PRIx64 " already",
                    job->added.address);
    index_add(device, job->added);
}

void device_add_allocation(ptx2spv_device *device, allocation added, ptx2spv_memory_kind kind)
{
    added.kind = kind;
    if (context_try(device->context, add_allocation, &(addition){device, added})) {
        device->backend->free(device, &added);
        context_rethrow(device->context);
    }
}

void device_check_size(const ptx2spv_device *device, uint64_t size, uint64_t limit)
{
    if (size > limit)
        device_fail(device, PTX2SPV_ERROR_OUT_OF_MEMORY,
                    "cannot allocate %" PRIu64 " bytes for %s: there are only %" PRIu64 " in all", size,
                    device->target.name, limit);
}

typedef enum memory_place {
    ON_DEVICE,
    ON_HOST,
    PINNED
} memory_place;

static allocation allocate_as(ptx2spv_device *device, uint64_t size, memory_place place, ptx2spv_memory_kind kind)
{
    if (!size)
        return (allocation){0};
    const backend *runner = device->backend;
    allocation added =
        place == ON_DEVICE ? runner->allocate(device, size) : runner->allocate_host(device, size, place == PINNED);
    device_add_allocation(device, added, kind);
    return added;
}

ptx2spv_address device_allocate(ptx2spv_device *device, uint64_t size)
{
    return allocate_as(device, size, ON_DEVICE, PTX2SPV_MEMORY_INTERNAL).address;
}

allocation device_allocate_host(ptx2spv_device *device, uint64_t size)
{
    return allocate_as(device, size, ON_HOST, PTX2SPV_MEMORY_INTERNAL);
}

allocation device_allocate_pinned(ptx2spv_device *device, uint64_t size)
{
    return allocate_as(device, size, PINNED, PTX2SPV_MEMORY_INTERNAL);
}

void device_free(ptx2spv_device *device, ptx2spv_address address)
{
    const allocation *owner = index_find_address(device, address, 1);
    if (!owner)
        return;
    device->backend->free(device, owner);
    index_remove(device, owner);
}

void device_free_all(ptx2spv_device *device)
{
    for (const allocation *last; (last = index_find_address(device, 0, UINT64_MAX));) {
        if (last->physical)
            virtual_remove_mapping(device, last);
        else
            device_free(device, last->address);
    }
    virtual_close(device);
}

static void allocate(void *data)
{
    call *job = data;
    job->address = allocate_as(job->device, job->size, ON_DEVICE, PTX2SPV_MEMORY_DEVICE).address;
}

ptx2spv_status ptx2spv_allocate(ptx2spv_device *device, size_t size, ptx2spv_address *address)
{
    call job = {device, .size = size};
    ptx2spv_status status = device_call(device, allocate, &job);
    *address = job.address;
    return status;
}

static void allocate_host(void *data)
{
    call *job = data;
    allocation added = allocate_as(job->device, job->size, PINNED, PTX2SPV_MEMORY_HOST);
    job->address = added.address;
    job->host = added.host;
}

ptx2spv_status ptx2spv_allocate_host(ptx2spv_device *device, size_t size, void **host, ptx2spv_address *address)
{
    call job = {device, .size = size};
    ptx2spv_status status = device_call(device, allocate_host, &job);
    *host = job.host;
    *address = job.address;
    return status;
}

static void map_host(void *data)
{
    call *job = data;
    ptx2spv_device *device = job->device;
    if (!device->properties[PTX2SPV_PROPERTY_MAPS_HOST_MEMORY])
        device_fail(device, PTX2SPV_ERROR_MISSING_FEATURE,
                    "%s cannot reach memory that it did not allocate; use ptx2spv_allocate_host()",
                    device->target.name);
    if (!job->host || !job->size || job->size > UINTPTR_MAX - (uintptr_t)job->host)
        device_fail(device, PTX2SPV_ERROR_USAGE, "cannot map %" PRIu64 " bytes at %p", job->size, job->host);
    if (index_find_pointer(device, job->host, job->size))
        device_fail(device, PTX2SPV_ERROR_USAGE, "some of the memory at %p is pinned or mapped already", job->host);
    allocation added = device->backend->map_host(device, job->host, job->size);
    device_add_allocation(device, added, PTX2SPV_MEMORY_MAPPED);
    job->address = added.address;
}

ptx2spv_status ptx2spv_map_host(ptx2spv_device *device, void *host, size_t size, ptx2spv_address *address)
{
    call job = {device, .size = size, .host = host};
    ptx2spv_status status = device_call(device, map_host, &job);
    *address = job.address;
    return status;
}

static void wait_until_idle(void *data)
{
    ptx2spv_device *device = data;
    stream_drain(&device->all_streams);
    device_synchronize(device);
}

/* A lost device lets go of memory too, since the host's pages and addresses will be used again. */
static void release(void *data)
{
    call *job = data;
    ptx2spv_context *context = job->device->context;
    ptx2spv_status waited = context_try(context, wait_until_idle, job->device);
    if (waited && waited != PTX2SPV_ERROR_DEVICE)
        context_rethrow(context);
    const allocation *owner = index_find_address(job->device, job->address, 1);
    if (!owner || owner->address != job->address || owner->kind == PTX2SPV_MEMORY_INTERNAL || owner->physical)
        device_fail(job->device, PTX2SPV_ERROR_USAGE,
                    "the address 0x%" PRIx64 " did not come from ptx2spv_allocate(), or is free already", job->address);
    device_free(job->device, job->address);
    if (waited)
        context_rethrow(context);
}

ptx2spv_status ptx2spv_free(ptx2spv_device *device, ptx2spv_address address)
{
    return address ? device_call(device, release, &(call){device, address}) : PTX2SPV_OK;
}
