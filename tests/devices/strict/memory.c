/* Memory as a discrete GPU has it. Lavapipe imports one view of some shared pages, at an address that is not aligned as
 * CUDA's are. The host gets another view of them, a copy that only flushing and invalidating keep in step, or nothing.
 */
#define _GNU_SOURCE
#include "driver.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    TYPE_LOCAL,
    TYPE_COHERENT,
    TYPE_CACHED,
    TYPE_COUNT,
    ALL_TYPES = (1 << TYPE_COUNT) - 1,
    SKEW = 64,
    STALE_BYTE = 0xab
};

typedef struct strict_memory {
    VkDeviceMemory handle;
    uint32_t type;
    VkDeviceSize size;
    uint8_t *device_view; /* NULL for the application's own pages. */
    uint8_t *host_view;
} strict_memory;

static strict_memory memories[STRICT_MAX_ALLOCATIONS];
static VkDeviceSize heap_usage[2];

static const VkPhysicalDeviceMemoryProperties offer = {
    TYPE_COUNT,
    {
        [TYPE_LOCAL] = {VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0},
        [TYPE_COHERENT] = {VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT, 1},
        [TYPE_CACHED] = {VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, 1},
    },
    2,
    {{STRICT_HEAP_BYTES, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}, {STRICT_HEAP_BYTES}},
};

void strictGetPhysicalDeviceMemoryProperties(VkPhysicalDevice physical, VkPhysicalDeviceMemoryProperties *properties)
{
    (void)physical;
    *properties = offer;
}

void strictGetPhysicalDeviceMemoryProperties2(VkPhysicalDevice physical, VkPhysicalDeviceMemoryProperties2 *properties)
{
    (void)physical;
    properties->memoryProperties = offer;
    VkPhysicalDeviceMemoryBudgetPropertiesEXT *budget = properties->pNext;
    for (uint32_t heap = 0; budget && heap < offer.memoryHeapCount; heap++) {
        budget->heapBudget[heap] = STRICT_HEAP_BYTES;
        budget->heapUsage[heap] = heap_usage[heap];
    }
}

void strictGetBufferMemoryRequirements(VkDevice device, VkBuffer buffer, VkMemoryRequirements *needs)
{
    wrapped.GetBufferMemoryRequirements(device, buffer, needs);
    needs->memoryTypeBits = ALL_TYPES;
}

void strictGetImageMemoryRequirements(VkDevice device, VkImage image, VkMemoryRequirements *needs)
{
    wrapped.GetImageMemoryRequirements(device, image, needs);
    needs->memoryTypeBits = 1 << TYPE_LOCAL;
}

VkResult strictGetMemoryHostPointerPropertiesEXT(VkDevice device, VkExternalMemoryHandleTypeFlagBits type,
                                                 const void *pointer, VkMemoryHostPointerPropertiesEXT *properties)
{
    VkResult result = wrapped.GetMemoryHostPointerPropertiesEXT(device, type, pointer, properties);
    properties->memoryTypeBits = 1 << TYPE_COHERENT;
    return result;
}

/* The entry for no handle is a free one. The lock is held. */
static strict_memory *find_memory(VkDeviceMemory handle)
{
    for (strict_memory *memory = memories; memory < memories + STRICT_MAX_ALLOCATIONS; memory++) {
        if (memory->handle == handle)
            return memory;
    }
    strict_refuse(handle ? "no such memory" : "more allocations than maxMemoryAllocationCount");
}

static strict_memory look_up(VkDeviceMemory handle)
{
    pthread_mutex_lock(&strict_lock);
    strict_memory memory = *find_memory(handle);
    pthread_mutex_unlock(&strict_lock);
    return memory;
}

static uint8_t *map_view(int file, VkDeviceSize size)
{
    uint8_t *view = mmap(NULL, size + SKEW, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (view == MAP_FAILED)
        strict_refuse("cannot map pages");
    return view + SKEW;
}

static void create_views(strict_memory *memory)
{
    int file = memfd_create("strict", MFD_CLOEXEC);
    if (file < 0 || ftruncate(file, (off_t)(memory->size + SKEW)) != 0)
        strict_refuse("cannot create pages");
    memory->device_view = map_view(file, memory->size);
    if (memory->type == TYPE_COHERENT)
        memory->host_view = map_view(file, memory->size);
    if (memory->type == TYPE_CACHED)
        memory->host_view = memset(strict_allocate(memory->size), STALE_BYTE, memory->size);
    close(file);
}

static bool imports(const VkMemoryAllocateInfo *info)
{
    const VkBaseInStructure *link = info->pNext;
    while (link && link->sType != VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT)
        link = link->pNext;
    return link;
}

static VkResult allocate(VkDevice device, VkMemoryAllocateInfo info, VkDeviceMemory *handle)
{
    strict_memory memory = {.type = info.memoryTypeIndex, .size = info.allocationSize};
    VkDeviceSize *usage = &heap_usage[offer.memoryTypes[memory.type].heapIndex];
    if (memory.size > STRICT_MAX_ALLOCATION_BYTES)
        strict_refuse("an allocation is larger than maxMemoryAllocationSize");
    if (*usage + memory.size > STRICT_HEAP_BYTES)
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    VkImportMemoryHostPointerInfoEXT import = {VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT, info.pNext,
                                               VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT};
    if (!imports(&info)) {
        create_views(&memory);
        import.pHostPointer = memory.device_view;
        info.pNext = &import;
    }
    info.memoryTypeIndex = 0;
    if (wrapped.AllocateMemory(device, &info, NULL, &memory.handle) != VK_SUCCESS)
        strict_refuse("lavapipe cannot import pages");
    *find_memory(VK_NULL_HANDLE) = memory;
    *usage += memory.size;
    *handle = memory.handle;
    strict_driver_controls.allocations++;
    return VK_SUCCESS;
}

VkResult strictAllocateMemory(VkDevice device, const VkMemoryAllocateInfo *info, const VkAllocationCallbacks *callbacks,
                              VkDeviceMemory *handle)
{
    (void)callbacks;
    pthread_mutex_lock(&strict_lock);
    VkResult result = allocate(device, *info, handle);
    pthread_mutex_unlock(&strict_lock);
    return result;
}

void strictFreeMemory(VkDevice device, VkDeviceMemory handle, const VkAllocationCallbacks *callbacks)
{
    (void)callbacks;
    if (!handle)
        return;
    pthread_mutex_lock(&strict_lock);
    strict_memory *memory = find_memory(handle);
    wrapped.FreeMemory(device, handle, NULL);
    if (memory->device_view)
        munmap(memory->device_view - SKEW, memory->size + SKEW);
    if (memory->type == TYPE_CACHED)
        free(memory->host_view);
    else if (memory->host_view)
        munmap(memory->host_view - SKEW, memory->size + SKEW);
    heap_usage[offer.memoryTypes[memory->type].heapIndex] -= memory->size;
    memory->handle = VK_NULL_HANDLE;
    strict_driver_controls.allocations--;
    pthread_mutex_unlock(&strict_lock);
}

VkResult strictMapMemory(VkDevice device, VkDeviceMemory handle, VkDeviceSize offset, VkDeviceSize size,
                         VkMemoryMapFlags flags, void **mapped)
{
    (void)device, (void)size, (void)flags;
    uint8_t *view = look_up(handle).host_view;
    if (!view)
        strict_refuse("memory that the host cannot see was mapped");
    *mapped = view + offset;
    return VK_SUCCESS;
}

void strictUnmapMemory(VkDevice device, VkDeviceMemory handle)
{
    (void)device, (void)handle;
}

static VkResult bring_in_step(uint32_t count, const VkMappedMemoryRange *ranges, bool to_device)
{
    for (const VkMappedMemoryRange *range = ranges; range < ranges + count; range++) {
        strict_memory memory = look_up(range->memory);
        VkDeviceSize end = range->size == VK_WHOLE_SIZE ? memory.size : range->offset + range->size;
        if (end > memory.size || range->offset % ATOM_BYTES || (end % ATOM_BYTES && end != memory.size))
            strict_refuse("a mapped range is not whole atoms of its memory");
        uint8_t *device_bytes = memory.device_view + range->offset;
        uint8_t *host_bytes = memory.host_view + range->offset;
        if (memory.type == TYPE_CACHED)
            memcpy(to_device ? device_bytes : host_bytes, to_device ? host_bytes : device_bytes, end - range->offset);
    }
    return VK_SUCCESS;
}

VkResult strictFlushMappedMemoryRanges(VkDevice device, uint32_t count, const VkMappedMemoryRange *ranges)
{
    (void)device;
    return bring_in_step(count, ranges, true);
}

VkResult strictInvalidateMappedMemoryRanges(VkDevice device, uint32_t count, const VkMappedMemoryRange *ranges)
{
    (void)device;
    return bring_in_step(count, ranges, false);
}
