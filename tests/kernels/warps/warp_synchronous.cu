// A sum and a scan in the style from before sm_70: volatile shared memory, and no barrier within the warp.
// run: --block 64 in:{s32 1..64} out:s32[33]
// expect: s32 2080 1 3 6 10 15 21 28 36 45 55 66 78 91 105 120 136 153 171 190 210 231 253 276 300 325 351 378 406
// expect: s32 435 465 496 528
// compilers: clang nvcc nvcc-G
// lacks: vulkan1.2 remarks scheduler
__global__ void warp_synchronous(const int *in, int *out)
{
    __shared__ volatile int sums[64], prefixes[32];
    unsigned id = threadIdx.x;
    sums[id] = in[id];
    if (id < 32)
        prefixes[id] = in[id];
    __syncthreads();
    if (id >= 32)
        return;
    for (int distance = 32; distance; distance /= 2)
        sums[id] = sums[id] + sums[id + distance];
    if (id == 0)
        out[0] = sums[0];
#pragma unroll 1
    for (unsigned distance = 1; distance < 32; distance *= 2) {
        if (id >= distance)
            prefixes[id] = prefixes[id] + prefixes[id - distance];
    }
    out[1 + id] = prefixes[id];
}
