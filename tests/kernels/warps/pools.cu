// Waits that look like work: the address moves, the values come from parameters, or the write goes through another
// pointer. In each, a lane that has left the loop is the one that the others wait for.
// run: -k slots_by_bit --block 64 out:u32[4] out:s32[4]
// expect: u32 0*4 16*4
// run: -k slots_by_owner --block 64 inout:{s32 -7*4} out:s32[4] s32:-7
// expect: s32 -7*4 16*4
// run: -k adds_nothing --block 40 out:s32[1] out:s32[40] s32:0
// expect: s32 40 0..39
// run: -k table_being_filled --block 64 out:s32[8] out:s32[8] out:s32[64]
// expect: s32 ?*16 (100 200 300 400)*16
// run: -k flag_by_two_names --block 32 flag=out:s32[1] @flag out:s32[32]
// expect: s32 9 9*31 0
// run: -k ring_of_lanes --block 32 out:s32[2] out:s32[4] out:s32[1] s32:20
// expect: s32 20 20 16..19 190
// skip: driver=26.2+driver=512 with vectors of 512 bits, that lavapipe overruns its stack when it narrows one
// has: gfx1100 remarks scheduler
// lacks: gfx1100 ir barrier.native
__global__ void slots_by_bit(unsigned *taken, int *visits)
{
    unsigned slot = threadIdx.x % 4;
    while (atomicOr(&taken[slot], 1) & 1)
        slot = (slot + 1) % 4;
    atomicAdd(&visits[threadIdx.x % 4], 1);
    atomicAdd((int *)&taken[slot], -1);
}

__global__ void slots_by_owner(int *owners, int *visits, int nobody)
{
    unsigned slot = threadIdx.x % 4;
    while (atomicCAS(&owners[slot], nobody, (int)threadIdx.x) != nobody)
        slot = (slot + 1) % 4;
    atomicAdd(&visits[threadIdx.x % 4], 1);
    atomicExch(&owners[slot], nobody);
}

__global__ void adds_nothing(int *served, int *order, int zero)
{
    while (atomicAdd(served, zero) < (int)threadIdx.x) {
    }
    order[threadIdx.x] = atomicAdd(served, 1);
}

// A state is 0 while empty, -1 while its value is being written, and then the key.
__global__ void table_being_filled(int *states, volatile int *values, int *found)
{
    int key = threadIdx.x % 4 + 1;
    unsigned slot = 0;
    for (;;) {
        int state = atomicCAS(&states[slot], 0, -1);
        if (state == 0) {
            values[slot] = 100 * key;
            __threadfence();
            atomicExch(&states[slot], key);
            break;
        }
        if (state == key)
            break;
        slot += state != -1;
    }
    __threadfence();
    found[threadIdx.x] = values[slot];
}

__global__ void flag_by_two_names(volatile int *read, volatile int *written, int *out)
{
    if (threadIdx.x < 31) {
        while (!*read) {
        }
        out[threadIdx.x] = *read;
    }
    *written = 9;
}

__global__ void ring_of_lanes(volatile int *ends, volatile int *items, int *sum, int count)
{
    for (int i = 0; threadIdx.x == 3 && i < count; i++) {
        while (ends[0] == i) {
        }
        __threadfence();
        *sum += items[i % 4];
        __threadfence();
        ends[1] = i + 1;
    }
    for (int i = 0; threadIdx.x == 20 && i < count; i++) {
        while (i - ends[1] == 4) {
        }
        items[i % 4] = i;
        __threadfence();
        ends[0] = i + 1;
    }
}
