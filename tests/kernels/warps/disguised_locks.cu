// Waits whose loops look lock-free, or as if they only counted.
// compilers: clang nvcc
// run: -k bit_by_swaps --block 40 out:s32[1] out:s32[1]
// expect: s32 0 40
// run: -k first_to_count --block 40 out:s32[1] out:s32[1]
// expect: s32 0 40
// run: -k last_to_count_down --block 40 inout:{s32 1} out:s32[1]
// expect: s32 1 40
// run: -k read_by_adding --block 40 s32:0 out:s32[1] out:s32[40]
// expect: s32 5 5*40
// run: -k expects_another_word --block 40 out:s32[2] out:s32[1]
// expect: s32 0 0 40
static __device__ void count_one(volatile int *total)
{
    __threadfence();
    *total = *total + 1;
    __threadfence();
}

static __device__ __noinline__ int fetch_or(int *word, int bits)
{
    int seen = *(volatile int *)word, expected;
    do {
        expected = seen;
        seen = atomicCAS(word, expected, expected | bits);
    } while (seen != expected);
    return seen;
}

__global__ void bit_by_swaps(int *lock, int *total)
{
    while (fetch_or(lock, 1) & 1) {
    }
    count_one(total);
    atomicExch(lock, 0);
}

__global__ void first_to_count(int *lock, int *total)
{
    while (atomicAdd(lock, 1)) {
    }
    count_one(total);
    atomicExch(lock, 0);
}

__global__ void last_to_count_down(int *lock, int *total)
{
    while (atomicAdd(lock, -1) <= 0) {
    }
    count_one(total);
    atomicExch(lock, 1);
}

__global__ void read_by_adding(int nothing, int *flag, int *out)
{
    int seen = 5;
    if (threadIdx.x != 3) {
        while (!(seen = atomicAdd(flag, nothing))) {
        }
    }
    __threadfence();
    atomicExch(flag, seen);
    out[threadIdx.x] = seen;
}

__global__ void expects_another_word(int *words, int *total)
{
    int unlocked;
    do
        unlocked = *(volatile int *)&words[1];
    while (atomicCAS(&words[0], unlocked, 1) != unlocked);
    count_one(total);
    atomicExch(&words[0], 0);
}
