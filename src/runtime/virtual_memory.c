/* The public API for virtual memory. It checks each call, and counts the uses of physical memory. A mapping is an
 * allocation like any other in the device's index. */
#include "runtime/device.h"
#include "support/bits.h"
#include "support/pages.h"

#include <inttypes.h>

struct ptx2spv_physical {
    ptx2spv_device *device;
    arena *memory;
    void *backing;
    uint64_t size;
    uint64_t uses; /* Its mappings, and the user's handle. */
    ptx2spv_physical *next;
    ptx2spv_physical **link;
};

/* The arguments and results of the public calls here. */
typedef struct call {
    ptx2spv_device *device;
    ptx2spv_address address;
    uint64_t size;
    uint64_t alignment;
    ptx2spv_physical *physical;
} call;

#define refuse(job, ...) device_fail((job)->device, PTX2SPV_ERROR_USAGE, __VA_ARGS__)

static uint64_t check_granules(const call *job, ptx2spv_address address)
{
    ptx2spv_device *device = job->device;
    uint64_t granule = device_query(device, PTX2SPV_PROPERTY_VIRTUAL_GRANULE_BYTES);
    if (!granule)
        device_fail(device, PTX2SPV_ERROR_MISSING_FEATURE, "%s has no virtual memory: %s", device->target.name,
                    device->why_plain ? device->why_plain : device->why_no_virtual_memory);
    if (!job->size || (job->size | address) % granule || job->size > UINT64_MAX - address)
        refuse(job, "%" PRIu64 " bytes at 0x%" PRIx64 " are not whole granules of %" PRIu64 " bytes", job->size,
               address, granule);
    return granule;
}

ptx2spv_address virtual_reserve_on_host(ptx2spv_device *device, uint64_t size, uint64_t alignment, ptx2spv_address hint)
{
    uint8_t *start = pages_reserve(size, alignment, hint);
    if (!start)
        device_fail(device, PTX2SPV_ERROR_OUT_OF_MEMORY,
                    "cannot reserve %" PRIu64 " bytes of addresses: the process may not have so many (see ulimit -v)",
                    size);
    return (uintptr_t)start;
}

void virtual_unreserve_on_host(ptx2spv_device *device, ptx2spv_address address, uint64_t size)
{
    (void)device;
    pages_release((uint8_t *)(uintptr_t)address, size);
}

static void reserve(void *data)
{
    call *job = data;
    ptx2spv_device *device = job->device;
    uint64_t granule = check_granules(job, job->address);
    if (job->alignment && !is_power_of_two(job->alignment))
        refuse(job, "an alignment of %" PRIu64 " bytes is not a power of two", job->alignment);
    index_make_room(device);
    job->address =
        device->backend->addresses->reserve(device, job->size, max_u64(job->alignment, granule), job->address);
    index_add(device, (allocation){job->address, job->size, .kind = PTX2SPV_MEMORY_RESERVED});
}

ptx2spv_status ptx2spv_reserve(ptx2spv_device *device, size_t size, size_t alignment, ptx2spv_address hint,
                               ptx2spv_address *address)
{
    call job = {device, hint, size, alignment};
    ptx2spv_status status = device_call(device, reserve, &job);
    *address = status ? 0 : job.address;
    return status;
}

static void remove_reservation(ptx2spv_device *device, const allocation *reserved)
{
    if (!reserved->is_borrowed)
        device->backend->addresses->unreserve(device, reserved->address, reserved->size);
    index_remove(device, reserved);
}

static void unreserve(void *data)
{
    call *job = data;
    const allocation *reserved = index_find_reservation(job->device, job->address, 1);
    if (!reserved || reserved->address != job->address)
        refuse(job, "the address 0x%" PRIx64 " did not come from ptx2spv_reserve(), or is free already", job->address);
    if (index_find_address(job->device, reserved->address, reserved->size))
        refuse(job, "the range at 0x%" PRIx64 " still has memory mapped in it", job->address);
    remove_reservation(job->device, reserved);
}

ptx2spv_status ptx2spv_unreserve(ptx2spv_device *device, ptx2spv_address address)
{
    return device_call(device, unreserve, &(call){device, address});
}

static void create(void *data)
{
    call *job = data;
    ptx2spv_device *device = job->device;
    check_granules(job, 0);
    /* It lies in the call's scratch until it has its memory, so that a failure leaks nothing. */
    arena *memory = arena_create_child(device_scratch(device));
    ptx2spv_physical *physical = arena_new(memory, ptx2spv_physical);
    device_check_size(device, job->size, device->properties[PTX2SPV_PROPERTY_MEMORY_BYTES]);
    void *backing = device->backend->addresses->create(device, job->size);
    arena_move(memory, device->memory);
    ptx2spv_physical **list = &device->index.physicals;
    *physical = (ptx2spv_physical){device, memory, backing, job->size, 1, *list, list};
    if (*list)
        (*list)->link = &physical->next;
    job->physical = *list = physical;
    device->index.device_bytes += job->size;
}

ptx2spv_status ptx2spv_physical_create(ptx2spv_device *device, size_t size, ptx2spv_physical **physical)
{
    call job = {device, .size = size};
    ptx2spv_status status = device_call(device, create, &job);
    *physical = job.physical;
    return status;
}

static void drop_use(ptx2spv_physical *physical)
{
    ptx2spv_device *device = physical->device;
    if (--physical->uses)
        return;
    device->backend->addresses->destroy(device, physical->backing, physical->size);
    device->index.device_bytes -= physical->size;
    *physical->link = physical->next;
    if (physical->next)
        physical->next->link = physical->link;
    arena_destroy(physical->memory);
}

void ptx2spv_physical_destroy(ptx2spv_physical *physical)
{
    if (!physical)
        return;
    ptx2spv_device *device = physical->device;
    os_lock(&device->lock);
    drop_use(physical);
    os_unlock(&device->lock);
}

/* A mapping may run from one reservation into the next. */
static void check_reserved(const call *job)
{
    for (ptx2spv_address at = job->address; at < job->address + job->size;) {
        const allocation *reserved = index_find_reservation(job->device, at, 1);
        if (!reserved)
            refuse(job, "the address 0x%" PRIx64 " is not reserved", at);
        at = reserved->address + reserved->size;
    }
}

static void map_physical(void *data)
{
    call *job = data;
    ptx2spv_device *device = job->device;
    check_granules(job, job->address);
    if (job->size > job->physical->size)
        refuse(job, "cannot map %" PRIu64 " bytes of a memory that has %" PRIu64, job->size, job->physical->size);
    check_reserved(job);
    if (index_find_address(device, job->address, job->size))
        refuse(job, "some of the range at 0x%" PRIx64 " is mapped already", job->address);
    index_make_room(device);
    device->backend->addresses->map(device, job->address, job->size, job->physical->backing);
    job->physical->uses++;
    index_add(device, (allocation){job->address, job->size, .kind = PTX2SPV_MEMORY_VIRTUAL, .physical = job->physical});
}

ptx2spv_status ptx2spv_map(ptx2spv_physical *physical, ptx2spv_address address, size_t size)
{
    return device_call(physical->device, map_physical, &(call){physical->device, address, size, .physical = physical});
}

void virtual_remove_mapping(ptx2spv_device *device, const allocation *mapping)
{
    device->backend->addresses->unmap(device, mapping->address, mapping->size);
    ptx2spv_physical *physical = mapping->physical;
    index_remove(device, mapping);
    drop_use(physical);
}

static void unmap(void *data)
{
    call *job = data;
    ptx2spv_device *device = job->device;
    check_granules(job, job->address);
    stream_drain(&device->all_streams);
    ptx2spv_address end = job->address + job->size;
    for (ptx2spv_address at = job->address; at < end;) {
        const allocation *mapping = index_find_address(device, at, 1);
        if (!mapping || !mapping->physical || mapping->address != at || mapping->size > end - at)
            refuse(job, "the range to unmap has no whole mapping at 0x%" PRIx64, at);
        at += mapping->size;
    }
    device_synchronize(device);
    for (const allocation *mapping; (mapping = index_find_address(device, job->address, job->size));)
        virtual_remove_mapping(device, mapping);
}

ptx2spv_status ptx2spv_unmap(ptx2spv_device *device, ptx2spv_address address, size_t size)
{
    return device_call(device, unmap, &(call){device, address, size});
}

void virtual_close(ptx2spv_device *device)
{
    while (device->index.physicals)
        drop_use(device->index.physicals);
    for (const allocation *reserved; (reserved = index_find_reservation(device, 0, UINT64_MAX));)
        remove_reservation(device, reserved);
}
