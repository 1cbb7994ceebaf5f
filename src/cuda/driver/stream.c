/* Streams, and the host functions and callbacks that run in them. */
#include "cuda/driver/work.h"

#include <stdlib.h>

#define LEGACY_STREAM ((CUstream)1)

static void release_stream(void *self)
{
    CUstream stream = self;
    abandon_capture(stream);
    ptx2spv_stream_destroy(stream->backing);
    free(stream->frontier.items);
}

CUstream create_default_stream(CUcontext context)
{
    CUstream stream = create_object(sizeof *stream, KIND_STREAM, context, release_stream);
    stream->backing = ptx2spv_device_stream(device_of(context));
    return stream;
}

/* Returns the calling thread's default stream in this context. Its work goes to the device's own stream, which orders
 * more than CUDA promises. It is a separate object only so that it can be captured. */
static CUstream thread_stream(CUcontext context)
{
    static _Thread_local uint64_t thread;
    static _Thread_local CUstream latest;
    lock_objects();
    if (!latest || !is_live(latest, KIND_STREAM) || latest->base.context != context || latest->thread != thread) {
        object *item = thread ? LIST_FIRST(&context->objects) : NULL;
        while (item && (item->kind != KIND_STREAM || ((CUstream)item)->thread != thread))
            item = LIST_NEXT(item, in_context);
        latest = item ? (CUstream)item : create_default_stream(context);
        latest->thread = thread = thread ? thread : latest->base.id;
    }
    unlock_objects();
    return latest;
}

CUresult find_stream(CUstream *handle)
{
    if (*handle && *handle != LEGACY_STREAM && *handle != PER_THREAD_STREAM)
        return WITH(*handle, STREAM, context_status((*handle)->base.context));
    CUcontext context = current_context();
    TRY(context_status(context));
    bool is_own = *handle == PER_THREAD_STREAM || (!*handle && has_per_thread_capture());
    *handle = is_own ? thread_stream(context) : context->default_stream;
    return CUDA_SUCCESS;
}

CUresult wait_for_stream(CUstream stream)
{
    return THEN(check_not_captured(stream), result_of(stream->base.context, ptx2spv_stream_wait(stream->backing)));
}

static CUresult create(CUstream *stream, unsigned flags)
{
    CUcontext context = current_context();
    ptx2spv_stream *backing;
    if (!stream || flags > CU_STREAM_NON_BLOCKING)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(result_of(context, flags ? ptx2spv_stream_create_non_blocking(device_of(context), &backing)
                                 : ptx2spv_stream_create(device_of(context), &backing)));
    *stream = create_object(sizeof **stream, KIND_STREAM, context, release_stream);
    (*stream)->backing = backing;
    (*stream)->flags = flags;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    return IN_CONTEXT(create(stream, flags));
}

/* CUDA clamps a priority to the device's range, and here the only priority is 0. */
EXPORT CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority)
{
    (void)priority;
    return IN_CONTEXT(create(stream, flags));
}

EXPORT CUresult cuStreamDestroy_v2(CUstream stream)
{
    return STARTED(WITH(stream, STREAM, destroy_object(stream)));
}
ALIAS(cuStreamDestroy, cuStreamDestroy_v2);

EXPORT CUresult cuStreamSynchronize(CUstream stream)
{
    return ON_STREAM(stream, wait_for_stream(stream));
}

static CUresult query(CUstream stream)
{
    int is_done;
    TRY(check_not_captured(stream));
    TRY(result_of(stream->base.context, ptx2spv_stream_query(stream->backing, &is_done)));
    return is_done ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

EXPORT CUresult cuStreamQuery(CUstream stream)
{
    return ON_STREAM(stream, query(stream));
}

EXPORT CUresult cuStreamGetPriority(CUstream stream, int *priority)
{
    return ON_STREAM(stream, GIVE(priority, 0));
}

EXPORT CUresult cuStreamGetFlags(CUstream stream, unsigned *flags)
{
    return ON_STREAM(stream, GIVE(flags, stream->flags));
}

EXPORT CUresult cuStreamGetId(CUstream stream, unsigned long long *id)
{
    return ON_STREAM(stream, GIVE(id, stream->base.id));
}

EXPORT CUresult cuStreamGetDevice(CUstream stream, CUdevice *device)
{
    return ON_STREAM(stream, GIVE(device, stream->base.context->device->ordinal));
}

EXPORT CUresult cuStreamGetCtx(CUstream stream, CUcontext *context)
{
    return ON_STREAM(stream, GIVE(context, stream->base.context));
}

EXPORT CUresult cuStreamGetCtx_v2(CUstream stream, CUcontext *context, CUgreenCtx *green)
{
    GIVE_IF_ASKED(green, NULL);
    return ON_STREAM(stream, GIVE(context, stream->base.context));
}

EXPORT CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *user)
{
    operation call = {CU_GRAPH_NODE_TYPE_HOST, .call = {function, user}};
    return ON_STREAM(stream, function ? submit(stream, &call) : CUDA_ERROR_INVALID_VALUE);
}

typedef struct callback {
    CUstreamCallback function;
    CUstream handle; /* As the program gave it. */
    void *user;
    CUhostFn plain; /* Set in place of `function` for a host function, which is skipped after a failure. */
    CUcontext context;
} callback;

static void call_back(void *data, ptx2spv_failure failure)
{
    callback *call = data;
    CUresult status =
        failure && call->context->has_launched ? result_of_failure(failure) : context_status(call->context);
    if (call->function)
        call->function(call->handle, status, call->user);
    else if (!status)
        call->plain(call->user);
    call->context->device->pending_host_functions--;
    free(call);
}

static CUresult queue_callback(CUstream stream, callback model)
{
    callback *call = NEW(callback);
    *call = model;
    call->context = stream->base.context;
    call->context->device->pending_host_functions++;
    CUresult result = result_of(stream->base.context, ptx2spv_stream_call(stream->backing, call_back, call));
    if (result) {
        stream->base.context->device->pending_host_functions--;
        free(call);
    }
    return result;
}

CUresult run_host_function(CUstream stream, const CUDA_HOST_NODE_PARAMS *call)
{
    return queue_callback(stream, (callback){.user = call->userData, .plain = call->fn});
}

static CUresult add_callback(CUstream stream, callback call)
{
    return THEN(check_not_captured(stream), queue_callback(stream, call));
}

EXPORT CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback function, void *user, unsigned flags)
{
    callback call = {function, stream, user};
    return ON_STREAM(stream, function && !flags ? add_callback(stream, call) : CUDA_ERROR_INVALID_VALUE);
}
