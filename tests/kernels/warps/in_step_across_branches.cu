// More code from before sm_70, whose volatile store and load lie in different blocks or have one address.
// compilers: clang nvcc nvcc-G
// run: -k guarded_sums --block 64 out:s32[3]
// expect: s32 496*3
// run: -k any_lane --block 32 out:s32[32]
// expect: s32 1*32
// run: -k broadcast --block 32 out:s32[32]
// expect: s32 7*32
// run: -k tagged_counts --block 32 out:u32[4]
// expect: u32 8*4
// run: -k atomic_count --block 32 out:s32[32]
// expect: s32 32*32
// run: -k plain_result --block 32 out:s32[32]
// expect: s32 0 7*31
// lacks: gfx1100 remarks scheduler
__global__ void guarded_sums(int *out)
{
    __shared__ volatile int sums[96];
    unsigned id = threadIdx.x, lane = id % 32;
#pragma unroll 1
    for (unsigned row = id / 32; row < 3; row += 2) {
        sums[id] = lane;
#pragma unroll
        for (unsigned distance = 16; distance; distance /= 2) {
            if (lane < distance)
                sums[id] = sums[id] + sums[id + distance];
        }
        if (lane == 0)
            out[row] = sums[id];
    }
}

__global__ void any_lane(int *out)
{
    __shared__ volatile int flag;
    flag = 0;
    if (threadIdx.x == 5)
        flag = 1;
    out[threadIdx.x] = flag;
}

__global__ void broadcast(int *out)
{
    __shared__ volatile int value;
    if (threadIdx.x == 31)
        value = 7;
    out[threadIdx.x] = value;
}

// Of the lanes that write one word together, the one whose tag survives has counted.
__global__ void tagged_counts(unsigned *out)
{
    __shared__ volatile unsigned counts[4];
    unsigned lane = threadIdx.x, written;
    if (lane < 4)
        counts[lane] = 0;
    __syncthreads();
    do {
        written = lane << 16 | ((counts[lane % 4] & 0xffff) + 1);
        counts[lane % 4] = written;
    } while (counts[lane % 4] != written);
    __syncthreads();
    if (lane < 4)
        out[lane] = counts[lane] & 0xffff;
}

__global__ void atomic_count(int *out)
{
    __shared__ int count;
    if (threadIdx.x == 31)
        *(volatile int *)&count = 0;
    atomicAdd(&count, 1);
    out[threadIdx.x] = *(volatile int *)&count;
}

__global__ void plain_result(int *out)
{
    __shared__ int values[32];
    ((volatile int *)values)[threadIdx.x] = 7;
    if (threadIdx.x)
        out[threadIdx.x] = values[31 - threadIdx.x];
}
