// Barriers and shuffles inside recursive functions, and a barrier between two recursions of uneven depth.
// compilers: clang
// options: --stack 512
// run: -k inside --block 64 out:s32[64]
// expect: s32 3008*32 5056*32
// run: -k between --block 8 out:s32[16]
// expect: s32 0 1 1 2 3 5 8 13  233 21 5 2 1 1 1 0
__device__ __noinline__ int add_lanes(int value, int distance)
{
    if (!distance)
        return value;
    int part = add_lanes(value, distance / 2);
    return part + __shfl_xor_sync(0xffffffff, part, distance);
}

__device__ __noinline__ void add_cells(int *cells, unsigned count)
{
    if (count < 64)
        add_cells(cells, 2 * count);
    if (threadIdx.x < count / 2)
        cells[threadIdx.x] += cells[threadIdx.x + count / 2];
    __syncthreads();
}

__global__ void inside(int *out)
{
    __shared__ int cells[64];
    cells[threadIdx.x] = threadIdx.x;
    __syncthreads();
    add_cells(cells, 2);
    out[threadIdx.x] = cells[0] + 2 * add_lanes(threadIdx.x, 16);
}

__device__ __noinline__ int fibonacci(int n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

__global__ void between(int *out)
{
    out[threadIdx.x] = fibonacci(threadIdx.x);
    __syncthreads();
    out[8 + threadIdx.x] = fibonacci(out[7 - threadIdx.x]);
}
