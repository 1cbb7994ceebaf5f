// Barriers that some threads miss, or reach by another instruction.
// run: -k early_return --grid 2 --block 96 s32:150 s32:5 inout:{s32 random(150 0 99)}
// expect: reference
// run: -k leaving_in_turn --block 70 out:s32[70]
// expect: reference
// run: -k write_and_leave --block 64 out:s32[20]
// expect: s32 63..44
// run: -k two_branches --block 64 s32:32 out:s32[64]
// expect: s32 64..126:2 3..34
// run: -k unaligned_branches --block 64 out:s32[64]
// expect: reference
// lacks: gfx1100 remarks scheduler
// lacks: vulkan1.2 remarks scheduler
// has: vulkan1.2 remarks execution mask
#ifndef HOST_REFERENCE
// The last block loses a whole warp and part of another. What is passed around goes through global memory.
__global__ void early_return(int count, int turns, int *values)
{
    int first = blockIdx.x * blockDim.x;
    int id = first + threadIdx.x;
    if (id >= count)
        return;
    int next = id + 1 < min(count, first + (int)blockDim.x) ? id + 1 : first;
    for (int turn = 0; turn < turns; turn++) {
        int sum = values[id] + values[next];
        __syncthreads();
        values[id] = sum;
        __syncthreads();
    }
}

// Each turn the upper threads leave, and the rest read what those wrote last.
__global__ void leaving_in_turn(int *out)
{
    __shared__ int words[70];
    int value = threadIdx.x;
    for (unsigned live = blockDim.x - 9;; live -= 9) {
        words[threadIdx.x] = value;
        if (threadIdx.x >= live || live < 9) {
            out[threadIdx.x] = value;
            return;
        }
        __syncthreads();
        value += words[threadIdx.x + 9];
        __syncthreads();
    }
}

__global__ void write_and_leave(int *out)
{
    __shared__ int words[64];
    if (threadIdx.x >= 20) {
        words[threadIdx.x] = threadIdx.x;
        return;
    }
    __syncthreads();
    out[threadIdx.x] = words[63 - threadIdx.x];
}

// NVIDIA's devices match a barrier by its name alone, and real kernels count on that.
__global__ void two_branches(int split, int *out)
{
    __shared__ int low[32], high[32];
    if ((int)threadIdx.x < split) {
        low[threadIdx.x] = threadIdx.x;
        asm volatile("bar.sync 0; // low" ::: "memory");
        out[threadIdx.x] = high[threadIdx.x] * 2;
    } else {
        high[threadIdx.x - 32] = threadIdx.x;
        asm volatile("bar.sync 0; // high" ::: "memory");
        out[threadIdx.x] = low[threadIdx.x - 32] + 3;
    }
}

__global__ void unaligned_branches(int *out)
{
    __shared__ int words[64];
    if (threadIdx.x % 3) {
        words[threadIdx.x] = threadIdx.x;
        asm volatile("barrier.sync 0; // most" ::: "memory");
        out[threadIdx.x] = words[63 - threadIdx.x];
    } else {
        words[threadIdx.x] = -1;
        asm volatile("barrier.sync 0; // each third" ::: "memory");
        out[threadIdx.x] = words[threadIdx.x ^ 32] * 2;
    }
}
#else
static void early_return(int count, int turns, int *values)
{
    for (int first = 0; first < count; first += blockDim.x) {
        int end = first + (int)blockDim.x < count ? first + blockDim.x : count;
        for (int turn = 0; turn < turns; turn++) {
            int wrapped = values[first];
            for (int id = first; id < end; id++)
                values[id] += id + 1 < end ? values[id + 1] : wrapped;
        }
    }
}
REFERENCE(early_return)

static void leaving_in_turn(int *out)
{
    for (unsigned id = 0; id < blockDim.x; id++)
        out[id] = id;
    for (unsigned live = blockDim.x - 9; live >= 9; live -= 9) {
        for (unsigned id = 0; id < live; id++)
            out[id] += out[id + 9];
    }
}
REFERENCE(leaving_in_turn)

static void unaligned_branches(int *out)
{
    for (int id = 0; id < 64; id++) {
        int source = id % 3 ? 63 - id : id ^ 32;
        out[id] = (source % 3 ? source : -1) * (id % 3 ? 1 : 2);
    }
}
REFERENCE(unaligned_branches)
#endif
