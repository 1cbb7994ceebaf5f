/* Keeps account of the steps that queue.h describes: it adds them to streams, waits for them, and frees those that have
 * completed. */
#include "runtime/vulkan/state.h"

/* A stream's backlog counts 1 for each command and more for each step. The caller waits while it is at the limit. */
enum {
    STEP_BACKLOG = 4,
    MAX_BACKLOG = 4096
};

static stream_point last_submitted(vulkan_stream *stream)
{
    return (stream_point){stream, stream->open ? stream->open->step.point.step - 1 : stream->queued};
}

static void drain(vulkan_device *gpu)
{
    for (vulkan_stream *stream = &gpu->queue.own; stream; stream = stream->next)
        vulkan_wait_for_submitted(gpu, last_submitted(stream));
}

bool vulkan_is_usable(vulkan_device *gpu, VkResult result)
{
    if (result < VK_SUCCESS && !gpu->queue.broken)
        gpu->queue.broken = result;
    return !gpu->queue.broken;
}

/* This waits for the submitted work, because later waits will fail at once, and the resources that it uses will be
 * destroyed. */
void vulkan_break_queue(vulkan_device *gpu, VkResult cause)
{
    if (vulkan_is_usable(gpu, cause) || gpu->queue.is_drained)
        return;
    gpu->queue.is_drained = true;
    drain(gpu);
}

void vulkan_check_queue(vulkan_device *gpu, VkResult result)
{
    if (result >= VK_SUCCESS && !gpu->queue.broken)
        return;
    vulkan_break_queue(gpu, result);
    vulkan_try(gpu, gpu->queue.broken, "run the queued work");
}

static void create_timeline(vulkan_device *gpu, vulkan_stream *stream)
{
    VkSemaphoreTypeCreateInfo type = {VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, NULL, VK_SEMAPHORE_TYPE_TIMELINE};
    VkSemaphoreCreateInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type};
    VkSemaphore created;
    vulkan_try(gpu, gpu->vk.CreateSemaphore(gpu->device, &info, NULL, &created), "create a semaphore");
    stream->steps_done = created;
}

void vulkan_make_room(vulkan_device *gpu, vulkan_stream *stream)
{
    if (gpu->has_no_hardware)
        device_fail(gpu->common, PTX2SPV_ERROR_DEVICE,
                    "%s can only compile: RADV_FORCE_FAMILY or Mesa's DRM shim stands for the card",
                    gpu->common->target.name);
    if (!stream->steps_done)
        create_timeline(gpu, stream);
    vulkan_submit(gpu, stream);
    vulkan_poll(gpu, last_submitted(stream));
    while (stream->backlog >= MAX_BACKLOG)
        vulkan_wait(gpu, stream->oldest->point);
}

void vulkan_add_step(vulkan_stream *stream, stream_step *step)
{
    *step = (stream_step){{stream, ++stream->queued}, stream->awaited, step->is_call};
    stream->awaited.count = 0;
    stream->backlog += STEP_BACKLOG;
    *(stream->oldest ? &stream->newest->next : &stream->oldest) = step;
    stream->newest = step;
}

static void set_times(vulkan_device *gpu, const stream_step *done)
{
    for (step_moment moment = 0; moment < EVENT_MOMENT_COUNT; moment++) {
        vulkan_event *event = done->events[moment];
        if (!event)
            continue;
        event->ticks = done->is_call ? ((const host_call *)done)->ticks
                                     : vulkan_read_time(gpu, (const command_batch *)done, moment);
        event->timer = NULL;
    }
}

static void retire_oldest(vulkan_device *gpu, vulkan_stream *stream)
{
    stream_step *done = stream->oldest;
    set_times(gpu, done);
    if (!done->is_call) {
        const command_batch *batch = (const command_batch *)done;
        vulkan_learn_pace(gpu, batch);
        stream->backlog -= batch->command_count;
        stream->kernel_batches -= batch->kernel_count != 0;
        gpu->queue.kernel_batches -= batch->kernel_count != 0;
    }
    stream->backlog -= STEP_BACKLOG;
    stream->completed++;
    stream->oldest = done->next;
    stream_step **unused = done->is_call ? &gpu->queue.unused_calls : &gpu->queue.unused_batches;
    done->next = *unused;
    *unused = done;
}

static void retire(vulkan_device *gpu, stream_point reached)
{
    while (!is_seen_complete(reached))
        retire_oldest(gpu, reached.stream);
}

bool vulkan_poll(vulkan_device *gpu, stream_point point)
{
    vulkan_check_queue(gpu, VK_SUCCESS);
    if (!is_seen_complete(point) && !is_seen_complete(last_submitted(point.stream))) {
        stream_point reached = {point.stream};
        vulkan_check_queue(gpu, vulkan_count_completed(gpu, point.stream, &reached.step));
        /* A lost device may give any number. */
        vulkan_check_queue(gpu, reached.step > last_submitted(point.stream).step ? VK_ERROR_DEVICE_LOST : VK_SUCCESS);
        retire(gpu, reached);
    }
    return is_seen_complete(point);
}

void vulkan_poll_all(vulkan_device *gpu)
{
    for (vulkan_stream *stream = &gpu->queue.own; stream; stream = stream->next)
        vulkan_poll(gpu, last_submitted(stream));
}

/* Every batch is submitted, and not only the point's, because a kernel before the point may be waiting for what another
 * stream writes. */
static bool is_in_flight(vulkan_device *gpu, stream_point point)
{
    if (!is_seen_complete(point))
        vulkan_submit_all(gpu);
    vulkan_check_queue(gpu, VK_SUCCESS);
    return !is_seen_complete(point);
}

bool vulkan_is_done(vulkan_device *gpu, stream_point point)
{
    return !is_in_flight(gpu, point) || vulkan_poll(gpu, point);
}

void vulkan_wait(vulkan_device *gpu, stream_point point)
{
    if (!is_in_flight(gpu, point))
        return;
    vulkan_check_queue(gpu, vulkan_wait_for_submitted(gpu, point));
    retire(gpu, point);
}

void vulkan_wait_unlocked(vulkan_device *gpu, stream_point point)
{
    if (!is_in_flight(gpu, point))
        return;
    arena *scratch = device_unlock(gpu->common);
    VkResult result = vulkan_wait_for_submitted(gpu, point);
    device_relock(gpu->common, scratch);
    vulkan_check_queue(gpu, result);
    retire(gpu, point);
}

void vulkan_wait_in_copy(const ptx2spv_stream *stream, stream_point point)
{
    (stream->kind == STREAM_ALL ? vulkan_wait : vulkan_wait_unlocked)(vulkan_of(stream->device), point);
}

void vulkan_finish(ptx2spv_device *device)
{
    vulkan_device *gpu = vulkan_of(device);
    for (vulkan_stream *stream = &gpu->queue.own; stream; stream = stream->next)
        vulkan_wait(gpu, (stream_point){stream, stream->queued});
}

void vulkan_destroy_queue(vulkan_device *gpu)
{
    vulkan_queue *queue = &gpu->queue;
    drain(gpu);
    vulkan_destroy_worker(gpu);
    for (const device_queue *each = queue->queues; each < queue->queues + queue->queue_count; each++) {
        if (each->last.step)
            gpu->vk.QueueWaitIdle(each->handle);
    }
    vulkan_destroy_batches(gpu);
    for (const vulkan_stream *stream = &queue->own; stream; stream = stream->next)
        gpu->vk.DestroySemaphore(gpu->device, stream->steps_done, NULL);
}
