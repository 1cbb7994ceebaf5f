/* Reads and adds features and extensions in a VkDeviceCreateInfo and its pNext chain, which may be the
 * application's. */
#ifndef RUNTIME_VULKAN_CHAINS_H
#define RUNTIME_VULKAN_CHAINS_H

#include "runtime/vulkan/loader.h"

/* Names one feature, by its structure and by its index among the VkBool32 members that follow sType and pNext. */
typedef struct feature_flag {
    VkStructureType structure;
    uint32_t index;
    const char *name;
} feature_flag;

typedef struct wanted_features {
    ARRAY(const char *) extensions;
    ARRAY(feature_flag) features;
} wanted_features;

#define FLAG_INDEX(offset) ((uint32_t)(((offset) - sizeof(VkBaseOutStructure)) / sizeof(VkBool32)))

bool vulkan_enables_feature(const VkDeviceCreateInfo *info, feature_flag flag);
bool vulkan_enables_extension(const VkDeviceCreateInfo *info, const char *name);

/* Adds the wanted features and extensions to `info`. New structures and arrays are allocated in `memory`. */
void vulkan_enable(arena *memory, const wanted_features *wanted, VkDeviceCreateInfo *info);

#endif
