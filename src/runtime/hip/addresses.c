/* One address space and virtual memory on HIP. ROCm has both, so this checks what it offers and passes calls on. */
#include "runtime/hip/state.h"
#include "support/pages.h"

#include <inttypes.h>
#include <string.h>

enum {
    /* On gfx12, ROCm 7.2 is reported to lose stores to a mapping for up to 2 ms after it is made. */
    SETTLING_MICROSECONDS = 4000,
    TRIAL_MAPPINGS = 2,
    TRIAL_BYTES = TRIAL_MAPPINGS * GRANULE_BYTES
};

/* ROCm keeps the host from using a device's addresses, by reserving them in the process. */
static bool is_free_on_host(void *address)
{
    uint64_t start = (uintptr_t)address / GRANULE_BYTES * GRANULE_BYTES;
    uint8_t *reserved = pages_reserve(GRANULE_BYTES, GRANULE_BYTES, start);
    pages_release(reserved, GRANULE_BYTES);
    return (uintptr_t)reserved == start;
}

const char *hip_check_addresses(const ptx2spv_device *device)
{
    const hip_calls *hip = hip_enter(device);
    void *host = NULL;
    void *address = NULL;
    if (hip->HostMalloc(&host, ALLOCATION_ALIGNMENT, ROCM_PINNED))
        return "HIP gives it no pinned memory";
    bool is_same = !hip->HostGetDevicePointer(&address, host, 0) && address == host;
    hip->HostFree(host);
    if (!is_same)
        return "it has pinned memory at another address than the host";
    if (hip->Malloc(&address, ALLOCATION_ALIGNMENT))
        return "it had no memory left with which to test them";
    bool may_collide = is_free_on_host(address);
    hip->Free(address);
    return may_collide ? "the host may use its addresses for other memory" : NULL;
}

static void unify(ptx2spv_device *device)
{
    if (hip_of(device)->why_not_unified)
        device_fail(device, PTX2SPV_ERROR_MISSING_FEATURE, "%s cannot have the host's addresses: %s",
                    device->target.name, hip_of(device)->why_not_unified);
}

static ptx2spv_address reserve(ptx2spv_device *device, uint64_t size, uint64_t alignment, ptx2spv_address hint)
{
    void *start = NULL;
    const hip_calls *hip = hip_enter(device);
    int status = hip->MemAddressReserve(&start, size, alignment, hint % alignment ? NULL : hip_pointer(hint), 0);
    if (status)
        device_fail(device, PTX2SPV_ERROR_OUT_OF_MEMORY, "cannot reserve %" PRIu64 " bytes of addresses: %s", size,
                    hip->GetErrorString(status));
    if ((uintptr_t)start % alignment) {
        hip->MemAddressFree(start, size);
        device_fail(device, PTX2SPV_ERROR_DEVICE, "hipMemAddressReserve ignored an alignment of %" PRIu64 " bytes",
                    alignment);
    }
    return (uintptr_t)start;
}

static void unreserve(ptx2spv_device *device, ptx2spv_address address, uint64_t size)
{
    hip_enter(device)->MemAddressFree(hip_pointer(address), size);
}

static hip_location location_of(const ptx2spv_device *device)
{
    return (hip_location){ROCM_LOCATION_DEVICE, hip_of(device)->ordinal};
}

static hip_physical_properties own_memory(const ptx2spv_device *device)
{
    return (hip_physical_properties){ROCM_PHYSICAL_PINNED, .location = location_of(device)};
}

static void *create(ptx2spv_device *device, uint64_t size)
{
    hip_physical_properties properties = own_memory(device);
    hip_physical physical = NULL;
    hip_check_allocation(device, hip_enter(device)->MemCreate(&physical, size, &properties, 0), "hipMemCreate", size);
    return physical;
}

static void destroy(ptx2spv_device *device, void *physical, uint64_t size)
{
    (void)size;
    hip_enter(device)->MemRelease(physical);
}

/* It is always given one mapping. If one call unmaps several, ROCm 6 cannot free their addresses afterwards. */
static void unmap(ptx2spv_device *device, ptx2spv_address address, uint64_t size)
{
    hip_enter(device)->MemUnmap(hip_pointer(address), size);
}

/* ROCm 7.2 may refuse access to a mapping unless the range holds its reservation's earlier ones too. Those are in use,
 * so the device must be idle for that. */
static int grant_access(ptx2spv_device *device, ptx2spv_address address, uint64_t size)
{
    const hip_calls *hip = hip_enter(device);
    const hip_access access = {location_of(device), ROCM_READ_WRITE};
    int status = hip->MemSetAccess(hip_pointer(address), size, &access, 1);
    const allocation *reserved = index_find_reservation(device, address, 1);
    ptx2spv_address start = address;
    for (const allocation *before;
         status && start > reserved->address && (before = index_find_address(device, start - 1, 1));)
        start = before->address;
    if (start == address)
        return status;
    status = hip->DeviceSynchronize();
    return status ? status : hip->MemSetAccess(hip_pointer(start), address + size - start, &access, 1);
}

static void map_physical(ptx2spv_device *device, ptx2spv_address address, uint64_t size, void *physical)
{
    HIP_CALL(device, MemMap, hip_pointer(address), size, 0, physical, 0);
    int status = grant_access(device, address, size);
    if (status)
        unmap(device, address, size);
    hip_check(device, status, "hipMemSetAccess");
    if (strncmp(device->target.processor, "gfx12", strlen("gfx12")) == 0)
        os_sleep(SETTLING_MICROSECONDS);
}

typedef struct trial {
    ptx2spv_device *device;
    ptx2spv_address start;
    void *physical;
    unsigned mapped;
    bool works;
} trial;

/* Maps one memory at two places, writes through the first and reads through the second. */
static void run_trial(void *data)
{
    trial *job = data;
    ptx2spv_device *device = job->device;
    const uint64_t written = UINT64_C(0x600df00d7ea11eaf);
    uint64_t found = 0;
    index_make_room(device);
    job->start = reserve(device, TRIAL_BYTES, GRANULE_BYTES, 0);
    index_add(device, (allocation){job->start, TRIAL_BYTES, .kind = PTX2SPV_MEMORY_RESERVED});
    job->physical = create(device, GRANULE_BYTES);
    for (; job->mapped < TRIAL_MAPPINGS; job->mapped++) {
        ptx2spv_address address = job->start + (uint64_t)job->mapped * GRANULE_BYTES;
        index_make_room(device);
        map_physical(device, address, GRANULE_BYTES, job->physical);
        index_add(device, (allocation){address, GRANULE_BYTES, .kind = PTX2SPV_MEMORY_INTERNAL});
    }
    device_write(device, job->start, &written, sizeof written);
    device_read(device, &found, job->start + GRANULE_BYTES, sizeof found);
    job->works = found == written;
}

static bool passes_trial(ptx2spv_device *device)
{
    trial job = {device};
    context_try(device->context, run_trial, &job);
    while (job.mapped--) {
        ptx2spv_address address = job.start + (uint64_t)job.mapped * GRANULE_BYTES;
        unmap(device, address, GRANULE_BYTES);
        index_remove(device, index_find_address(device, address, 1));
    }
    if (job.physical)
        destroy(device, job.physical, GRANULE_BYTES);
    if (job.start) {
        unreserve(device, job.start, TRIAL_BYTES);
        index_remove(device, index_find_reservation(device, job.start, 1));
    }
    return job.works;
}

/* HIP calls its virtual memory a beta, so it is tried before it is offered. */
static const char *why_no_virtual_memory(ptx2spv_device *device)
{
    const hip_calls *hip = hip_enter(device);
    if (device->why_plain)
        return device->why_plain;
    if (!hip->has_virtual_memory)
        return "this libamdhip64 lacks the calls for it";
    int is_supported = 0;
    if (hip->DeviceGetAttribute(&is_supported, ROCM_HAS_VIRTUAL_MEMORY, hip_of(device)->ordinal) || !is_supported)
        return "HIP does not offer it on this device";
    size_t granule = 0;
    hip_physical_properties properties = own_memory(device);
    if (hip->MemGetAllocationGranularity(&granule, &properties, ROCM_SMALLEST_GRANULE) || !granule ||
        GRANULE_BYTES % granule)
        return "HIP's granule does not divide 2 MiB";
    return passes_trial(device) ? NULL : "a trial of HIP's failed";
}

static void probe(ptx2spv_device *device)
{
    if (hip_of(device)->has_probed_addresses)
        return;
    device->why_no_virtual_memory = why_no_virtual_memory(device);
    device->properties[PTX2SPV_PROPERTY_VIRTUAL_GRANULE_BYTES] = device->why_no_virtual_memory ? 0 : GRANULE_BYTES;
    hip_of(device)->has_probed_addresses = true;
}

const address_backend hip_addresses = {
    .probe = probe,
    .unify = unify,
    .share_host = hip_share_host,
    .reserve = reserve,
    .unreserve = unreserve,
    .create = create,
    .destroy = destroy,
    .map = map_physical,
    .unmap = unmap,
};
