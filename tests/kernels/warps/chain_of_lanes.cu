// Each thread waits for the one after it, through global memory.
// run: --block 40 inout:{s32 0*40 1}
// expect: s32 41..1
// has: gfx1100 remarks scheduler
__global__ void chain_of_lanes(volatile int *links)
{
    int value;
    do
        value = links[threadIdx.x + 1];
    while (!value);
    links[threadIdx.x] = value + 1;
}
