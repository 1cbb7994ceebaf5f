/* Creates a Vulkan instance, loads the functions of functions.def, and ranks the physical devices, with discrete GPUs
 * first. It also turns a VkResult into an error message. */
#include "runtime/vulkan/loader.h"

#define NO_DEVICE_ADVICE                                                                                          \
    "install a Vulkan driver (on Debian: libvulkan1 and mesa-vulkan-drivers), or use the interpreter (--backend " \
    "interp)"

enum {
    RANK_DISCRETE,
    RANK_INTEGRATED,
    RANK_OTHER,
    RANK_CPU,
    RANK_UNUSABLE,
    RANK_COUNT
};

static const struct {
    VkResult result;
    ptx2spv_status status;
    const char *cause;
} failures[] = {
    {VK_ERROR_OUT_OF_HOST_MEMORY, PTX2SPV_ERROR_OUT_OF_MEMORY, "out of memory"},
    {VK_ERROR_OUT_OF_DEVICE_MEMORY, PTX2SPV_ERROR_OUT_OF_MEMORY, "out of device memory"},
    {VK_ERROR_TOO_MANY_OBJECTS, PTX2SPV_ERROR_OUT_OF_MEMORY, "the driver has too many objects"},
    {VK_ERROR_MEMORY_MAP_FAILED, PTX2SPV_ERROR_OUT_OF_MEMORY,
     "the system gives the process no more memory or addresses (see ulimit -v)"},
    {VK_ERROR_INVALID_OPAQUE_CAPTURE_ADDRESS, PTX2SPV_ERROR_OUT_OF_MEMORY,
     "the driver refused the address that we chose; PTX2SPV_PLAIN_ADDRESSES=1 leaves the choice to it"},
    {VK_ERROR_INVALID_EXTERNAL_HANDLE, PTX2SPV_ERROR_OUT_OF_MEMORY,
     "the driver cannot pin these pages; some take only private memory that is not a file's"},
    {VK_ERROR_DEVICE_LOST, PTX2SPV_ERROR_DEVICE,
     "the device was lost, as after a kernel's bad access or too long a run; the interpreter finds bad accesses"},
    {VK_ERROR_INITIALIZATION_FAILED, PTX2SPV_ERROR_DEVICE, "the driver failed to start"},
};

noreturn void vulkan_fail(ptx2spv_context *context, VkResult result, const char *action)
{
    for (size_t i = 0; i < COUNT_OF(failures); i++) {
        if (failures[i].result == result)
            context_fail(context, failures[i].status, NO_LOCATION, "cannot %s: %s", action, failures[i].cause);
    }
    context_fail(context, PTX2SPV_ERROR_DEVICE, NO_LOCATION, "cannot %s: the driver gave VkResult %d", action, result);
}

void vulkan_check(ptx2spv_context *context, VkResult result, const char *action)
{
    if (result < VK_SUCCESS)
        vulkan_fail(context, result, action);
}

static noreturn void no_device(ptx2spv_context *context, const char *cause)
{
    context_fail(context, PTX2SPV_ERROR_NO_DEVICE, NO_LOCATION, "no Vulkan device: %s; " NO_DEVICE_ADVICE, cause);
}

static void create_instance(ptx2spv_context *context, vulkan_api *api)
{
    api->library = os_open_library(os_vulkan_loader_name);
    PFN_vkGetInstanceProcAddr find =
        api->library ? (PFN_vkGetInstanceProcAddr)os_find_function(api->library, "vkGetInstanceProcAddr") : NULL;
    if (!find)
        no_device(context, "the Vulkan loader is not installed");
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "ptx2spv",
                                     .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
    VkInstance instance;
    VkResult result = ((PFN_vkCreateInstance)find(NULL, "vkCreateInstance"))(&info, NULL, &instance);
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER || result == VK_ERROR_INITIALIZATION_FAILED)
        no_device(context, "the Vulkan loader found no driver");
    vulkan_check(context, result, "start Vulkan");
    vulkan_load_instance_functions(api, find, instance);
}

void vulkan_load_instance_functions(vulkan_api *api, PFN_vkGetInstanceProcAddr find, VkInstance instance)
{
    api->instance = instance;
#define INSTANCE_FUNCTION(name) api->name = (PFN_vk##name)find(instance, "vk" #name);
#define DEVICE_FUNCTION(name)
#include "runtime/vulkan/functions.def"
#undef INSTANCE_FUNCTION
#undef DEVICE_FUNCTION
}

void vulkan_load_device_functions(vulkan_api *api, VkDevice device)
{
#define INSTANCE_FUNCTION(name)
#define DEVICE_FUNCTION(name) api->name = (PFN_vk##name)api->GetDeviceProcAddr(device, "vk" #name);
#include "runtime/vulkan/functions.def"
#undef INSTANCE_FUNCTION
#undef DEVICE_FUNCTION
}

static unsigned rank_of(const vulkan_api *api, VkPhysicalDevice device)
{
    VkPhysicalDeviceProperties properties;
    api->GetPhysicalDeviceProperties(device, &properties);
    if (properties.apiVersion < VK_API_VERSION_1_2)
        return RANK_UNUSABLE;
    VkPhysicalDeviceVulkan12Features core12 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
    VkPhysicalDeviceFeatures2 features = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &core12};
    api->GetPhysicalDeviceFeatures2(device, &features);
    if (!core12.bufferDeviceAddress)
        return RANK_UNUSABLE;
    switch (properties.deviceType) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU:
        return RANK_DISCRETE;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU:
        return RANK_INTEGRATED;
    case VK_PHYSICAL_DEVICE_TYPE_CPU:
        return RANK_CPU;
    default:
        return RANK_OTHER;
    }
}

physical_device_array vulkan_open_api(arena *memory, vulkan_api *api)
{
    ptx2spv_context *context = arena_context(memory);
    create_instance(context, api);
    uint32_t count = 0;
    if (api->EnumeratePhysicalDevices(api->instance, &count, NULL) < VK_SUCCESS || !count)
        no_device(context, "no installed driver found one");
    VkPhysicalDevice *found = arena_new_array(memory, VkPhysicalDevice, count);
    vulkan_check(context, api->EnumeratePhysicalDevices(api->instance, &count, found), "list the Vulkan devices");
    physical_device_array ranked = {0};
    for (unsigned rank = 0; rank < RANK_COUNT; rank++) {
        for (uint32_t i = 0; i < count; i++) {
            if (rank_of(api, found[i]) == rank)
                array_push(memory, &ranked, found[i]);
        }
    }
    return ranked;
}

void vulkan_close_api(vulkan_api *api)
{
    if (api->library && api->instance)
        api->DestroyInstance(api->instance, NULL);
    os_close_library(api->library);
}
