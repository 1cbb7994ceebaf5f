/* The calls that say how many blocks of a function fit in a multiprocessor, and which block suits it best. */
#include "cuda/driver/module.h"

enum {
    SMALLEST_TRIED_THREADS = 128, /* A smaller block is tried only if no larger one fits. */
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

/* A search for the block size with which a multiprocessor holds the most threads. */
typedef struct search {
    CUfunction function;
    CUoccupancyB2DSize bytes_for;
    size_t dynamic_bytes;
    int static_bytes;
    int threads; /* The best so far, and how many such blocks fit. */
    int blocks;
} search;

static size_t dynamic_bytes_for(const search *job, int threads)
{
    return job->bytes_for ? job->bytes_for(threads) : job->dynamic_bytes;
}

/* The most threads that the device's limits allow in blocks of this size. It takes no compiling to find. */
static int bound_threads(const search *job, int threads)
{
    size_t dynamic_bytes = dynamic_bytes_for(job, threads);
    if (!allows_dynamic_shared(job->function, dynamic_bytes))
        return 0;
    int bytes = job->static_bytes + (int)dynamic_bytes;
    int warps = threads > WARP_THREADS ? (threads + WARP_THREADS - 1) / WARP_THREADS : 1;
    int blocks = device_attribute(job->function, CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR);
    int by_threads =
        device_attribute(job->function, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) / WARP_THREADS / warps;
    int by_memory =
        device_attribute(job->function, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) / (bytes ? bytes : 1);
    blocks = by_threads < blocks ? by_threads : blocks;
    blocks = by_memory < blocks ? by_memory : blocks;
    return threads * (blocks ? blocks : 1);
}

static CUresult try_block(search *job, int threads)
{
    int blocks = 0;
    if (bound_threads(job, threads) > job->blocks * job->threads)
        TRY(count_blocks(&blocks, job->function, threads, dynamic_bytes_for(job, threads)));
    if (blocks * threads > job->blocks * job->threads) {
        job->threads = threads;
        job->blocks = blocks;
    }
    return CUDA_SUCCESS;
}

/* Each size that is tried may have to be compiled. So the first is the one that the limits favour, which is the answer
 * unless registers hold it back. After that only the largest, its half and so on are tried. */
static CUresult search_blocks(search *job, int limit)
{
    int favoured = limit;
    int most = 0;
    for (int threads = limit; threads > 0; threads = (threads - 1) / WARP_THREADS * WARP_THREADS) {
        int bound = bound_threads(job, threads);
        if (bound > most) {
            most = bound;
            favoured = threads;
        }
    }
    TRY(try_block(job, favoured));
    for (int threads = limit; threads >= (job->blocks ? SMALLEST_TRIED_THREADS : 1);
         threads = threads / 2 / WARP_THREADS * WARP_THREADS)
        TRY(try_block(job, threads));
    return CUDA_SUCCESS;
}

static CUresult suggest_block(int *grid, int *block, CUfunction function, CUoccupancyB2DSize bytes_for,
                              size_t dynamic_bytes, int limit)
{
    TRY(limit < 0 ? CUDA_ERROR_INVALID_VALUE : THEN(GIVE(grid, 0), GIVE(block, 0)));
    if (!limit || (uint32_t)limit > function->max_block_threads)
        limit = (int)function->max_block_threads;
    search job = {function, bytes_for, dynamic_bytes};
    TRY(give_kernel_attribute(&job.static_bytes, function, PTX2SPV_ATTRIBUTE_STATIC_SHARED_BYTES));
    TRY(search_blocks(&job, limit));
    *grid = job.blocks * device_attribute(function, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    *block = job.threads;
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
