// Blocks are aligned and apart, outlast their kernel, and can be used again once freed: the 8 MiB heap serves far more.
// lacks: vulkan1.2 remarks scheduler
// run: -k take --grid 2 --block 64 blocks=out:1024
// run: -k give_back --grid 2 --block 64 @blocks out:512
// expect: u32 1*128
// run: -k churn --grid 2 --block 32 out:256
// expect: u32 8*64
// run: -k extremes out:20
// expect: u32 1*5
// run: -k free_twice
// error: kernel freed a pointer that did not come from malloc, or is free already
// run: -k free_other in:{u32 0*16}
// error: kernel freed a pointer that did not come from malloc
__device__ unsigned thread_index()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

__device__ unsigned words_of(unsigned thread)
{
    return 1 + thread * 37 % 200;
}

extern "C" __global__ void take(unsigned **blocks)
{
    unsigned thread = thread_index();
    unsigned *block = blocks[thread] = (unsigned *)malloc(words_of(thread) * sizeof(unsigned));
    for (unsigned i = 0; i < words_of(thread); i++)
        block[i] = thread;
}

extern "C" __global__ void give_back(unsigned **blocks, unsigned *intact)
{
    unsigned thread = thread_index();
    bool holds = (unsigned long long)blocks[thread] % 16 == 0;
    for (unsigned i = 0; i < words_of(thread); i++)
        holds &= blocks[thread][i] == thread;
    intact[thread] = holds;
    free(blocks[thread]);
}

// Volatile, so that no compiler removes a malloc together with its free.
__device__ void *volatile latest;

extern "C" __global__ void churn(unsigned *successes)
{
    const unsigned words = 10000;
    unsigned thread = thread_index();
#pragma unroll 1
    for (unsigned round = 0; round < 8; round++) {
        volatile unsigned *block = (unsigned *)malloc(words * sizeof(unsigned));
        if (!block)
            continue;
        block[0] = block[words - 1] = thread;
        successes[thread] += block[0] == thread && block[words - 1] == thread;
        free((void *)block);
    }
}

// The whole heap but a header is one block again only if every earlier block went back.
extern "C" __global__ void extremes(unsigned *holds)
{
    const unsigned long long whole = (8 << 20) - 16;
    const unsigned long long sizes[] = {~0ULL, 1ULL << 32, whole + 1, whole, 1};
    void *kept = nullptr;
#pragma unroll 1
    for (unsigned i = 0; i < 5; i++) {
        latest = malloc(sizes[i]);
        holds[i] = (latest != nullptr) == (sizes[i] == whole);
        kept = latest ? latest : kept;
    }
    free(kept);
    free(latest);
}

extern "C" __global__ void free_twice()
{
    latest = malloc(8);
    free(latest);
    free(latest);
}

extern "C" __global__ void free_other(char *buffer)
{
    free(buffer + 32);
}
