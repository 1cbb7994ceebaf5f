/* Reads the statistics and the assembly of a compiled kernel, through VK_KHR_pipeline_executable_properties. A compute
 * pipeline's first executable is its shader. */
#include "runtime/vulkan/state.h"

#include <string.h>

static const char action[] = "inspect the pipeline";

static double value_of(const VkPipelineExecutableStatisticKHR *statistic)
{
    switch (statistic->format) {
    case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_BOOL32_KHR:
        return statistic->value.b32;
    case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_INT64_KHR:
        return (double)statistic->value.i64;
    case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR:
        return (double)statistic->value.u64;
    default:
        return statistic->value.f64;
    }
}

static void read_statistics(vulkan_device *gpu, const VkPipelineExecutableInfoKHR *shader, arena *memory,
                            ptx2spv_inspection *out)
{
    uint32_t count = 0;
    vulkan_try(gpu, gpu->vk.GetPipelineExecutableStatisticsKHR(gpu->device, shader, &count, NULL), action);
    VkPipelineExecutableStatisticKHR *found =
        arena_new_array(device_scratch(gpu->common), VkPipelineExecutableStatisticKHR, count);
    for (uint32_t i = 0; i < count; i++)
        found[i].sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR;
    vulkan_try(gpu, gpu->vk.GetPipelineExecutableStatisticsKHR(gpu->device, shader, &count, found), action);
    ptx2spv_statistic *statistics = arena_new_array(memory, ptx2spv_statistic, count);
    for (uint32_t i = 0; i < count; i++)
        statistics[i] =
            (ptx2spv_statistic){arena_string(memory, found[i].name, strlen(found[i].name)), value_of(&found[i])};
    out->statistics = statistics;
    out->statistic_count = count;
}

/* Drivers list a shader's internal representations in the order of compilation, so the assembly is the last. */
static const char *read_assembly(vulkan_device *gpu, const VkPipelineExecutableInfoKHR *shader, arena *memory)
{
    PFN_vkGetPipelineExecutableInternalRepresentationsKHR get = gpu->vk.GetPipelineExecutableInternalRepresentationsKHR;
    uint32_t count = 0;
    vulkan_try(gpu, get(gpu->device, shader, &count, NULL), action);
    if (!count)
        return "";
    VkPipelineExecutableInternalRepresentationKHR *forms =
        arena_new_array(device_scratch(gpu->common), VkPipelineExecutableInternalRepresentationKHR, count);
    for (uint32_t i = 0; i < count; i++)
        forms[i].sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INTERNAL_REPRESENTATION_KHR;
    vulkan_try(gpu, get(gpu->device, shader, &count, forms), action);
    VkPipelineExecutableInternalRepresentationKHR *last = &forms[count - 1];
    if (!last->isText)
        return "";
    last->pData = arena_new_array(memory, char, last->dataSize + 1);
    vulkan_try(gpu, get(gpu->device, shader, &count, forms), action);
    return last->pData;
}

/* The result has all but the assembly. It has nothing if the driver shows no executable. */
static ptx2spv_inspection read_executable(vulkan_device *gpu, VkPipeline pipeline, arena *memory)
{
    uint32_t count = 1;
    VkPipelineInfoKHR info = {VK_STRUCTURE_TYPE_PIPELINE_INFO_KHR, NULL, pipeline};
    VkPipelineExecutablePropertiesKHR properties = {VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_PROPERTIES_KHR};
    vulkan_try(gpu, gpu->vk.GetPipelineExecutablePropertiesKHR(gpu->device, &info, &count, &properties), action);
    ptx2spv_inspection found = {.subgroup_size = properties.subgroupSize};
    VkPipelineExecutableInfoKHR shader = {VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, NULL, pipeline, 0};
    if (count)
        read_statistics(gpu, &shader, memory, &found);
    return found;
}

static bool find_statistic(const ptx2spv_inspection *found, const char *name, uint32_t *value)
{
    for (size_t i = 0; i < found->statistic_count; i++) {
        if (strcmp(found->statistics[i].name, name) == 0) {
            *value = (uint32_t)found->statistics[i].value;
            return true;
        }
    }
    return false;
}

bool vulkan_read_usage(vulkan_device *gpu, VkPipeline pipeline, block_usage *usage)
{
    ptx2spv_inspection found = read_executable(gpu, pipeline, device_scratch(gpu->common));
    usage->lanes = found.subgroup_size;
    return usage->lanes && find_statistic(&found, "VGPRs", &usage->vector_registers) &&
           find_statistic(&found, "SGPRs", &usage->scalar_registers) &&
           find_statistic(&found, "LDS size", &usage->shared_bytes);
}

bool vulkan_may_spill(vulkan_device *gpu, VkPipeline pipeline)
{
    ptx2spv_inspection found = read_executable(gpu, pipeline, device_scratch(gpu->common));
    uint32_t spilled;
    return !find_statistic(&found, "Spilled VGPRs", &spilled) || spilled;
}

bool vulkan_may_spill_to_shared(vulkan_device *gpu, VkPipeline pipeline)
{
    VkPipelineExecutableInfoKHR shader = {VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, NULL, pipeline, 0};
    const char *assembly = read_assembly(gpu, &shader, device_scratch(gpu->common));
    return !strstr(assembly, "s_endpgm") || strstr(assembly, "_addtid_");
}

void vulkan_inspect(ptx2spv_kernel *kernel, const ptx2spv_shape *shape, ptx2spv_inspection *out)
{
    vulkan_device *gpu = vulkan_of(kernel->module->device);
    if (!gpu->has_executable_info)
        device_fail(gpu->common, PTX2SPV_ERROR_MISSING_FEATURE,
                    "%s shows no compiled code: it lacks VK_KHR_pipeline_executable_properties",
                    gpu->common->target.name);
    VkPipeline pipeline = vulkan_find_pipeline(kernel, (vulkan_variant *)kernel_find_variant(kernel, shape), shape,
                                               VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR |
                                                   VK_PIPELINE_CREATE_CAPTURE_INTERNAL_REPRESENTATIONS_BIT_KHR);
    *out = read_executable(gpu, pipeline, kernel->module->memory);
    VkPipelineExecutableInfoKHR shader = {VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, NULL, pipeline, 0};
    out->assembly = out->statistics ? read_assembly(gpu, &shader, kernel->module->memory) : "";
}
