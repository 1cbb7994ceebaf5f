/* The virtual memory of the test-only libamdhip64. The library on top of libcuda is built without this file, and so
 * stands for one that lacks these calls. */
#include "mock_hip.h"
#include "support/pages.h"

#include <stdint.h>
#include <stdlib.h>

enum {
    GRANULE = 4096
};

static bool are_granules(const void *start, size_t size)
{
    return size && ((uintptr_t)start | size) % GRANULE == 0;
}

static bool is_device(hip_location location)
{
    int count = 0;
    hipGetDeviceCount(&count);
    return location.type == ROCM_LOCATION_DEVICE && location.id >= 0 && location.id < count;
}

static bool is_device_memory(const hip_physical_properties *properties)
{
    return properties->type == ROCM_PHYSICAL_PINNED && !properties->requestedHandleType &&
           is_device(properties->location) && !properties->win32HandleMetaData && !properties->allocFlags;
}

/* Addresses belong to the process, so this looks among those of all devices. */
static object *find_overlap(object_kind kind, const char *start, size_t size)
{
    for (object *each = objects; each < objects_end; each++) {
        if (each->kind == kind && start < each->address + each->size && each->address < start + size)
            return each;
    }
    return NULL;
}

int hipMemGetAllocationGranularity(size_t *granule, const hip_physical_properties *properties, int option)
{
    ENTER;
    REQUIRE(is_device_memory(properties) && option == ROCM_SMALLEST_GRANULE);
    *granule = GRANULE;
    return ROCM_SUCCESS;
}

int hipMemAddressReserve(void **start, size_t size, size_t alignment, void *hint, unsigned long long flags)
{
    ENTER;
    REQUIRE(are_granules(hint, size) && !(alignment & (alignment - 1)) && !flags);
    *start = pages_reserve(size, alignment > GRANULE ? alignment : GRANULE, (uintptr_t)hint);
    if (!*start)
        return ROCM_OUT_OF_MEMORY;
    create((object){RESERVATION, .address = *start, .size = size});
    return ROCM_SUCCESS;
}

int hipMemAddressFree(void *start, size_t size)
{
    ENTER;
    object *reserved = find_overlap(RESERVATION, start, 1);
    bool is_valid =
        reserved && reserved->address == start && reserved->size == size && !find_overlap(MAPPING, start, size);
    destroy(is_valid ? reserved : NULL, RESERVATION);
    pages_release(start, size);
    return ROCM_SUCCESS;
}

int hipMemCreate(hip_physical *physical, size_t size, const hip_physical_properties *properties,
                 unsigned long long flags)
{
    ENTER;
    REQUIRE(are_granules(NULL, size) && is_device_memory(properties) && !flags);
    REQUIRE(properties->location.id == current_device);
    void *pages = size <= free_device_bytes() ? engine_create_pages(size) : NULL;
    if (!pages)
        return ROCM_OUT_OF_MEMORY;
    *physical = (hip_physical)create((object){PHYSICAL, .size = size, .own = pages});
    return ROCM_SUCCESS;
}

/* HIP lets the mappings outlast the handle. The runtime does not count on that, so the mock does not allow it. */
int hipMemRelease(hip_physical physical)
{
    ENTER;
    object *memory = (object *)physical;
    bool is_mapped = false;
    for (const object *each = objects; each < objects_end; each++)
        is_mapped |= each->kind == MAPPING && each->owner == memory;
    destroy(is_mapped ? NULL : memory, PHYSICAL);
    engine_destroy_pages(memory->own, memory->size);
    return ROCM_SUCCESS;
}

int hipMemMap(void *start, size_t size, size_t offset, hip_physical physical, unsigned long long flags)
{
    ENTER;
    object *memory = (object *)physical;
    REQUIRE(are_granules(start, size) && !offset && !flags && is(memory, PHYSICAL) && size <= memory->size);
    REQUIRE(find_overlap(RESERVATION, start, 1) && find_overlap(RESERVATION, (char *)start + size - 1, 1));
    REQUIRE(!find_overlap(MAPPING, start, size));
    create((object){MAPPING, .address = start, .size = size, .owner = memory});
    return ROCM_SUCCESS;
}

int hipMemUnmap(void *start, size_t size)
{
    ENTER;
    object *mapping = find_overlap(MAPPING, start, 1);
    destroy(mapping && mapping->address == start && mapping->size == size ? mapping : NULL, MAPPING);
    engine_map(current_device, start, size, NULL);
    return ROCM_SUCCESS;
}

/* Until this call, the device cannot reach a mapping. */
int hipMemSetAccess(void *start, size_t size, const hip_access *accesses, size_t count)
{
    ENTER;
    REQUIRE(count == 1 && is_device(accesses->location) && accesses->flags == ROCM_READ_WRITE);
    const object *reserved = find_overlap(RESERVATION, start, 1);
    REQUIRE(reserved && are_granules(start, size));
    if (has_fault("access_from_start"))
        REQUIRE(!find_overlap(MAPPING, reserved->address, (size_t)((char *)start - reserved->address)));
    for (char *at = start, *end = at + size; at < end;) {
        object *mapping = find_overlap(MAPPING, at, 1);
        REQUIRE(mapping && mapping->address == at && mapping->size <= (size_t)(end - at));
        REQUIRE(mapping->device == accesses->location.id);
        bool is_lost = has_fault("lost_mappings") && at != reserved->address;
        engine_map(mapping->device, at, mapping->size, (char *)mapping->owner->own + (is_lost ? GRANULE : 0));
        mapping->milliseconds = milliseconds_now();
        at += mapping->size;
    }
    return ROCM_SUCCESS;
}
