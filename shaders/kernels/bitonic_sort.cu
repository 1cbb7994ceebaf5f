// Each block sorts its own keys with a bitonic network in shared memory.
// compilers: clang nvcc clang-O0 nvcc-G
// run: --grid 2 --block 128 --shared 512 inout:{s32 random(256 -1000 1000)}
// expect: reference

#ifndef HOST_REFERENCE

template <typename T> __device__ void exchange(T &a, T &b)
{
    T kept = a;
    a = b;
    b = kept;
}

__global__ void bitonic_sort(int *keys)
{
    extern __shared__ int sorted[];
    unsigned self = threadIdx.x;
    keys += blockIdx.x * blockDim.x;
    sorted[self] = keys[self];
    __syncthreads();
    for (unsigned size = 2; size <= blockDim.x; size *= 2) {
        for (unsigned stride = size / 2; stride > 0; stride /= 2) {
            unsigned partner = self ^ stride;
            bool ascending = (self & size) == 0;
            if (partner > self && (sorted[self] > sorted[partner]) == ascending)
                exchange(sorted[self], sorted[partner]);
            __syncthreads();
        }
    }
    keys[self] = sorted[self];
}

#else

#include <algorithm>

static void bitonic_sort(int *keys)
{
    for (unsigned block = 0; block < gridDim.x; block++)
        std::sort(keys + block * blockDim.x, keys + (block + 1) * blockDim.x);
}
REFERENCE(bitonic_sort)

#endif
