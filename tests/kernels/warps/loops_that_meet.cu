// The halves of a warp meet in shuffles from two different loops, and then the warps at barriers from two more.
// run: --block 64 s32:3 out:s32[64]
// expect: reference
// has: gfx1100 remarks scheduler
#ifndef HOST_REFERENCE
__global__ void loops_that_meet(int turns, int *out)
{
    __shared__ int words[64];
    int value = threadIdx.x;
    if (threadIdx.x & 16) {
        for (int turn = 0; turn < turns; turn++)
            value = __shfl_xor_sync(0xffffffff, value, 16) + 1;
    } else {
        for (int turn = turns; turn > 0; turn--)
            value = __shfl_xor_sync(0xffffffff, value, 16) * 2;
    }
    if (threadIdx.x < 32) {
        for (int turn = 0; turn < turns; turn++) {
            words[turn % 2 * 32 + threadIdx.x] = value + turn;
            asm volatile("barrier.sync 0; // produce" ::: "memory");
        }
    } else {
        for (int turn = 0; turn < turns; turn++) {
            asm volatile("barrier.sync 0; // consume" ::: "memory");
            value += words[turn % 2 * 32 + threadIdx.x - 32];
        }
    }
    out[threadIdx.x] = value;
}
#else
static void loops_that_meet(int turns, int *out)
{
    for (int id = 0; id < 64; id++) {
        int lane = turns % 2 ? id ^ 16 : id;
        out[id] = lane;
        for (int turn = 0; turn < turns; turn++) {
            lane ^= 16;
            out[id] = lane & 16 ? out[id] + 1 : out[id] * 2;
        }
        for (int turn = 0; id >= 32 && turn < turns; turn++)
            out[id] += out[id - 32] + turn;
    }
}
REFERENCE(loops_that_meet)
#endif
