// A failed assertion gives its text, its place and its thread.
// compilers: nvcc nvcc-G
// lacks: vulkan1.2 remarks scheduler
// run: --grid 2 --block 4 s32:8
// run: --grid 2 --block 4 s32:7
// error: kernel failed the assertion `index < limit` at
// run: --grid 2 --block 4 s32:7
// error: kernel in block 1,0,0, thread 3,0,0
#include <assert.h>

extern "C" __global__ void bounded(int limit)
{
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    assert(index < limit);
}
