// A sum by shuffles: each thread adds up its share, each warp its threads, and its first lane adds that to the total.
// run: --grid 3 --block 256 in:{s32 random(5000 -99 99)} out:s32[1] u32:5000
// expect: reference
// bench: --grid 512 --block 256 in:{s32 random(1048576 -99 99)} out:s32[1] u32:1048576
// expect: reference
// lacks: gfx1100 spvasm OpTypePointer Workgroup
#ifndef HOST_REFERENCE
__global__ void shuffle_reduction(const int *in, int *total, unsigned n)
{
    int sum = 0;
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
        sum += in[i];
    for (int distance = 16; distance > 0; distance /= 2)
        sum += __shfl_down_sync(0xffffffff, sum, distance);
    if (threadIdx.x % 32 == 0)
        atomicAdd(total, sum);
}
#else
static void shuffle_reduction(const int *in, int *total, unsigned n)
{
    for (unsigned i = 0; i < n; i++)
        *total += in[i];
}
REFERENCE(shuffle_reduction)
#endif
