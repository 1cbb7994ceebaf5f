// Each block sums its share of the input: a grid-stride loop, then a tree in dynamic shared memory.
// compilers: clang nvcc clang-O0
// run: --grid 3 --block 256 --shared 1024 in:{f32 random(5000 0 1)} out:f32[3] u32:5000
// expect: reference rel=1e-5
// bench: --grid 512 --block 256 --shared 1024 in:{f32 random(1048576 0 1)} out:f32[512] u32:1048576
// expect: reference rel=1e-5

#ifndef HOST_REFERENCE

__global__ void reduction(const float *in, float *block_sums, unsigned n)
{
    extern __shared__ float partial[];
    unsigned thread = threadIdx.x;
    float sum = 0;
    for (unsigned i = blockIdx.x * blockDim.x + thread; i < n; i += blockDim.x * gridDim.x)
        sum += in[i];
    partial[thread] = sum;
    __syncthreads();
    for (unsigned stride = blockDim.x / 2; stride > 0; stride >>= 1) {
        if (thread < stride)
            partial[thread] += partial[thread + stride];
        __syncthreads();
    }
    if (thread == 0)
        block_sums[blockIdx.x] = partial[0];
}

#else

static void reduction(const float *in, float *block_sums, unsigned n)
{
    for (unsigned i = 0; i < n; i++)
        block_sums[i / blockDim.x % gridDim.x] += in[i];
}
REFERENCE(reduction)

#endif
