/* Creates buffers, and chooses a memory type for each kind from a table of preferred and required properties. It does
 * not assume that the host can map device-local memory, or that a device address is a host pointer. */
#include "runtime/vulkan/state.h"

#define TRANSFER_USAGE (VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT)
#define KERNEL_USAGE (TRANSFER_USAGE | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT)
#define IMPORT_TYPE VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT

enum {
    LOCAL = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
    VISIBLE = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT,
    COHERENT = VISIBLE | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
    CACHED = VISIBLE | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, /* The host reads uncached memory very slowly. */
    PLAIN = LOCAL | COHERENT | CACHED /* Types with any other property need a feature that we do not enable. */
};

/* Vulkan promises that some type has LOCAL, and that some type has COHERENT. */
static const struct kind_rules {
    VkBufferUsageFlags usage;
    VkMemoryPropertyFlags preferred;
    VkMemoryPropertyFlags required;
    VkMemoryPropertyFlags mapped_with;
} rules[] = {
    [BUFFER_DEVICE] = {KERNEL_USAGE, LOCAL, LOCAL, COHERENT | CACHED},
    [BUFFER_HOST] = {KERNEL_USAGE, COHERENT | CACHED, COHERENT, COHERENT},
    [BUFFER_SPILLED] = {KERNEL_USAGE, LOCAL, 0, COHERENT | CACHED},
    [BUFFER_STAGING] = {TRANSFER_USAGE, CACHED, VISIBLE, VISIBLE},
    [BUFFER_IMPORTED] = {KERNEL_USAGE, COHERENT | CACHED, COHERENT, UINT32_MAX},
};

/* Vulkan lists the faster of two types first. A heap may be full, so each type that fits is tried. */
static VkResult allocate_memory(vulkan_device *gpu, const struct kind_rules *kind, VkMemoryRequirements needs,
                                VkMemoryAllocateInfo *info, VkDeviceMemory *memory)
{
    if (gpu->memory.driver_allocation_count >= gpu->properties.core.limits.maxMemoryAllocationCount)
        return VK_ERROR_TOO_MANY_OBJECTS;
    const VkPhysicalDeviceMemoryProperties *offer = &gpu->properties.memory;
    const VkMemoryPropertyFlags choices[] = {kind->preferred, kind->required};
    info->allocationSize = needs.size;
    for (const VkMemoryPropertyFlags *wanted = choices; wanted < choices + COUNT_OF(choices); wanted++) {
        for (uint32_t index = 0; index < offer->memoryTypeCount; index++) {
            const VkMemoryType *type = &offer->memoryTypes[index];
            if (!(needs.memoryTypeBits >> index & 1) || *wanted & ~type->propertyFlags ||
                type->propertyFlags & ~(VkMemoryPropertyFlags)PLAIN ||
                needs.size > offer->memoryHeaps[type->heapIndex].size)
                continue;
            needs.memoryTypeBits &= ~(1U << index);
            info->memoryTypeIndex = index;
            VkDeviceMemory allocated;
            if (gpu->vk.AllocateMemory(gpu->device, info, NULL, &allocated) == VK_SUCCESS) {
                *memory = allocated;
                gpu->memory.driver_allocation_count++;
                return VK_SUCCESS;
            }
        }
    }
    return VK_ERROR_OUT_OF_DEVICE_MEMORY;
}

VkDeviceMemory vulkan_choose_memory(vulkan_device *gpu, VkMemoryRequirements needs)
{
    VkDeviceMemory memory = VK_NULL_HANDLE;
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO};
    vulkan_try(gpu, allocate_memory(gpu, &rules[BUFFER_SPILLED], needs, &info, &memory), "allocate an image");
    return memory;
}

void vulkan_free_memory(vulkan_device *gpu, VkDeviceMemory memory)
{
    gpu->memory.driver_allocation_count -= memory != VK_NULL_HANDLE;
    gpu->vk.FreeMemory(gpu->device, memory, NULL);
}

VkDeviceAddress vulkan_buffer_address(const vulkan_device *gpu, VkBuffer buffer)
{
    VkBufferDeviceAddressInfo info = {VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, .buffer = buffer};
    return gpu->vk.GetBufferDeviceAddress(gpu->device, &info);
}

static VkResult narrow_to_import(vulkan_device *gpu, const void *host, uint64_t size, VkMemoryRequirements *needs)
{
    VkMemoryHostPointerPropertiesEXT pointer = {VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT};
    VkResult result = gpu->vk.GetMemoryHostPointerPropertiesEXT(gpu->device, IMPORT_TYPE, host, &pointer);
    needs->memoryTypeBits &= needs->size <= size ? pointer.memoryTypeBits : 0;
    needs->size = size;
    return result;
}

static VkResult give_memory(vulkan_device *gpu, vulkan_buffer *buffer, uint64_t size, void *host)
{
    const struct kind_rules *kind = &rules[buffer->kind];
    bool has_address = kind->usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    VkImportMemoryHostPointerInfoEXT import = {VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT, NULL, IMPORT_TYPE,
                                               host};
    VkMemoryAllocateFlagsInfo addressable = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, host ? &import : NULL,
                                             VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, has_address ? &addressable : NULL};
    VkMemoryRequirements needs;
    gpu->vk.GetBufferMemoryRequirements(gpu->device, buffer->buffer, &needs);
    VkResult result = host ? narrow_to_import(gpu, host, size, &needs) : VK_SUCCESS;
    if (result == VK_SUCCESS)
        result = allocate_memory(gpu, kind, needs, &info, &buffer->memory);
    if (result == VK_SUCCESS)
        result = gpu->vk.BindBufferMemory(gpu->device, buffer->buffer, buffer->memory, 0);
    if (result != VK_SUCCESS)
        return result;
    if (has_address)
        buffer->address = vulkan_buffer_address(gpu, buffer->buffer);
    void *mapped = host;
    if (!(kind->mapped_with & ~gpu->properties.memory.memoryTypes[info.memoryTypeIndex].propertyFlags))
        result = gpu->vk.MapMemory(gpu->device, buffer->memory, 0, VK_WHOLE_SIZE, 0, &mapped);
    buffer->mapped = mapped;
    return result;
}

VkResult vulkan_create_buffer(vulkan_device *gpu, vulkan_buffer *buffer, uint64_t size, void *host)
{
    VkExternalMemoryBufferCreateInfo external = {VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, NULL,
                                                 IMPORT_TYPE};
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, host ? &external : NULL, .size = size,
                               .usage = rules[buffer->kind].usage};
    VkBuffer created;
    VkResult result = gpu->vk.CreateBuffer(gpu->device, &info, NULL, &created);
    if (result != VK_SUCCESS)
        return result;
    buffer->buffer = created;
    result = give_memory(gpu, buffer, size, host);
    if (result != VK_SUCCESS)
        vulkan_destroy_buffer(gpu, buffer);
    return result;
}

void vulkan_destroy_buffer(vulkan_device *gpu, vulkan_buffer *buffer)
{
    if (buffer->kind != BUFFER_ADOPTED) {
        gpu->vk.DestroyBuffer(gpu->device, buffer->buffer, NULL);
        vulkan_free_memory(gpu, buffer->memory);
    }
    *buffer = (vulkan_buffer){buffer->kind};
}
