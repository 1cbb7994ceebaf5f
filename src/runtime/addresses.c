/* Puts a device into one address space with the host and with other devices, or keeps its addresses apart from theirs,
 * and copies between devices. */
#include "runtime/device.h"
#include "support/bits.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MAX_SEPARATE_NUMBER = 31,
    RELAY_BYTES = 16 << 20 /* How much of a copy between devices is on the host at a time. */
};

/* The arguments of the public calls here. */
typedef struct call {
    ptx2spv_device *device;
    unsigned number;
    const ptx2spv_device *owner;
    ptx2spv_address address;
    ptx2spv_address_description shared;
    uint64_t size;
} call;

void device_need_own_addresses(const ptx2spv_device *device, const char *action)
{
    if (device->target.address_offset)
        device_fail(device, PTX2SPV_ERROR_USAGE,
                    "cannot %s: the addresses of %s were unified or separated, and stored modules use a device's own",
                    action, device->target.name);
}

static void check_unused(const ptx2spv_device *device)
{
    if (device->is_adopted)
        device_fail(device, PTX2SPV_ERROR_MISSING_FEATURE, "%s keeps the addresses that the application knows",
                    device->target.name);
    if (device->index.by_address.root || device->index.reservations.root || device->has_loaded_module)
        device_fail(device, PTX2SPV_ERROR_USAGE,
                    "a device's addresses can change only before it has memory or modules");
}

static void unify(void *data)
{
    ptx2spv_device *device = data;
    if (device->is_unified)
        return;
    check_unused(device);
    if (device->why_plain)
        device_fail(device, PTX2SPV_ERROR_MISSING_FEATURE, "%s cannot have the host's addresses: %s",
                    device->target.name, device->why_plain);
    device->backend->addresses->unify(device);
    device->properties[PTX2SPV_PROPERTY_UNIFIED_ADDRESSES] = device->is_unified = true;
}

ptx2spv_status ptx2spv_device_unify_addresses(ptx2spv_device *device)
{
    return device_call(device, unify, device);
}

static void keep(void *data)
{
    ptx2spv_device *device = data;
    if (device->is_unified)
        device_fail(device, PTX2SPV_ERROR_USAGE, "the device's addresses are unified already");
    device->why_plain = "it was told to keep its own";
}

ptx2spv_status ptx2spv_device_keep_addresses(ptx2spv_device *device)
{
    return device_call(device, keep, device);
}

static void separate(void *data)
{
    call *job = data;
    ptx2spv_device *device = job->device;
    if (job->number > MAX_SEPARATE_NUMBER)
        device_fail(device, PTX2SPV_ERROR_USAGE, "a device's number is at most %d, not %u", MAX_SEPARATE_NUMBER,
                    job->number);
    if (device->is_unified)
        device_fail(device, PTX2SPV_ERROR_USAGE, "separate a device's addresses before unifying them");
    check_unused(device);
    device->is_separated = true;
    if (device->backend->addresses->separate)
        device->backend->addresses->separate(device, job->number);
}

ptx2spv_status ptx2spv_device_separate_addresses(ptx2spv_device *device, unsigned number)
{
    return device_call(device, separate, &(call){device, number});
}

static bool can_share(const ptx2spv_device *device)
{
    return device->is_separated && device->is_unified;
}

static void share(void *data)
{
    call *job = data;
    ptx2spv_device *device = job->device;
    ptx2spv_memory range = job->shared.range;
    if (!can_share(device) || !can_share(job->owner) || device->backend != job->owner->backend)
        device_fail(device, PTX2SPV_ERROR_USAGE,
                    "only devices of one back end that were separated and unified can share addresses");
    if (job->shared.offset || (job->shared.kind != PTX2SPV_MEMORY_HOST && job->shared.kind != PTX2SPV_MEMORY_RESERVED))
        device_fail(device, PTX2SPV_ERROR_USAGE,
                    "the address 0x%" PRIx64 " did not come from ptx2spv_allocate_host() or ptx2spv_reserve()",
                    job->address);
    if (index_find_address(device, range.address, range.size) ||
        index_find_reservation(device, range.address, range.size))
        device_fail(device, PTX2SPV_ERROR_USAGE, "the device has the range at 0x%" PRIx64 " already", range.address);
    if (job->shared.kind == PTX2SPV_MEMORY_RESERVED)
        index_add(device, (allocation){range.address, range.size, .kind = job->shared.kind, .is_borrowed = true});
    else
        device_add_allocation(device, device->backend->addresses->share_host(device, range.host, range.size),
                              PTX2SPV_MEMORY_MAPPED);
}

/* The owner may have mapped memory at the start of its reservation, so that is looked for first. */
static void describe_shared(ptx2spv_device *owner, call *job)
{
    os_lock(&owner->lock);
    const allocation *found = index_find_reservation(owner, job->address, 1);
    found = found ? found : index_find_address(owner, job->address, 1);
    if (found)
        job->shared = (ptx2spv_address_description){
            0, found->kind, {found->address, found->host, found->size}, job->address - found->address};
    os_unlock(&owner->lock);
}

ptx2spv_status ptx2spv_share(ptx2spv_device *device, ptx2spv_device *owner, ptx2spv_address address)
{
    call job = {device, .owner = owner, .address = address};
    describe_shared(owner, &job);
    return device_call(device, share, &job);
}

static void check_range(void *data)
{
    const call *job = data;
    device_check_range(job->device, job->address, job->size);
}

ptx2spv_status ptx2spv_copy_between_devices(ptx2spv_device *to_device, ptx2spv_address to, ptx2spv_device *from_device,
                                            ptx2spv_address from, size_t size)
{
    if (!size)
        return PTX2SPV_OK;
    ptx2spv_status status = PTX2SPV_OK;
    if (to_device == from_device) {
        status = ptx2spv_copy_on_device(to_device, to, from, size);
        return status ? status : ptx2spv_stream_wait(&to_device->stream);
    }
    status = device_call(to_device, check_range, &(call){to_device, .address = to, .size = size});
    if (!status)
        status = device_call(from_device, check_range, &(call){from_device, .address = from, .size = size});
    void *relay = status ? NULL : malloc(min_u64(size, RELAY_BYTES));
    if (!status && !relay)
        return context_error(to_device->context, PTX2SPV_ERROR_OUT_OF_MEMORY, NO_LOCATION, "out of memory");
    for (size_t done = 0; done < size && !status; done += RELAY_BYTES) {
        size_t part = min_u64(size - done, RELAY_BYTES);
        status = ptx2spv_copy_to_host(from_device, relay, from + done, part);
        if (!status)
            status = ptx2spv_copy_to_device(to_device, to + done, relay, part);
    }
    free(relay);
    return status ? status : ptx2spv_stream_wait(&to_device->stream);
}
