// The odd lanes shuffle early, and the even ones meet them at a later shuffle. Unoptimised code keeps the member mask
// in local memory, where the search for such pairs cannot see that it is the whole warp.
// compilers: clang clang-O0 nvcc nvcc-G
// run: --block 32 in:{s32 0*32} out:128 out:128
// expect: reference
#ifndef HOST_REFERENCE
__global__ void mask_in_memory(const int *zeros, int *between, int *out)
{
    unsigned mask = 0xffffffffu;
    int lane = threadIdx.x;
    int other = -1;
    if (zeros[lane] + (lane & 1))
        other = __shfl_xor_sync(mask, lane, 1);
    between[lane] = lane;
    if (other < 0)
        other = __shfl_xor_sync(mask, lane, 1);
    out[lane] = other;
}
#else
static void mask_in_memory(const int *, int *between, int *out)
{
    for (int lane = 0; lane < 32; lane++) {
        between[lane] = lane;
        out[lane] = lane ^ 1;
    }
}
REFERENCE(mask_in_memory)
#endif
