// Each block publishes a sum behind a fence, and the one that takes the last ticket adds them all up.
// compilers: clang nvcc-G
// run: --grid 50 --block 32 out:s32[1] out:s32[50] out:s32[1]
// expect: s32 50 496..2064:32 64000
// lacks: vulkan1.2 remarks scheduler
__global__ void last_block(int *tickets, int *sums, int *total)
{
    __shared__ volatile bool is_last;
    atomicAdd(&sums[blockIdx.x], (int)(blockIdx.x + threadIdx.x));
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0)
        is_last = atomicAdd(tickets, 1) == (int)gridDim.x - 1;
    __syncthreads();
    __threadfence();
    for (unsigned block = threadIdx.x; is_last && block < gridDim.x; block += blockDim.x)
        atomicAdd(total, sums[block]);
}
