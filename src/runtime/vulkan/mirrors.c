/* Maps the driver's own host-visible memory at the host address that is `window` below its device address, by
 * VK_EXT_map_memory_placed. That gives pinned memory one address with no sparse buffer and no chosen device address,
 * and unlike an import it may be coherent. But no other device can reach it, and two cards would want the same host
 * addresses. So only one device of a process does this, and only if it was not told of others. */
#include "runtime/vulkan/state.h"
#include "support/bits.h"
#include "support/pages.h"

/* These are declared here because the oldest Vulkan headers that we support lack them. */
#define MAP_INFO_STRUCTURE ((VkStructureType)1000271000)
#define PLACED_PROPERTIES_STRUCTURE ((VkStructureType)1000272001)
#define PLACED_INFO_STRUCTURE ((VkStructureType)1000272002)
#define MAP_PLACED_BIT 1

typedef struct placed_properties {
    VkStructureType sType;
    void *pNext;
    VkDeviceSize minPlacedMemoryMapAlignment;
} placed_properties;

typedef struct placed_info {
    VkStructureType sType;
    const void *pNext;
    void *pPlacedAddress;
} placed_info;

typedef struct map_info {
    VkStructureType sType;
    const void *pNext;
    VkMemoryMapFlags flags;
    VkDeviceMemory memory;
    VkDeviceSize offset;
    VkDeviceSize size;
} map_info;

typedef VkResult(VKAPI_PTR *map_function)(VkDevice device, const map_info *info, void **mapped);

static uint8_t *reserve_exactly(const vulkan_device *gpu, uint64_t address, uint64_t size)
{
    uint8_t *reserved = pages_reserve(size, gpu->memory.mirror_alignment, address);
    if ((uintptr_t)reserved == address)
        return reserved;
    pages_release(reserved, size);
    return NULL;
}

/* The driver replaces whatever is at the address, so that is reserved first. Freeing the memory frees the addresses. */
VkResult vulkan_map_mirror(const vulkan_device *gpu, vulkan_buffer *buffer, uint64_t size)
{
    uint8_t *wanted =
        reserve_exactly(gpu, buffer->address + gpu->common->target.address_offset - gpu->memory.window, size);
    if (!wanted)
        return VK_ERROR_MEMORY_MAP_FAILED;
    placed_info placed = {PLACED_INFO_STRUCTURE, NULL, wanted};
    map_info info = {MAP_INFO_STRUCTURE, &placed, MAP_PLACED_BIT, buffer->memory, 0, VK_WHOLE_SIZE};
    void *mapped = NULL;
    VkResult result =
        ((map_function)gpu->vk.GetDeviceProcAddr(gpu->device, "vkMapMemory2KHR"))(gpu->device, &info, &mapped);
    if (result == VK_SUCCESS && mapped == wanted) {
        buffer->mapped = wanted;
        return VK_SUCCESS;
    }
    pages_release(wanted, size);
    return VK_ERROR_MEMORY_MAP_FAILED;
}

bool vulkan_can_mirror(vulkan_device *gpu)
{
    placed_properties properties = {PLACED_PROPERTIES_STRUCTURE};
    if (!vulkan_uses_feature(gpu, "memoryMapPlaced"))
        return false;
    vulkan_query_properties(gpu, &properties);
    gpu->memory.mirror_alignment = properties.minPlacedMemoryMapAlignment;
    vulkan_buffer trial = {BUFFER_HOST};
    if (!is_power_of_two(gpu->memory.mirror_alignment) ||
        vulkan_create_mirrored_buffer(gpu, &trial, ALLOCATION_ALIGNMENT) != VK_SUCCESS)
        return false;
    gpu->memory.first_mirror = (uintptr_t)trial.mapped;
    return vulkan_try_host_buffer(gpu, &trial, false);
}

bool vulkan_claim_mirrors(vulkan_device *gpu)
{
    vulkan_memory *memory = &gpu->memory;
    uint64_t zone = memory->first_mirror - memory->first_mirror % ZONE_BYTES;
    memory->mirror_claim = reserve_exactly(gpu, zone - GRANULE_BYTES, GRANULE_BYTES);
    return memory->mirror_claim;
}
