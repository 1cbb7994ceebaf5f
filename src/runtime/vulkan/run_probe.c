/* Runs a probe: a small shader whose output tells us something about the device. The output is kept in the disk cache,
 * under a key that identifies the device, the driver and the shader. */
#include "runtime/vulkan/state.h"

#include <string.h>

typedef struct probe_run {
    vulkan_device *gpu;
    const u32_array *spirv;
    uint32_t lanes;
    void *data;
    size_t size;
    vulkan_shader shader;
    VkPipeline pipeline;
    ptx2spv_address buffer;
} probe_run;

static cache_key probe_key(const vulkan_device *gpu, const u32_array *spirv)
{
    const vulkan_properties *all = &gpu->properties;
    cache_key key = cache_new_key("probe");
    cache_mix(&key, all->core11.deviceUUID, VK_UUID_SIZE);
    cache_mix(&key, all->core11.driverUUID, VK_UUID_SIZE);
    cache_mix(&key, all->core.pipelineCacheUUID, VK_UUID_SIZE);
    cache_mix(&key, &all->core.driverVersion, sizeof all->core.driverVersion);
    cache_mix(&key, all->core12.driverInfo, strlen(all->core12.driverInfo));
    cache_mix(&key, &gpu->common->target, sizeof gpu->common->target);
    cache_mix(&key, spirv->items, spirv->count * sizeof *spirv->items);
    return key;
}

static void run(void *data)
{
    probe_run *job = data;
    ptx2spv_device *device = job->gpu->common;
    pipeline_request request = {.subgroup_size = job->lanes, .full_subgroups = job->lanes != 0};
    vulkan_create_shader(job->gpu, job->spirv, sizeof job->buffer, &job->shader);
    job->pipeline = vulkan_create_pipeline(job->gpu, &job->shader, &request);
    job->buffer = device_allocate(device, job->size);
    device_write(device, job->buffer, job->data, job->size);
    uint64_t own_address = job->buffer + device->target.address_offset;
    vulkan_dispatch(job->gpu, &job->shader, job->pipeline, &own_address, (const uint32_t[]){1, 1, 1});
    device_read(device, job->data, job->buffer, job->size);
}

void vulkan_run_uncached_probe(vulkan_device *gpu, const u32_array *spirv, uint32_t lanes, void *data, size_t size)
{
    ptx2spv_device *device = gpu->common;
    probe_run job = {gpu, spirv, lanes, data, size};
    ptx2spv_status status = context_try(device->context, run, &job);
    /* Queued commands refer to the objects that are destroyed below, so they must never run. */
    if (status && job.buffer)
        vulkan_break_queue(gpu, VK_ERROR_UNKNOWN);
    device_free(device, job.buffer);
    gpu->vk.DestroyPipeline(gpu->device, job.pipeline, NULL);
    vulkan_destroy_shader(gpu, &job.shader);
    if (status)
        context_rethrow(device->context);
}

void vulkan_run_probe(vulkan_device *gpu, const u32_array *spirv, uint32_t lanes, void *data, size_t size)
{
    ptx2spv_device *device = gpu->common;
    disk_cache cache = device->context->verifies_passes ? (disk_cache){0} : device->cache;
    size_t found;
    const void *earlier = cache_find(device_scratch(device), &cache, probe_key(gpu, spirv), &found);
    if (earlier && found == size) {
        memcpy(data, earlier, size);
        return;
    }
    vulkan_run_uncached_probe(gpu, spirv, lanes, data, size);
    cache_store(device_scratch(device), &cache, probe_key(gpu, spirv), data, size);
}
