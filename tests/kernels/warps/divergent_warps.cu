// Warp operations under divergent control that need no scheduler.
// run: -k partial_masks --block 96 in:{s32 random(96 0 99)} out:s32[96]
// expect: reference
// run: -k partial_last_warp --grid 2 --block 45 in:{s32 random(90 0 99)} out:s32[4]
// expect: reference
// run: -k shaped_block --block 8,6 in:{s32 random(48 0 99)} out:s32[48]
// expect: reference
// run: -k shaped_block --block 6,5,3 in:{s32 random(90 0 99)} out:s32[90]
// expect: reference
// run: -k trip_counts --block 128 in:{s32 random(128 0 99)} out:s32[128]
// expect: reference
// run: -k after_loop --block 64 in:{s32 random(64 1 99)} out:u32[64]
// expect: reference
// run: -k two_branches --block 64 in:{s32 random(64 0 99)} out:s32[64]
// expect: reference
// lacks: gfx1100 remarks scheduler
// lacks: vulkan1.2 remarks scheduler
const unsigned everybody = 0xffffffff;

#ifndef HOST_REFERENCE
// The lanes with odd inputs read the first such lane, and the others the last of theirs.
__global__ void partial_masks(const int *in, int *out)
{
    int value = in[threadIdx.x];
    unsigned odd = __ballot_sync(everybody, value & 1);
    if (value & 1)
        out[threadIdx.x] = __shfl_sync(odd, value, __ffs(odd) - 1);
    else
        out[threadIdx.x] = __shfl_sync(~odd, value * 3, 31 - __clz(~odd)) + __popc(__activemask() & odd);
}

// Lanes read past the block's end, and do not use what they get.
__global__ void partial_last_warp(const int *in, int *out)
{
    int sum = in[blockIdx.x * blockDim.x + threadIdx.x];
    for (unsigned distance = 16; distance; distance /= 2) {
        int other = __shfl_down_sync(everybody, sum, distance);
        if (threadIdx.x + distance < blockDim.x)
            sum += other;
    }
    if (threadIdx.x % 32 == 0)
        out[blockIdx.x * 2 + threadIdx.x / 32] = sum;
}

__global__ void shaped_block(const int *in, int *out)
{
    unsigned id = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    out[id] = __shfl_xor_sync(everybody, in[id], 1) + 1000 * __shfl_sync(everybody, in[id], 3);
}

__global__ void trip_counts(const int *in, int *out)
{
    int value = in[threadIdx.x];
    for (unsigned turn = 0; turn < threadIdx.x / 32 * 3; turn++) {
        value = __shfl_sync(everybody, value, threadIdx.x + 1) + turn;
        if (threadIdx.x / 32 == 2 && turn == 4)
            break;
    }
    out[threadIdx.x] = value;
}

// The lanes leave a loop at different times, and are together again in its exit block.
__global__ void after_loop(const int *in, unsigned *out)
{
    int steps = 0;
    for (int value = in [threadIdx.x]; value != 1; steps++)
        value = value & 1 ? 3 * value + 1 : value / 2;
    out[threadIdx.x] = __ballot_sync(everybody, steps & 1);
}

__global__ void two_branches(const int *in, int *out)
{
    int value = in[threadIdx.x];
    if (value & 1) {
        out[threadIdx.x] = 5;
        value = __shfl_xor_sync(everybody, value * 2, 1);
        atomicAdd(&out[threadIdx.x], value);
    } else {
        out[threadIdx.x] = __shfl_xor_sync(everybody, value + 7, 2) * 3;
    }
}
#else
static void partial_masks(const int *in, int *out)
{
    for (unsigned id = 0; id < blockDim.x; id++) {
        unsigned source = in[id] & 1 ? id & ~31U : id | 31;
        while ((in[source] ^ in[id]) & 1)
            source += in[id] & 1 ? 1 : -1;
        out[id] = in[source] * (in[id] & 1 ? 1 : 3);
    }
}
REFERENCE(partial_masks)

static void partial_last_warp(const int *in, int *out)
{
    for (unsigned i = 0; i < gridDim.x * blockDim.x; i++)
        out[i / blockDim.x * 2 + i % blockDim.x / 32] += in[i];
}
REFERENCE(partial_last_warp)

static void shaped_block(const int *in, int *out)
{
    for (unsigned id = 0; id < blockDim.x * blockDim.y * blockDim.z; id++)
        out[id] = in[id ^ 1] + 1000 * in[id / 32 * 32 + 3];
}
REFERENCE(shaped_block)

static void trip_counts(const int *in, int *out)
{
    for (unsigned id = 0; id < blockDim.x; id++) {
        unsigned turns = id / 32 == 2 ? 5 : id / 32 * 3;
        out[id] = in[id / 32 * 32 + (id + turns) % 32] + turns * (turns - 1) / 2;
    }
}
REFERENCE(trip_counts)

static void after_loop(const int *in, unsigned *out)
{
    for (unsigned id = 0; id < blockDim.x; id++) {
        unsigned steps = 0;
        for (int value = in[id]; value != 1; steps++)
            value = value & 1 ? 3 * value + 1 : value / 2;
        for (unsigned lane = 0; lane < 32; lane++)
            out[id / 32 * 32 + lane] |= (steps & 1) << id % 32;
    }
}
REFERENCE(after_loop)

static void two_branches(const int *in, int *out)
{
    for (unsigned id = 0; id < blockDim.x; id++) {
        int other = in[id ^ (in[id] & 1 ? 1 : 2)];
        other = other & 1 ? other * 2 : other + 7;
        out[id] = in[id] & 1 ? 5 + other : other * 3;
    }
}
REFERENCE(two_branches)
#endif
