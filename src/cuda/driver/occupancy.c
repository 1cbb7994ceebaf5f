/* The calls that say how many blocks of a function fit in a multiprocessor, and which block suits it best. */
#include "cuda/driver/module.h"

enum {
    SHARED_STEP_BYTES = 512
};

static int device_attribute(CUfunction function, CUdevice_attribute attribute)
{
    return attribute_value(function->module->base.context->device, attribute);
}

static CUresult count_blocks(int *blocks, CUfunction function, int threads, size_t dynamic_bytes)
{
    uint32_t count;
    TRY(threads > 0 ? GIVE(blocks, 0) : CUDA_ERROR_INVALID_VALUE);
    if (!allows_dynamic_shared(function, dynamic_bytes))
        return CUDA_SUCCESS;
    TRY(result_of(function->module->base.context,
                  ptx2spv_kernel_occupancy(function->backing, (uint32_t)threads, (uint32_t)dynamic_bytes, &count)));
    if (!count && (uint32_t)threads <= function->max_block_threads)
        function->unfitting_threads = (uint32_t)threads;
    return GIVE(blocks, (int)count);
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

/* This asks as CUDA's headers do for the runtime API, which ptx2spv_kernel_occupancy() answers without compiling each
 * size. */
static CUresult suggest_block(int *grid, int *block, CUfunction function, CUoccupancyB2DSize bytes_for,
                              size_t dynamic_bytes, int limit)
{
    TRY(limit < 0 ? CUDA_ERROR_INVALID_VALUE : THEN(GIVE(grid, 0), GIVE(block, 0)));
    int largest;
    TRY(give_kernel_attribute(&largest, function, PTX2SPV_ATTRIBUTE_MAX_FITTING_THREADS));
    if (!limit || limit > largest)
        limit = largest;
    int full = device_attribute(function, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
    int most = 0;
    for (int threads = limit; threads > 0 && most < full; threads = (threads - 1) / WARP_THREADS * WARP_THREADS) {
        int blocks;
        TRY(count_blocks(&blocks, function, threads, bytes_for ? bytes_for(threads) : dynamic_bytes));
        if (blocks * threads > most) {
            most = blocks * threads;
            *grid = blocks * device_attribute(function, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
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

/* An equal share may be too much, as the device rounds sizes up and the translation may add to them. */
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
    int share =
        device_attribute(function, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) / blocks - static_bytes;
    share = share < limit ? share : limit;
    for (int step = SHARED_STEP_BYTES; share > 0; share -= step, step *= 2) {
        TRY(count_blocks(&possible, function, threads, (size_t)share));
        if (possible >= blocks)
            return GIVE(bytes, (size_t)share);
    }
    return GIVE(bytes, 0);
}

EXPORT CUresult cuOccupancyAvailableDynamicSMemPerBlock(size_t *bytes, CUfunction function, int blocks, int threads)
{
    return ON_FUNCTION(function, available_shared_bytes(bytes, function, blocks, threads));
}
