/* A function's attributes and its occupancy. */
#include "cuda/driver/module.h"

enum {
    NOMINAL_REGISTERS = 32
};

#define ON_FUNCTION(function, result) STARTED(THEN(find_function(&(function), current_context()), result))

static CUresult give_kernel_attribute(int *result, CUfunction function, ptx2spv_attribute attribute)
{
    uint64_t value;
    TRY(result_of(function->module->base.context, ptx2spv_kernel_get(function->backing, attribute, &value)));
    return GIVE(result, (int)value);
}

static CUresult give_dynamic_limit(int *result, CUfunction function)
{
    int static_bytes;
    if (function->max_dynamic_shared_bytes)
        return GIVE(result, function->max_dynamic_shared_bytes);
    TRY(give_kernel_attribute(&static_bytes, function, PTX2SPV_ATTRIBUTE_STATIC_SHARED_BYTES));
    return GIVE(result, static_bytes < DEFAULT_SHARED_BYTES ? DEFAULT_SHARED_BYTES - static_bytes : 0);
}

static CUresult get_attribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        return GIVE(value, (int)function->max_block_threads);
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
        return give_kernel_attribute(value, function, PTX2SPV_ATTRIBUTE_STATIC_SHARED_BYTES);
    case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES:
        return give_kernel_attribute(value, function, PTX2SPV_ATTRIBUTE_CONSTANT_BYTES);
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES:
        return give_kernel_attribute(value, function, PTX2SPV_ATTRIBUTE_LOCAL_BYTES);
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
        return GIVE(value, NOMINAL_REGISTERS);
    case CU_FUNC_ATTRIBUTE_PTX_VERSION:
        return give_kernel_attribute(value, function, PTX2SPV_ATTRIBUTE_ARCHITECTURE);
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION:
        return GIVE(value, (int)settings()->capability);
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        return give_dynamic_limit(value, function);
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
        return GIVE(value, function->preferred_carveout);
    default:
        return attribute >= 0 && attribute <= CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE
                   ? GIVE(value, 0)
                   : CUDA_ERROR_INVALID_VALUE;
    }
}

static CUresult set_attribute(CUfunction function, CUfunction_attribute attribute, int value)
{
    if (attribute > CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)
        return ptx2spv_cuda_refuse("a cluster of blocks");
    if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)
        function->preferred_carveout = value;
    else if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value >= 0 && value <= MAX_SHARED_BYTES)
        function->max_dynamic_shared_bytes = value;
    else
        return CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
    return ON_FUNCTION(function, get_attribute(value, attribute, function));
}

EXPORT CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value)
{
    return ON_FUNCTION(function, set_attribute(function, attribute, value));
}

EXPORT CUresult cuKernelGetAttribute(int *value, CUfunction_attribute attribute, CUkernel kernel, CUdevice device)
{
    CUfunction function = (CUfunction)kernel;
    return ON_DEVICE(device,
                     THEN(find_function(&function, context_on(device)), get_attribute(value, attribute, function)));
}

EXPORT CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel, CUdevice device)
{
    CUfunction function = (CUfunction)kernel;
    return ON_DEVICE(device,
                     THEN(find_function(&function, context_on(device)), set_attribute(function, attribute, value)));
}

EXPORT CUresult cuFuncGetName(const char **name, CUfunction function)
{
    return ON_FUNCTION(function, GIVE(name, ptx2spv_kernel_name(function->backing)));
}

EXPORT CUresult cuFuncGetModule(CUmodule *module, CUfunction function)
{
    return ON_FUNCTION(function, GIVE(module, function->module));
}

static CUresult give_parameter(CUfunction function, size_t index, size_t *offset, size_t *size)
{
    if (index >= function->parameter_count)
        return CUDA_ERROR_INVALID_VALUE;
    GIVE_IF_ASKED(size, function->parameters[index].size);
    return GIVE(offset, function->parameters[index].offset);
}

EXPORT CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size)
{
    return ON_FUNCTION(function, give_parameter(function, index, offset, size));
}

EXPORT CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t *offset, size_t *size)
{
    return LOGGED(cuFuncGetParamInfo((CUfunction)kernel, index, offset, size));
}

static CUresult count_blocks(int *blocks, CUfunction function, int threads, size_t dynamic_bytes)
{
    uint32_t count;
    TRY(threads > 0 ? GIVE(blocks, 0) : CUDA_ERROR_INVALID_VALUE);
    TRY(result_of(function->module->base.context,
                  ptx2spv_kernel_occupancy(function->backing, (uint32_t)threads, (uint32_t)dynamic_bytes, &count)));
    bool can_launch =
        (uint32_t)threads <= function->max_block_threads && allows_dynamic_shared(function, dynamic_bytes);
    return GIVE(blocks, can_launch ? (int)count : 0);
}

EXPORT CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int threads,
                                                            size_t dynamic_bytes)
{
    return ON_FUNCTION(function, count_blocks(blocks, function, threads, dynamic_bytes));
}

EXPORT CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, CUfunction function, int threads,
                                                                     size_t dynamic_bytes, unsigned flags)
{
    (void)flags;
    return ON_FUNCTION(function, count_blocks(blocks, function, threads, dynamic_bytes));
}

static CUresult suggest_block(int *grid, int *block, CUfunction function, CUoccupancyB2DSize bytes_for,
                              size_t dynamic_bytes, int limit)
{
    TRY(limit < 0 ? CUDA_ERROR_INVALID_VALUE : THEN(GIVE(grid, 0), GIVE(block, 0)));
    if (!limit || (uint32_t)limit > function->max_block_threads)
        limit = (int)function->max_block_threads;
    int processors = attribute_value(function->module->base.context->device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    int most_threads = 0;
    for (int threads = limit; threads > 0; threads = (threads - 1) / WARP_THREADS * WARP_THREADS) {
        int blocks;
        TRY(count_blocks(&blocks, function, threads, bytes_for ? bytes_for(threads) : dynamic_bytes));
        if (blocks * threads > most_threads) {
            most_threads = blocks * threads;
            *grid = blocks * processors;
            *block = threads;
        }
    }
    return CUDA_SUCCESS;
}

EXPORT CUresult cuOccupancyMaxPotentialBlockSize(int *grid, int *block, CUfunction function,
                                                 CUoccupancyB2DSize bytes_for, size_t dynamic_bytes, int limit)
{
    return ON_FUNCTION(function, suggest_block(grid, block, function, bytes_for, dynamic_bytes, limit));
}

EXPORT CUresult cuOccupancyMaxPotentialBlockSizeWithFlags(int *grid, int *block, CUfunction function,
                                                          CUoccupancyB2DSize bytes_for, size_t dynamic_bytes, int limit,
                                                          unsigned flags)
{
    (void)flags;
    return ON_FUNCTION(function, suggest_block(grid, block, function, bytes_for, dynamic_bytes, limit));
}

static CUresult available_shared_bytes(size_t *bytes, CUfunction function, int blocks, int threads)
{
    int possible;
    int static_bytes;
    int limit;
    TRY(count_blocks(&possible, function, threads, 0));
    TRY(give_kernel_attribute(&static_bytes, function, PTX2SPV_ATTRIBUTE_STATIC_SHARED_BYTES));
    TRY(give_dynamic_limit(&limit, function));
    if (blocks <= 0 || blocks > possible)
        return CUDA_ERROR_INVALID_VALUE;
    int whole = attribute_value(function->module->base.context->device,
                                CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
    int share = whole / blocks - static_bytes;
    return GIVE(bytes, (size_t)(share < limit ? share : limit));
}

EXPORT CUresult cuOccupancyAvailableDynamicSMemPerBlock(size_t *bytes, CUfunction function, int blocks, int threads)
{
    return ON_FUNCTION(function, available_shared_bytes(bytes, function, blocks, threads));
}
