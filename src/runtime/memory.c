/* Allocates and frees memory, and finds the allocation that contains a device address or a host pointer. The device
 * keeps a sorted list for each of the two, which is searched by bisection. */
#include "runtime/device.h"
#include "support/bits.h"

#include <inttypes.h>
#include <string.h>

/* Programs that are already built have no room for members after this one. */
#define OLDEST_DESCRIPTION_BYTES (offsetof(ptx2spv_address_description, offset) + sizeof(size_t))

/* The arguments and results of the public calls here. */
typedef struct call {
    ptx2spv_device *device;
    ptx2spv_address address;
    uint64_t size;
    void *host;
} call;

/* An allocation's host pointer or its device address, whichever the list is sorted by. */
static uint64_t start_of(const allocation *entry, bool by_pointer)
{
    return by_pointer ? (uintptr_t)entry->host : entry->address;
}

/* How many allocations start at or before the place. */
static uint32_t count_up_to(const allocation_array *list, bool by_pointer, uint64_t place)
{
    uint32_t low = 0;
    uint32_t high = list->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (start_of(&list->items[middle], by_pointer) <= place)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* An allocation that overlaps the `size` bytes at `place`, or NULL. */
static allocation *find_overlap(const allocation_array *list, bool by_pointer, uint64_t place, uint64_t size)
{
    uint32_t count = count_up_to(list, by_pointer, place + size - 1);
    if (!count)
        return NULL;
    allocation *last = &list->items[count - 1];
    return place < start_of(last, by_pointer) + last->size ? last : NULL;
}

static void insert(allocation_array *list, bool by_pointer, allocation added)
{
    uint32_t position = count_up_to(list, by_pointer, start_of(&added, by_pointer));
    allocation *slot = &list->items[position];
    memmove(slot + 1, slot, (list->count++ - position) * sizeof *slot);
    *slot = added;
}

static void erase(allocation_array *list, allocation *entry)
{
    const allocation *last = &array_pop(list);
    memmove(entry, entry + 1, (size_t)(last - entry) * sizeof *entry);
}

static allocation *find_allocation(const ptx2spv_device *device, ptx2spv_address address)
{
    return find_overlap(&device->allocations, false, address, 1);
}

const allocation *device_find_pointer(const ptx2spv_device *device, const void *host)
{
    return find_overlap(&device->host_allocations, true, (uintptr_t)host, 1);
}

device_range device_find_range(const ptx2spv_device *device, ptx2spv_address address, uint64_t size)
{
    const allocation *owner = find_allocation(device, address);
    if (!owner)
        device_fail(device, PTX2SPV_ERROR_USAGE, "the address 0x%" PRIx64 " is in no allocation of the device",
                    address);
    uint64_t offset = address - owner->address;
    if (size > owner->size - offset)
        device_fail(device, PTX2SPV_ERROR_USAGE,
                    "%" PRIu64 " bytes at offset %" PRIu64 " pass the end of an allocation of %" PRIu64 " bytes", size,
                    offset, owner->size);
    return (device_range){address, size, owner->backing};
}

static bool is_found_by_pointer(const allocation *entry)
{
    return entry->kind == PTX2SPV_MEMORY_HOST || entry->kind == PTX2SPV_MEMORY_MAPPED;
}

typedef struct addition {
    ptx2spv_device *device;
    allocation added;
} addition;

static void add_allocation(void *data)
{
    addition *job = data;
    ptx2spv_device *device = job->device;
    if (find_overlap(&device->allocations, false, job->added.address, job->added.size))
        device_fail(device, PTX2SPV_ERROR_USAGE, "the device has some of the memory at 0x%" PRIx64 " already",
                    job->added.address);
    array_reserve(device->memory, &device->allocations, device->allocations.count + 1);
    array_reserve(device->memory, &device->host_allocations, device->host_allocations.count + 1);
    insert(&device->allocations, false, job->added);
    if (is_found_by_pointer(&job->added))
        insert(&device->host_allocations, true, job->added);
}

void device_add_allocation(ptx2spv_device *device, allocation added, ptx2spv_memory_kind kind)
{
    added.kind = kind;
    if (context_try(device->context, add_allocation, &(addition){device, added})) {
        device->backend->free(device, &added);
        context_rethrow(device->context);
    }
}

static allocation allocate_as(ptx2spv_device *device, uint64_t size, bool on_host, ptx2spv_memory_kind kind)
{
    if (!size)
        return (allocation){0};
    allocation added = (on_host ? device->backend->allocate_host : device->backend->allocate)(device, size);
    device_add_allocation(device, added, kind);
    return added;
}

ptx2spv_address device_allocate(ptx2spv_device *device, uint64_t size)
{
    return allocate_as(device, size, false, PTX2SPV_MEMORY_INTERNAL).address;
}

allocation device_allocate_host(ptx2spv_device *device, uint64_t size)
{
    return allocate_as(device, size, true, PTX2SPV_MEMORY_INTERNAL);
}

void device_free(ptx2spv_device *device, ptx2spv_address address)
{
    allocation *owner = find_allocation(device, address);
    if (!owner)
        return;
    device->backend->free(device, owner);
    if (is_found_by_pointer(owner))
        erase(&device->host_allocations, find_overlap(&device->host_allocations, true, (uintptr_t)owner->host, 1));
    erase(&device->allocations, owner);
}

static void allocate(void *data)
{
    call *job = data;
    job->address = allocate_as(job->device, job->size, false, PTX2SPV_MEMORY_DEVICE).address;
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
    allocation added = allocate_as(job->device, job->size, true, PTX2SPV_MEMORY_HOST);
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
    if (find_overlap(&device->host_allocations, true, (uintptr_t)job->host, job->size))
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

static void release(void *data)
{
    call *job = data;
    stream_drain(&job->device->all_streams);
    const allocation *owner = find_allocation(job->device, job->address);
    if (!owner || owner->address != job->address || owner->kind == PTX2SPV_MEMORY_INTERNAL)
        device_fail(job->device, PTX2SPV_ERROR_USAGE,
                    "the address 0x%" PRIx64 " did not come from ptx2spv_allocate(), or is free already", job->address);
    device_synchronize(job->device);
    device_free(job->device, job->address);
}

ptx2spv_status ptx2spv_free(ptx2spv_device *device, ptx2spv_address address)
{
    return address ? device_call(device, release, &(call){device, address}) : PTX2SPV_OK;
}

static ptx2spv_memory_kind find_memory(ptx2spv_device *device, bool by_pointer, uint64_t place, ptx2spv_memory *memory)
{
    os_lock(&device->lock);
    const allocation *owner =
        find_overlap(by_pointer ? &device->host_allocations : &device->allocations, by_pointer, place, 1);
    allocation found = owner ? *owner : (allocation){0};
    os_unlock(&device->lock);
    if (memory)
        *memory = (ptx2spv_memory){found.address, found.host, found.size};
    return found.kind;
}

ptx2spv_memory_kind ptx2spv_find_address(ptx2spv_device *device, ptx2spv_address address, ptx2spv_memory *memory)
{
    return find_memory(device, false, address, memory);
}

ptx2spv_memory_kind ptx2spv_find_pointer(ptx2spv_device *device, const void *host, ptx2spv_memory *memory)
{
    return find_memory(device, true, (uintptr_t)host, memory);
}

static ptx2spv_status describe(ptx2spv_device *device, bool by_pointer, uint64_t place,
                               ptx2spv_address_description *description)
{
    size_t size = description->struct_size;
    if (size < OLDEST_DESCRIPTION_BYTES)
        return context_error(device->context, PTX2SPV_ERROR_USAGE, NO_LOCATION,
                             "struct_size must be sizeof(ptx2spv_address_description), not %zu", size);
    ptx2spv_address_description found = {min_u64(size, sizeof found)};
    found.kind = find_memory(device, by_pointer, place, &found.range);
    if (found.kind != PTX2SPV_MEMORY_NONE)
        found.offset = place - (by_pointer ? (uintptr_t)found.range.host : found.range.address);
    memset(description, 0, size);
    memcpy(description, &found, found.struct_size);
    return PTX2SPV_OK;
}

ptx2spv_status ptx2spv_describe_address(ptx2spv_device *device, ptx2spv_address address,
                                        ptx2spv_address_description *description)
{
    return describe(device, false, address, description);
}

ptx2spv_status ptx2spv_describe_pointer(ptx2spv_device *device, const void *host,
                                        ptx2spv_address_description *description)
{
    return describe(device, true, (uintptr_t)host, description);
}
