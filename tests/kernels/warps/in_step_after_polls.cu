// One lane's loop reads something volatile or atomic, but waits for nobody. The others then read its result in step.
// run: -k draws_tickets --block 32 out:s32[1] out:s32[32] s32:400
// expect: s32 401 5*32
// run: -k may_be_cancelled --block 32 out:s32[1] out:s32[32] s32:3000
// expect: s32 0 4498500*32
__global__ void draws_tickets(int *next, int *out, int count)
{
    __shared__ int result;
    if (threadIdx.x == 0) {
        while (atomicAdd(next, 1) < count) {
        }
        result = 5;
    }
    out[threadIdx.x] = *(volatile int *)&result;
}

__global__ void may_be_cancelled(volatile int *is_cancelled, int *out, int count)
{
    __shared__ volatile int sums[32];
    int sum = 0;
#pragma unroll 1
    for (int i = 0; i < (threadIdx.x ? 1 : count) && !*is_cancelled; i++)
        sum += i;
    sums[threadIdx.x] = sum;
    out[threadIdx.x] = sums[0];
}
