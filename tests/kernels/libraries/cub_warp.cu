// CUB's warp-wide reduction, scan and sort, in whole warps and in logical ones of 8 and 7 lanes.
// compilers: nvcc
// run: -k warp_reduce --block 64 in:{s32 random(64 -99 99)} out:s32[12]
// expect: reference
// run: -k warp_scan --block 64 in:{s32 random(64 -99 99)} out:s32[128]
// expect: reference
// run: -k warp_sort --block 64 inout:{s32 random(128 -999 999)}
// expect: reference
// lacks: gfx1100 remarks scheduler
#ifndef HOST_REFERENCE
#include <cub/warp/warp_merge_sort.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

__global__ void warp_reduce(const int *in, int *out)
{
    __shared__ cub::WarpReduce<int>::TempStorage whole[2];
    __shared__ cub::WarpReduce<int, 8>::TempStorage eighths[8];
    __shared__ cub::WarpReduce<int, 7>::TempStorage sevens[2];
    unsigned id = threadIdx.x;
    int sum = cub::WarpReduce<int>(whole[id / 32]).Sum(in[id], 30);
    if (id % 32 == 0)
        out[id / 32] = sum;
    sum = cub::WarpReduce<int, 8>(eighths[id / 8]).Sum(in[id]);
    if (id % 8 == 0)
        out[2 + id / 8] = sum;
    if (id % 32 < 7)
        sum = cub::WarpReduce<int, 7>(sevens[id / 32]).Sum(in[id]);
    if (id % 32 == 0)
        out[10 + id / 32] = sum;
}

__global__ void warp_scan(const int *in, int *out)
{
    __shared__ cub::WarpScan<int>::TempStorage whole[2];
    __shared__ cub::WarpScan<int, 8>::TempStorage eighths[8];
    unsigned id = threadIdx.x;
    cub::WarpScan<int>(whole[id / 32]).InclusiveSum(in[id], out[id]);
    cub::WarpScan<int, 8>(eighths[id / 8]).ExclusiveSum(in[id], out[64 + id]);
}

__global__ void warp_sort(int *keys)
{
    using Sort = cub::WarpMergeSort<int, 2>;
    __shared__ Sort::TempStorage storage[2];
    int own[] = {keys[threadIdx.x * 2], keys[threadIdx.x * 2 + 1]};
    Sort(storage[threadIdx.x / 32]).Sort(own, [](int a, int b) { return a < b; });
    keys[threadIdx.x * 2] = own[0];
    keys[threadIdx.x * 2 + 1] = own[1];
}
#else
#include <algorithm>
#include <numeric>

static void warp_reduce(const int *in, int *out)
{
    for (int warp = 0; warp < 2; warp++) {
        out[warp] = std::accumulate(in + warp * 32, in + warp * 32 + 30, 0);
        out[10 + warp] = std::accumulate(in + warp * 32, in + warp * 32 + 7, 0);
    }
    for (int id = 0; id < 64; id++)
        out[2 + id / 8] += in[id];
}
REFERENCE(warp_reduce)

static void warp_scan(const int *in, int *out)
{
    for (int id = 0; id < 64; id++) {
        out[id] = std::accumulate(in + id / 32 * 32, in + id + 1, 0);
        out[64 + id] = std::accumulate(in + id / 8 * 8, in + id, 0);
    }
}
REFERENCE(warp_scan)

static void warp_sort(int *keys)
{
    std::sort(keys, keys + 64);
    std::sort(keys + 64, keys + 128);
}
REFERENCE(warp_sort)
#endif
