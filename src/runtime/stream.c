/* The public API for streams, events and callbacks. A back end with no `streams` finishes all work at once, so there
 * every stream is idle and every event has been reached. */
#include "runtime/device.h"

#include <stdlib.h>

/* A queued callback. It runs without the device's lock, so it has its own list of the failure words of the kernels that
 * were launched before it. */
typedef struct callback {
    ptx2spv_callback function;
    void *user;
    ptx2spv_failure failure;
    uint32_t kernel_count;
    const volatile uint32_t *failure_words[];
} callback;

/* The arguments and results of the public calls here. */
typedef struct call {
    ptx2spv_stream *stream;
    ptx2spv_event *event;
    ptx2spv_event *end;
    ptx2spv_callback function;
    void *user;
    callback *queued;
    bool is_timed;
    bool is_done;
    double seconds;
} call;

static const stream_backend *streams_of(const ptx2spv_device *device)
{
    return device->backend->streams;
}

static ptx2spv_status fail_for_memory(const ptx2spv_device *device)
{
    return context_error(device->context, PTX2SPV_ERROR_OUT_OF_MEMORY, NO_LOCATION, "out of memory");
}

ptx2spv_stream *ptx2spv_device_stream(ptx2spv_device *device)
{
    return &device->stream;
}

static void create_stream(void *data)
{
    ptx2spv_stream *stream = data;
    if (streams_of(stream->device))
        streams_of(stream->device)->create_stream(stream);
    stream->next = stream->device->stream.next;
    stream->device->stream.next = stream;
}

static ptx2spv_status create_of_kind(ptx2spv_device *device, stream_kind kind, ptx2spv_stream **stream)
{
    *stream = malloc(sizeof **stream);
    if (!*stream)
        return fail_for_memory(device);
    **stream = (ptx2spv_stream){device, .kind = kind};
    ptx2spv_status status = device_call(device, create_stream, *stream);
    if (status) {
        free(*stream);
        *stream = NULL;
    }
    return status;
}

ptx2spv_status ptx2spv_stream_create(ptx2spv_device *device, ptx2spv_stream **stream)
{
    return create_of_kind(device, STREAM_BLOCKING, stream);
}

ptx2spv_status ptx2spv_stream_create_non_blocking(ptx2spv_device *device, ptx2spv_stream **stream)
{
    return create_of_kind(device, STREAM_NON_BLOCKING, stream);
}

void ptx2spv_stream_destroy(ptx2spv_stream *stream)
{
    if (!stream || stream->kind == STREAM_OWN)
        return;
    ptx2spv_device *device = stream->device;
    os_lock(&device->lock);
    ptx2spv_stream *before = &device->stream;
    while (before->next != stream)
        before = before->next;
    before->next = stream->next;
    device->destroyed_stream_may_print |= stream->may_print;
    if (streams_of(device))
        streams_of(device)->destroy_stream(stream);
    os_unlock(&device->lock);
    free(stream);
}

static void run_callback(void *data)
{
    callback *queued = data;
    for (uint32_t i = 0; i < queued->kernel_count && !queued->failure; i++) {
        if (*queued->failure_words[i])
            queued->failure = services_failure_kind(*queued->failure_words[i]);
    }
    queued->function(queued->user, queued->failure);
    free(queued);
}

static void call_host(void *data)
{
    call *job = data;
    ptx2spv_device *device = job->stream->device;
    callback *queued = job->queued = malloc(sizeof *queued + device->unchecked.count * sizeof *queued->failure_words);
    if (!queued)
        device_fail(device, PTX2SPV_ERROR_OUT_OF_MEMORY, "out of memory");
    *queued = (callback){job->function, job->user, device->failure_kind, device->unchecked.count};
    for (uint32_t i = 0; i < queued->kernel_count; i++)
        queued->failure_words[i] = services_failure_word(device->unchecked.items[i]);
    if (streams_of(device))
        streams_of(device)->call(job->stream, run_callback, queued);
    else
        run_callback(queued);
}

ptx2spv_status ptx2spv_stream_call(ptx2spv_stream *stream, ptx2spv_callback function, void *user)
{
    call job = {stream, .function = function, .user = user};
    ptx2spv_status status = device_call(stream->device, call_host, &job);
    if (status)
        free(job.queued);
    return status;
}

static void create_event(void *data)
{
    ptx2spv_event *event = data;
    if (streams_of(event->device))
        streams_of(event->device)->create_event(event);
}

ptx2spv_status ptx2spv_event_create(ptx2spv_device *device, ptx2spv_event **event)
{
    *event = malloc(sizeof **event);
    if (!*event)
        return fail_for_memory(device);
    **event = (ptx2spv_event){device};
    ptx2spv_status status = device_call(device, create_event, *event);
    if (status) {
        free(*event);
        *event = NULL;
    }
    return status;
}

void ptx2spv_event_destroy(ptx2spv_event *event)
{
    if (!event)
        return;
    os_lock(&event->device->lock);
    if (streams_of(event->device))
        streams_of(event->device)->destroy_event(event);
    os_unlock(&event->device->lock);
    free(event);
}

static void record(void *data)
{
    call *job = data;
    ptx2spv_device *device = job->event->device;
    if (job->stream->device != device)
        device_fail(device, PTX2SPV_ERROR_USAGE, "the stream and the event belong to different devices");
    if (streams_of(device))
        (job->is_timed ? streams_of(device)->record : streams_of(device)->mark)(job->event, job->stream);
    else
        job->event->nanoseconds = os_nanoseconds();
    job->event->is_recorded = true;
    job->event->has_time = job->is_timed;
}

ptx2spv_status ptx2spv_event_record(ptx2spv_event *event, ptx2spv_stream *stream)
{
    return device_call(event->device, record, &(call){stream, event, .is_timed = true});
}

ptx2spv_status ptx2spv_event_mark(ptx2spv_event *event, ptx2spv_stream *stream)
{
    return device_call(event->device, record, &(call){stream, event});
}

static bool is_queued(const ptx2spv_event *event)
{
    return event->is_recorded && streams_of(event->device);
}

static void reach(void *data)
{
    ptx2spv_event *event = data;
    if (is_queued(event))
        streams_of(event->device)->wait_for_event(event);
}

static void follow(void *data)
{
    call *job = data;
    if (is_queued(job->event))
        streams_of(job->event->device)->follow(job->stream, job->event);
}

ptx2spv_status ptx2spv_stream_follow(ptx2spv_stream *stream, ptx2spv_event *event)
{
    if (event->device != stream->device)
        return device_call(event->device, reach, event);
    return device_call(event->device, follow, &(call){stream, event});
}

static void wait_for_event(void *data)
{
    ptx2spv_event *event = data;
    reach(event);
    stream_end_wait(event->device);
}

ptx2spv_status ptx2spv_event_wait(ptx2spv_event *event)
{
    return device_call(event->device, wait_for_event, event);
}

static void query_event(void *data)
{
    call *job = data;
    job->is_done = !is_queued(job->event) || streams_of(job->event->device)->is_reached(job->event);
    if (job->is_done)
        stream_end_query(job->event->device);
}

ptx2spv_status ptx2spv_event_query(ptx2spv_event *event, int *is_done)
{
    call job = {.event = event};
    ptx2spv_status status = device_call(event->device, query_event, &job);
    *is_done = job.is_done;
    return status;
}

static void measure(void *data)
{
    call *job = data;
    ptx2spv_event *start = job->event;
    ptx2spv_device *device = start->device;
    if (job->end->device != device || !start->has_time || !job->end->has_time)
        device_fail(device, PTX2SPV_ERROR_USAGE, "a time lies between two events that were recorded on one device");
    if (!device->properties[PTX2SPV_PROPERTY_TIMES_EVENTS])
        device_fail(device, PTX2SPV_ERROR_MISSING_FEATURE, "the queue of %s has no timestamps", device->target.name);
    reach(start);
    reach(job->end);
    if (streams_of(device))
        job->seconds = streams_of(device)->elapsed_seconds(start, job->end);
    else
        job->seconds = (double)(int64_t)(job->end->nanoseconds - start->nanoseconds) * 1e-9;
}

ptx2spv_status ptx2spv_event_elapsed(ptx2spv_event *start, ptx2spv_event *end, double *seconds)
{
    call job = {.event = start, .end = end};
    ptx2spv_status status = device_call(start->device, measure, &job);
    *seconds = job.seconds;
    return status;
}
