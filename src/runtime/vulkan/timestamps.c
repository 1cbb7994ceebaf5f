/* The timestamps of a batch, which time its kernels and its events. */
#include "runtime/vulkan/state.h"
#include "support/bits.h"

#define RESULT_FLAGS (VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT)

/* Lavapipe's vkGetQueryPoolResults waits until the whole device is idle, so there the batch copies its own results. */
void vulkan_create_times(vulkan_device *gpu, command_batch *batch)
{
    static const char action[] = "create timestamps";
    if (!gpu->queue.timestamp_bits)
        return;
    VkQueryPool times;
    VkQueryPoolCreateInfo info = {VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                  .queryCount = MOMENT_COUNT};
    vulkan_try(gpu, gpu->vk.CreateQueryPool(gpu->device, &info, NULL, &times), action);
    batch->times = times;
    batch->copied_times.kind = BUFFER_HOST;
    if (gpu->properties.core.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU)
        vulkan_try(gpu, vulkan_create_buffer(gpu, &batch->copied_times, MOMENT_COUNT * sizeof(uint64_t), NULL), action);
}

void vulkan_write_time(const vulkan_device *gpu, const command_batch *batch, step_moment moment)
{
    if (!batch->times)
        return;
    gpu->vk.CmdResetQueryPool(batch->commands, batch->times, moment, 1);
    gpu->vk.CmdWriteTimestamp(batch->commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, batch->times, moment);
    if (batch->copied_times.buffer)
        gpu->vk.CmdCopyQueryPoolResults(batch->commands, batch->times, moment, 1, batch->copied_times.buffer,
                                        moment * sizeof(uint64_t), sizeof(uint64_t), RESULT_FLAGS);
}

uint64_t vulkan_read_time(vulkan_device *gpu, const command_batch *done, step_moment moment)
{
    if (done->copied_times.buffer)
        return ((const uint64_t *)done->copied_times.mapped)[moment];
    uint64_t ticks = 0;
    vulkan_check_queue(gpu, gpu->vk.GetQueryPoolResults(gpu->device, done->times, moment, 1, sizeof ticks, &ticks,
                                                        sizeof ticks, RESULT_FLAGS));
    return ticks;
}

/* The counter may have fewer than 64 bits, and wrap. */
double vulkan_nanoseconds(const vulkan_device *gpu, uint64_t start_ticks, uint64_t end_ticks)
{
    int64_t ticks = sign_extend(end_ticks - start_ticks, gpu->queue.timestamp_bits);
    return (double)ticks * gpu->properties.core.limits.timestampPeriod;
}

void vulkan_destroy_times(vulkan_device *gpu, command_batch *batch)
{
    gpu->vk.DestroyQueryPool(gpu->device, batch->times, NULL);
    vulkan_destroy_buffer(gpu, &batch->copied_times);
}
