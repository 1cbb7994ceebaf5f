/* Streams and events for Vulkan. An event is a stream_point, and takes its time from the start or the end of a step. */
#include "runtime/vulkan/state.h"

#include <stdlib.h>

static void create_stream(ptx2spv_stream *stream)
{
    vulkan_device *gpu = vulkan_of(stream->device);
    vulkan_stream **link = &gpu->queue.own.next;
    while (*link && !((*link)->is_destroyed && vulkan_poll(gpu, vulkan_stream_end(gpu, *link))))
        link = &(*link)->next;
    if (!*link)
        *link = arena_new(stream->device->memory, vulkan_stream);
    (*link)->is_destroyed = false;
    (*link)->is_non_blocking = stream->kind == STREAM_NON_BLOCKING;
    (*link)->own_followed = 0;
    stream->state = *link;
}

static void destroy_stream(ptx2spv_stream *stream)
{
    vulkan_stream_of(stream)->is_destroyed = true;
    vulkan_of(stream->device)->queue.latest_user = NULL;
}

static bool is_idle(ptx2spv_stream *stream)
{
    point_array points = vulkan_unfinished(stream);
    array_for_each (&points, point) {
        if (!vulkan_is_done(vulkan_of(stream->device), *point))
            return false;
    }
    return true;
}

static void wait_for_stream(ptx2spv_stream *stream)
{
    point_array points = vulkan_unfinished(stream);
    array_for_each (&points, point)
        vulkan_wait_unlocked(vulkan_of(stream->device), *point);
}

static void call(ptx2spv_stream *stream, host_function function, void *user)
{
    vulkan_queue_call(vulkan_of(stream->device), vulkan_order(stream), function, user);
}

static void abandon(ptx2spv_device *device)
{
    vulkan_stop_worker(vulkan_of(device));
}

static void create_event(ptx2spv_event *event)
{
    event->state = calloc(1, sizeof(vulkan_event));
    if (!event->state)
        device_fail(event->device, PTX2SPV_ERROR_OUT_OF_MEMORY, "out of memory");
}

static void forget_time(vulkan_event *event)
{
    if (event->timer)
        event->timer->events[event->timer->events[AT_START] == event ? AT_START : AT_END] = NULL;
    event->timer = NULL;
}

static void destroy_event(ptx2spv_event *event)
{
    forget_time(event->state);
    free(event->state);
}

static void take_time(vulkan_event *event, stream_step *step, step_moment moment)
{
    step->events[moment] = event;
    event->timer = step;
    event->point = (stream_point){step->point.stream, step->point.step - (moment == AT_START)};
}

static void mark(ptx2spv_event *event, ptx2spv_stream *stream)
{
    vulkan_event *own = event->state;
    forget_time(own);
    own->point = vulkan_stream_end(vulkan_of(event->device), vulkan_order(stream));
}

/* If the batch already has commands, the event ends it, so that waiting for the event does not wait for later work. An
 * event at the start of a batch stays with the commands after it, so that a measured time does not include the gap
 * between two submissions. */
static void record(ptx2spv_event *event, ptx2spv_stream *stream)
{
    vulkan_device *gpu = vulkan_of(event->device);
    vulkan_stream *self = vulkan_order(stream);
    vulkan_event *own = event->state;
    forget_time(own);
    if (!gpu->queue.timestamp_bits) {
        mark(event, stream);
    } else if (!self->open && gpu->has_clock && vulkan_is_held_up(stream)) {
        take_time(own, &vulkan_queue_clock_read(gpu, self)->step, AT_END);
    } else {
        bool is_new = !self->open;
        command_batch *batch = vulkan_open_batch(gpu, self);
        if (is_new && !batch->step.awaited.count) {
            vulkan_write_time(gpu, batch, AT_START);
            take_time(own, &batch->step, AT_START);
            vulkan_watch_batches(gpu);
            return;
        }
        take_time(own, &batch->step, AT_END);
    }
    vulkan_submit(gpu, self);
    vulkan_check_queue(gpu, VK_SUCCESS);
}

static stream_point point_of(const ptx2spv_event *event)
{
    return ((const vulkan_event *)event->state)->point;
}

static void follow(ptx2spv_stream *stream, ptx2spv_event *event)
{
    vulkan_follow(vulkan_of(stream->device), vulkan_order(stream), point_of(event));
}

/* An event at the start of a batch may be reached already. Asking about it still submits that batch, or else its time
 * would be that of some later work. */
static vulkan_device *start_timer(const ptx2spv_event *event)
{
    const stream_step *timer = ((const vulkan_event *)event->state)->timer;
    if (timer && timer->point.step == timer->point.stream->queued)
        vulkan_submit(vulkan_of(event->device), timer->point.stream);
    return vulkan_of(event->device);
}

static bool is_reached(ptx2spv_event *event)
{
    return vulkan_is_done(start_timer(event), point_of(event));
}

static void wait_for_event(ptx2spv_event *event)
{
    vulkan_wait_unlocked(start_timer(event), point_of(event));
}

/* This loops, because another thread may record one of the events anew during a wait. */
static double elapsed_seconds(ptx2spv_event *start, ptx2spv_event *end)
{
    vulkan_device *gpu = vulkan_of(start->device);
    const vulkan_event *first = start->state;
    const vulkan_event *last = end->state;
    while (first->timer || last->timer)
        vulkan_wait_unlocked(gpu, (first->timer ? first : last)->timer->point);
    return vulkan_nanoseconds(gpu, first->ticks, last->ticks) * 1e-9;
}

const stream_backend vulkan_streams = {
    .create_stream = create_stream,
    .destroy_stream = destroy_stream,
    .is_idle = is_idle,
    .wait_for_stream = wait_for_stream,
    .call = call,
    .abandon = abandon,
    .create_event = create_event,
    .destroy_event = destroy_event,
    .record = record,
    .mark = mark,
    .follow = follow,
    .is_reached = is_reached,
    .wait_for_event = wait_for_event,
    .elapsed_seconds = elapsed_seconds,
};
