/* Decides what a stream's next step must wait for in other streams. device.h says how the kinds of stream are ordered.
 * STREAM_OWN and STREAM_ALL add their steps to the same vulkan_stream. */
#include "runtime/vulkan/state.h"

vulkan_stream *vulkan_stream_of(const ptx2spv_stream *stream)
{
    return stream->state ? stream->state : &vulkan_of(stream->device)->queue.own;
}

stream_point vulkan_stream_end(vulkan_device *gpu, vulkan_stream *stream)
{
    if (stream->awaited.count)
        vulkan_queue_call(gpu, stream, NULL, NULL);
    return (stream_point){stream, stream->queued};
}

/* The stream's open batch is submitted, since its commands need not wait for the point. */
void vulkan_follow(vulkan_device *gpu, vulkan_stream *stream, stream_point point)
{
    if (point.stream == stream || vulkan_poll(gpu, point))
        return;
    if (point.stream->open && point.step == point.stream->queued)
        vulkan_submit(gpu, point.stream);
    vulkan_submit(gpu, stream);
    vulkan_check_queue(gpu, VK_SUCCESS);
    if (stream->awaited.count == MAX_AWAITED)
        vulkan_stream_end(gpu, stream);
    stream->awaited.items[stream->awaited.count++] = point;
}

/* Whether the stream is ordered with all that `other` does. */
static bool is_ordered_with(const ptx2spv_stream *stream, const vulkan_stream *other)
{
    if (stream->state)
        return stream->kind == STREAM_BLOCKING && other == &vulkan_of(stream->device)->queue.own;
    return stream->kind == STREAM_ALL || !other->is_non_blocking;
}

static void follow_once(vulkan_device *gpu, vulkan_stream *stream, stream_point point, uint64_t *followed)
{
    if (point.step <= *followed)
        return;
    vulkan_follow(gpu, stream, point);
    *followed = point.step;
}

vulkan_stream *vulkan_order(const ptx2spv_stream *stream)
{
    vulkan_device *gpu = vulkan_of(stream->device);
    vulkan_queue *queue = &gpu->queue;
    vulkan_stream *self = vulkan_stream_of(stream);
    if (queue->latest_user == stream)
        return self;
    if (stream->kind == STREAM_NON_BLOCKING) {
        follow_once(gpu, self, (stream_point){&queue->own, queue->common_step}, &self->own_followed);
    } else if (stream->kind == STREAM_BLOCKING) {
        follow_once(gpu, self, vulkan_stream_end(gpu, &queue->own), &self->own_followed);
    } else {
        for (vulkan_stream *other = self->next; other; other = other->next) {
            if (is_ordered_with(stream, other))
                follow_once(gpu, self, vulkan_stream_end(gpu, other), &other->followed_by_own);
        }
    }
    queue->latest_user = stream;
    return self;
}

static void add_unfinished(ptx2spv_device *device, point_array *points, stream_point point)
{
    if (!is_seen_complete(point))
        array_push(device_scratch(device), points, point);
}

point_array vulkan_unfinished(const ptx2spv_stream *stream)
{
    vulkan_device *gpu = vulkan_of(stream->device);
    vulkan_check_queue(gpu, VK_SUCCESS);
    point_array points = {0};
    add_unfinished(stream->device, &points, (stream_point){&gpu->queue.own, gpu->queue.common_step});
    for (vulkan_stream *each = &gpu->queue.own; each; each = each->next) {
        if (each != vulkan_stream_of(stream) && !is_ordered_with(stream, each))
            continue;
        add_unfinished(stream->device, &points, (stream_point){each, each->queued});
        for (uint32_t i = 0; i < each->awaited.count; i++)
            add_unfinished(stream->device, &points, each->awaited.items[i]);
    }
    return points;
}

bool vulkan_has_caught_up(const ptx2spv_stream *stream)
{
    point_array points = vulkan_unfinished(stream);
    array_for_each (&points, point) {
        if (!vulkan_poll(vulkan_of(stream->device), *point))
            return false;
    }
    return true;
}

bool vulkan_has_other_kernels(const ptx2spv_stream *stream)
{
    vulkan_device *gpu = vulkan_of(stream->device);
    const vulkan_stream *self = vulkan_stream_of(stream);
    if (gpu->queue.kernel_batches > self->kernel_batches)
        vulkan_poll_all(gpu);
    return gpu->queue.kernel_batches > self->kernel_batches;
}

/* On an adopted device all work goes to the queue, because only that orders it after the application's own. */
bool vulkan_is_held_up(const ptx2spv_stream *stream)
{
    return vulkan_of(stream->device)->queue.queue_count == 1 && !stream->device->is_adopted &&
           vulkan_has_other_kernels(stream);
}

/* CUDA does not order a cudaMemset() before later work in a non-blocking stream. But on an idle device it starts at
 * once, and programs come to rely on that. A transfer that waits for nothing ends soon, so following it is harmless. */
bool vulkan_is_common_transfer(const ptx2spv_stream *stream)
{
    if (stream->kind != STREAM_OWN)
        return stream->kind == STREAM_ALL;
    vulkan_device *gpu = vulkan_of(stream->device);
    vulkan_stream *own = vulkan_order(stream);
    if (own->awaited.count || (own->open && (own->open->kernel_count || own->open->step.awaited.count)))
        return false;
    uint64_t before = own->open ? own->queued - 1 : own->queued;
    return before <= gpu->queue.common_step || vulkan_poll(gpu, (stream_point){own, before});
}
