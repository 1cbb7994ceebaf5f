/* The strict driver's entry points and limits. */
#include "driver.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))

EXPORTED strict_controls strict_driver_controls = {.group_nanoseconds = 1};
pthread_mutex_t strict_lock = PTHREAD_MUTEX_INITIALIZER;
wrapped_functions wrapped;

static void *lavapipe;

void strict_refuse(const char *cause)
{
    fprintf(stderr, "strict driver: %s\n", cause);
    abort();
}

void *strict_allocate(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory)
        strict_refuse("out of memory");
    return memory;
}

__attribute__((constructor)) static void open_lavapipe(void)
{
    const char *path = getenv("STRICT_DRIVER_WRAPS");
    lavapipe = path ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
    if (!lavapipe)
        strict_refuse("there is no driver to wrap; run under build/tests/strict/run");
}

static PFN_vkVoidFunction replace(const char *name, PFN_vkVoidFunction found)
{
#define ROW(function) {"vk" #function, &wrapped.function, (PFN_vkVoidFunction)strict##function},
    static const struct replacement {
        const char *name;
        void *slot;
        PFN_vkVoidFunction own;
    } rows[] = {REPLACED(ROW)};
#undef ROW
    for (const struct replacement *row = rows; found && row < rows + sizeof rows / sizeof *rows; row++) {
        if (strcmp(name, row->name) != 0)
            continue;
        PFN_vkVoidFunction known;
        memcpy(&known, row->slot, sizeof known);
        if (!known)
            memcpy(row->slot, &found, sizeof found);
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
    return replace(name, ((PFN_vkGetInstanceProcAddr)dlsym(lavapipe, __func__))(instance, name));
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
    properties->limits.maxMemoryAllocationCount = STRICT_MAX_ALLOCATIONS;
    properties->limits.maxPushConstantsSize = PUSH_CONSTANT_BYTES;
    properties->limits.nonCoherentAtomSize = ATOM_BYTES;
    properties->limits.timestampPeriod = STRICT_TICK_NANOSECONDS;
}

void strictGetPhysicalDeviceProperties(VkPhysicalDevice physical, VkPhysicalDeviceProperties *properties)
{
    wrapped.GetPhysicalDeviceProperties(physical, properties);
    tighten(properties);
}

void strictGetPhysicalDeviceProperties2(VkPhysicalDevice physical, VkPhysicalDeviceProperties2 *properties)
{
    wrapped.GetPhysicalDeviceProperties2(physical, properties);
    tighten(&properties->properties);
    for (VkBaseOutStructure *link = properties->pNext; link; link = link->pNext) {
        if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES)
            ((VkPhysicalDeviceVulkan11Properties *)link)->maxMemoryAllocationSize = STRICT_MAX_ALLOCATION_BYTES;
    }
}

void strictGetPhysicalDeviceQueueFamilyProperties(VkPhysicalDevice physical, uint32_t *count,
                                                  VkQueueFamilyProperties *families)
{
    wrapped.GetPhysicalDeviceQueueFamilyProperties(physical, count, families);
    for (uint32_t i = 0; families && i < *count; i++)
        families[i].timestampValidBits = TIMESTAMP_BITS;
}
