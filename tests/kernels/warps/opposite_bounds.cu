// A parameter splits the threads, and each part comes to one collective by its own instruction, one after the other.
// compilers: clang nvcc nvcc-G
// run: -k single_shuffles --block 32 s32:16 out:s32[32]
// expect: s32 116..131 0..15
// run: -k shuffles_in_loops --block 32 s32:16 s32:3 out:s32[32]
// expect: s32 216..231 100..115
// run: -k barriers --block 64 s32:32 out:s32[64]
// expect: s32 32..63 0..31
// has: gfx1100 remarks scheduler
__global__ void single_shuffles(int bound, volatile int *out)
{
    int id = threadIdx.x, value = 0;
    if (id < bound)
        value = __shfl_xor_sync(0xffffffff, id, 16);
    out[id] = value;
    if (id >= bound)
        value = __shfl_xor_sync(0xffffffff, id + 100, 16);
    out[id] = value;
}

__global__ void shuffles_in_loops(int bound, int turns, volatile int *out)
{
    int id = threadIdx.x, value = id;
    if (id < bound) {
#pragma unroll 1
        for (int turn = 0; turn < turns; turn++)
            value = __shfl_xor_sync(0xffffffff, value, 16);
    }
    out[id] = value;
    if (bound <= id) {
#pragma unroll 1
        for (int turn = 0; turn < turns; turn++)
            value = __shfl_xor_sync(0xffffffff, value + 100, 16);
    }
    out[id] = value;
}

__global__ void barriers(int bound, volatile int *out)
{
    __shared__ int words[64];
    int id = threadIdx.x;
    if (id < bound) {
        words[id] = id;
        asm volatile("barrier.sync 0; // early" ::: "memory");
        out[id] = words[id ^ 32];
    }
    asm volatile("" ::: "memory");
    if (id >= bound) {
        words[id] = id;
        asm volatile("barrier.sync 0; // late" ::: "memory");
        out[id] = words[id ^ 32];
    }
}
