// Finds each key's place in a sorted table, which is copied to shared memory when it fits. The search reads through a
// generic pointer whose space is known only at run time.
// compilers: clang nvcc clang-O0
// run: --grid 2 --block 128 in:{s32 0..2997:3} s32:1000 in:{s32 random(200 -10 3010)} s32:200 out:s32[200]
// expect: reference
// run: --grid 2 --block 128 in:{s32 0..4497:3} s32:1500 in:{s32 random(200 -10 4510)} s32:200 out:s32[200]
// expect: reference
// bench: --grid 1024 --block 128 in:{s32 0..2997:3} s32:1000 in:{s32 random(131072 -10 3010)} s32:131072 out:s32[131072]
// expect: reference

#ifndef HOST_REFERENCE

constexpr int CACHE_SIZE = 1024;

static __device__ int lower_bound(const int *table, int size, int key)
{
    int low = 0, high = size;
    while (low < high) {
        int middle = (low + high) >> 1;
        if (table[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

__global__ void binary_search(const int *table, int size, const int *keys, int n, int *places)
{
    __shared__ int cache[CACHE_SIZE];
    if (size <= CACHE_SIZE) {
#pragma unroll 1
        for (int i = threadIdx.x; i < size; i += blockDim.x)
            cache[i] = table[i];
        table = cache;
    }
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        places[i] = lower_bound(table, size, keys[i]);
}

#else

#include <algorithm>

static void binary_search(const int *table, int size, const int *keys, int n, int *places)
{
    for (int i = 0; i < n; i++)
        places[i] = std::lower_bound(table, table + size, keys[i]) - table;
}
REFERENCE(binary_search)

#endif
