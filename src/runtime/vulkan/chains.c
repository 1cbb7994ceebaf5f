/* Finds and sets features in a pNext chain. A feature that was promoted to core Vulkan appears in two structures, its
 * homes: that of its extension, and that of the Vulkan version. A chain must not have both. So this uses whichever is
 * in the chain, and otherwise adds the extension's, which cannot conflict with any other. */
#include "runtime/vulkan/chains.h"

#include <stddef.h>
#include <string.h>

#define STRUCTURE(name) VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##name

enum {
    MAX_FLAGS = sizeof(VkPhysicalDeviceFeatures) / sizeof(VkBool32)
};

/* As large as any structure of features. */
typedef struct feature_structure {
    VkBaseOutStructure header;
    VkBool32 flags[MAX_FLAGS];
} feature_structure;

/* The version's structure has the extension's flags in the same order, from `first` to `last`. */
#define PROMOTED(extension, major, minor, first, last)                                   \
    {                                                                                    \
        STRUCTURE(extension), STRUCTURE(VULKAN_##major##_##minor##_FEATURES),            \
            FLAG_INDEX(offsetof(VkPhysicalDeviceVulkan##major##minor##Features, first)), \
            FLAG_INDEX(offsetof(VkPhysicalDeviceVulkan##major##minor##Features, last))   \
    }

static const struct promotion {
    VkStructureType extension;
    VkStructureType version;
    uint32_t first;
    uint32_t last;
} promotions[] = {
    PROMOTED(16BIT_STORAGE_FEATURES, 1, 1, storageBuffer16BitAccess, storageInputOutput16),
    PROMOTED(8BIT_STORAGE_FEATURES, 1, 2, storageBuffer8BitAccess, storagePushConstant8),
    PROMOTED(SHADER_ATOMIC_INT64_FEATURES, 1, 2, shaderBufferInt64Atomics, shaderSharedInt64Atomics),
    PROMOTED(SHADER_FLOAT16_INT8_FEATURES, 1, 2, shaderFloat16, shaderInt8),
    PROMOTED(DESCRIPTOR_INDEXING_FEATURES, 1, 2, shaderInputAttachmentArrayDynamicIndexing, runtimeDescriptorArray),
    PROMOTED(SCALAR_BLOCK_LAYOUT_FEATURES, 1, 2, scalarBlockLayout, scalarBlockLayout),
    PROMOTED(SHADER_SUBGROUP_EXTENDED_TYPES_FEATURES, 1, 2, shaderSubgroupExtendedTypes, shaderSubgroupExtendedTypes),
    PROMOTED(TIMELINE_SEMAPHORE_FEATURES, 1, 2, timelineSemaphore, timelineSemaphore),
    PROMOTED(BUFFER_DEVICE_ADDRESS_FEATURES, 1, 2, bufferDeviceAddress, bufferDeviceAddressMultiDevice),
    PROMOTED(VULKAN_MEMORY_MODEL_FEATURES, 1, 2, vulkanMemoryModel, vulkanMemoryModelAvailabilityVisibilityChains),
    PROMOTED(SUBGROUP_SIZE_CONTROL_FEATURES, 1, 3, subgroupSizeControl, computeFullSubgroups),
    PROMOTED(SHADER_INTEGER_DOT_PRODUCT_FEATURES, 1, 3, shaderIntegerDotProduct, shaderIntegerDotProduct),
    PROMOTED(MAINTENANCE_4_FEATURES, 1, 3, maintenance4, maintenance4),
};

static void find_homes(feature_flag flag, feature_flag *extension, feature_flag *version)
{
    *extension = *version = flag;
    for (const struct promotion *row = promotions; row < promotions + COUNT_OF(promotions); row++) {
        if (flag.structure == row->extension)
            *version = (feature_flag){row->version, row->first + flag.index};
        if (flag.structure == row->version && flag.index >= row->first && flag.index <= row->last)
            *extension = (feature_flag){row->extension, flag.index - row->first};
    }
}

/* NULL if the chain has neither home. */
static VkBool32 *find_flag(const VkDeviceCreateInfo *info, feature_flag flag)
{
    feature_flag homes[2];
    find_homes(flag, &homes[0], &homes[1]);
    VkBaseOutStructure header;
    for (const char *link = info->pNext; link; link = (const char *)header.pNext) {
        memcpy(&header, link, sizeof header);
        for (const feature_flag *home = homes; home < homes + COUNT_OF(homes); home++) {
            if (header.sType == home->structure)
                return (VkBool32 *)(link + sizeof header) + home->index;
        }
    }
    return NULL;
}

bool vulkan_enables_feature(const VkDeviceCreateInfo *info, feature_flag flag)
{
    if (flag.structure == STRUCTURE(FEATURES_2) && info->pEnabledFeatures)
        return ((const VkBool32 *)info->pEnabledFeatures)[flag.index];
    const VkBool32 *found = find_flag(info, flag);
    return found && *found;
}

bool vulkan_enables_extension(const VkDeviceCreateInfo *info, const char *name)
{
    for (uint32_t i = 0; i < info->enabledExtensionCount; i++) {
        if (strcmp(info->ppEnabledExtensionNames[i], name) == 0)
            return true;
    }
    return false;
}

static feature_structure *add_structure(arena *memory, VkDeviceCreateInfo *info, VkStructureType type)
{
    feature_structure *added = arena_new(memory, feature_structure);
    added->header = (VkBaseOutStructure){type, (VkBaseOutStructure *)info->pNext};
    info->pNext = added;
    return added;
}

static void enable_feature(arena *memory, VkDeviceCreateInfo *info, feature_flag flag)
{
    feature_flag extension;
    feature_flag version;
    find_homes(flag, &extension, &version);
    VkBool32 *found = find_flag(info, flag);
    if (!found)
        found = &add_structure(memory, info, extension.structure)->flags[extension.index];
    *found = VK_TRUE;
}

void vulkan_enable(arena *memory, const wanted_features *wanted, VkDeviceCreateInfo *info)
{
    if (info->pEnabledFeatures) {
        memcpy(add_structure(memory, info, STRUCTURE(FEATURES_2))->flags, info->pEnabledFeatures,
               sizeof *info->pEnabledFeatures);
        info->pEnabledFeatures = NULL;
    }
    array_for_each (&wanted->features, flag)
        enable_feature(memory, info, *flag);
    const char **names = arena_new_array(memory, const char *, info->enabledExtensionCount + wanted->extensions.count);
    for (uint32_t i = 0; i < info->enabledExtensionCount; i++)
        names[i] = info->ppEnabledExtensionNames[i];
    info->ppEnabledExtensionNames = names;
    array_for_each (&wanted->extensions, name) {
        if (!vulkan_enables_extension(info, *name))
            names[info->enabledExtensionCount++] = *name;
    }
}
