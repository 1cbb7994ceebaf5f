/* Allocations, imports of host memory, and the host's view of them. */
#include "card.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    STALE_BYTE = 0xab,
    MAPS_INODE_FIELD = 4
};

static VkMemoryType type_of(VkDeviceMemory memory)
{
    return design()->memory.memoryTypes[memory->type];
}

/* amdgpu takes only pages that are writable, private and of no file. A line of the kernel's list reads
 * "start-end rw-p offset device inode name". */
static bool is_anonymous(const void *pointer, uint64_t size)
{
    FILE *list = fopen("/proc/self/maps", "re");
    if (!list)
        give_up("cannot read /proc/self/maps: %m");
    uint64_t next = (uintptr_t)pointer;
    uint64_t end = next + size;
    char *line = NULL;
    for (size_t capacity = 0; next < end && getline(&line, &capacity, list) > 0;) {
        char *rest;
        uint64_t start = strtoull(line, &rest, 16);
        uint64_t stop = strtoull(rest + 1, &rest, 16);
        if (stop <= next)
            continue;
        const char *inode = line;
        for (int field = 0; field < MAPS_INODE_FIELD; field++)
            inode += strcspn(inode, " ") + 1;
        if (start > next || strncmp(rest, " rw", 3) != 0 || rest[4] != 'p' || strtoull(inode, NULL, 10))
            break;
        next = stop;
    }
    free(line);
    fclose(list);
    return next >= end;
}

static void check_host_pointer(VkDevice device, VkExternalMemoryHandleTypeFlagBits kind, const void *pointer)
{
    require(device_of(device)->has_imports, "VK_EXT_external_memory_host", "an extension is used that is not enabled");
    if (kind != HOST_HANDLE)
        give_up("the only handles that are modelled are host allocations");
    require((uintptr_t)pointer % HOST_PAGE_BYTES == 0, "VkImportMemoryHostPointerInfoEXT-pHostPointer-01749",
            "a host pointer is not aligned to minImportedHostPointerAlignment");
}

VkResult modelGetMemoryHostPointerPropertiesEXT(VkDevice device, VkExternalMemoryHandleTypeFlagBits kind,
                                                const void *pointer, VkMemoryHostPointerPropertiesEXT *properties)
{
    check_host_pointer(device, kind, pointer);
    properties->memoryTypeBits = design()->import_types;
    return VK_SUCCESS;
}

static void check_allocation(VkDeviceMemory memory, uint64_t chosen)
{
    const opened_device *device = memory->device;
    uint64_t size = memory->pages.size;
    bool is_replayable = memory->flags & VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT;
    require(memory->type < design()->memory.memoryTypeCount, "vkAllocateMemory-pAllocateInfo-01714",
            "there is no such memory type");
    require(size, "VkMemoryAllocateInfo-allocationSize-07897", "an allocation is empty");
    require(size <= design()->max_allocation_bytes, "maxMemoryAllocationSize", "an allocation is too large");
    require(size <= design()->memory.memoryHeaps[type_of(memory).heapIndex].size,
            "vkAllocateMemory-pAllocateInfo-01713", "an allocation is larger than its heap");
    require(device->allocation_count < design()->max_allocations, "vkAllocateMemory-maxMemoryAllocationCount-04101",
            "there are too many allocations");
    require(device->has_device_coherence ||
                !(type_of(memory).propertyFlags & VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD),
            "vkAllocateMemory-deviceCoherentMemory-02790", "deviceCoherentMemory is not enabled");
    require(device->has_addresses || !(memory->flags & VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT),
            "VkMemoryAllocateInfo-flags-03331", "bufferDeviceAddress is not enabled");
    require(device->has_capture_replay || !is_replayable, "VkMemoryAllocateInfo-flags-03330",
            "bufferDeviceAddressCaptureReplay is not enabled");
    require(is_replayable || !chosen, "VkMemoryAllocateInfo-opaqueCaptureAddress-03329",
            "an address is chosen for memory that is not replayable");
    if (!memory->is_imported)
        return;
    require(!chosen, "VkMemoryAllocateInfo-pNext-03332", "an address is chosen for imported memory");
    require(design()->import_types >> memory->type & 1, "VkMemoryAllocateInfo-memoryTypeIndex-01744",
            "host memory is imported as a type that cannot hold it");
    require(size % HOST_PAGE_BYTES == 0, "VkMemoryAllocateInfo-allocationSize-01745",
            "an import's size is not a multiple of minImportedHostPointerAlignment");
}

static uint64_t skew_of(VkDeviceMemory memory)
{
    bool is_exact = memory->is_imported || memory->flags & VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT;
    return is_exact ? 0 : design()->skew;
}

static VkResult give_pages(VkDeviceMemory memory, uint64_t chosen)
{
    card *owner = memory->device->card;
    region *pages = &memory->pages;
    uint64_t skew = skew_of(memory);
    if (memory->is_imported && !is_anonymous(pages->host, pages->size))
        return VK_ERROR_INVALID_EXTERNAL_HANDLE;
    uint64_t address = place(owner, align_up(skew + pages->size, HOST_PAGE_BYTES),
                             memory->flags & VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT, chosen, NULL);
    if (!address)
        return VK_ERROR_INVALID_OPAQUE_CAPTURE_ADDRESS;
    uint8_t *host = memory->is_imported ? pages->host : allocate_pages(skew + pages->size);
    if (!host) {
        release_addresses(&owner->addresses, address);
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    }
    *pages = (region){address + skew, pages->size, host + skew, memory};
    map_addresses(&owner->addresses, *pages);
    return VK_SUCCESS;
}

/* Returns false if the heap is then over its size. */
static bool account(VkDeviceMemory memory, int sign)
{
    uint32_t heap = type_of(memory).heapIndex;
    memory->device->allocation_count += (uint32_t)sign;
    if (design()->allocation_tally)
        *design()->allocation_tally += (uint32_t)sign;
    _Atomic uint64_t *usage = &memory->device->card->heap_usage[heap];
    *usage += (uint64_t)sign * memory->pages.size;
    return *usage <= design()->memory.memoryHeaps[heap].size;
}

VkResult modelAllocateMemory(VkDevice device, const VkMemoryAllocateInfo *info, const VkAllocationCallbacks *callbacks,
                             VkDeviceMemory *allocated)
{
    const VkImportMemoryHostPointerInfoEXT *import =
        find_structure(info, VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT);
    const VkMemoryAllocateFlagsInfo *flags = find_structure(info, VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO);
    const VkMemoryOpaqueCaptureAddressAllocateInfo *replay =
        find_structure(info, VK_STRUCTURE_TYPE_MEMORY_OPAQUE_CAPTURE_ADDRESS_ALLOCATE_INFO);
    uint64_t chosen = replay ? replay->opaqueCaptureAddress : 0;
    if (import)
        check_host_pointer(device, import->handleType, import->pHostPointer);
    VkDeviceMemory memory = allocate(sizeof *memory);
    *memory = (struct VkDeviceMemory_T){device_of(device),
                                        {0, info->allocationSize, import ? import->pHostPointer : NULL},
                                        info->memoryTypeIndex,
                                        flags ? flags->flags : 0,
                                        import};
    check_allocation(memory, chosen);
    VkResult result = account(memory, 1) ? give_pages(memory, chosen) : VK_ERROR_OUT_OF_DEVICE_MEMORY;
    if (result == VK_SUCCESS) {
        *allocated = memory;
        return result;
    }
    account(memory, -1);
    free(memory);
    return result;
}

/* A sparse buffer may outlive the memory that is bound to it, which is then unbound. */
void modelFreeMemory(VkDevice device, VkDeviceMemory memory, const VkAllocationCallbacks *callbacks)
{
    if (!memory)
        return;
    region pages = memory->pages;
    address_map *addresses = &memory->device->card->addresses;
    require(memory->device->handle == device, "vkFreeMemory-memory-parent", "memory is freed on another device");
    require(!memory->pending_binds || memory->device->is_lost, "vkFreeMemory-memory-00677",
            "memory is freed while a sparse binding waits");
    /* Meanwhile amdgpu would have failed every submission. */
    require(!memory->is_imported || !msync(pages.host, pages.size, MS_ASYNC), "VkImportMemoryHostPointerInfoEXT",
            "host memory was unmapped before its import was freed");
    release_addresses(addresses, pages.address);
    for (region bound = {0}; (bound = next_mapping_of(addresses, memory, bound.address)).size;)
        map_addresses(addresses, (region){bound.address, bound.size});
    if (!memory->is_imported)
        munmap(pages.host - skew_of(memory), skew_of(memory) + pages.size);
    if (memory->decoy)
        munmap(memory->decoy, pages.size);
    account(memory, -1);
    free(memory->host_view);
    free(memory);
}

uint64_t modelGetDeviceMemoryOpaqueCaptureAddress(VkDevice device, const VkDeviceMemoryOpaqueCaptureAddressInfo *info)
{
    require(device_of(device)->has_capture_replay, "vkGetDeviceMemoryOpaqueCaptureAddress-None-03334",
            "bufferDeviceAddressCaptureReplay is not enabled");
    require(info->memory->flags & VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT,
            "vkGetDeviceMemoryOpaqueCaptureAddress-pInfo-10727", "the memory is not replayable");
    require(info->memory->flags & VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT,
            "VkDeviceMemoryOpaqueCaptureAddressInfo-memory-03336", "the memory was allocated with no device address");
    return info->memory->pages.address;
}

VkResult modelMapMemory(VkDevice device, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size,
                        VkMemoryMapFlags flags, void **pointer)
{
    VkMemoryPropertyFlags properties = type_of(memory).propertyFlags;
    region pages = memory->pages;
    require(properties & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT, "vkMapMemory-memory-00682",
            "memory that the host cannot see is mapped");
    require(!memory->is_mapped, "vkMapMemory-memory-00678", "memory is mapped twice");
    require(region_holds(&pages, pages.address + offset, size == VK_WHOLE_SIZE ? 1 : size), "vkMapMemory-size-00681",
            "a mapping reaches past the end of its memory");
    if (!(properties & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) && !memory->host_view)
        memory->host_view = memset(allocate(pages.size), STALE_BYTE, pages.size);
    memory->is_mapped = true;
    *pointer = (memory->host_view ? memory->host_view : pages.host) + offset;
    return VK_SUCCESS;
}

struct memory_map_info {
    VkBaseInStructure header;
    VkMemoryMapFlags flags;
    VkDeviceMemory memory;
    VkDeviceSize offset;
    VkDeviceSize size;
};

/* As on RADV, whatever was at the address is replaced. */
VkResult map_memory_placed(VkDevice device, const struct memory_map_info *info, void **pointer)
{
    const VkBaseInStructure *placed = find_structure(info, (VkStructureType)1000272002);
    VkDeviceMemory memory = info->memory;
    if (info->flags != 1)
        give_up("vkMapMemory2KHR is modelled only with VK_MEMORY_MAP_PLACED_BIT_EXT");
    require(device_of(device)->has_placed_maps, "VkMemoryMapInfo-flags-09569", "memoryMapPlaced is not enabled");
    require(placed, "VkMemoryMapInfo-flags-09570", "a placed mapping has no address");
    void *address = *(void *const *)(placed + 1);
    require(!info->offset && info->size == VK_WHOLE_SIZE, "VkMemoryMapInfo-flags-09572",
            "only a part of a memory is placed");
    require(memory->pages.size % HOST_PAGE_BYTES == 0, "VkMemoryMapInfo-flags-09651",
            "a placed memory is not whole pages");
    require(!memory->is_imported, "VkMemoryMapInfo-flags-09575", "imported memory is placed");
    require((uintptr_t)address % HOST_PAGE_BYTES == 0, "VkMemoryMapPlacedInfoEXT-pPlacedAddress-09577",
            "a placed mapping's address is not aligned");
    if (mremap(memory->pages.host, memory->pages.size, memory->pages.size, MREMAP_MAYMOVE | MREMAP_FIXED, address) ==
        MAP_FAILED)
        return VK_ERROR_MEMORY_MAP_FAILED;
    memory->pages.host = address;
    map_addresses(&memory->device->card->addresses, memory->pages);
    return modelMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, pointer);
}

void modelUnmapMemory(VkDevice device, VkDeviceMemory memory)
{
    require(memory->is_mapped, "vkUnmapMemory-memory-00689", "memory is unmapped that is not mapped");
    memory->is_mapped = false;
}

static VkResult bring_in_step(uint32_t count, const VkMappedMemoryRange *ranges, bool to_device)
{
    uint32_t atom = design()->atom_bytes;
    for (const VkMappedMemoryRange *range = ranges; range < ranges + count; range++) {
        VkDeviceMemory memory = range->memory;
        uint64_t size = memory->pages.size;
        uint64_t end = range->size == VK_WHOLE_SIZE ? size : range->offset + range->size;
        require(memory->is_mapped, "VkMappedMemoryRange-memory-00684",
                "a mapped range is of memory that is not mapped");
        require(end <= size && range->offset % atom == 0 && (end % atom == 0 || end == size),
                "VkMappedMemoryRange-size-01390", "a mapped range is not whole atoms of its memory");
        if (!memory->host_view)
            continue;
        uint8_t *device_bytes = memory->pages.host + range->offset;
        uint8_t *host_bytes = memory->host_view + range->offset;
        memcpy(to_device ? device_bytes : host_bytes, to_device ? host_bytes : device_bytes, end - range->offset);
    }
    return VK_SUCCESS;
}

VkResult modelFlushMappedMemoryRanges(VkDevice device, uint32_t count, const VkMappedMemoryRange *ranges)
{
    return bring_in_step(count, ranges, true);
}

VkResult modelInvalidateMappedMemoryRanges(VkDevice device, uint32_t count, const VkMappedMemoryRange *ranges)
{
    return bring_in_step(count, ranges, false);
}
