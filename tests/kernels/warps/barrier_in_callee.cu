// One warp waits at a barrier in the kernel, and the other at one in a function, under the opposite condition. Only
// simplified code shows that the two conditions are opposites, so -O0 must simplify it too.
// compilers: clang nvcc-G
// run: --block 64 out:128 u32:32
// expect: u32 132..163
__device__ __noinline__ void produce(unsigned *words, unsigned consumers)
{
    if (threadIdx.x >= consumers) {
        words[threadIdx.x] = threadIdx.x + 100;
        __syncthreads();
    }
}

__global__ void barrier_in_callee(unsigned *out, unsigned consumers)
{
    __shared__ unsigned words[64];
    if (threadIdx.x < consumers) {
        __syncthreads();
        out[threadIdx.x] = words[threadIdx.x + 32];
    }
    produce(words, consumers);
}
