/* Builds the compiler's target from a Vulkan device: its limits, its subgroup sizes, its clock and its driver's
 * quirks. */
#include "runtime/vulkan/state.h"
#include "support/bits.h"

#include <stdio.h>
#include <string.h>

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

/* Vulkan gives a period only for timestamps, so we assume that the device clock is the same counter. A RADV with no GPU
 * reports an infinite period. The subgroup clock counts cycles, and each of those is taken as a nanosecond. */
static uint32_t clock_period(const VkPhysicalDeviceLimits *limits, const target *device)
{
    double period = (double)limits->timestampPeriod * CLOCK_NANOSECOND;
    bool is_known = target_has(device, FEATURE_DEVICE_CLOCK) && period >= 1 && period < UINT32_MAX;
    return is_known ? (uint32_t)period : CLOCK_NANOSECOND;
}

static unsigned kind_of_driver(const VkPhysicalDeviceVulkan12Properties *driver)
{
    if (driver->driverID == VK_DRIVER_ID_MESA_RADV)
        return DRIVER_RADV;
    if (driver->driverID == VK_DRIVER_ID_MESA_LLVMPIPE)
        return DRIVER_LAVAPIPE;
    return strstr(driver->driverInfo, "Mesa") ? DRIVER_OTHER_MESA : DRIVER_UNKNOWN;
}

/* Venus passes modules to the driver of a virtual machine's host, which may be RADV, so it gets RADV's quirks. The
 * exception is the one whose workaround reads the assembly, which Venus does not show. Versions count
 * only for the drivers that were tried. */
static quirk_set quirks_of_driver(const vulkan_properties *properties)
{
    if (properties->core12.driverID == VK_DRIVER_ID_MESA_VENUS)
        return quirks_of(DRIVER_RADV, ANY_VERSION) & ~QUIRK_BIT(QUIRK_SPILLS_TO_SHARED);
    unsigned driver = kind_of_driver(&properties->core12);
    if (driver & (DRIVER_OTHER_MESA | DRIVER_UNKNOWN))
        return quirks_of(driver, ANY_VERSION);
    uint32_t version = properties->core.driverVersion;
    return quirks_of(driver, VERSION(VK_API_VERSION_MAJOR(version), VK_API_VERSION_MINOR(version)));
}

/* On some devices a float control cannot be set for each width independently. Returns the widths that are tied
 * together, of those in which the device computes. They keep the control only if it is offered for all of them. */
static width_set tie_control(target *out, VkShaderFloatControlsIndependence independence, feature at_16_bits)
{
    width_set tied = independence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL ? 0 : widths_of_features(out->features);
    if (independence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_32_BIT_ONLY)
        tied &= ~WIDTH_BIT(FLOAT_32);
    if (!target_has_all(out, (feature_set)tied << at_16_bits))
        out->features &= ~((feature_set)tied << at_16_bits);
    return tied;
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
    };
    snprintf(out->name, sizeof out->name, "%s", core->deviceName);
    out->clock.period = clock_period(&core->limits, out);
    read_subgroup_sizes(gpu, out);
    target_use_vulkan(out, kind_of_driver(&gpu->properties.core12),
                      quirks_of_driver(&gpu->properties) & ~quirks_hidden());
    if (vulkan_uses_feature(gpu, "vulkanMemoryModelAvailabilityVisibilityChains"))
        out->capabilities |= CAPABILITY_BIT(CAN_PASS_ON_WRITES);
    const VkPhysicalDeviceVulkan12Properties *controls = &gpu->properties.core12;
    out->tied_denormals = tie_control(out, controls->denormBehaviorIndependence, FEATURE_DENORM_PRESERVE16);
    out->tied_roundings = tie_control(out, controls->roundingModeIndependence, FEATURE_ROUND_NEAREST16);
    out->floats[FLOAT_32].flushes_on_request &=
        controls->shaderDenormFlushToZeroFloat32 && !(out->tied_denormals & WIDTH_BIT(FLOAT_32));
}
