/* The strict driver's entry points and limits. */
#include "driver.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

EXPORTED strict_controls strict_driver_controls = {.group_nanoseconds = 1};
pthread_mutex_t strict_lock = PTHREAD_MUTEX_INITIALIZER;
wrapped_functions wrapped;

static void *lavapipe;

__attribute__((constructor)) static void open_lavapipe(void)
{
    const char *path = getenv("STRICT_DRIVER_WRAPS");
    lavapipe = path ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
    if (!lavapipe)
        give_up("there is no driver to wrap; run under build/tests/strict/run");
    find_wrapped_functions(VK_NULL_HANDLE);
}

static PFN_vkVoidFunction find_wrapped(VkInstance instance, const char *name)
{
    return ((PFN_vkGetInstanceProcAddr)dlsym(lavapipe, "vk_icdGetInstanceProcAddr"))(instance, name);
}

/* With no instance, it finds only vkCreateInstance. */
void find_wrapped_functions(VkInstance instance)
{
    pthread_mutex_lock(&strict_lock);
#define FIND(name)     \
    if (!wrapped.name) \
        wrapped.name = (PFN_vk##name)find_wrapped(instance, "vk" #name);
    REPLACED(FIND)
    MEMORY_FUNCTIONS(FIND)
    CALLED(FIND)
#undef FIND
    pthread_mutex_unlock(&strict_lock);
}

static void refuse_unmodelled(void)
{
    give_up("a function is called that is not modelled, and lavapipe would not know its buffer, memory or queue");
}

static PFN_vkVoidFunction replace(const char *name, PFN_vkVoidFunction found)
{
#define OWN(function) {"vk" #function, (PFN_vkVoidFunction)strict##function},
#define MODELLED(function) {"vk" #function, (PFN_vkVoidFunction)model##function},
    static const struct replacement {
        const char *name;
        PFN_vkVoidFunction own;
    } rows[] = {
        {"vkBindBufferMemory2", refuse_unmodelled}, {"vkBindImageMemory2", refuse_unmodelled},
        {"vkCmdCopyBuffer2", refuse_unmodelled},    {"vkCmdDispatchIndirect", refuse_unmodelled},
        {"vkCreateBufferView", refuse_unmodelled},  {"vkGetDeviceQueue2", refuse_unmodelled},
        {"vkQueueSubmit2", refuse_unmodelled},      REPLACED(OWN) MEMORY_FUNCTIONS(MODELLED) QUEUE_FUNCTIONS(MODELLED)};
#undef OWN
#undef MODELLED
    for (const struct replacement *row = rows; found && row < rows + COUNT_OF(rows); row++) {
        if (!strcmp(name, row->name))
            return row->own;
    }
    return found;
}

EXPORTED VkResult vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *version)
{
    return ((VkResult(*)(uint32_t *))dlsym(lavapipe, __func__))(version);
}

EXPORTED PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance instance, const char *name)
{
    return replace(name, find_wrapped(instance, name));
}

/* The loader asks this for the extensions that are newer than itself. */
EXPORTED PFN_vkVoidFunction vk_icdGetPhysicalDeviceProcAddr(VkInstance instance, const char *name)
{
    return replace(name, ((PFN_vkGetInstanceProcAddr)dlsym(lavapipe, __func__))(instance, name));
}

PFN_vkVoidFunction strictGetDeviceProcAddr(VkDevice device, const char *name)
{
    return replace(name, wrapped.GetDeviceProcAddr(device, name));
}

static void tighten(VkPhysicalDeviceProperties *properties)
{
    properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
    properties->limits.maxPushConstantsSize = PUSH_CONSTANT_BYTES;
    properties->limits.timestampPeriod = STRICT_TICK_NANOSECONDS;
}

void strictGetPhysicalDeviceProperties(VkPhysicalDevice physical, VkPhysicalDeviceProperties *properties)
{
    wrapped.GetPhysicalDeviceProperties(physical, properties);
    tighten(properties);
    amend_properties(physical, properties, NULL);
}

void strictGetPhysicalDeviceProperties2(VkPhysicalDevice physical, VkPhysicalDeviceProperties2 *properties)
{
    wrapped.GetPhysicalDeviceProperties2(physical, properties);
    tighten(&properties->properties);
    amend_properties(physical, &properties->properties, properties->pNext);
}
