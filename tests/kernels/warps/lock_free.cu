// A compare-and-swap that expects what it last saw fails only when another succeeds, so it needs no scheduler.
// run: --grid 2 --block 64 inout:{s32 1 0}
// expect: s32 4033 63
// lacks: gfx1100 remarks scheduler
// lacks: vulkan1.2 remarks scheduler
__global__ void lock_free(int *words)
{
    int seen = words[0];
    int expected;
    do {
        expected = seen;
        seen = atomicCAS(&words[0], expected, expected + threadIdx.x);
    } while (seen != expected);

    for (seen = *(volatile int *)&words[1]; seen < (int)threadIdx.x;) {
        expected = seen;
        seen = atomicCAS(&words[1], expected, threadIdx.x);
        if (seen == expected)
            break;
    }
}
