/* A Vulkan device's multiprocessors, and what they hold. Vulkan itself says nothing of them, so each vendor has a
 * function here. A device gets cooperative launches only if each multiprocessor is known to run a block of its own. */
#include "runtime/vulkan/state.h"
#include "support/bits.h"

#include <stdlib.h>

enum {
    LAVAPIPE_MAX_THREADS = 32,
    NVIDIA_FEWEST_BLOCKS = 16, /* That a multiprocessor holds, in any generation. */
    /* On gfx10, a wave of 64 lanes shuffles through up to this many more registers, which no statistic counts. */
    SHUFFLE_REGISTERS = 8
};

/* Lavapipe runs a workgroup to its end on one thread of a pool. That has a thread for each core that the process may
 * use, unless LP_NUM_THREADS says otherwise. */
static void read_lavapipe(uint64_t *out)
{
    const char *setting = os_environment("LP_NUM_THREADS");
    char *end;
    long chosen = strtol(setting, &end, 0);
    uint64_t threads = end == setting ? os_processor_count() : (uint64_t)chosen;
    out[PTX2SPV_PROPERTY_PROCESSORS] = max_u64(min_u64(threads, LAVAPIPE_MAX_THREADS), 1);
    out[PTX2SPV_PROPERTY_MULTIPROCESSOR_BLOCKS] = 1;
    out[PTX2SPV_PROPERTY_MULTIPROCESSOR_THREADS] = MAX_BLOCK_THREADS;
    out[PTX2SPV_PROPERTY_COOPERATIVE_LAUNCH] = true;
}

static void read_other_cpu(uint64_t *out)
{
    out[PTX2SPV_PROPERTY_PROCESSORS] = os_processor_count();
    out[PTX2SPV_PROPERTY_MULTIPROCESSOR_BLOCKS] = 1;
    out[PTX2SPV_PROPERTY_MULTIPROCESSOR_THREADS] = MAX_BLOCK_THREADS;
}

/* A RADV with no GPU reports no active compute units. */
static void read_amd(const vulkan_device *gpu, uint64_t *out)
{
    VkPhysicalDeviceShaderCoreProperties2AMD active = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD};
    VkPhysicalDeviceShaderCorePropertiesAMD core = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_AMD};
    if (vulkan_has_extension(gpu, VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME))
        core.pNext = &active;
    vulkan_query_properties(gpu, &core);
    out[PTX2SPV_PROPERTY_PROCESSORS] = active.activeComputeUnitCount;
    out[PTX2SPV_PROPERTY_COOPERATIVE_LAUNCH] = active.activeComputeUnitCount != 0;
    gpu->common->compute_unit =
        (compute_unit){core.simdPerComputeUnit, core.wavefrontsPerSimd, core.vgprsPerSimd * core.wavefrontSize,
                       core.sgprsPerSimd, gpu->properties.core.limits.maxComputeSharedMemorySize};
}

static void read_nvidia(const vulkan_device *gpu, uint64_t *out)
{
    VkPhysicalDeviceShaderSMBuiltinsPropertiesNV core = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
    vulkan_query_properties(gpu, &core);
    out[PTX2SPV_PROPERTY_PROCESSORS] = core.shaderSMCount;
    out[PTX2SPV_PROPERTY_MULTIPROCESSOR_BLOCKS] = NVIDIA_FEWEST_BLOCKS;
    out[PTX2SPV_PROPERTY_MULTIPROCESSOR_THREADS] = (uint64_t)core.shaderWarpsPerSM * WARP_SIZE;
    out[PTX2SPV_PROPERTY_COOPERATIVE_LAUNCH] = core.shaderSMCount != 0;
}

/* Arm does not promise that one workgroup goes on while another spins. */
static void read_arm(const vulkan_device *gpu, uint64_t *out)
{
    VkPhysicalDeviceShaderCoreBuiltinsPropertiesARM core = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_BUILTINS_PROPERTIES_ARM};
    vulkan_query_properties(gpu, &core);
    uint64_t threads = (uint64_t)core.shaderWarpsPerCore * gpu->properties.core11.subgroupSize;
    out[PTX2SPV_PROPERTY_PROCESSORS] = core.shaderCoreCount;
    out[PTX2SPV_PROPERTY_MULTIPROCESSOR_THREADS] = max_u64(threads, out[PTX2SPV_PROPERTY_MAX_BLOCK_THREADS]);
}

void vulkan_read_multiprocessors(vulkan_device *gpu)
{
    uint64_t *out = gpu->common->properties;
    if (gpu->properties.core12.driverID == VK_DRIVER_ID_MESA_LLVMPIPE)
        read_lavapipe(out);
    else if (gpu->properties.core.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU)
        read_other_cpu(out);
    else if (vulkan_has_extension(gpu, VK_AMD_SHADER_CORE_PROPERTIES_EXTENSION_NAME))
        read_amd(gpu, out);
    else if (vulkan_has_extension(gpu, VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME))
        read_nvidia(gpu, out);
    else if (vulkan_has_extension(gpu, VK_ARM_SHADER_CORE_BUILTINS_EXTENSION_NAME))
        read_arm(gpu, out);
}

uint32_t vulkan_count_resident(ptx2spv_kernel *kernel, const ptx2spv_shape *shape)
{
    ptx2spv_device *device = kernel->module->device;
    if (!vulkan_measures_pipelines(vulkan_of(device)))
        return UNKNOWN_OCCUPANCY;
    kernel_variant *variant = kernel_find_variant(kernel, shape);
    block_usage usage = {shape_threads(shape)};
    if (!vulkan_read_usage(vulkan_of(device), vulkan_find_pipeline(kernel, (vulkan_variant *)variant, shape, 0),
                           &usage))
        return UNKNOWN_OCCUPANCY;
    if (compute_unit_is_rdna(&device->compute_unit) && variant->reflection.subgroup_size > WARP_SIZE)
        usage.vector_registers += SHUFFLE_REGISTERS;
    return compute_unit_blocks(&device->compute_unit, &usage);
}
