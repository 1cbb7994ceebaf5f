// Other ways for the lanes of a warp to wait for each other, and a failure while a lock is held.
// compilers: clang
// run: -k by_ticket --block 40 out:s32[2] out:s32[1]
// expect: s32 40 40 40
// run: -k by_version --block 40 out:s32[1] out:s32[1]
// expect: s32 80 40
// run: -k one_of_several --block 40 out:s32[4] out:s32[4] out:s32[1]
// expect: s32 0*4 ?*4 40
// run: -k flags_in_turn --block 40 out:s32[8]
// expect: s32 1*8
// run: -k holder_traps --grid 2 --block 40 out:s32[1] out:s32[1]
// error: kernel trap
static __device__ int count_one(volatile int *total)
{
    __threadfence();
    int before = *total;
    *total = before + 1;
    __threadfence();
    return before;
}

__global__ void by_ticket(int *counters, int *total)
{
    for (int ticket = atomicAdd(&counters[0], 1); atomicAdd(&counters[1], 0) != ticket;) {
    }
    count_one(total);
    atomicAdd(&counters[1], 1);
}

// The swap expects what was just read, as a lock-free one does, but an odd version is a held lock.
__global__ void by_version(int *version, int *total)
{
    int seen;
    do
        seen = *(volatile int *)version;
    while (seen & 1 || atomicCAS(version, seen, seen + 1) != seen);
    count_one(total);
    atomicAdd(version, 1);
}

__global__ void holder_traps(int *lock, int *total)
{
    while (atomicCAS(lock, 0, 1)) {
    }
    if (count_one(total) == 5)
        asm volatile("trap;");
    atomicExch(lock, 0);
}

__global__ void one_of_several(int *locks, int *uses, int *total)
{
    int chosen = threadIdx.x % 4;
    while (atomicCAS(&locks[chosen], 0, 1))
        chosen = (chosen + 1) % 4;
    count_one(&uses[chosen]);
    atomicAdd(total, 1);
    atomicExch(&locks[chosen], 0);
}

__global__ void flags_in_turn(int *flags)
{
    if (threadIdx.x >= 32) {
        atomicExch(&flags[threadIdx.x - 32], 1);
        return;
    }
    for (int i = 0; i < 8;)
        i += atomicAdd(&flags[i], 0);
}
