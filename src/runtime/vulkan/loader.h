/* Opens the Vulkan loader at run time, so that the library does not link against it. Each device has its own table of
 * Vulkan's functions. */
#ifndef RUNTIME_VULKAN_LOADER_H
#define RUNTIME_VULKAN_LOADER_H

#include "support/array.h"
#include "support/os.h"

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

typedef struct vulkan_api {
    os_library *library;
    VkInstance instance;
#define INSTANCE_FUNCTION(name) PFN_vk##name name;
#define DEVICE_FUNCTION(name) PFN_vk##name name;
#include "runtime/vulkan/functions.def"
#undef INSTANCE_FUNCTION
#undef DEVICE_FUNCTION
} vulkan_api;

typedef ARRAY(VkPhysicalDevice) physical_device_array;

/* Creates an instance, and gives its devices, the best first. There is at least one. `api` starts zeroed, and must be
 * closed even after a failure. */
physical_device_array vulkan_open_api(arena *memory, vulkan_api *api);
void vulkan_close_api(vulkan_api *api);

/* The caller still owns the instance. */
void vulkan_load_instance_functions(vulkan_api *api, PFN_vkGetInstanceProcAddr find, VkInstance instance);
void vulkan_load_device_functions(vulkan_api *api, VkDevice device);

/* Fails unless the result is a success. `action` follows the words "cannot". */
void vulkan_check(ptx2spv_context *context, VkResult result, const char *action);
noreturn void vulkan_fail(ptx2spv_context *context, VkResult result, const char *action);

#endif
