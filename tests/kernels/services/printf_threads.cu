// Each thread's call comes out whole, whatever the others print meanwhile.
// lacks: vulkan1.2 remarks scheduler
// run: --grid 2 --block 3
// prints-unordered: block 0, thread 0: even
// prints-unordered: block 0, thread 1: odd
// prints-unordered: block 0, thread 2: even
// prints-unordered: block 1, thread 0: even
// prints-unordered: block 1, thread 1: odd
// prints-unordered: block 1, thread 2: even
extern "C" __global__ void printf_threads()
{
    printf("block %u, thread %u: %s\n", blockIdx.x, threadIdx.x, threadIdx.x % 2 ? "odd" : "even");
}
