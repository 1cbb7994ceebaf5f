/* Finds out whether pinned memory can be coherent with the host while a kernel runs. Ordinary host-coherent memory is
 * so only between submissions, because the device may keep it in a cache. VK_AMD_device_coherent_memory bypasses that.
 *
 * Atomics on such memory then cross the bus, and PCI Express has only addition, exchange and compare-and-swap. So it is
 * used only after a kernel has shown that another kind works. */
#include "runtime/vulkan/state.h"

typedef struct trial {
    vulkan_device *gpu;
    const vulkan_buffer *buffer;
    bool is_atomic;
    bool works;
} trial;

static void run_trial(void *data)
{
    const uint32_t seed = 0x600df00d;
    trial *job = data;
    ptx2spv_device *device = job->gpu->common;
    uint32_t *word = (uint32_t *)job->buffer->mapped;
    *word = seed;
    uint64_t address = job->buffer->address + device->target.address_offset;
    u32_array spirv = vulkan_write_inverter(device_scratch(device), 1, job->is_atomic);
    vulkan_run_uncached_probe(job->gpu, &spirv, 0, &address, sizeof address);
    job->works = *word == ~seed;
}

bool vulkan_try_host_buffer(vulkan_device *gpu, vulkan_buffer *buffer, bool is_atomic)
{
    trial job = {gpu, buffer, is_atomic};
    ptx2spv_status status = context_try(gpu->common->context, run_trial, &job);
    vulkan_destroy_buffer(gpu, buffer);
    if (status)
        context_rethrow(gpu->common->context);
    return job.works;
}

bool vulkan_has_coherent_memory(vulkan_device *gpu)
{
    vulkan_memory *memory = &gpu->memory;
    if (memory->has_probed_coherence)
        return memory->has_coherence;
    vulkan_buffer buffer = {BUFFER_COHERENT};
    memory->has_coherence = !gpu->has_no_hardware && target_has(&gpu->common->target, FEATURE_INT64) &&
                            vulkan_uses_feature(gpu, "deviceCoherentMemory") &&
                            vulkan_uses_feature(gpu, "vulkanMemoryModelDeviceScope") &&
                            vulkan_create_buffer(gpu, &buffer, ALLOCATION_ALIGNMENT, NULL) == VK_SUCCESS &&
                            vulkan_try_host_buffer(gpu, &buffer, true);
    memory->has_probed_coherence = true;
    return memory->has_coherence;
}
