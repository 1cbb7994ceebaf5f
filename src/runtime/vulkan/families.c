/* Chooses the queues of a device that we create. All commands run on queues of one family, so buffers and images keep
 * VK_SHARING_MODE_EXCLUSIVE and never change owner. Binding sparse memory is no access, so any family may do that. */
#include "runtime/vulkan/state.h"
#include "support/bits.h"

enum {
    NO_FAMILY = -1
};

VkQueueFamilyProperties vulkan_queue_family(const vulkan_device *gpu, uint32_t family)
{
    uint32_t count = 0;
    gpu->vk.GetPhysicalDeviceQueueFamilyProperties(gpu->physical, &count, NULL);
    VkQueueFamilyProperties *families = arena_new_array(device_scratch(gpu->common), VkQueueFamilyProperties, count);
    gpu->vk.GetPhysicalDeviceQueueFamilyProperties(gpu->physical, &count, families);
    return family < count ? families[family] : (VkQueueFamilyProperties){0};
}

/* The first family with the `needed` ability, or better, the first of them with none of the `avoided` ones. */
static int find_family(const vulkan_device *gpu, VkQueueFlags needed, VkQueueFlags avoided, int excluded)
{
    int found = NO_FAMILY;
    for (int family = 0; vulkan_queue_family(gpu, (uint32_t)family).queueCount; family++) {
        VkQueueFlags flags = vulkan_queue_family(gpu, (uint32_t)family).queueFlags;
        if (!(flags & needed) || family == excluded)
            continue;
        if (!(flags & avoided))
            return family;
        if (found == NO_FAMILY)
            found = family;
    }
    return found;
}

/* A long kernel on a graphics queue would freeze the desktop, and the system resets that queue soonest. */
void vulkan_request_queues(vulkan_device *gpu, VkDeviceCreateInfo *info)
{
    int compute = find_family(gpu, VK_QUEUE_COMPUTE_BIT, VK_QUEUE_GRAPHICS_BIT, NO_FAMILY);
    if (compute == NO_FAMILY)
        device_fail(gpu->common, PTX2SPV_ERROR_MISSING_FEATURE, "%s can run no kernel: it lacks a compute queue",
                    gpu->common->target.name);
    int sparse = find_family(gpu, VK_QUEUE_SPARSE_BINDING_BIT, VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT, compute);
    gpu->queue_family = (uint32_t)compute;
    uint32_t count = (uint32_t)min_u64(vulkan_queue_family(gpu, gpu->queue_family).queueCount, MAX_QUEUES);
    float *priorities = arena_new_array(device_scratch(gpu->common), float, count);
    for (uint32_t i = 0; i < count; i++)
        priorities[i] = 1;
    const VkDeviceQueueCreateInfo queues[] = {
        {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, NULL, 0, gpu->queue_family, count, priorities},
        {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, NULL, 0, (uint32_t)sparse, 1, priorities},
    };
    info->pQueueCreateInfos = arena_copy(device_scratch(gpu->common), queues, sizeof queues);
    info->queueCreateInfoCount = sparse == NO_FAMILY ? 1 : 2;
}

void vulkan_take_queues(vulkan_device *gpu, const VkDeviceCreateInfo *created)
{
    gpu->queue.queue_count = created->pQueueCreateInfos->queueCount;
    for (uint32_t i = 0; i < gpu->queue.queue_count; i++)
        gpu->vk.GetDeviceQueue(gpu->device, gpu->queue_family, i, &gpu->queue.queues[i].handle);
    const VkDeviceQueueCreateInfo *last = &created->pQueueCreateInfos[created->queueCreateInfoCount - 1];
    if (vulkan_queue_family(gpu, last->queueFamilyIndex).queueFlags & VK_QUEUE_SPARSE_BINDING_BIT)
        gpu->vk.GetDeviceQueue(gpu->device, last->queueFamilyIndex, last->queueCount - 1, &gpu->sparse_queue);
}
