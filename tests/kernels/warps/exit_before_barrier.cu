// A barrier waits for the threads that exit instead of coming to it, so what they wrote is there afterwards.
// compilers: clang nvcc nvcc-G
// run: -k pads_first --block 64 out:s32[40] s32:40
// expect: s32 -1*24 39..24
// run: -k pads_last --block 64 out:s32[40] s32:40
// expect: s32 -1*24 39..24
__global__ void pads_first(int *out, int count)
{
    __shared__ volatile int words[64];
    if ((int)threadIdx.x >= count) {
        words[threadIdx.x] = -1;
        return;
    }
    words[threadIdx.x] = threadIdx.x;
    __syncthreads();
    out[threadIdx.x] = words[63 - threadIdx.x];
}

__global__ void pads_last(int *out, int count)
{
    __shared__ volatile int words[64];
    if ((int)threadIdx.x < count) {
        words[threadIdx.x] = threadIdx.x;
        __syncthreads();
        out[threadIdx.x] = words[63 - threadIdx.x];
    } else {
        words[threadIdx.x] = -1;
    }
}
