/* The cards. Each is the device of one instance of lavapipe, so an instance of the program's may have a second. */
#include "driver.h"

typedef struct known_instance {
    VkInstance instances[MAX_CARDS]; /* The program has the first. */
    VkPhysicalDevice physical[MAX_CARDS];
} known_instance;

static known_instance *known;
static size_t known_count;

/* The lock is held. */
static known_instance *entry_for(VkInstance instance)
{
    known_instance *entry = known;
    while (entry->instances[0] != instance)
        entry++;
    return entry;
}

VkResult strictCreateInstance(const VkInstanceCreateInfo *info, const VkAllocationCallbacks *callbacks,
                              VkInstance *instance)
{
    known_instance added = {0};
    VkResult result = wrapped.CreateInstance(info, callbacks, added.instances);
    if (result != VK_SUCCESS)
        return result;
    find_wrapped_functions(added.instances[0]);
    for (unsigned i = 0; i < card_count(); i++) {
        if ((i && wrapped.CreateInstance(info, callbacks, &added.instances[i]) != VK_SUCCESS) ||
            wrapped.EnumeratePhysicalDevices(added.instances[i], &(uint32_t){1}, &added.physical[i]) != VK_SUCCESS)
            give_up("lavapipe has no device");
    }
    pthread_mutex_lock(&strict_lock);
    *APPEND(known, known_count) = added;
    pthread_mutex_unlock(&strict_lock);
    *instance = added.instances[0];
    return result;
}

void strictDestroyInstance(VkInstance instance, const VkAllocationCallbacks *callbacks)
{
    if (!instance)
        return;
    pthread_mutex_lock(&strict_lock);
    known_instance *entry = entry_for(instance);
    known_instance removed = *entry;
    *entry = known[--known_count];
    pthread_mutex_unlock(&strict_lock);
    for (unsigned i = 0; i < MAX_CARDS && removed.instances[i]; i++)
        wrapped.DestroyInstance(removed.instances[i], callbacks);
}

VkResult strictEnumeratePhysicalDevices(VkInstance instance, uint32_t *count, VkPhysicalDevice *devices)
{
    pthread_mutex_lock(&strict_lock);
    known_instance entry = *entry_for(instance);
    pthread_mutex_unlock(&strict_lock);
    uint32_t offered = entry.physical[1] ? 2 : 1;
    *count = devices ? (uint32_t)min_u64(*count, offered) : offered;
    for (uint32_t i = 0; devices && i < *count; i++)
        devices[i] = entry.physical[i];
    return *count < offered ? VK_INCOMPLETE : VK_SUCCESS;
}

card *card_of(VkPhysicalDevice physical)
{
    bool is_second = false;
    pthread_mutex_lock(&strict_lock);
    for (size_t i = 0; i < known_count; i++)
        is_second |= known[i].physical[1] == physical;
    pthread_mutex_unlock(&strict_lock);
    return &cards[is_second];
}

void strictGetPhysicalDeviceFeatures(VkPhysicalDevice physical, VkPhysicalDeviceFeatures *features)
{
    wrapped.GetPhysicalDeviceFeatures(physical, features);
    amend_features(features, NULL);
}

void strictGetPhysicalDeviceFeatures2(VkPhysicalDevice physical, VkPhysicalDeviceFeatures2 *features)
{
    wrapped.GetPhysicalDeviceFeatures2(physical, features);
    amend_features(&features->features, features->pNext);
}

static VkBool32 *capture_replay_in(const VkDeviceCreateInfo *info)
{
    VkPhysicalDeviceVulkan12Features *core12 =
        find_structure(info, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
    VkPhysicalDeviceBufferDeviceAddressFeatures *own =
        find_structure(info, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES);
    return core12 ? &core12->bufferDeviceAddressCaptureReplay : own ? &own->bufferDeviceAddressCaptureReplay : NULL;
}

/* Lavapipe would refuse capture-replay, so that is cleared in the caller's own structure for the length of the call. */
VkResult strictCreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                            const VkAllocationCallbacks *callbacks, VkDevice *device)
{
    if (!has_features(info))
        return VK_ERROR_FEATURE_NOT_PRESENT;
    VkBool32 *replay = capture_replay_in(info);
    bool is_hidden = replay && *replay;
    if (is_hidden)
        *replay = VK_FALSE;
    VkDeviceCreateInfo real = *info;
    real.queueCreateInfoCount = 1;
    real.pQueueCreateInfos =
        &(VkDeviceQueueCreateInfo){VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, &(const float){1}};
    VkResult result = wrapped.CreateDevice(physical, &real, callbacks, device);
    if (is_hidden)
        *replay = VK_TRUE;
    if (result == VK_SUCCESS) {
        page_table_of(card_of(physical));
        open_device(*device, physical, info);
        open_queues(*device, info);
        open_real_queue(*device);
    }
    return result;
}

void strictDestroyDevice(VkDevice device, const VkAllocationCallbacks *callbacks)
{
    close_queues(device);
    close_windows(device);
    close_device(device);
    wrapped.DestroyDevice(device, callbacks);
}
