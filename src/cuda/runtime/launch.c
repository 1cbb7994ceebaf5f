/* Launching kernels, and asking about them. */
#include "cuda/runtime/runtime.h"

/* kernel<<<grid, block>>>(arguments) pushes its configuration, evaluates the arguments, and then pops it in the host
 * stub. An argument may itself launch a kernel, so the configurations form a stack. */
enum {
    MAX_PENDING_LAUNCHES = 32
};

static _Thread_local struct {
    cudaLaunchConfig_t items[MAX_PENDING_LAUNCHES];
    unsigned count;
} pending;

EXPORT unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, CUstream stream)
{
    if (pending.count == MAX_PENDING_LAUNCHES)
        return (unsigned)remember(ptx2spv_cuda_refuse("nesting more than 32 launches in each other's arguments"));
    pending.items[pending.count++] = (cudaLaunchConfig_t){grid, block, shared_bytes, stream};
    return 0;
}

EXPORT cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes, CUstream *stream)
{
    if (!pending.count)
        return remember(cudaErrorMissingConfiguration);
    const cudaLaunchConfig_t *top = &pending.items[--pending.count];
    *grid = top->gridDim;
    *block = top->blockDim;
    *shared_bytes = top->dynamicSmemBytes;
    *stream = top->stream;
    return cudaSuccess;
}

static bool fits(dim3 size, int device, CUdevice_attribute first_limit)
{
    const unsigned sides[] = {size.x, size.y, size.z};
    for (int axis = 0; axis < (int)COUNT_OF(sides); axis++) {
        int limit;
        if (cuDeviceGetAttribute(&limit, first_limit + axis, device) || !sides[axis] || sides[axis] > (unsigned)limit)
            return false;
    }
    return true;
}

/* The driver reports a bad function as an invalid handle, and a bad grid or block as an invalid value. The runtime API
 * has a more exact error for each. */
static cudaError_t refine_launch_error(cudaError_t result, const cudaLaunchConfig_t *config, CUfunction function)
{
    int device;
    int limit;
    if (result == cudaErrorInvalidResourceHandle && cuFuncGetName(&(const char *){NULL}, function))
        return cudaErrorInvalidDeviceFunction;
    if (result != cudaErrorInvalidValue || cuCtxGetDevice(&device) ||
        cuDeviceGetAttribute(&limit, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, device))
        return result;
    dim3 block = config->blockDim;
    bool is_possible = fits(config->gridDim, device, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X) &&
                       fits(block, device, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X) &&
                       block.x * block.y * block.z <= (unsigned)limit;
    return is_possible ? result : cudaErrorInvalidConfiguration;
}

static cudaError_t launch(const cudaLaunchConfig_t *config, const void *entry, void **arguments)
{
    CUfunction function;
    TRY(config && config->dynamicSmemBytes <= UINT32_MAX ? find_kernel(entry, &function) : cudaErrorInvalidValue);
    CUlaunchConfig request = {config->gridDim.x,
                              config->gridDim.y,
                              config->gridDim.z,
                              config->blockDim.x,
                              config->blockDim.y,
                              config->blockDim.z,
                              (unsigned)config->dynamicSmemBytes,
                              config->stream,
                              config->attrs,
                              config->numAttrs};
    cudaError_t result = cuLaunchKernelEx(&request, function, arguments, NULL);
    return result ? refine_launch_error(result, config, function) : cudaSuccess;
}

EXPORT cudaError_t cudaLaunchKernel(const void *entry, dim3 grid, dim3 block, void **arguments, size_t shared_bytes,
                                    CUstream stream)
{
    cudaLaunchConfig_t config = {grid, block, shared_bytes, stream};
    return IN_CONTEXT(launch(&config, entry, arguments));
}
ALIAS(__cudaLaunchKernel, cudaLaunchKernel);

EXPORT cudaError_t cudaLaunchCooperativeKernel(const void *entry, dim3 grid, dim3 block, void **arguments,
                                               size_t shared_bytes, CUstream stream)
{
    CUlaunchAttribute cooperative = {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, {.cooperative = true}};
    cudaLaunchConfig_t config = {grid, block, shared_bytes, stream, &cooperative, 1};
    return IN_CONTEXT(launch(&config, entry, arguments));
}

EXPORT cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *entry, void **arguments)
{
    return IN_CONTEXT(launch(config, entry, arguments));
}

/* The host stub calls this once, ignores any failure, and passes the result only to __cudaLaunchKernel. So the result
 * is simply the entry itself, and the launch is left to report what is wrong. */
EXPORT cudaError_t __cudaGetKernel(const void **kernel, const void *entry)
{
    return GIVE(kernel, entry);
}

/* Wraps the body of a call that has a parameter `entry`, and a variable `function` to hold the kernel that is found. */
#define ON_KERNEL(result) IN_CONTEXT(THEN(find_kernel(entry, &function), as_function_error(result)))

static cudaError_t as_function_error(cudaError_t result)
{
    return result == cudaErrorInvalidResourceHandle ? cudaErrorInvalidDeviceFunction : result;
}

EXPORT cudaError_t cudaGetKernel(CUkernel *kernel, const void *entry)
{
    CUfunction function;
    return ON_KERNEL(
        THEN(cuKernelGetName(&(const char *){NULL}, (CUkernel)function), GIVE(kernel, (CUkernel)function)));
}

EXPORT cudaError_t cudaGetFuncBySymbol(CUfunction *result, const void *entry)
{
    CUfunction function;
    return ON_KERNEL(cuKernelGetFunction(result, (CUkernel)function));
}

static cudaError_t describe(cudaFuncAttributes *out, CUfunction function)
{
    int values[CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT + 1];
    for (int i = 0; i < (int)COUNT_OF(values); i++)
        TRY(cuFuncGetAttribute(&values[i], i, function));
    cudaFuncAttributes all = {
        .sharedSizeBytes = (size_t)values[CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES],
        .constSizeBytes = (size_t)values[CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES],
        .localSizeBytes = (size_t)values[CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES],
        .maxThreadsPerBlock = values[CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK],
        .numRegs = values[CU_FUNC_ATTRIBUTE_NUM_REGS],
        .ptxVersion = values[CU_FUNC_ATTRIBUTE_PTX_VERSION],
        .binaryVersion = values[CU_FUNC_ATTRIBUTE_BINARY_VERSION],
        .maxDynamicSharedSizeBytes = values[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES],
        .preferredShmemCarveout = values[CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT],
    };
    return GIVE(out, all);
}

EXPORT cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *entry)
{
    CUfunction function;
    return ON_KERNEL(describe(attributes, function));
}

EXPORT cudaError_t cudaFuncSetAttribute(const void *entry, CUfunction_attribute attribute, int value)
{
    CUfunction function;
    return ON_KERNEL(cuFuncSetAttribute(function, attribute, value));
}

EXPORT cudaError_t cudaKernelSetAttributeForDevice(CUkernel kernel, CUfunction_attribute attribute, int value,
                                                   int device)
{
    return IN_CONTEXT(cuKernelSetAttribute(attribute, value, kernel, device));
}

EXPORT cudaError_t cudaFuncSetCacheConfig(const void *entry, CUfunc_cache preference)
{
    CUfunction function;
    return ON_KERNEL(cuFuncSetCacheConfig(function, preference));
}

EXPORT cudaError_t cudaFuncSetSharedMemConfig(const void *entry, CUsharedconfig banks)
{
    CUfunction function;
    return ON_KERNEL(cuFuncSetSharedMemConfig(function, banks));
}

EXPORT cudaError_t cudaFuncGetName(const char **name, const void *entry)
{
    CUfunction function;
    return ON_KERNEL(cuFuncGetName(name, function));
}

EXPORT cudaError_t cudaFuncGetParamInfo(const void *entry, size_t index, size_t *offset, size_t *size)
{
    CUfunction function;
    return ON_KERNEL(cuFuncGetParamInfo(function, index, offset, size));
}

EXPORT cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *entry, int threads,
                                                                 size_t dynamic_bytes)
{
    CUfunction function;
    return ON_KERNEL(cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, dynamic_bytes));
}

EXPORT cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, const void *entry, int threads,
                                                                          size_t dynamic_bytes, unsigned flags)
{
    CUfunction function;
    return ON_KERNEL(
        cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, function, threads, dynamic_bytes, flags));
}

EXPORT cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t *bytes, const void *entry, int blocks, int threads)
{
    CUfunction function;
    return ON_KERNEL(cuOccupancyAvailableDynamicSMemPerBlock(bytes, function, blocks, threads));
}
