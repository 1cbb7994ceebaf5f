/* Streams and events for Vulkan. Neither is a Vulkan object: each is a queue_point, which says where its latest work
 * lies in the one queue. An event also has a timestamp query. */
#include "runtime/vulkan/state.h"
#include "support/bits.h"

#include <stdlib.h>

enum {
    EVENTS_PER_POOL = 64
};

typedef struct vulkan_event {
    queue_point point;
    timestamp time;
} vulkan_event;

VkQueryPool vulkan_create_timestamps(vulkan_device *gpu, uint32_t count)
{
    VkQueryPoolCreateInfo info = {VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                  .queryCount = count};
    VkQueryPool pool;
    vulkan_try(gpu, gpu->vk.CreateQueryPool(gpu->device, &info, NULL, &pool), "create timestamps");
    return pool;
}

void vulkan_write_timestamp(const vulkan_device *gpu, VkCommandBuffer commands, timestamp place)
{
    gpu->vk.CmdResetQueryPool(commands, place.pool, place.query, 1);
    gpu->vk.CmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, place.pool, place.query);
}

static uint64_t read_timestamp(vulkan_device *gpu, timestamp place)
{
    uint64_t ticks = 0;
    vulkan_check_queue(gpu,
                       gpu->vk.GetQueryPoolResults(gpu->device, place.pool, place.query, 1, sizeof ticks, &ticks,
                                                   sizeof ticks, VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT));
    return ticks;
}

/* The counter may have fewer than 64 bits, and wrap. */
double vulkan_nanoseconds(vulkan_device *gpu, timestamp start, timestamp end)
{
    int64_t ticks = sign_extend(read_timestamp(gpu, end) - read_timestamp(gpu, start), gpu->queue.timestamp_bits);
    return (double)ticks * gpu->properties.core.limits.timestampPeriod;
}

static void *allocate_state(const ptx2spv_device *device, size_t size)
{
    void *state = calloc(1, size);
    if (!state)
        device_fail(device, PTX2SPV_ERROR_OUT_OF_MEMORY, "out of memory");
    return state;
}

static void create_stream(ptx2spv_stream *stream)
{
    stream->state = allocate_state(stream->device, sizeof(queue_point));
}

static void destroy_stream(ptx2spv_stream *stream)
{
    free(stream->state);
}

static bool is_idle(ptx2spv_stream *stream)
{
    return vulkan_is_done(vulkan_of(stream->device), vulkan_stream_end(stream));
}

static void wait_for_stream(ptx2spv_stream *stream)
{
    vulkan_wait_unlocked(vulkan_of(stream->device), vulkan_stream_end(stream));
}

static void call(ptx2spv_stream *stream, host_function function, void *user)
{
    vulkan_device *gpu = vulkan_of(stream->device);
    vulkan_submit(gpu);
    uint64_t after_the_call = vulkan_open_batch(gpu)->number;
    vulkan_queue_call(gpu, function, user);
    vulkan_stream_point(stream)->batch = after_the_call;
}

static void add_timestamps(vulkan_device *gpu)
{
    vulkan_queue *queue = &gpu->queue;
    arena *memory = gpu->common->memory;
    /* Reserving this room now means that destroying an event cannot fail. */
    array_reserve(memory, &queue->free_timestamps, (queue->event_pools.count + 1) * (size_t)EVENTS_PER_POOL);
    array_reserve(memory, &queue->event_pools, queue->event_pools.count + 1);
    array_push(memory, &queue->event_pools, vulkan_create_timestamps(gpu, EVENTS_PER_POOL));
    for (uint32_t query = 0; query < EVENTS_PER_POOL; query++)
        array_push(memory, &queue->free_timestamps, (timestamp){array_last(&queue->event_pools), query});
}

static void create_event(ptx2spv_event *event)
{
    vulkan_device *gpu = vulkan_of(event->device);
    if (gpu->queue.timestamp_bits && !gpu->queue.free_timestamps.count)
        add_timestamps(gpu);
    vulkan_event *own = event->state = allocate_state(event->device, sizeof *own);
    if (gpu->queue.timestamp_bits)
        own->time = array_pop(&gpu->queue.free_timestamps);
}

/* Commands on one query run in submission order, so another event may reuse the query at once. */
static void destroy_event(ptx2spv_event *event)
{
    vulkan_event *own = event->state;
    if (own->time.pool)
        array_push(event->device->memory, &vulkan_of(event->device)->queue.free_timestamps, own->time);
    free(own);
}

/* If the batch already has commands, the event ends it, so that waiting for the event does not wait for later work. An
 * event at the start of a batch stays with the commands after it, so that a measured time does not include the gap
 * between two submissions. */
static void record(ptx2spv_event *event, ptx2spv_stream *stream)
{
    vulkan_device *gpu = vulkan_of(event->device);
    vulkan_event *own = event->state;
    const command_batch *batch = vulkan_open_batch(gpu);
    if (own->time.pool)
        vulkan_write_timestamp(gpu, batch->commands, own->time);
    own->point = *vulkan_stream_point(stream) = (queue_point){batch->number, gpu->queue.epoch};
    if (batch->command_count)
        vulkan_submit(gpu);
    vulkan_check_queue(gpu, VK_SUCCESS);
}

static uint64_t batch_of(const ptx2spv_event *event)
{
    return ((const vulkan_event *)event->state)->point.batch;
}

static void follow(ptx2spv_stream *stream, ptx2spv_event *event)
{
    const vulkan_event *own = event->state;
    queue_point *point = vulkan_stream_point(stream);
    *point = (queue_point){max_u64(point->batch, own->point.batch), max_u64(point->epoch, own->point.epoch)};
}

static bool is_reached(ptx2spv_event *event)
{
    return vulkan_is_done(vulkan_of(event->device), batch_of(event));
}

static void wait_for_event(ptx2spv_event *event)
{
    vulkan_wait_unlocked(vulkan_of(event->device), batch_of(event));
}

/* This waits again, because another thread may have recorded one of the events anew since it was reached. */
static double elapsed_seconds(ptx2spv_event *start, ptx2spv_event *end)
{
    vulkan_device *gpu = vulkan_of(start->device);
    vulkan_wait(gpu, max_u64(batch_of(start), batch_of(end)));
    const vulkan_event *first = start->state;
    const vulkan_event *last = end->state;
    return vulkan_nanoseconds(gpu, first->time, last->time) * 1e-9;
}

const stream_backend vulkan_streams = {
    .create_stream = create_stream,
    .destroy_stream = destroy_stream,
    .is_idle = is_idle,
    .wait_for_stream = wait_for_stream,
    .call = call,
    .create_event = create_event,
    .destroy_event = destroy_event,
    .record = record,
    .follow = follow,
    .is_reached = is_reached,
    .wait_for_event = wait_for_event,
    .elapsed_seconds = elapsed_seconds,
};
