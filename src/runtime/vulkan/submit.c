/* Submits batches, in the order in which they were opened, and chooses a queue for each. Where there are several, the
 * last one is kept for batches that have no kernel and wait for nothing, so that copies always get through. */
#include "runtime/vulkan/state.h"
#include "support/bits.h"

static stream_point previous_of(const stream_step *step)
{
    return (stream_point){step->point.stream, step->point.step - 1};
}

static bool waits_for(const stream_step *step, stream_point point)
{
    bool waits = point.stream == step->point.stream;
    for (uint32_t i = 0; i < step->awaited.count; i++)
        waits |= step->awaited.items[i].stream == point.stream && step->awaited.items[i].step >= point.step;
    return waits;
}

static bool is_right_after_previous(const stream_step *step, const device_queue *queue)
{
    return queue->last.stream == step->point.stream && queue->last.step == previous_of(step).step;
}

static bool has_passed(vulkan_device *gpu, stream_point point)
{
    return is_seen_complete(point) || vulkan_has_passed(gpu, point);
}

static bool can_start_on(vulkan_device *gpu, const stream_step *step, const device_queue *queue)
{
    for (uint32_t i = 0; i < step->awaited.count; i++) {
        if (!has_passed(gpu, step->awaited.items[i]))
            return false;
    }
    return is_right_after_previous(step, queue) || has_passed(gpu, previous_of(step));
}

/* The queue that made progress most recently is the least likely to hold a kernel that never ends. */
static device_queue *liveliest(vulkan_device *gpu, device_queue *first, const device_queue *end)
{
    device_queue *best = first;
    for (device_queue *each = first; each < end; each++) {
        if (has_passed(gpu, each->mark)) {
            each->mark = each->last;
            each->marked_at = gpu->queue.submissions;
        }
        if (each->marked_at > best->marked_at)
            best = each;
    }
    return best;
}

static device_queue *choose_queue(vulkan_device *gpu, const command_batch *batch)
{
    device_queue *first = gpu->queue.queues;
    device_queue *for_copies = first + gpu->queue.queue_count - 1;
    if (first == for_copies)
        return first;
    for (device_queue *each = first; each < for_copies; each++) {
        if (!is_seen_complete(each->last) && waits_for(&batch->step, each->last))
            return each;
    }
    for (device_queue *each = first; each < for_copies; each++) {
        if (has_passed(gpu, each->last)) {
            each->mark = batch->step.point;
            each->marked_at = gpu->queue.submissions;
            return each;
        }
    }
    if (!batch->kernel_count && can_start_on(gpu, &batch->step, for_copies))
        return for_copies;
    return liveliest(gpu, first, for_copies);
}

/* Staging memory need not be coherent. */
static VkResult flush_staging(const vulkan_device *gpu, const staging_buffer *staging)
{
    if (!staging)
        return VK_SUCCESS;
    VkMappedMemoryRange range = {VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, NULL, staging->buffer.memory, 0,
                                 align_up(staging->used_bytes, gpu->properties.core.limits.nonCoherentAtomSize)};
    return gpu->vk.FlushMappedMemoryRanges(gpu->device, 1, &range);
}

static VkResult submit_to(const vulkan_device *gpu, const device_queue *queue, const command_batch *batch)
{
    const stream_step *step = &batch->step;
    VkSemaphore semaphores[MAX_AWAITED + 1];
    uint64_t steps[MAX_AWAITED + 1];
    VkPipelineStageFlags stages[MAX_AWAITED + 1];
    uint32_t count = 0;
    for (uint32_t i = 0; i < step->awaited.count + !is_right_after_previous(step, queue); i++) {
        stream_point point = i < step->awaited.count ? step->awaited.items[i] : previous_of(step);
        if (is_seen_complete(point))
            continue;
        semaphores[count] = point.stream->steps_done;
        steps[count] = point.step;
        stages[count++] = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    }
    VkTimelineSemaphoreSubmitInfo values = {
        VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, NULL, count, steps, 1, &step->point.step};
    VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO,
                         &values,
                         .waitSemaphoreCount = count,
                         .pWaitSemaphores = semaphores,
                         .pWaitDstStageMask = stages,
                         .commandBufferCount = 1,
                         .pCommandBuffers = &batch->commands,
                         .signalSemaphoreCount = 1,
                         .pSignalSemaphores = &step->point.stream->steps_done};
    return gpu->vk.QueueSubmit(queue->handle, 1, &info, VK_NULL_HANDLE);
}

/* After a failure the batch stays open, so that nothing waits for it. */
static void submit_oldest(vulkan_device *gpu)
{
    command_batch *batch = gpu->queue.open;
    if (batch->kernel_count || batch->step.events[AT_END])
        vulkan_write_time(gpu, batch, AT_END);
    vulkan_barrier(gpu, batch->commands, VK_PIPELINE_STAGE_HOST_BIT,
                   VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT);
    device_queue *queue = choose_queue(gpu, batch);
    if (!vulkan_is_usable(gpu, flush_staging(gpu, batch->staging)) ||
        !vulkan_is_usable(gpu, gpu->vk.EndCommandBuffer(batch->commands)) ||
        !vulkan_is_usable(gpu, submit_to(gpu, queue, batch)))
        return;
    queue->last = batch->step.point;
    batch->step.point.stream->open = NULL;
    gpu->queue.open = batch->next_open;
    gpu->queue.submissions++;
}

void vulkan_submit(vulkan_device *gpu, const vulkan_stream *stream)
{
    while (stream->open && !gpu->queue.broken)
        submit_oldest(gpu);
}

void vulkan_submit_all(vulkan_device *gpu)
{
    while (gpu->queue.open && !gpu->queue.broken)
        submit_oldest(gpu);
}
