// A shuffle becomes a butterfly only where every lane that is read gets the same from both.
// compilers: clang
// run: -k first_lane --block 64 out:s32[2]
// expect: s32 496 1520
// run: -k some_lanes --block 32 out:s32[36]
// expect: s32 1 3 18 31  0 0 1..30
// run: -k narrow_rows --block 4,8 out:s32[8]
// expect: s32 4..28:4 28
// has: gfx1100 spvasm OpGroupNonUniformShuffleXor
// has: gfx1100 spvasm OpGroupNonUniformShuffleUp
__global__ void first_lane(int *out)
{
    int sum = threadIdx.x;
    for (int distance = 16; distance; distance /= 2)
        sum += __shfl_down_sync(0xffffffff, sum, distance);
    if (__nvvm_read_ptx_sreg_laneid() == 0)
        out[threadIdx.x / 32] = sum;
}

__global__ void some_lanes(int *out)
{
    int lane = threadIdx.x % 32;
    int next = __shfl_down_sync(0xffffffff, lane, 1);
    int odd = __shfl_down_sync(0xffffffff, lane + 1, 1);
    int chained = __shfl_down_sync(0xffffffff, __shfl_down_sync(0xffffffff, lane, 1) + 16, 1);
    int past_end = __shfl_down_sync(0xffffffff, lane, 4);
    if (lane == 0) {
        out[0] = next;
        out[2] = chained;
    }
    if (lane == 1)
        out[1] = odd;
    if (lane == 31)
        out[3] = past_end;
    out[4 + lane] = __nvvm_shfl_sync_up_i32(0xffffffff, lane, 1, 0);
}

__global__ void narrow_rows(int *out)
{
    int below = __shfl_down_sync(0xffffffff, (int)(threadIdx.y * 4), 4);
    if (threadIdx.x == 0)
        out[threadIdx.y] = below;
}
