// Counts bytes with atomics, first in shared memory and then in global memory.
// compilers: clang nvcc nvcc-G
// run: --grid 3 --block 96 in:{u8 random(3001 0 255) 7*500} u64:3501 out:u32[256]
// expect: reference

#ifndef HOST_REFERENCE

__global__ void histogram(const unsigned char *data, size_t n, unsigned *bins)
{
    __shared__ unsigned counts[256];
    for (int bin = threadIdx.x; bin < 256; bin += blockDim.x)
        counts[bin] = 0;
    __syncthreads();
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += (size_t)gridDim.x * blockDim.x)
        atomicAdd(&counts[data[i]], 1u);
    __syncthreads();
    for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) {
        if (counts[bin])
            atomicAdd(&bins[bin], counts[bin]);
    }
}

#else

static void histogram(const unsigned char *data, size_t n, unsigned *bins)
{
    for (size_t i = 0; i < n; i++)
        bins[data[i]]++;
}
REFERENCE(histogram)

#endif
