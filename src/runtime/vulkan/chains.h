/* Features and extensions in a VkDeviceCreateInfo, whoever wrote it. */
#ifndef RUNTIME_VULKAN_CHAINS_H
#define RUNTIME_VULKAN_CHAINS_H

#include "runtime/vulkan/loader.h"

/* One of the VkBool32 that follow the header of a structure of features. */
typedef struct feature_flag {
    VkStructureType structure;
    uint32_t index;
    const char *name;
} feature_flag;

typedef struct device_wishes {
    ARRAY(const char *) extensions;
    ARRAY(feature_flag) features;
} device_wishes;

#define FLAG_INDEX(offset) ((uint32_t)(((offset) - sizeof(VkBaseOutStructure)) / sizeof(VkBool32)))

bool vulkan_enables_feature(const VkDeviceCreateInfo *info, feature_flag flag);
bool vulkan_enables_extension(const VkDeviceCreateInfo *info, const char *name);

/* What it adds lies in `memory`. */
void vulkan_enable(arena *memory, const device_wishes *wishes, VkDeviceCreateInfo *info);

#endif
