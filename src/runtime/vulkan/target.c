/* A Vulkan device as the compiler sees it. */
#include "cfg/structurize.h"
#include "runtime/vulkan/state.h"
#include "support/bits.h"

#include <stdio.h>

enum {
    /* Past 80 nested constructs lavapipe ignores conditions, and it adds a few of its own. */
    LAVAPIPE_MAX_NESTING = 72,
    LAVAPIPE_MAX_LOCAL_BYTES = 2048, /* Its compile time grows with the square of a private array's size. */
    /* It can be made to report more lanes than this, but does not run them. */
    LAVAPIPE_MAX_SUBGROUP_SIZE = 16,
    RADV_SUBGROUP_CLOCK_BITS = 20 /* On gfx10.3 and gfx11. */
};

/* 25.0 masks every load and 26.2 does not. The versions between are taken for the worse. */
#define LAVAPIPE_FIRST_SCALAR_VERSION VK_MAKE_API_VERSION(0, 25, 1, 0)

static void read_subgroup_sizes(const vulkan_device *gpu, target *out)
{
    const VkPhysicalDeviceSubgroupSizeControlProperties *range = &gpu->properties.subgroup_sizes;
    if (gpu->controls_subgroup_size) {
        out->min_subgroup_size = range->minSubgroupSize;
        out->max_subgroup_size = range->maxSubgroupSize;
    } else if (range->minSubgroupSize == range->maxSubgroupSize) {
        out->min_subgroup_size = out->max_subgroup_size = gpu->properties.core11.subgroupSize;
    }
    /* Without these operations a subgroup cannot stand for a warp. */
    const VkSubgroupFeatureFlags needed = VK_SUBGROUP_FEATURE_BALLOT_BIT | VK_SUBGROUP_FEATURE_SHUFFLE_BIT |
                                          VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT | VK_SUBGROUP_FEATURE_ARITHMETIC_BIT;
    if (needed & ~gpu->properties.core11.subgroupSupportedOperations)
        out->features &= ~FEATURE_BIT(FEATURE_FULL_SUBGROUPS);
}

/* Vulkan gives a period for timestamps alone, and we take the device's clock to be their counter. RADV with no hardware
 * says that it is infinite. A subgroup's clock counts cycles, which stand for nanoseconds. */
static uint32_t clock_period(const VkPhysicalDeviceLimits *limits, const target *device)
{
    double period = (double)limits->timestampPeriod * CLOCK_NANOSECOND;
    bool is_known = target_has(device, FEATURE_DEVICE_CLOCK) && period >= 1 && period < UINT32_MAX;
    return is_known ? (uint32_t)period : CLOCK_NANOSECOND;
}

/* What no Vulkan query tells. */
static void add_driver_habits(const VkPhysicalDeviceVulkan12Properties *driver, uint32_t version, target *out)
{
    float_traits *floats = out->floats;
    if (driver->driverID == VK_DRIVER_ID_MESA_LLVMPIPE) {
        out->max_nesting = LAVAPIPE_MAX_NESTING;
        out->max_local_bytes = LAVAPIPE_MAX_LOCAL_BYTES;
        out->runs_untaken_loads = version >= LAVAPIPE_FIRST_SCALAR_VERSION;
        out->clock.bits = LAVAPIPE_CLOCK_BITS;
        out->clock.is_host_time = true;
        if (out->max_subgroup_size > LAVAPIPE_MAX_SUBGROUP_SIZE)
            out->min_subgroup_size = out->max_subgroup_size = 0;
        floats[FLOAT_32].rounds_division = floats[FLOAT_64].rounds_division = true;
        /* On some CPUs, RoundEven misses a value just past a tie, and Trunc leaves large values as they are. */
        floats[FLOAT_64].misrounds_to_integers = true;
    } else if (driver->driverID == VK_DRIVER_ID_MESA_RADV) {
        out->clock.bits = target_has(out, FEATURE_DEVICE_CLOCK) ? 0 : RADV_SUBGROUP_CLOCK_BITS;
        floats[FLOAT_16].orders_zeros = floats[FLOAT_32].orders_zeros = floats[FLOAT_64].orders_zeros = true;
        floats[FLOAT_32].precise_functions = true;
        floats[FLOAT_32].flushes_on_request = driver->shaderDenormFlushToZeroFloat32;
    }
}

void vulkan_fill_target(const vulkan_device *gpu, feature_set features, target *out)
{
    const VkPhysicalDeviceProperties *core = &gpu->properties.core;
    *out = (target){
        .is_device = true,
        .vulkan_minor = core->apiVersion >= VK_API_VERSION_1_3 ? 3 : 2,
        .features = features,
        .max_push_constant_bytes = (uint32_t)min_u64(core->limits.maxPushConstantsSize, MAX_PUSH_CONSTANT_BYTES),
        .max_shared_bytes = core->limits.maxComputeSharedMemorySize,
        .max_nesting = CFG_SPIRV_MAX_DEPTH,
    };
    snprintf(out->name, sizeof out->name, "%s", core->deviceName);
    out->clock.period = clock_period(&core->limits, out);
    read_subgroup_sizes(gpu, out);
    add_driver_habits(&gpu->properties.core12, core->driverVersion, out);
}
