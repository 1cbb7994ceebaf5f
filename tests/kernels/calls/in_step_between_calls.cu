// Lanes that recurse to different depths are in step again afterwards, though more calls follow.
// compilers: clang
// run: --block 8 out:s32[8]
// expect: s32 1 0 1 1 5 2 233 21
__device__ __attribute__((noinline)) int fibonacci(int n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

__global__ void in_step_between_calls(int *out)
{
    __shared__ int results[8];
    results[threadIdx.x] = threadIdx.x ? fibonacci(threadIdx.x) : 0;
    out[threadIdx.x] = fibonacci(results[threadIdx.x ^ 1]);
}
