/* Waits for streams. A wait is also where a kernel's output is delivered and its failure reported.
 *
 * The printf buffer can be emptied only while no kernel that prints is running, and a failure's details are sure only
 * once its kernel has ended. Those kernels may be in other streams, and may never end until the caller goes on. So a
 * wait gives them only a short time, and after it has given up once, it does not wait again until they have ended. */
#include "runtime/device.h"
#include "support/bits.h"

enum {
    PATIENCE_NANOSECONDS = 1000000000,
    MIN_PAUSE_MICROSECONDS = 50,
    MAX_PAUSE_MICROSECONDS = 2000
};

/* The arguments and results of the public calls here. */
typedef struct call {
    ptx2spv_stream *stream;
    uint64_t deadline;
    bool is_done;
} call;

bool stream_is_idle(ptx2spv_stream *stream)
{
    const stream_backend *streams = stream->device->backend->streams;
    return !streams || streams->is_idle(stream);
}

void stream_drain(ptx2spv_stream *stream)
{
    if (stream->device->backend->streams)
        stream->device->backend->streams->wait_for_stream(stream);
}

static bool is_device_idle(ptx2spv_device *device)
{
    return stream_is_idle(&device->all_streams);
}

static bool has_printing_ended(ptx2spv_device *device)
{
    if (device->destroyed_stream_may_print && !is_device_idle(device))
        return false;
    device->destroyed_stream_may_print = false;
    for (ptx2spv_stream *stream = &device->stream; stream; stream = stream->next) {
        if (stream->may_print && !stream_is_idle(stream))
            return false;
        stream->may_print = false;
    }
    return true;
}

static bool holds_by(ptx2spv_device *device, bool (*condition)(ptx2spv_device *device), uint64_t deadline)
{
    for (uint64_t pause = MIN_PAUSE_MICROSECONDS; !condition(device);
         pause = min_u64(2 * pause, MAX_PAUSE_MICROSECONDS)) {
        if (os_nanoseconds() >= deadline)
            return false;
        arena *scratch = device_unlock(device);
        os_sleep((uint32_t)pause);
        device_relock(device, scratch);
    }
    return true;
}

static bool holds_soon(ptx2spv_device *device, bool (*condition)(ptx2spv_device *device))
{
    uint64_t deadline = device->is_tired_of_waiting ? 0 : os_nanoseconds() + PATIENCE_NANOSECONDS;
    bool holds = holds_by(device, condition, deadline);
    device->is_tired_of_waiting = !holds;
    return holds;
}

static void collect_all(ptx2spv_device *idle)
{
    device_synchronize(idle);
    idle->is_tired_of_waiting = idle->destroyed_stream_may_print = false;
    for (ptx2spv_stream *stream = &idle->stream; stream; stream = stream->next)
        stream->may_print = false;
}

static void collect_failures(ptx2spv_device *device)
{
    if (!services_have_failure(device))
        return;
    if (holds_soon(device, is_device_idle))
        collect_all(device);
    else
        services_collect_failures(device);
}

void stream_end_wait(ptx2spv_device *device)
{
    if (device->unchecked.count && is_device_idle(device))
        collect_all(device);
    collect_failures(device);
    if (services_have_output(device) && holds_soon(device, has_printing_ended))
        services_collect_output(device);
    device_report_failure(device);
}

void stream_end_query(ptx2spv_device *device)
{
    collect_failures(device);
    device_report_failure(device);
}

void stream_wait(ptx2spv_stream *stream)
{
    stream_drain(stream);
    stream_end_wait(stream->device);
}

static void wait_for_stream(void *stream)
{
    stream_wait(stream);
}

ptx2spv_status ptx2spv_stream_wait(ptx2spv_stream *stream)
{
    return device_call(stream->device, wait_for_stream, stream);
}

ptx2spv_status ptx2spv_wait(ptx2spv_device *device)
{
    return ptx2spv_stream_wait(&device->all_streams);
}

static void query_stream(void *data)
{
    call *job = data;
    job->is_done = stream_is_idle(job->stream);
    if (job->is_done)
        stream_end_query(job->stream->device);
}

ptx2spv_status ptx2spv_stream_query(ptx2spv_stream *stream, int *is_done)
{
    call job = {stream};
    ptx2spv_status status = device_call(stream->device, query_stream, &job);
    *is_done = job.is_done;
    return status;
}

ptx2spv_status ptx2spv_query(ptx2spv_device *device, int *is_done)
{
    return ptx2spv_stream_query(&device->all_streams, is_done);
}

/* A kernel that is still running has had until the deadline to finish the record that it was printing. */
static void wait_at_exit(void *data)
{
    call *job = data;
    ptx2spv_device *device = job->stream->device;
    job->is_done = true; /* A lost device runs nothing more. */
    job->is_done = holds_by(device, is_device_idle, job->deadline);
    if (job->is_done) {
        device_synchronize(device);
    } else {
        if (device->backend->streams->abandon)
            device->backend->streams->abandon(device);
        services_collect_failures(device);
        services_collect_output(device);
    }
    device_report_failure(device);
}

/* Another thread may hold the lock for as long as a kernel runs. */
ptx2spv_status ptx2spv_wait_at_exit(ptx2spv_device *device, double seconds, int *is_done)
{
    const double max_seconds = 1e9;
    seconds = seconds > 0 ? (seconds < max_seconds ? seconds : max_seconds) : 0;
    call job = {&device->all_streams, os_nanoseconds() + (uint64_t)(seconds * 1e9)};
    *is_done = false;
    while (!os_try_lock(&device->lock)) {
        if (os_nanoseconds() >= job.deadline)
            return PTX2SPV_OK;
        os_sleep(MAX_PAUSE_MICROSECONDS);
    }
    ptx2spv_status status = context_try(device->context, wait_at_exit, &job);
    arena_destroy(device_unlock(device));
    *is_done = job.is_done;
    return status;
}
