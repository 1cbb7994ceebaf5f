/* Buffers and their memory. Kernels' memory is device-local and never mapped, so nothing depends on the host being able
 * to see it, or on what its addresses look like. */
#include "runtime/vulkan/state.h"
#include "support/bits.h"

#include <inttypes.h>

#define TRANSFER_USAGE (VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT)

/* Types with any other property need a feature that we do not enable. */
#define PLAIN_PROPERTIES                                                         \
    (VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT | VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | \
     VK_MEMORY_PROPERTY_HOST_COHERENT_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT)

typedef struct buffer_kind {
    VkBufferUsageFlags usage;
    VkMemoryPropertyFlags preferred;
    VkMemoryPropertyFlags required;
} buffer_kind;

static const buffer_kind for_kernels = {
    TRANSFER_USAGE | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT,
    VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
};

/* Reading uncached memory is very slow. */
static const buffer_kind for_staging = {
    TRANSFER_USAGE,
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT,
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT,
};

void vulkan_destroy_buffer(vulkan_device *gpu, vulkan_buffer *buffer)
{
    gpu->vk.DestroyBuffer(gpu->device, buffer->buffer, NULL);
    gpu->vk.FreeMemory(gpu->device, buffer->memory, NULL);
    buffer->buffer = VK_NULL_HANDLE;
    buffer->memory = VK_NULL_HANDLE;
}

/* Vulkan lists the faster of two types first. A heap may be full, so each type that fits is tried. */
static VkResult allocate_memory(vulkan_device *gpu, vulkan_buffer *buffer, const buffer_kind *kind,
                                VkMemoryPropertyFlags wanted)
{
    VkMemoryRequirements needs;
    gpu->vk.GetBufferMemoryRequirements(gpu->device, buffer->buffer, &needs);
    VkMemoryAllocateFlagsInfo addressable = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                             .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    bool has_address = kind->usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    const VkPhysicalDeviceMemoryProperties *memory = &gpu->properties.memory;
    for (uint32_t index = 0; index < memory->memoryTypeCount; index++) {
        const VkMemoryType *type = &memory->memoryTypes[index];
        bool has_properties = (type->propertyFlags & wanted) == wanted && !(type->propertyFlags & ~PLAIN_PROPERTIES);
        if (!(needs.memoryTypeBits >> index & 1) || !has_properties ||
            needs.size > memory->memoryHeaps[type->heapIndex].size)
            continue;
        VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, has_address ? &addressable : NULL,
                                     needs.size, index};
        VkDeviceMemory allocated;
        if (gpu->vk.AllocateMemory(gpu->device, &info, NULL, &allocated) == VK_SUCCESS) {
            buffer->memory = allocated;
            return VK_SUCCESS;
        }
    }
    return VK_ERROR_OUT_OF_DEVICE_MEMORY;
}

static void create_buffer(vulkan_device *gpu, vulkan_buffer *buffer, const buffer_kind *kind, uint64_t size)
{
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size, .usage = kind->usage};
    VkBuffer created;
    vulkan_try(gpu, gpu->vk.CreateBuffer(gpu->device, &info, NULL, &created), "create a buffer");
    buffer->buffer = created;
    VkResult result = allocate_memory(gpu, buffer, kind, kind->preferred);
    if (result != VK_SUCCESS)
        result = allocate_memory(gpu, buffer, kind, kind->required);
    if (result == VK_SUCCESS)
        result = gpu->vk.BindBufferMemory(gpu->device, buffer->buffer, buffer->memory, 0);
    if (result != VK_SUCCESS)
        vulkan_destroy_buffer(gpu, buffer);
    vulkan_try(gpu, result, "allocate a buffer");
}

void vulkan_create_staging(vulkan_device *gpu, command_batch *batch, uint64_t size)
{
    if (!batch->staging.buffer)
        create_buffer(gpu, &batch->staging, &for_staging, size);
    void *mapped;
    vulkan_try(gpu, gpu->vk.MapMemory(gpu->device, batch->staging.memory, 0, VK_WHOLE_SIZE, 0, &mapped), "map memory");
    batch->staged = mapped;
}

/* Vulkan promises less alignment than CUDA does, and a kernel may load the whole word that holds the last byte. */
enum {
    PADDING = 2 * ALLOCATION_ALIGNMENT
};

static void check_limits(const vulkan_device *gpu, uint64_t size)
{
    const ptx2spv_device *device = gpu->common;
    uint64_t limit = gpu->properties.core11.maxMemoryAllocationSize - PADDING;
    if (size > limit)
        device_fail(device, PTX2SPV_ERROR_OUT_OF_MEMORY,
                    "cannot allocate %" PRIu64 " bytes: on %s one allocation has at most %" PRIu64, size,
                    device->target.name, limit);
    if (device->allocations.count + BATCH_COUNT >= gpu->properties.core.limits.maxMemoryAllocationCount)
        device_fail(device, PTX2SPV_ERROR_OUT_OF_MEMORY, "%s allows no more than %" PRIu32 " allocations",
                    device->target.name, device->allocations.count);
}

allocation vulkan_allocate(ptx2spv_device *device, uint64_t size)
{
    vulkan_device *gpu = vulkan_of(device);
    check_limits(gpu, size);
    if (!gpu->unused_buffers)
        gpu->unused_buffers = arena_new(device->memory, vulkan_buffer);
    vulkan_buffer *buffer = gpu->unused_buffers;
    create_buffer(gpu, buffer, &for_kernels, (size + PADDING) & ~(uint64_t)(ALLOCATION_ALIGNMENT - 1));
    gpu->unused_buffers = buffer->next_unused;
    VkBufferDeviceAddressInfo info = {VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, .buffer = buffer->buffer};
    buffer->address = gpu->vk.GetBufferDeviceAddress(gpu->device, &info);
    return (allocation){align_up(buffer->address, ALLOCATION_ALIGNMENT), size, buffer};
}

void vulkan_free(ptx2spv_device *device, const allocation *idle)
{
    vulkan_device *gpu = vulkan_of(device);
    vulkan_buffer *buffer = idle->backing;
    vulkan_destroy_buffer(gpu, buffer);
    buffer->next_unused = gpu->unused_buffers;
    gpu->unused_buffers = buffer;
}
