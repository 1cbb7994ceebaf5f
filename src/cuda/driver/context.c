/* Contexts, each thread's stack of them, and their limits. */
#include "cuda/driver/memory.h"
#include "cuda/driver/module.h"
#include "cuda/driver/work.h"

enum {
    MAX_STACKED_CONTEXTS = 64,
    API_VERSION = 3020,
    DEFAULT_STACK_BYTES = 1024,
    DEFAULT_BUFFER_BYTES = 8 << 20
};

static _Thread_local struct {
    CUcontext items[MAX_STACKED_CONTEXTS];
    unsigned count;
} stack;

static size_t first_limit(CUlimit limit)
{
    size_setting setting = settings()->limits[limit];
    return setting.is_set ? setting.bytes : limit == CU_LIMIT_STACK_SIZE ? DEFAULT_STACK_BYTES : DEFAULT_BUFFER_BYTES;
}

static CUresult size_buffer(const cuda_device *device, CUlimit limit, size_t bytes)
{
    ptx2spv_limit which = limit == CU_LIMIT_MALLOC_HEAP_SIZE ? PTX2SPV_LIMIT_HEAP_BYTES : PTX2SPV_LIMIT_PRINTF_BYTES;
    return result_of(NULL, ptx2spv_device_set_limit(device->backing, which, bytes));
}

CUresult reset_buffers(const cuda_device *device)
{
    TRY(result_of(NULL, ptx2spv_device_reset_limits(device->backing)));
    TRY(size_buffer(device, CU_LIMIT_PRINTF_FIFO_SIZE, first_limit(CU_LIMIT_PRINTF_FIFO_SIZE)));
    return size_buffer(device, CU_LIMIT_MALLOC_HEAP_SIZE, first_limit(CU_LIMIT_MALLOC_HEAP_SIZE));
}

static void set_up(CUcontext context)
{
    context->sticky_error = CUDA_SUCCESS;
    for (CUlimit limit = CU_LIMIT_STACK_SIZE; limit <= CU_LIMIT_MALLOC_HEAP_SIZE; limit++)
        context->limits[limit] = first_limit(limit);
    context->pool = context->default_pool = create_pool(context);
    context->default_stream = create_default_stream(context);
}

CUcontext create_context(cuda_device *device)
{
    CUcontext context = create_object(sizeof *context, KIND_CONTEXT, NULL, NULL);
    context->device = device;
    set_up(context);
    lock_objects();
    context->older = device->newest;
    device->newest = context;
    unlock_objects();
    return context;
}

static bool has_active_context(const cuda_device *device)
{
    CUcontext context = device->newest;
    while (context && !context->is_active)
        context = context->older;
    return context;
}

static void destroy_contents(CUcontext context)
{
    result_of(context, ptx2spv_wait(device_of(context)));
    while (!LIST_EMPTY(&context->objects))
        destroy_object(LIST_FIRST(&context->objects));
    context->is_active = context->has_launched = false;
    if (!has_active_context(context->device))
        reset_buffers(context->device);
}

CUcontext current_context(void)
{
    return stack.count ? stack.items[stack.count - 1] : NULL;
}

CUresult context_status(CUcontext context)
{
    TRY(context ? context->sticky_error : CUDA_ERROR_INVALID_CONTEXT);
    if (!context->is_active)
        context->is_active = true;
    return CUDA_SUCCESS;
}

CUcontext context_on(CUdevice device)
{
    CUcontext current = current_context();
    return !context_status(current) && current->device->ordinal == device ? current : device_at(device)->primary;
}

static bool is_usable(CUcontext context)
{
    return context && is_live(context, KIND_CONTEXT) && context->sticky_error != CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

/* Wraps the body of a call that takes a context, or NULL for the current one. A sticky error does not stop the call. */
#define ON_CONTEXT(context, result) \
    STARTED(is_usable((context) = (context) ? (context) : current_context()) ? (result) : CUDA_ERROR_INVALID_CONTEXT)

static CUresult push(CUcontext context)
{
    if (!is_usable(context))
        return CUDA_ERROR_INVALID_CONTEXT;
    if (stack.count == MAX_STACKED_CONTEXTS)
        return ptx2spv_cuda_refuse("a stack of more than 64 contexts");
    stack.items[stack.count++] = context;
    context->is_active = true;
    return CUDA_SUCCESS;
}

static CUresult pop(CUcontext *popped)
{
    if (!stack.count)
        return CUDA_ERROR_INVALID_CONTEXT;
    GIVE_IF_ASKED(popped, current_context());
    stack.count--;
    return CUDA_SUCCESS;
}

static CUresult replace_top(CUcontext context)
{
    if (context && !is_usable(context))
        return CUDA_ERROR_INVALID_CONTEXT;
    pop(NULL);
    return context ? push(context) : CUDA_SUCCESS;
}

EXPORT CUresult cuCtxPushCurrent_v2(CUcontext context)
{
    return STARTED(LOCKED(push(context)));
}
ALIAS(cuCtxPushCurrent, cuCtxPushCurrent_v2);

EXPORT CUresult cuCtxPopCurrent_v2(CUcontext *context)
{
    return STARTED(pop(context));
}
ALIAS(cuCtxPopCurrent, cuCtxPopCurrent_v2);

EXPORT CUresult cuCtxSetCurrent(CUcontext context)
{
    return STARTED(LOCKED(replace_top(context)));
}

EXPORT CUresult cuCtxGetCurrent(CUcontext *context)
{
    return STARTED(GIVE(context, current_context()));
}

static CUresult create(CUcontext *context, bool has_parameters, unsigned flags, CUdevice device)
{
    if (has_parameters)
        return ptx2spv_cuda_refuse("a context with execution affinity or graphics parameters");
    TRY(GIVE(context, create_context(device_at(device))));
    (*context)->flags = flags;
    return push(*context);
}

EXPORT CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device)
{
    return ON_DEVICE(device, create(context, false, flags, device));
}

EXPORT CUresult cuCtxCreate_v3(CUcontext *context, void *affinities, int count, unsigned flags, CUdevice device)
{
    return ON_DEVICE(device, create(context, affinities && count, flags, device));
}

EXPORT CUresult cuCtxCreate_v4(CUcontext *context, CUctxCreateParams *parameters, unsigned flags, CUdevice device)
{
    bool has_parameters = parameters && (parameters->numExecAffinityParams || parameters->cigParams);
    return ON_DEVICE(device, create(context, has_parameters, flags, device));
}

/* The structure is never freed, since other threads may still have the context on their stacks. */
static CUresult destroy(CUcontext context)
{
    if (!is_usable(context) || context == context->device->primary)
        return CUDA_ERROR_INVALID_CONTEXT;
    destroy_contents(context);
    context->sticky_error = CUDA_ERROR_CONTEXT_IS_DESTROYED;
    return context == current_context() ? pop(NULL) : CUDA_SUCCESS;
}

EXPORT CUresult cuCtxDestroy_v2(CUcontext context)
{
    return STARTED(destroy(context));
}
ALIAS(cuCtxDestroy, cuCtxDestroy_v2);

static CUresult retain(CUcontext *result, CUcontext primary)
{
    TRY(GIVE(result, primary));
    primary->retained++;
    primary->is_active = true;
    return CUDA_SUCCESS;
}

static CUresult reset(CUcontext primary)
{
    destroy_contents(primary);
    set_up(primary);
    return CUDA_SUCCESS;
}

static CUresult release(CUcontext primary)
{
    if (!primary->retained)
        return CUDA_ERROR_INVALID_CONTEXT;
    return --primary->retained ? CUDA_SUCCESS : reset(primary);
}

EXPORT CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    return ON_DEVICE(device, LOCKED(retain(context, device_at(device)->primary)));
}

EXPORT CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device)
{
    return ON_DEVICE(device, LOCKED(release(device_at(device)->primary)));
}
ALIAS(cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease_v2);

EXPORT CUresult cuDevicePrimaryCtxReset_v2(CUdevice device)
{
    return ON_DEVICE(device, reset(device_at(device)->primary));
}
ALIAS(cuDevicePrimaryCtxReset, cuDevicePrimaryCtxReset_v2);

/* The flags only advise how a thread should wait. They are stored so that the program can read them back. */
static CUresult set_flags(CUcontext context, unsigned flags)
{
    context->flags = flags;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuDevicePrimaryCtxSetFlags_v2(CUdevice device, unsigned flags)
{
    return ON_DEVICE(device, set_flags(device_at(device)->primary, flags));
}
ALIAS(cuDevicePrimaryCtxSetFlags, cuDevicePrimaryCtxSetFlags_v2);

EXPORT CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *is_active)
{
    return ON_DEVICE(device, THEN(GIVE(flags, device_at(device)->primary->flags),
                                  GIVE(is_active, device_at(device)->primary->is_active)));
}

EXPORT CUresult cuCtxSetFlags(unsigned flags)
{
    return IN_CONTEXT(set_flags(current_context(), flags));
}

EXPORT CUresult cuCtxGetFlags(unsigned *flags)
{
    return IN_CONTEXT(GIVE(flags, current_context()->flags));
}

EXPORT CUresult cuCtxGetDevice_v2(CUdevice *device, CUcontext context)
{
    return ON_CONTEXT(context, GIVE(device, context->device->ordinal));
}

EXPORT CUresult cuCtxGetDevice(CUdevice *device)
{
    return LOGGED(cuCtxGetDevice_v2(device, NULL));
}

/* The id is that of the default stream, so that a reset, which makes a new one, also changes the id. */
EXPORT CUresult cuCtxGetId(CUcontext context, unsigned long long *id)
{
    return ON_CONTEXT(context, GIVE(id, context->default_stream->base.id));
}

EXPORT CUresult cuCtxGetApiVersion(CUcontext context, unsigned *version)
{
    return ON_CONTEXT(context, GIVE(version, API_VERSION));
}

static CUresult synchronize(CUcontext context)
{
    TRY(context_status(context));
    if (invalidate_captures(context, false))
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    TRY(result_of(context, ptx2spv_wait(device_of(context))));
    trim_pools_to_thresholds(context);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuCtxSynchronize_v2(CUcontext context)
{
    return ON_CONTEXT(context, synchronize(context));
}

EXPORT CUresult cuCtxSynchronize(void)
{
    return LOGGED(cuCtxSynchronize_v2(NULL));
}

/* CUDA's other limits concern launches from inside a kernel, which are not supported. */
static bool is_limit(CUlimit limit)
{
    return (limit >= CU_LIMIT_STACK_SIZE && limit <= CU_LIMIT_MALLOC_HEAP_SIZE) ||
           limit == CU_LIMIT_MAX_L2_FETCH_GRANULARITY || limit == CU_LIMIT_PERSISTING_L2_CACHE_SIZE;
}

/* The contexts of a device share its buffers, so one context must not take away what another has asked for. */
static CUresult resize_buffer(CUcontext context, CUlimit limit, size_t bytes)
{
    for (CUcontext other = context->device->newest; other; other = other->older) {
        if (other != context && other->is_active && other->limits[limit] >= bytes)
            return CUDA_SUCCESS;
    }
    return size_buffer(context->device, limit, bytes);
}

static CUresult set_limit(CUcontext context, CUlimit limit, size_t value)
{
    if (!is_limit(limit))
        return CUDA_ERROR_UNSUPPORTED_LIMIT;
    if (limit <= CU_LIMIT_MALLOC_HEAP_SIZE && value < settings()->limits[limit].bytes)
        value = settings()->limits[limit].bytes;
    if (value == context->limits[limit])
        return CUDA_SUCCESS;
    if (limit == CU_LIMIT_STACK_SIZE)
        TRY(set_stack_bytes(context, value));
    if (limit == CU_LIMIT_PRINTF_FIFO_SIZE || limit == CU_LIMIT_MALLOC_HEAP_SIZE)
        TRY(resize_buffer(context, limit, value));
    context->limits[limit] = value;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuCtxSetLimit(CUlimit limit, size_t value)
{
    return IN_CONTEXT(set_limit(current_context(), limit, value));
}

EXPORT CUresult cuCtxGetLimit(size_t *value, CUlimit limit)
{
    return IN_CONTEXT(is_limit(limit) ? GIVE(value, current_context()->limits[limit]) : CUDA_ERROR_UNSUPPORTED_LIMIT);
}

EXPORT CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags)
{
    return IN_CONTEXT(flags || !is_usable(peer) ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
}

EXPORT CUresult cuCtxDisablePeerAccess(CUcontext peer)
{
    return IN_CONTEXT(is_usable(peer) ? CUDA_ERROR_PEER_ACCESS_NOT_ENABLED : CUDA_ERROR_INVALID_VALUE);
}
