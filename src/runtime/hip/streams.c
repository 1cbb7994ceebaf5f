/* Streams and events for HIP. Each is a thin wrapper around HIP's own. */
#include "runtime/hip/state.h"

static bool is_ready(const ptx2spv_device *device, int status, const char *name)
{
    if (status != ROCM_NOT_READY)
        hip_check(device, status, name);
    return !status;
}

static void create_stream(ptx2spv_stream *stream)
{
    hip_stream created = NULL;
    HIP_CALL(stream->device, StreamCreateWithFlags, &created,
             stream->kind == STREAM_NON_BLOCKING ? ROCM_STREAM_NON_BLOCKING : 0);
    stream->state = created;
}

static void destroy_stream(ptx2spv_stream *stream)
{
    hip_enter(stream->device)->StreamDestroy(stream->state);
}

static bool is_one_idle(const ptx2spv_stream *stream)
{
    return is_ready(stream->device, hip_enter(stream->device)->StreamQuery(stream->state), "hipStreamQuery");
}

/* HIP cannot be asked about the whole device. */
static bool is_idle(ptx2spv_stream *stream)
{
    if (stream->kind != STREAM_ALL)
        return is_one_idle(stream);
    const ptx2spv_stream *each = &stream->device->stream;
    while (each && is_one_idle(each))
        each = each->next;
    return !each;
}

static void wait_for_stream(ptx2spv_stream *stream)
{
    bool is_all = stream->kind == STREAM_ALL;
    arena *scratch = device_unlock(stream->device);
    const hip_calls *hip = hip_enter(stream->device);
    int status = is_all ? hip->DeviceSynchronize() : hip->StreamSynchronize(stream->state);
    device_relock(stream->device, scratch);
    hip_check(stream->device, status, is_all ? "hipDeviceSynchronize" : "hipStreamSynchronize");
}

static void call_host(ptx2spv_stream *stream, host_function function, void *user)
{
    HIP_CALL(stream->device, LaunchHostFunc, stream->state, function, user);
}

static void create_event(ptx2spv_event *event)
{
    hip_event created = NULL;
    HIP_CALL(event->device, EventCreate, &created);
    event->state = created;
}

static void destroy_event(ptx2spv_event *event)
{
    hip_enter(event->device)->EventDestroy(event->state);
}

static void record(ptx2spv_event *event, ptx2spv_stream *stream)
{
    HIP_CALL(event->device, EventRecord, event->state, stream->state);
}

static void follow(ptx2spv_stream *stream, ptx2spv_event *event)
{
    HIP_CALL(stream->device, StreamWaitEvent, stream->state, event->state, 0);
}

static bool is_reached(ptx2spv_event *event)
{
    return is_ready(event->device, hip_enter(event->device)->EventQuery(event->state), "hipEventQuery");
}

static void wait_for_event(ptx2spv_event *event)
{
    arena *scratch = device_unlock(event->device);
    int status = hip_enter(event->device)->EventSynchronize(event->state);
    device_relock(event->device, scratch);
    hip_check(event->device, status, "hipEventSynchronize");
}

static double elapsed_seconds(ptx2spv_event *start, ptx2spv_event *end)
{
    float milliseconds = 0;
    HIP_CALL(start->device, EventElapsedTime, &milliseconds, start->state, end->state);
    return milliseconds * 1e-3;
}

const stream_backend hip_streams = {
    .create_stream = create_stream,
    .destroy_stream = destroy_stream,
    .is_idle = is_idle,
    .wait_for_stream = wait_for_stream,
    .call = call_host,
    .create_event = create_event,
    .destroy_event = destroy_event,
    .record = record,
    .mark = record,
    .follow = follow,
    .is_reached = is_reached,
    .wait_for_event = wait_for_event,
    .elapsed_seconds = elapsed_seconds,
};
