// CUB's block-wide reduction, scan and radix sort, by raking and by warps.
// compilers: nvcc
// run: -k block_reduce --block 96 in:{s32 random(96 -99 99)} s32:77 out:s32[2]
// expect: reference
// run: -k block_scan --block 96 in:{s32 random(96 -99 99)} out:s32[192]
// expect: reference
// run: -k block_sort --block 96 inout:{u32 random(192 0 4000000000)}
// expect: reference
// lacks: gfx1100 remarks scheduler
const int threads = 96;

#ifndef HOST_REFERENCE
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

__global__ void block_reduce(const int *in, int count, int *out)
{
    using ByWarps = cub::BlockReduce<int, threads>;
    using Raking = cub::BlockReduce<int, threads, cub::BLOCK_REDUCE_RAKING>;
    __shared__ ByWarps::TempStorage by_warps;
    __shared__ Raking::TempStorage raking;
    int partial = ByWarps(by_warps).Sum(in[threadIdx.x], count);
    int whole = Raking(raking).Sum(in[threadIdx.x]);
    if (threadIdx.x == 0) {
        out[0] = partial;
        out[1] = whole;
    }
}

__global__ void block_scan(const int *in, int *out)
{
    using Raking = cub::BlockScan<int, threads>;
    using ByWarps = cub::BlockScan<int, threads, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ Raking::TempStorage raking;
    __shared__ ByWarps::TempStorage by_warps;
    Raking(raking).InclusiveSum(in[threadIdx.x], out[threadIdx.x]);
    ByWarps(by_warps).ExclusiveSum(in[threadIdx.x], out[threads + threadIdx.x]);
}

__global__ void block_sort(unsigned *keys)
{
    using Sort = cub::BlockRadixSort<unsigned, threads, 2>;
    __shared__ Sort::TempStorage storage;
    unsigned own[] = {keys[threadIdx.x * 2], keys[threadIdx.x * 2 + 1]};
    Sort(storage).Sort(own);
    keys[threadIdx.x * 2] = own[0];
    keys[threadIdx.x * 2 + 1] = own[1];
}
#else
#include <algorithm>
#include <numeric>

static void block_reduce(const int *in, int count, int *out)
{
    out[0] = std::accumulate(in, in + count, 0);
    out[1] = std::accumulate(in, in + threads, 0);
}
REFERENCE(block_reduce)

static void block_scan(const int *in, int *out)
{
    std::inclusive_scan(in, in + threads, out);
    std::exclusive_scan(in, in + threads, out + threads, 0);
}
REFERENCE(block_scan)

static void block_sort(unsigned *keys)
{
    std::sort(keys, keys + 2 * threads);
}
REFERENCE(block_sort)
#endif
