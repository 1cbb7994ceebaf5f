// Every thread of two blocks takes one lock, so the lanes of a warp wait for each other.
// run: --grid 2 --block 40 out:s32[1] out:s32[1]
// expect: s32 0 1560
// has: gfx1100 remarks scheduler
// compilers: clang nvcc nvcc-G
__global__ void contended_lock(int *lock, volatile int *total)
{
    while (atomicCAS(lock, 0, 1)) {
    }
    __threadfence();
    *total = *total + threadIdx.x;
    __threadfence();
    atomicExch(lock, 0);
}
