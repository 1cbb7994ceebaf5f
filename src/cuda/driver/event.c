/* CUDA events, in streams and in stream captures. */
#include "cuda/driver/work.h"

#include <stdlib.h>

#define ON_EVENT(event, result) STARTED(WITH(event, EVENT, THEN(context_status((event)->base.context), result)))

static void release_event(void *self)
{
    CUevent event = self;
    ptx2spv_event_destroy(event->backing);
    free(event->frontier.items);
}

static CUresult create(CUevent *event, unsigned flags)
{
    CUcontext context = current_context();
    ptx2spv_event *backing;
    if (flags & CU_EVENT_INTERPROCESS)
        return ptx2spv_cuda_refuse("an event for other processes");
    if (!event || flags > CU_EVENT_INTERPROCESS)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(result_of(context, ptx2spv_event_create(device_of(context), &backing)));
    *event = create_object(sizeof **event, KIND_EVENT, context, release_event);
    (*event)->backing = backing;
    (*event)->flags = flags;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    return IN_CONTEXT(create(event, flags));
}

EXPORT CUresult cuEventDestroy_v2(CUevent event)
{
    return STARTED(WITH(event, EVENT, destroy_object(event)));
}
ALIAS(cuEventDestroy, cuEventDestroy_v2);

CUresult run_record(CUstream stream, CUevent event)
{
    if (event->base.context->device != stream->base.context->device)
        return CUDA_ERROR_INVALID_HANDLE;
    event->is_recorded = true;
    event->capture_id = 0;
    return result_of(stream->base.context, ptx2spv_event_record(event->backing, stream->backing));
}

CUresult run_wait(CUstream stream, CUevent event)
{
    return result_of(stream->base.context, ptx2spv_stream_follow(stream->backing, event->backing));
}

/* In a capture, recording an event and waiting for it only add edges to the graph. With the external flag they become
 * nodes instead. */
static CUresult record(CUevent event, CUstream stream, unsigned flags)
{
    if (stream->capture && !(flags & CU_EVENT_RECORD_EXTERNAL))
        return LOCKED(capture_record(stream, event));
    return submit(stream, &(operation){CU_GRAPH_NODE_TYPE_EVENT_RECORD, .event = event});
}

static CUresult follow(CUstream stream, CUevent event, unsigned flags)
{
    if ((stream->capture || event->capture_id) && !(flags & CU_EVENT_WAIT_EXTERNAL))
        return LOCKED(capture_wait(stream, event));
    return submit(stream, &(operation){CU_GRAPH_NODE_TYPE_WAIT_EVENT, .event = event});
}

EXPORT CUresult cuEventRecord(CUevent event, CUstream stream)
{
    return ON_STREAM(stream, WITH(event, EVENT, record(event, stream, 0)));
}

EXPORT CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags)
{
    return ON_STREAM(stream, WITH(event, EVENT, record(event, stream, flags)));
}

EXPORT CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
    return ON_STREAM(stream, WITH(event, EVENT, follow(stream, event, flags)));
}

static CUresult query(CUevent event)
{
    int is_done;
    if (event->capture_id)
        return CUDA_ERROR_CAPTURED_EVENT;
    TRY(result_of(event->base.context, ptx2spv_event_query(event->backing, &is_done)));
    return is_done ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

EXPORT CUresult cuEventQuery(CUevent event)
{
    return ON_EVENT(event, query(event));
}

EXPORT CUresult cuEventSynchronize(CUevent event)
{
    return ON_EVENT(event, event->capture_id ? CUDA_ERROR_CAPTURED_EVENT
                                             : result_of(event->base.context, ptx2spv_event_wait(event->backing)));
}

static CUresult measure(float *milliseconds, CUevent start, CUevent end)
{
    double seconds;
    if (!start->is_recorded || !end->is_recorded || ((start->flags | end->flags) & CU_EVENT_DISABLE_TIMING))
        return CUDA_ERROR_INVALID_HANDLE;
    TRY(THEN(query(start), query(end)));
    TRY(result_of(start->base.context, ptx2spv_event_elapsed(start->backing, end->backing, &seconds)));
    return GIVE(milliseconds, (float)(seconds * 1e3));
}

EXPORT CUresult cuEventElapsedTime_v2(float *milliseconds, CUevent start, CUevent end)
{
    return ON_EVENT(start, WITH(end, EVENT, measure(milliseconds, start, end)));
}
ALIAS(cuEventElapsedTime, cuEventElapsedTime_v2);
