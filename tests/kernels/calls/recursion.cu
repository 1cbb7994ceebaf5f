// Recursion to a depth that differs between threads: direct, mutual, through a pointer, and with a local array whose
// address the callee holds. A barrier afterwards still gathers the block.
// compilers: clang clang-O0 nvcc-G
// run: -k recursion --block 8 out:s32[32]
// expect: s32 0 1 1 2 3 5 8 13  (1 0)*4  0 1 3 6 10 15 21 28  13 8 5 3 2 1 1 0
// run: -k depth --block 2 s32:40 out:s32[2]
// expect: s32 40 41
// run: -k depth --block 2 s32:100000 out:s32[2]
// error: kernel stack
// skip: portable+driver=llvmpipe lavapipe is slow to compile the default stack as a private array
__device__ __noinline__ int fibonacci(int n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

__device__ __noinline__ bool is_odd(int n);

__device__ __noinline__ bool is_even(int n)
{
    return n == 0 || is_odd(n - 1);
}

__device__ bool (*ask_even)(int) = is_even;

__device__ __noinline__ bool is_odd(int n)
{
    return n != 0 && ask_even(n - 1);
}

__device__ __noinline__ void add_down(int *total, int n)
{
    int below[2] = {0, 0};
    if (n)
        add_down(&below[n & 1], n - 1);
    *total = below[0] + below[1] + n;
}

__global__ void recursion(int *out)
{
    int id = threadIdx.x;
    out[id] = fibonacci(id);
    out[8 + id] = is_even(id);
    add_down(&out[16 + id], id);
    __syncthreads();
    out[24 + id] = out[7 - id];
}

__device__ __noinline__ void count_back(volatile int *count, int n)
{
    if (n) {
        count_back(count, n - 1);
        *count = *count + 1;
    }
}

__global__ void depth(int n, int *out)
{
    count_back(out + threadIdx.x, n + threadIdx.x);
}
