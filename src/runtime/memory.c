/* Device memory by address: which allocation an address lies in, and the checks that keep a copy inside it. */
#include "runtime/device.h"

#include <inttypes.h>
#include <string.h>

/* The arguments and results of the public calls here. */
typedef struct call {
    ptx2spv_device *device;
    ptx2spv_address address;
    uint64_t size;
    ptx2spv_address source;
    const void *host_source;
    void *host_destination;
    uint8_t byte;
} call;

/* How many allocations start at or before the address. */
static uint32_t count_up_to(const ptx2spv_device *device, ptx2spv_address address)
{
    uint32_t low = 0;
    uint32_t high = device->allocations.count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (device->allocations.items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static allocation *find_allocation(const ptx2spv_device *device, ptx2spv_address address)
{
    uint32_t count = count_up_to(device, address);
    if (!count)
        return NULL;
    allocation *last = &device->allocations.items[count - 1];
    return address - last->address < last->size ? last : NULL;
}

static device_range find_range(const ptx2spv_device *device, ptx2spv_address address, uint64_t size)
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

ptx2spv_address device_allocate(ptx2spv_device *device, uint64_t size)
{
    if (!size)
        return 0;
    array_reserve(device->memory, &device->allocations, device->allocations.count + 1);
    allocation added = device->backend->allocate(device, size);
    uint32_t position = count_up_to(device, added.address);
    allocation *slot = &device->allocations.items[position];
    memmove(slot + 1, slot, (device->allocations.count++ - position) * sizeof *slot);
    *slot = added;
    return added.address;
}

void device_free(ptx2spv_device *device, ptx2spv_address address)
{
    allocation *owner = find_allocation(device, address);
    if (!owner)
        return;
    device->backend->free(device, owner);
    const allocation *last = &array_pop(&device->allocations);
    memmove(owner, owner + 1, (size_t)(last - owner) * sizeof *owner);
}

void device_write(ptx2spv_device *device, ptx2spv_address to, const void *from, uint64_t size)
{
    if (size)
        device->backend->write(device, find_range(device, to, size), from);
}

void device_read(ptx2spv_device *device, void *to, ptx2spv_address from, uint64_t size)
{
    if (size)
        device->backend->read(device, to, find_range(device, from, size));
}

void device_fill(ptx2spv_device *device, ptx2spv_address to, uint8_t byte, uint64_t size)
{
    if (size)
        device->backend->fill(device, find_range(device, to, size), byte);
}

static void allocate(void *data)
{
    call *job = data;
    job->address = device_allocate(job->device, job->size);
    if (job->address)
        find_allocation(job->device, job->address)->is_users = true;
}

ptx2spv_status ptx2spv_allocate(ptx2spv_device *device, size_t size, ptx2spv_address *address)
{
    call job = {device, .size = size};
    ptx2spv_status status = device_call(device, allocate, &job);
    *address = job.address;
    return status;
}

static void release(void *data)
{
    call *job = data;
    const allocation *owner = find_allocation(job->device, job->address);
    if (!owner || owner->address != job->address || !owner->is_users)
        device_fail(job->device, PTX2SPV_ERROR_USAGE,
                    "the address 0x%" PRIx64 " did not come from ptx2spv_allocate(), or is free already", job->address);
    device_settle(job->device);
    device_free(job->device, job->address);
}

ptx2spv_status ptx2spv_free(ptx2spv_device *device, ptx2spv_address address)
{
    return address ? device_call(device, release, &(call){device, address}) : PTX2SPV_OK;
}

static void copy_to_device(void *data)
{
    call *job = data;
    device_write(job->device, job->address, job->host_source, job->size);
}

ptx2spv_status ptx2spv_copy_to_device(ptx2spv_device *device, ptx2spv_address to, const void *from, size_t size)
{
    return device_call(device, copy_to_device, &(call){device, to, size, .host_source = from});
}

static void copy_to_host(void *data)
{
    call *job = data;
    device_wait(job->device);
    device_read(job->device, job->host_destination, job->address, job->size);
}

ptx2spv_status ptx2spv_copy_to_host(ptx2spv_device *device, void *to, ptx2spv_address from, size_t size)
{
    return device_call(device, copy_to_host, &(call){device, from, size, .host_destination = to});
}

static void copy_on_device(void *data)
{
    call *job = data;
    device_range to = find_range(job->device, job->address, job->size);
    device_range from = find_range(job->device, job->source, job->size);
    if (to.address - from.address < job->size || from.address - to.address < job->size)
        device_fail(job->device, PTX2SPV_ERROR_USAGE, "the source and the destination of a copy overlap");
    job->device->backend->copy(job->device, to, from);
}

ptx2spv_status ptx2spv_copy_on_device(ptx2spv_device *device, ptx2spv_address to, ptx2spv_address from, size_t size)
{
    return size ? device_call(device, copy_on_device, &(call){device, to, size, .source = from}) : PTX2SPV_OK;
}

static void fill(void *data)
{
    call *job = data;
    device_fill(job->device, job->address, job->byte, job->size);
}

ptx2spv_status ptx2spv_fill(ptx2spv_device *device, ptx2spv_address to, uint8_t byte, size_t size)
{
    return device_call(device, fill, &(call){device, to, size, .byte = byte});
}
