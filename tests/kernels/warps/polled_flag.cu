// The first warp polls a flag that the last sets after a shuffle. That is a wait in different places only where the
// warps of a block are coupled.
// run: --block 96 out:s32[32]
// expect: s32 2544*32
// has: vulkan1.2 remarks scheduler
__global__ void polled_flag(int *out)
{
    __shared__ volatile int flag;
    if (threadIdx.x == 0)
        flag = 0;
    __syncthreads();
    if (threadIdx.x < 32) {
        while (!flag) {
        }
        out[threadIdx.x] = flag;
    } else if (threadIdx.x >= 64) {
        int sum = threadIdx.x;
        for (int distance = 16; distance; distance /= 2)
            sum += __shfl_xor_sync(0xffffffff, sum, distance);
        if (threadIdx.x == 64)
            flag = sum;
    }
}
