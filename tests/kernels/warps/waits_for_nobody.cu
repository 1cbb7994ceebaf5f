// Loops on atomics that never wait for a thread of their own block, though their code does not show it.
// run: -k table_and_tickets --block 64 out:s32[1] out:s32[8] out:s32[100]
// expect: s32 164 ?*8 1*100
// run: -k earlier_block --grid 6 --block 64 inout:{s32 1 0*6} out:s32[384]
// expect: s32 1..7 1*64 2*64 3*64 4*64 5*64 6*64
// run: -k lock_between_blocks --grid 4 --block 64 out:s32[1] out:s32[1]
// expect: s32 0 6
// run: -k first_threads --grid 3 --block 96 inout:{s32 1*40 0*120}
// expect: s32 1*40 2*40 3*40 4*40
// run: -k tickets_by_swaps --block 64 out:s32[1] out:s32[100]
// expect: s32 164 1*100
// environment: LP_NUM_THREADS=1
__global__ void table_and_tickets(int *next, int *table, int *visits)
{
    int key = threadIdx.x % 7 + 1;
    for (int slot = key % 3;; slot = (slot + 1) % 8) {
        int found = atomicCAS(&table[slot], 0, key);
        if (!found || found == key)
            break;
    }
    for (int ticket; (ticket = atomicAdd(next, 1)) < 100;)
        visits[ticket]++;
}

__global__ void tickets_by_swaps(int *next, int *visits)
{
    for (;;) {
        int ticket = *next;
        for (int seen; (seen = atomicCAS(next, ticket, ticket + 1)) != ticket;)
            ticket = seen;
        if (ticket >= 100)
            break;
        visits[ticket]++;
    }
}

__global__ void earlier_block(volatile int *flags, int *out)
{
    int value;
    do
        value = flags[blockIdx.x];
    while (!value);
    out[blockIdx.x * blockDim.x + threadIdx.x] = value;
    if (threadIdx.x == 5)
        flags[blockIdx.x + 1] = value + 1;
}

__global__ void lock_between_blocks(int *lock, volatile int *total)
{
    if (threadIdx.x == 0) {
        while (atomicCAS(lock, 0, 1)) {
        }
        __threadfence();
        *total = *total + blockIdx.x;
        __threadfence();
        atomicExch(lock, 0);
    }
}

// No thread that takes part is 40 places from another, so none writes what its own block awaits.
__global__ void first_threads(volatile int *flags)
{
    if (threadIdx.x < 40) {
        volatile int *own = flags + blockIdx.x * 40 + threadIdx.x;
        while (!*own) {
        }
        own[40] = *own + 1;
    }
}
