// Lanes that meet at different collectives, where the code does not show it.
// compilers: clang nvcc nvcc-G
// run: -k ragged_count --block 64 out:s32[64] s32:40
// expect: s32 40*64
// run: -k loaded_mask --block 32 in:{u32 0xffff*16 0xffff0000*16} out:s32[32]
// expect: s32 (1 0 3 2 5 4 7 6 9 8 11 10 13 12 15 14) (17 16 19 18 21 20 23 22 25 24 27 26 29 28 31 30)
// run: -k mask_after_mask --block 3 in:{u32 3 0 6 3 6 0} out:s32[3]
// expect: s32 21 22 11
// run: -k ragged_barriers --block 64 out:s32[64] s32:70
// expect: s32 70*64
// has: gfx1100 remarks scheduler
const unsigned everybody = 0xffffffff;

__global__ void ragged_count(int *out, int items)
{
    int lane = threadIdx.x % 32;
    int count = 0;
    int item = lane;
    for (; item < items; item += 32)
        count += __popc(__ballot_sync(everybody, true));
    if (item - lane < items)
        count += __popc(__ballot_sync(everybody, false));
    out[threadIdx.x] = count;
}

__global__ void loaded_mask(const unsigned *masks, volatile int *out)
{
    unsigned mask = masks[threadIdx.x];
    out[threadIdx.x] = -1;
    if (threadIdx.x % 2)
        out[threadIdx.x] = __shfl_xor_sync(mask, (int)threadIdx.x, 1);
    if (out[threadIdx.x] < 0)
        out[threadIdx.x] = __shfl_xor_sync(mask, (int)threadIdx.x, 1);
}

// All three lanes are at one instruction. Lane 1 meets lane 2 there first, and lane 0 only in its next iteration.
__global__ void mask_after_mask(const unsigned *masks, int *out)
{
    int sum = 0;
#pragma unroll 1
    for (unsigned turn = 0; turn < 2 && masks[2 * threadIdx.x + turn]; turn++) {
        unsigned mask = masks[2 * threadIdx.x + turn];
        int partner = __ffs(mask & ~(1U << threadIdx.x)) - 1;
        sum += __shfl_sync(mask, (int)(10 * (turn + 1) + threadIdx.x), partner);
    }
    out[threadIdx.x] = sum;
}

__device__ int count_at_barrier(bool counts)
{
    int count;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; barrier.red.popc.u32 %0, 0, p; }"
                 : "=r"(count)
                 : "r"((int)counts));
    return count;
}

__global__ void ragged_barriers(int *out, int items)
{
    int count = 0;
    int item = threadIdx.x;
    for (; item < items; item += blockDim.x)
        count += count_at_barrier(true);
    if (item - (int)threadIdx.x < items)
        count += count_at_barrier(false);
    out[threadIdx.x] = count;
}
