/* The device, whose memory and queues are those of the shared model. */
#include "vulkan/driver.h"

const uint32_t timestamp_bits = 64;

static VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                              const VkAllocationCallbacks *callbacks, VkDevice *device)
{
    if (!has_features(info))
        return VK_ERROR_FEATURE_NOT_PRESENT;
    *device = duplicate(&(VK_LOADER_DATA){ICD_LOADER_MAGIC}, sizeof(VK_LOADER_DATA));
    open_device(*device, physical, info);
    open_queues(*device, info);
    return VK_SUCCESS;
}

static void destroy_device(VkDevice device, const VkAllocationCallbacks *callbacks)
{
    close_queues(device);
    close_device(device);
    free(device);
}

#define ROW(name) OFFER(name, model##name),
const offered_function device_functions[] = {OFFER(CreateDevice, create_device), OFFER(DestroyDevice, destroy_device),
                                             QUEUE_FUNCTIONS(ROW){NULL}};
