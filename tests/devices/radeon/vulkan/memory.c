/* Device memory and buffers. */
#include "vulkan/driver.h"

enum {
    BUFFER_ALIGNMENT = 16
};

struct VkDeviceMemory_T {
    region pages;
    VkMemoryType type;
    bool is_imported;
};

static _Atomic VkDeviceSize usage[VK_MAX_MEMORY_HEAPS];

VkDeviceSize heap_usage(uint32_t heap)
{
    return usage[heap];
}

static uint32_t types_with(VkMemoryPropertyFlags flags)
{
    const VkPhysicalDeviceMemoryProperties *memory = &description()->memory;
    uint32_t types = 0;
    for (uint32_t i = 0; i < memory->memoryTypeCount; i++)
        types |= (uint32_t)((memory->memoryTypes[i].propertyFlags & flags) == flags) << i;
    return types;
}

static VkResult allocate_memory(VkDevice device, const VkMemoryAllocateInfo *info,
                                const VkAllocationCallbacks *callbacks, VkDeviceMemory *memory)
{
    const VkPhysicalDeviceMemoryProperties *all = &description()->memory;
    const VkImportMemoryHostPointerInfoEXT *import =
        find_structure(info, VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT);
    VkMemoryType type = all->memoryTypes[info->memoryTypeIndex];
    VkDeviceSize size = info->allocationSize;
    if (size > all->memoryHeaps[type.heapIndex].size - usage[type.heapIndex])
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    region pages = import ? (region){map_region(WINDOW_FAR, import->pHostPointer, size), size, import->pHostPointer}
                          : allocate_region(WINDOW_FAR, size);
    if (!pages.host)
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    usage[type.heapIndex] += size;
    *memory = duplicate(&(struct VkDeviceMemory_T){pages, type, import}, sizeof **memory);
    return VK_SUCCESS;
}

static void free_memory(VkDevice device, VkDeviceMemory memory, const VkAllocationCallbacks *callbacks)
{
    if (!memory)
        return;
    (memory->is_imported ? unmap_region : free_region)(memory->pages.address);
    usage[memory->type.heapIndex] -= memory->pages.size;
    free(memory);
}

static VkResult map_memory(VkDevice device, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size,
                           VkMemoryMapFlags flags, void **pointer)
{
    if (!(memory->type.propertyFlags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT))
        return VK_ERROR_MEMORY_MAP_FAILED;
    *pointer = memory->pages.host + offset;
    return VK_SUCCESS;
}

static VkResult describe_host_pointer(VkDevice device, VkExternalMemoryHandleTypeFlagBits kind, const void *pointer,
                                      VkMemoryHostPointerPropertiesEXT *properties)
{
    properties->memoryTypeBits = types_with(VK_MEMORY_PROPERTY_HOST_CACHED_BIT);
    return VK_SUCCESS;
}

static VkResult create_buffer(VkDevice device, const VkBufferCreateInfo *info, const VkAllocationCallbacks *callbacks,
                              VkBuffer *buffer)
{
    /* RADV's limit. */
    if (info->size > UINT32_MAX)
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    *buffer = duplicate(&(struct VkBuffer_T){.size = info->size}, sizeof **buffer);
    return VK_SUCCESS;
}

static void destroy_buffer(VkDevice device, VkBuffer buffer, const VkAllocationCallbacks *callbacks)
{
    free(buffer);
}

static void get_requirements(VkDevice device, VkBuffer buffer, VkMemoryRequirements *requirements)
{
    *requirements = (VkMemoryRequirements){align_up(buffer->size, BUFFER_ALIGNMENT), BUFFER_ALIGNMENT, types_with(0)};
}

static VkResult bind_buffer(VkDevice device, VkBuffer buffer, VkDeviceMemory memory, VkDeviceSize offset)
{
    if (!region_holds(&memory->pages, memory->pages.address + offset, buffer->size))
        give_up("a buffer is bound past the end of its memory");
    buffer->memory = (region){memory->pages.address + offset, buffer->size, memory->pages.host + offset};
    return VK_SUCCESS;
}

static VkDeviceAddress get_address(VkDevice device, const VkBufferDeviceAddressInfo *info)
{
    return info->buffer->memory.address;
}

const offered_function memory_functions[] = {
    OFFER(AllocateMemory, allocate_memory),
    OFFER(BindBufferMemory, bind_buffer),
    OFFER(CreateBuffer, create_buffer),
    OFFER(DestroyBuffer, destroy_buffer),
    OFFER(FreeMemory, free_memory),
    OFFER(GetBufferDeviceAddress, get_address),
    OFFER(GetBufferMemoryRequirements, get_requirements),
    OFFER(GetMemoryHostPointerPropertiesEXT, describe_host_pointer),
    OFFER(MapMemory, map_memory),
    {NULL},
};
