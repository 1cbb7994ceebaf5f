/* Virtual memory: reserved addresses, physical memory, and the mappings between them. None of these belongs to a
 * context, so they outlast a reset. */
#include "cuda/driver/memory.h"

#include <pthread.h>

/* Unmapping waits for the device, which the lock of objects must not be held for. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static CUresult unlock_mappings(CUresult result)
{
    pthread_mutex_unlock(&lock);
    return result;
}

#define EXCLUSIVE(result) STARTED((pthread_mutex_lock(&lock), unlock_mappings(result)))

/* In CUDA a reservation is no device's. Ours is made on one, and shared with each other that maps memory in it. */
typedef struct reservation {
    object base;
    size_t size;
    cuda_device *owner;
    bool is_shared_with[MAX_DEVICES];
} reservation;

typedef struct physical {
    object base;
    cuda_device *device;
    ptx2spv_physical *backing;
    CUmemAllocationProp properties;
    size_t retained; /* How many more times the program must release it. */
    size_t mappings;
} physical;

static cuda_device *device_at_location(CUmemLocation location)
{
    return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? device_at(location.id) : NULL;
}

static CUresult reserve(CUdeviceptr *address, size_t size, size_t alignment, CUdeviceptr hint)
{
    cuda_device *device = current_context() ? current_context()->device : device_at(0);
    ptx2spv_address start;
    TRY(GIVE(address, 0));
    /* CUDA asks only for whole pages of the host, but nothing can be mapped in less than a granule. */
    size_t granule = device_property(device, PTX2SPV_PROPERTY_VIRTUAL_GRANULE_BYTES) ?: 1;
    if (size % HOST_PAGE_BYTES || hint % HOST_PAGE_BYTES)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(result_of(
        NULL, ptx2spv_reserve(device->backing, size + -size % granule, alignment, hint % granule ? 0 : hint, &start)));
    reservation *added = create_unowned_object(sizeof *added, KIND_RESERVATION, start);
    added->size = size;
    added->owner = device;
    return GIVE(address, start);
}

EXPORT CUresult cuMemAddressReserve(CUdeviceptr *address, size_t size, size_t alignment, CUdeviceptr hint,
                                    unsigned long long flags)
{
    return EXCLUSIVE(flags ? CUDA_ERROR_INVALID_VALUE : reserve(address, size, alignment, hint));
}

static CUresult unreserve(reservation *reserved, size_t size)
{
    if (!reserved || reserved->size != size)
        return CUDA_ERROR_INVALID_VALUE;
    for (CUdevice i = 0; device_at(i); i++) {
        if (reserved->is_shared_with[i])
            TRY(result_of(NULL, ptx2spv_unreserve(device_at(i)->backing, reserved->base.key)));
        reserved->is_shared_with[i] = false;
    }
    return THEN(result_of(NULL, ptx2spv_unreserve(reserved->owner->backing, reserved->base.key)),
                destroy_object(reserved));
}

EXPORT CUresult cuMemAddressFree(CUdeviceptr address, size_t size)
{
    return EXCLUSIVE(unreserve(find_keyed_object(KIND_RESERVATION, NULL, address), size));
}

/* Allocators ask for a file descriptor in case they later export the memory, so only the export is refused. */
static CUresult check_properties(const CUmemAllocationProp *properties)
{
    if (!properties || properties->type != CU_MEM_ALLOCATION_TYPE_PINNED || !properties->location.type)
        return CUDA_ERROR_INVALID_VALUE;
    if (properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
        return ptx2spv_cuda_refuse("virtual memory on the host");
    if (properties->requestedHandleTypes & ~CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR || properties->allocFlags.usage)
        return ptx2spv_cuda_refuse("virtual memory with that handle type or usage");
    return device_at_location(properties->location) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

static CUresult give_granule(size_t *granule, const CUmemAllocationProp *properties)
{
    TRY(check_properties(properties));
    const cuda_device *device = device_at_location(properties->location);
    size_t bytes = device_property(device, PTX2SPV_PROPERTY_VIRTUAL_GRANULE_BYTES);
    /* With no virtual memory this reservation fails, and that says why. */
    return bytes ? GIVE(granule, bytes) : result_of(NULL, ptx2spv_reserve(device->backing, 0, 0, 0, &(uint64_t){0}));
}

EXPORT CUresult cuMemGetAllocationGranularity(size_t *granule, const CUmemAllocationProp *properties,
                                              CUmemAllocationGranularity_flags option)
{
    return STARTED((unsigned)option > CU_MEM_ALLOC_GRANULARITY_RECOMMENDED ? CUDA_ERROR_INVALID_VALUE
                                                                           : give_granule(granule, properties));
}

static CUresult create(CUmemGenericAllocationHandle *handle, size_t size, const CUmemAllocationProp *properties)
{
    TRY(THEN(GIVE(handle, 0), check_properties(properties)));
    cuda_device *device = device_at_location(properties->location);
    ptx2spv_physical *backing;
    TRY(result_of(NULL, ptx2spv_physical_create(device->backing, size, &backing)));
    physical *memory = create_object(sizeof *memory, KIND_PHYSICAL, NULL, NULL);
    *memory = (physical){memory->base, device, backing, *properties, .retained = 1};
    return GIVE(handle, address_of(memory));
}

EXPORT CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size, const CUmemAllocationProp *properties,
                            unsigned long long flags)
{
    return EXCLUSIVE(flags ? CUDA_ERROR_INVALID_VALUE : create(handle, size, properties));
}

/* NULL unless the program still holds the handle. */
static physical *physical_of(CUmemGenericAllocationHandle handle)
{
    physical *memory = find_keyed_object(KIND_PHYSICAL, NULL, handle);
    return memory && memory->retained ? memory : NULL;
}

static void drop_physical_if_unused(physical *memory)
{
    if (memory->retained || memory->mappings)
        return;
    ptx2spv_physical_destroy(memory->backing);
    destroy_object(memory);
}

static CUresult release(physical *memory)
{
    if (!memory)
        return CUDA_ERROR_INVALID_VALUE;
    memory->retained--;
    drop_physical_if_unused(memory);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    return EXCLUSIVE(release(physical_of(handle)));
}

EXPORT CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *properties,
                                                       CUmemGenericAllocationHandle handle)
{
    return EXCLUSIVE(physical_of(handle) ? GIVE(properties, physical_of(handle)->properties)
                                         : CUDA_ERROR_INVALID_VALUE);
}

/* Checks that no device has a mapping in the range, and lets this one use the reservations there. */
static CUresult claim(cuda_device *device, CUdeviceptr address, size_t size)
{
    size_t granule = device_property(device, PTX2SPV_PROPERTY_VIRTUAL_GRANULE_BYTES);
    for (size_t offset = 0; offset < size; offset += granule) {
        located_memory found = locate(address + offset, CU_MEMORYTYPE_DEVICE);
        if (found.kind != PTX2SPV_MEMORY_RESERVED)
            return CUDA_ERROR_INVALID_VALUE;
        reservation *reserved = find_keyed_object(KIND_RESERVATION, NULL, found.whole.address);
        if (reserved->owner == device || reserved->is_shared_with[device->ordinal])
            continue;
        if (!device->is_unified || !reserved->owner->is_unified)
            return ptx2spv_cuda_refuse(
                "mapping memory at addresses that were reserved while another device was current");
        TRY(result_of(NULL, ptx2spv_share(device->backing, reserved->owner->backing, found.whole.address)));
        reserved->is_shared_with[device->ordinal] = true;
    }
    return CUDA_SUCCESS;
}

static CUresult map_memory(CUdeviceptr address, size_t size, physical *memory)
{
    TRY(memory ? claim(memory->device, address, size) : CUDA_ERROR_INVALID_VALUE);
    ptx2spv_memory reserved = locate(address, CU_MEMORYTYPE_DEVICE).whole;
    TRY(result_of(NULL, ptx2spv_map(memory->backing, address, size)));
    mapping *added = create_unowned_object(sizeof *added, KIND_MAPPING, address);
    added->size = size;
    added->memory = memory;
    added->reserved = reserved;
    memory->mappings++;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                         unsigned long long flags)
{
    return EXCLUSIVE(offset || flags ? CUDA_ERROR_INVALID_VALUE : map_memory(address, size, physical_of(handle)));
}

static mapping *mapping_at(CUdeviceptr start)
{
    return find_keyed_object(KIND_MAPPING, NULL, start);
}

mapping *mapping_of(const located_memory *memory)
{
    return memory->kind == PTX2SPV_MEMORY_VIRTUAL ? mapping_at(memory->whole.address) : NULL;
}

static mapping *mapping_around(CUdeviceptr address)
{
    located_memory memory = locate(address, CU_MEMORYTYPE_DEVICE);
    return mapping_of(&memory);
}

static CUresult check_whole_mappings(CUdeviceptr address, size_t size)
{
    size_t offset = 0;
    while (offset < size && mapping_at(address + offset))
        offset += mapping_at(address + offset)->size;
    return size && offset == size ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult unmap(CUdeviceptr address, size_t size)
{
    TRY(check_whole_mappings(address, size));
    for (CUdeviceptr at = address; at < address + size;) {
        mapping *mapped = mapping_at(at);
        physical *memory = mapped->memory;
        TRY(result_of(NULL, ptx2spv_unmap(memory->device->backing, at, mapped->size)));
        at += mapped->size;
        destroy_object(mapped);
        memory->mappings--;
        drop_physical_if_unused(memory);
    }
    return CUDA_SUCCESS;
}

EXPORT CUresult cuMemUnmap(CUdeviceptr address, size_t size)
{
    return EXCLUSIVE(unmap(address, size));
}

static CUresult grant(mapping *mapped, CUmemAccessDesc access)
{
    const cuda_device *device = device_at_location(access.location);
    if (!device || (access.flags && access.flags != CU_MEM_ACCESS_FLAGS_PROT_READ &&
                    access.flags != CU_MEM_ACCESS_FLAGS_PROT_READWRITE))
        return CUDA_ERROR_INVALID_VALUE;
    if (device != mapped->memory->device)
        return access.flags ? ptx2spv_cuda_refuse("access to another device's memory") : CUDA_SUCCESS;
    mapped->access = access.flags;
    return CUDA_SUCCESS;
}

static CUresult set_access(CUdeviceptr address, size_t size, const CUmemAccessDesc *grants, size_t count)
{
    TRY(grants && count ? check_whole_mappings(address, size) : CUDA_ERROR_INVALID_VALUE);
    for (CUdeviceptr at = address; at < address + size; at += mapping_at(at)->size) {
        for (size_t i = 0; i < count; i++)
            TRY(grant(mapping_at(at), grants[i]));
    }
    return CUDA_SUCCESS;
}

EXPORT CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc *grants, size_t count)
{
    return EXCLUSIVE(set_access(address, size, grants, count));
}

static CUresult give_access(unsigned long long *flags, const CUmemLocation *location, const mapping *mapped)
{
    if (!mapped || !location || !device_at_location(*location))
        return CUDA_ERROR_INVALID_VALUE;
    return GIVE(flags, device_at_location(*location) == mapped->memory->device ? (unsigned)mapped->access : 0);
}

EXPORT CUresult cuMemGetAccess(unsigned long long *flags, const CUmemLocation *location, CUdeviceptr address)
{
    return EXCLUSIVE(give_access(flags, location, mapping_around(address)));
}

static CUresult retain(CUmemGenericAllocationHandle *handle, const mapping *mapped)
{
    TRY(mapped ? GIVE(handle, address_of(mapped->memory)) : CUDA_ERROR_INVALID_VALUE);
    mapped->memory->retained++;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *address)
{
    return EXCLUSIVE(retain(handle, mapping_around(address_of(address))));
}
