/* What the shared model of memory needs to know of a Radeon. */
#include "vulkan/driver.h"

static card_design radeon;

static void describe_memory(void)
{
    const VkPhysicalDeviceLimits *limits = &description()->properties.limits;
    radeon = (card_design){description()->memory, .max_allocations = limits->maxMemoryAllocationCount, RADV_MAX_BYTES,
                           (uint32_t)limits->nonCoherentAtomSize};
    radeon.is_gfx9 = chosen_processor()->generation == 9;
    const VkMemoryType *types = radeon.memory.memoryTypes;
    for (uint32_t i = 0; i < radeon.memory.memoryTypeCount; i++) {
        /* A type that repeats the one before has 32-bit addresses, and is for descriptors. */
        if (!i || memcmp(&types[i], &types[i - 1], sizeof *types) != 0)
            radeon.buffer_types |= 1U << i;
        if (!radeon.import_types && types[i].propertyFlags & VK_MEMORY_PROPERTY_HOST_CACHED_BIT)
            radeon.import_types = 1U << i;
    }
}

const card_design *design(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, describe_memory);
    return &radeon;
}

#define ROW(name) OFFER(name, model##name),
const offered_function memory_functions[] = {
    MEMORY_FUNCTIONS(ROW){"vkMapMemory2KHR", (PFN_vkVoidFunction)map_memory_placed}, {NULL}};
