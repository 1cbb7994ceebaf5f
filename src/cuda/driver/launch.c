/* Launching kernels. */
#include "cuda/driver/module.h"
#include "cuda/driver/work.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_PARAMETER_BYTES = 32764
};

static CUresult check_shape(CUfunction function, const ptx2spv_shape *shape)
{
    const uint32_t *grid = shape->grid;
    const uint32_t *block = shape->block;
    uint64_t area = (uint64_t)block[0] * block[1];
    bool is_empty = !grid[0] || !grid[1] || !grid[2];
    if (is_empty && function->unfitting_threads && area * block[2] == function->unfitting_threads)
        ptx2spv_cuda_say("the grid of %s is empty, and its occupancy is 0 for blocks of %" PRIu64 " threads; use fewer",
                         ptx2spv_kernel_name(function->backing), area * block[2]);
    if (is_empty || grid[0] > INT32_MAX || grid[1] > UINT16_MAX || grid[2] > UINT16_MAX || !area || !block[2] ||
        block[2] > MAX_BLOCK_DEPTH || area > function->max_block_threads / block[2])
        return CUDA_ERROR_INVALID_VALUE;
    return allows_dynamic_shared(function, shape->dynamic_shared_bytes) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult check_resident(CUfunction function, const ptx2spv_shape *shape)
{
    CUcontext context = function->module->base.context;
    uint64_t blocks = (uint64_t)shape->grid[0] * shape->grid[1] * shape->grid[2];
    uint64_t most;
    TRY(result_of(context, ptx2spv_kernel_max_cooperative_blocks(function->backing, shape, &most)));
    if (blocks <= most)
        return CUDA_SUCCESS;
    ptx2spv_cuda_say("the cooperative launch of %s has %" PRIu64 " blocks, and the device holds only %" PRIu64
                     " at once",
                     ptx2spv_kernel_name(function->backing), blocks, most);
    return CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
}

CUresult set_cooperative(launch *work, bool is_cooperative)
{
    CUfunction function = work->function;
    if (is_cooperative)
        TRY(THEN(find_function(&function, current_context()), check_resident(function, &work->shape)));
    work->is_cooperative = is_cooperative;
    return CUDA_SUCCESS;
}

static CUresult unpack_extra(CUfunction function, void **extra, uint8_t *packed)
{
    const void *buffer = NULL;
    const size_t *size = NULL;
    for (; *extra; extra += 2) {
        if (address_of(extra[0]) == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT)
            buffer = extra[1];
        else if (address_of(extra[0]) == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT)
            size = extra[1];
        else
            return CUDA_ERROR_INVALID_VALUE;
    }
    if (!buffer || !size || *size < function->parameter_bytes)
        return CUDA_ERROR_INVALID_VALUE;
    memcpy(packed, buffer, function->parameter_bytes);
    return CUDA_SUCCESS;
}

static CUresult pack(CUfunction function, const CUDA_KERNEL_NODE_PARAMS *request, uint8_t *packed)
{
    if (!function->parameter_count)
        return CUDA_SUCCESS;
    if (!request->kernelParams == !request->extra || function->parameter_bytes > MAX_PARAMETER_BYTES)
        return CUDA_ERROR_INVALID_VALUE;
    if (request->extra)
        return unpack_extra(function, request->extra, packed);
    memset(packed, 0, function->parameter_bytes);
    for (size_t i = 0; i < function->parameter_count; i++) {
        if (!request->kernelParams[i])
            return CUDA_ERROR_INVALID_VALUE;
        memcpy(packed + function->parameters[i].offset, request->kernelParams[i], function->parameters[i].size);
    }
    return CUDA_SUCCESS;
}

/* Programs that assume unified addressing pass a kernel the host's pointer to pinned memory. Where the device has that
 * memory at another address, this rewrites each aligned 8 bytes of the parameters that point into it, or just past its
 * end. */
static void replace_host_pointers(const cuda_device *device, uint8_t *packed, size_t size)
{
    for (size_t at = 0; at + sizeof(CUdeviceptr) <= size; at += sizeof(CUdeviceptr)) {
        CUdeviceptr value;
        ptx2spv_memory memory;
        memcpy(&value, packed + at, sizeof value);
        bool is_pinned = ptx2spv_find_pointer(device->backing, pointer_of(value), &memory) ||
                         (value && ptx2spv_find_pointer(device->backing, pointer_of(value - 1), &memory));
        if (!is_pinned || ptx2spv_find_address(device->backing, value, NULL))
            continue;
        value += memory.address - address_of(memory.host);
        memcpy(packed + at, &value, sizeof value);
    }
}

static ptx2spv_status launch_packed(CUstream stream, CUfunction function, const launch *request)
{
    uint32_t flags = PTX2SPV_LAUNCH_PACKED | (request->is_cooperative ? PTX2SPV_LAUNCH_COOPERATIVE : 0);
    ptx2spv_argument packed = {request->parameters, request->parameter_bytes};
    ptx2spv_launch_description description = {sizeof description, flags, request->shape, &packed, 1};
    return ptx2spv_stream_launch_described(stream->backing, function->backing, &description);
}

/* Waits before and after the launch, so that the time in the log is that of this kernel alone. */
static ptx2spv_status launch_and_log(CUstream stream, CUfunction function, const launch *request)
{
    const ptx2spv_shape *shape = &request->shape;
    ptx2spv_status status = ptx2spv_stream_wait(stream->backing);
    double start = milliseconds_now();
    if (!status)
        status = ptx2spv_kernel_prepare(function->backing, shape);
    double prepared = milliseconds_now();
    if (!status)
        status = launch_packed(stream, function, request);
    if (!status)
        status = ptx2spv_stream_wait(stream->backing);
    ptx2spv_cuda_say("%10.3f ms  kernel %s, grid %u,%u,%u, block %u,%u,%u, after %.3f ms to compile",
                     milliseconds_now() - prepared, ptx2spv_kernel_name(function->backing), shape->grid[0],
                     shape->grid[1], shape->grid[2], shape->block[0], shape->block[1], shape->block[2],
                     prepared - start);
    return status;
}

/* Many programs never check a launch's result, so a kernel that cannot be translated is also reported on standard
 * error. Later launches of it fail at once, and in silence. */
static CUresult queue_launch(CUstream stream, CUfunction function, const launch *request)
{
    CUcontext context = stream->base.context;
    if (function->module->base.context->device != context->device)
        return CUDA_ERROR_INVALID_HANDLE;
    TRY(function->launch_error);
    if (!context->has_launched)
        context->has_launched = true;
    if (context->device->separate_address_count)
        replace_host_pointers(context->device, request->parameters, request->parameter_bytes);
    ptx2spv_status status =
        is_logging() ? launch_and_log(stream, function, request) : launch_packed(stream, function, request);
    CUresult result = result_of(context, status);
    if (result == CUDA_ERROR_INVALID_PTX || result == CUDA_ERROR_NOT_SUPPORTED || result == CUDA_ERROR_UNKNOWN) {
        ptx2spv_cuda_say("the kernel %s was not launched", ptx2spv_kernel_name(function->backing));
        function->launch_error = result;
    }
    return result;
}

CUresult run_launch(CUstream stream, const launch *request)
{
    CUfunction function = request->function;
    TRY(find_function(&function, stream->base.context));
    return function->parameter_bytes == request->parameter_bytes ? queue_launch(stream, function, request)
                                                                 : CUDA_ERROR_INVALID_HANDLE;
}

/* Checks the request and fills in `work`. On entry, `work->parameters` must point at MAX_PARAMETER_BYTES of room. */
static CUresult prepare(launch *work, CUfunction *function, const CUDA_KERNEL_NODE_PARAMS *request, CUcontext context)
{
    *function = work->function = request->func ? request->func : (CUfunction)request->kern;
    work->shape = (ptx2spv_shape){{request->gridDimX, request->gridDimY, request->gridDimZ},
                                  {request->blockDimX, request->blockDimY, request->blockDimZ},
                                  request->sharedMemBytes};
    TRY(find_function(function, context));
    work->parameter_bytes = (*function)->parameter_bytes;
    return THEN(check_shape(*function, &work->shape), pack(*function, request, work->parameters));
}

CUresult describe_launch(operation *work, const CUDA_KERNEL_NODE_PARAMS *request)
{
    uint8_t packed[MAX_PARAMETER_BYTES];
    operation borrowed = {CU_GRAPH_NODE_TYPE_KERNEL, .launch.parameters = packed};
    CUfunction function;
    TRY(request ? prepare(&borrowed.launch, &function, request, current_context()) : CUDA_ERROR_INVALID_VALUE);
    *work = clone_operation(&borrowed);
    return CUDA_SUCCESS;
}

static CUresult launch_in(CUstream stream, const CUDA_KERNEL_NODE_PARAMS *request, bool is_cooperative)
{
    uint8_t packed[MAX_PARAMETER_BYTES];
    launch work = {.parameters = packed, .is_cooperative = is_cooperative};
    CUfunction function;
    TRY(prepare(&work, &function, request, stream->base.context));
    if (is_cooperative)
        TRY(check_resident(function, &work.shape));
    if (stream->capture)
        return submit(stream, &(operation){CU_GRAPH_NODE_TYPE_KERNEL, .launch = work});
    return THEN(check_not_captured(stream), queue_launch(stream, function, &work));
}

EXPORT CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                               unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream,
                               void **arguments, void **extra)
{
    CUDA_KERNEL_NODE_PARAMS request = {function, grid_x,  grid_y,       grid_z,    block_x,
                                       block_y,  block_z, shared_bytes, arguments, extra};
    return ON_STREAM(stream, launch_in(stream, &request, false));
}

EXPORT CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                          unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                                          CUstream stream, void **arguments)
{
    CUDA_KERNEL_NODE_PARAMS request = {function, grid_x,  grid_y,       grid_z,   block_x,
                                       block_y,  block_z, shared_bytes, arguments};
    return ON_STREAM(stream, launch_in(stream, &request, true));
}

CUresult check_launch_attribute(CUlaunchAttributeID id, const CUlaunchAttributeValue *value)
{
    switch (id) {
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
        return (value->clusterDim.x | value->clusterDim.y | value->clusterDim.z) > 1
                   ? ptx2spv_cuda_refuse("a cluster of blocks")
                   : CUDA_SUCCESS;
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
    case CU_LAUNCH_ATTRIBUTE_IGNORE:
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
    case CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY:
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
    case CU_LAUNCH_ATTRIBUTE_PRIORITY:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
        return CUDA_SUCCESS;
    default:
        return ptx2spv_cuda_refuse("that attribute of a launch");
    }
}

static CUresult launch_configured(const CUlaunchConfig *config, CUfunction function, void **arguments, void **extra)
{
    bool is_cooperative = false;
    for (unsigned i = 0; i < config->numAttrs; i++) {
        const CUlaunchAttribute *attribute = &config->attrs[i];
        TRY(check_launch_attribute(attribute->id, &attribute->value));
        if (attribute->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
            is_cooperative = attribute->value.cooperative;
    }
    CUDA_KERNEL_NODE_PARAMS request = {
        function,          config->gridDimX,  config->gridDimY,       config->gridDimZ, config->blockDimX,
        config->blockDimY, config->blockDimZ, config->sharedMemBytes, arguments,        extra};
    CUstream stream = config->hStream;
    return ON_STREAM(stream, launch_in(stream, &request, is_cooperative));
}

EXPORT CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments, void **extra)
{
    return LOGGED(config ? launch_configured(config, function, arguments, extra) : CUDA_ERROR_INVALID_VALUE);
}
