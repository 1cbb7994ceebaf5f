/* Creates buffers, and chooses a memory type for each kind from a table of preferred and required properties. It does
 * not assume that the host can map device-local memory, or that a device address is a host pointer. */
#include "runtime/vulkan/state.h"
#include "support/bits.h"

enum {
    LOCAL = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
    VISIBLE = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT,
    COHERENT = VISIBLE | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
    CACHED = VISIBLE | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, /* The host reads uncached memory very slowly. */
    BYPASSING = VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD,
    PLAIN = LOCAL | COHERENT | CACHED /* Types with any other property need a feature, and are slower. */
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
    [BUFFER_COHERENT] = {KERNEL_USAGE, BYPASSING | COHERENT | CACHED, BYPASSING | COHERENT | CACHED, COHERENT},
    [BUFFER_SPILLED] = {KERNEL_USAGE, LOCAL, 0, COHERENT | CACHED},
    [BUFFER_STAGING] = {TRANSFER_USAGE, CACHED, VISIBLE, VISIBLE},
    [BUFFER_IMPORTED] = {KERNEL_USAGE, COHERENT | CACHED, COHERENT, UINT32_MAX},
};

static bool has_address(buffer_kind kind)
{
    return rules[kind].usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
}

/* Vulkan lists the faster of two types first. A heap may be full, so each type that fits is tried. */
static VkResult allocate_memory(vulkan_device *gpu, const struct kind_rules *kind, VkMemoryRequirements needs,
                                VkMemoryAllocateInfo *info, VkDeviceMemory *memory)
{
    if (gpu->memory.driver_allocation_count >= gpu->properties.core.limits.maxMemoryAllocationCount)
        return VK_ERROR_TOO_MANY_OBJECTS;
    const VkPhysicalDeviceMemoryProperties *offer = &gpu->properties.memory;
    const VkMemoryPropertyFlags choices[] = {kind->preferred, kind->required};
    VkMemoryPropertyFlags allowed = PLAIN;
    if (kind->required & BYPASSING)
        allowed |= BYPASSING | VK_MEMORY_PROPERTY_DEVICE_UNCACHED_BIT_AMD;
    info->allocationSize = needs.size;
    VkResult result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
    for (const VkMemoryPropertyFlags *wanted = choices; wanted < choices + COUNT_OF(choices); wanted++) {
        for (uint32_t index = 0; index < offer->memoryTypeCount; index++) {
            const VkMemoryType *type = &offer->memoryTypes[index];
            if (!(needs.memoryTypeBits >> index & 1) || *wanted & ~type->propertyFlags ||
                type->propertyFlags & ~allowed || needs.size > offer->memoryHeaps[type->heapIndex].size)
                continue;
            needs.memoryTypeBits &= ~(1U << index);
            info->memoryTypeIndex = index;
            VkDeviceMemory allocated;
            result = gpu->vk.AllocateMemory(gpu->device, info, NULL, &allocated);
            if (result == VK_SUCCESS) {
                *memory = allocated;
                gpu->memory.driver_allocation_count++;
                return VK_SUCCESS;
            }
        }
    }
    return result;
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

ptx2spv_address vulkan_buffer_address(const vulkan_device *gpu, VkBuffer buffer)
{
    VkBufferDeviceAddressInfo info = {VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, .buffer = buffer};
    return gpu->vk.GetBufferDeviceAddress(gpu->device, &info) - gpu->common->target.address_offset;
}

static VkResult narrow_to_import(vulkan_device *gpu, const void *host, uint64_t size, VkMemoryRequirements *needs)
{
    VkMemoryHostPointerPropertiesEXT pointer = {VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT};
    VkResult result = gpu->vk.GetMemoryHostPointerPropertiesEXT(gpu->device, IMPORT_TYPE, host, &pointer);
    needs->memoryTypeBits &= needs->size <= size ? pointer.memoryTypeBits : 0;
    needs->size = size;
    return result;
}

/* Where a buffer's memory comes from, if not just from the driver. */
typedef struct memory_source {
    void *host;
    uint64_t host_bytes;
    bool is_replayed;
    uint64_t opaque;
    bool is_mirrored;
} memory_source;

static VkResult allocate_from_source(vulkan_device *gpu, buffer_kind kind, VkMemoryRequirements needs,
                                     memory_source source, VkDeviceMemory *memory, uint32_t *type)
{
    VkImportMemoryHostPointerInfoEXT import = {VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT, NULL, IMPORT_TYPE,
                                               source.host};
    VkMemoryOpaqueCaptureAddressAllocateInfo chosen = {VK_STRUCTURE_TYPE_MEMORY_OPAQUE_CAPTURE_ADDRESS_ALLOCATE_INFO,
                                                       NULL, source.opaque};
    VkMemoryAllocateFlagsInfo addressable = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, source.host ? &import : NULL,
                                             VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    if (source.is_replayed) {
        addressable.pNext = &chosen;
        addressable.flags |= VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT;
    }
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, has_address(kind) ? &addressable : NULL};
    VkResult result = source.host ? narrow_to_import(gpu, source.host, source.host_bytes, &needs) : VK_SUCCESS;
    if (result == VK_SUCCESS)
        result = allocate_memory(gpu, &rules[kind], needs, &info, memory);
    *type = info.memoryTypeIndex;
    return result;
}

VkResult vulkan_allocate_memory(vulkan_device *gpu, buffer_kind kind, VkMemoryRequirements needs, void *host,
                                VkDeviceMemory *memory)
{
    return allocate_from_source(gpu, kind, needs, (memory_source){host, needs.size}, memory, &(uint32_t){0});
}

static VkResult give_memory(vulkan_device *gpu, vulkan_buffer *buffer, memory_source source)
{
    VkMemoryRequirements needs;
    uint32_t type;
    gpu->vk.GetBufferMemoryRequirements(gpu->device, buffer->buffer, &needs);
    if (source.is_mirrored)
        needs.size = align_up(needs.size, gpu->memory.mirror_alignment);
    VkResult result = allocate_from_source(gpu, buffer->kind, needs, source, &buffer->memory, &type);
    if (result == VK_SUCCESS)
        result = gpu->vk.BindBufferMemory(gpu->device, buffer->buffer, buffer->memory, 0);
    if (result != VK_SUCCESS)
        return result;
    if (has_address(buffer->kind))
        buffer->address = vulkan_buffer_address(gpu, buffer->buffer);
    if (source.is_mirrored)
        return vulkan_map_mirror(gpu, buffer, needs.size);
    void *mapped = source.host;
    if (!(rules[buffer->kind].mapped_with & ~gpu->properties.memory.memoryTypes[type].propertyFlags))
        result = gpu->vk.MapMemory(gpu->device, buffer->memory, 0, VK_WHOLE_SIZE, 0, &mapped);
    buffer->mapped = mapped;
    return result;
}

static VkResult create_buffer(vulkan_device *gpu, vulkan_buffer *buffer, uint64_t size, memory_source source)
{
    VkExternalMemoryBufferCreateInfo external = {VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, NULL,
                                                 IMPORT_TYPE};
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, source.host ? &external : NULL, .size = size,
                               .usage = rules[buffer->kind].usage};
    VkBuffer created;
    VkResult result = gpu->vk.CreateBuffer(gpu->device, &info, NULL, &created);
    if (result != VK_SUCCESS)
        return result;
    buffer->buffer = created;
    result = give_memory(gpu, buffer, source);
    if (result != VK_SUCCESS)
        vulkan_destroy_buffer(gpu, buffer);
    return result;
}

VkResult vulkan_create_buffer(vulkan_device *gpu, vulkan_buffer *buffer, uint64_t size, void *host)
{
    return create_buffer(gpu, buffer, size, (memory_source){host, size});
}

VkResult vulkan_create_replayed_buffer(vulkan_device *gpu, vulkan_buffer *buffer, uint64_t size, uint64_t opaque)
{
    return create_buffer(gpu, buffer, size, (memory_source){.is_replayed = true, .opaque = opaque});
}

VkResult vulkan_create_mirrored_buffer(vulkan_device *gpu, vulkan_buffer *buffer, uint64_t size)
{
    return create_buffer(gpu, buffer, size, (memory_source){.is_mirrored = true});
}

void vulkan_destroy_buffer(vulkan_device *gpu, vulkan_buffer *buffer)
{
    if (buffer->kind != BUFFER_ADOPTED) {
        gpu->vk.DestroyBuffer(gpu->device, buffer->buffer, NULL);
        vulkan_free_memory(gpu, buffer->memory);
    }
    *buffer = (vulkan_buffer){buffer->kind};
}

placed_buffer *vulkan_next_placed_buffer(vulkan_device *gpu, buffer_kind kind, uint64_t size)
{
    if (!gpu->memory.unused_buffers)
        gpu->memory.unused_buffers = arena_new(gpu->common->memory, placed_buffer);
    placed_buffer *next = gpu->memory.unused_buffers;
    *next = (placed_buffer){.buffer = {kind}, .size = size, .next_unused = next->next_unused};
    return next;
}

VkResult vulkan_list_placed_buffer(vulkan_device *gpu, ptx2spv_address wanted)
{
    placed_buffer *created = gpu->memory.unused_buffers;
    if (created->buffer.address != wanted) {
        vulkan_destroy_buffer(gpu, &created->buffer);
        return VK_ERROR_INVALID_OPAQUE_CAPTURE_ADDRESS;
    }
    gpu->memory.unused_buffers = created->next_unused;
    created->node.key = wanted;
    tree_insert(&gpu->memory.placed, &created->node);
    return VK_SUCCESS;
}

void vulkan_drop_placed_buffer(vulkan_device *gpu, placed_buffer *listed)
{
    vulkan_destroy_buffer(gpu, &listed->buffer);
    tree_remove(&gpu->memory.placed, &listed->node);
    listed->next_unused = gpu->memory.unused_buffers;
    gpu->memory.unused_buffers = listed;
}

placed_buffer *vulkan_find_placed_buffer(const vulkan_device *gpu, ptx2spv_address address)
{
    placed_buffer *last = (placed_buffer *)tree_floor(&gpu->memory.placed, address);
    return last && address - last->node.key < last->size ? last : NULL;
}
