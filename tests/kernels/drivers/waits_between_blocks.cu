// Blocks that wait for each other, so they must all run at once: lavapipe gives each of its threads one. No kernel uses
// what it polled, and each gives a wrong sum if its loop is deleted, or hangs if its load leaves the loop. Only
// one thread of a block waits, and lavapipe 26 must not run its loop for the subgroups that have no part in it.
// environment: LP_NUM_THREADS=4
// run: -k take_turns --grid 2 --block 32 out:u32[8] out:u32[1]
// expect: u32 13 0 0 0 12 0 0 0 0x1555
// run: -k until_changed --grid 2 out:u32[2] out:u32[1]
// expect: u32 7 1 7
// run: -k grid_barrier --grid 4 --block 32 out:u32[1] out:u32[12] out:u32[4]
// expect: u32 12 1..12 18 21 24 15
// run: -k ticket_lock --grid 4 --block 32 out:u32[2] out:u32[1]
// expect: u32 12 12 30

enum {
    ROUNDS = 3,
    WORDS_IN_FLAG = 4
};

#define POLL(text)                                                         \
    [](unsigned *flag) {                                                   \
        unsigned seen;                                                     \
        asm volatile("{ " text "; }" : "=r"(seen) : "l"(flag) : "memory"); \
        return seen;                                                       \
    }

// The blocks take turns to append their number to the sum, so its bits tell the order of the turns.
template <class Poll> static __device__ void take_turn(unsigned &turn, unsigned *flags, unsigned *sum, Poll poll)
{
    unsigned *flag = flags + turn % 2 * WORDS_IN_FLAG;
    turn++;
    if (turn % 2 == blockIdx.x) {
        *sum = *sum * 2 + blockIdx.x;
        __threadfence();
        *(volatile unsigned *)flag = turn;
    } else {
        while (poll(flag) != turn) {
        }
        __threadfence();
    }
}

extern "C" __global__ void take_turns(unsigned *flags, unsigned *sum)
{
    if (threadIdx.x)
        return;
    unsigned turn = 0;
    take_turn(turn, flags, sum, POLL("ld.volatile.u32 %0, [%1]"));
    take_turn(turn, flags, sum, POLL("ld.volatile.u8 %0, [%1]"));
    take_turn(turn, flags, sum, POLL("ld.volatile.u16 %0, [%1]"));
    take_turn(turn, flags, sum, POLL(".reg .b64 both; ld.volatile.u64 both, [%1]; cvt.u32.u64 %0, both"));
    take_turn(turn, flags, sum, POLL("ld.volatile.v2.u32 {%0, _}, [%1]"));
    take_turn(turn, flags, sum, POLL("ld.volatile.v4.u32 {%0, _, _, _}, [%1]"));
    take_turn(turn, flags, sum, POLL("ld.relaxed.gpu.u32 %0, [%1]"));
    take_turn(turn, flags, sum, POLL("ld.acquire.gpu.u32 %0, [%1]"));
    take_turn(turn, flags, sum, POLL("ld.cv.u32 %0, [%1]"));
    take_turn(turn, flags, sum, POLL("nanosleep.u32 20; ld.volatile.u32 %0, [%1]"));
    take_turn(turn, flags, sum, POLL("atom.add.u32 %0, [%1], 0"));
    take_turn(turn, flags, sum, POLL("atom.or.b32 %0, [%1], 0"));
    take_turn(turn, flags, sum, POLL("atom.cas.b32 %0, [%1], 0, 0"));
}

// The second block writes only once the first has read the old value.
extern "C" __global__ void until_changed(volatile unsigned *words, unsigned *seen)
{
    if (blockIdx.x == 0) {
        unsigned first = words[0];
        words[1] = first + 1;
        while (words[0] == first) {
        }
        *seen = words[0];
    } else {
        while (!words[1]) {
        }
        words[0] = 7;
    }
}

// In each round a block adds up what the next one wrote.
extern "C" __global__ void grid_barrier(unsigned *arrivals, unsigned *written, unsigned *sums)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        unsigned *row = written + round * gridDim.x;
        if (threadIdx.x == 0) {
            row[blockIdx.x] = round * gridDim.x + blockIdx.x + 1;
            __threadfence();
            atomicAdd(arrivals, 1u);
            while (*(volatile unsigned *)arrivals < (round + 1) * gridDim.x) {
            }
            __threadfence();
        }
        __syncthreads();
        if (threadIdx.x == blockDim.x - 1)
            sums[blockIdx.x] += row[(blockIdx.x + 1) % gridDim.x];
    }
}

// The first holder stays until every block has drawn a ticket, so that the others must wait.
extern "C" __global__ void ticket_lock(unsigned *lock, unsigned *sum)
{
    volatile unsigned *drawn = &lock[0], *serving = &lock[1];
    for (unsigned round = 0; threadIdx.x == 0 && round < ROUNDS; round++) {
        unsigned ticket = atomicAdd(&lock[0], 1u);
        while (*serving != ticket) {
        }
        __threadfence();
        unsigned before = *sum;
        while (ticket == 0 && *drawn < gridDim.x) {
        }
        __threadfence();
        *sum = before + blockIdx.x + 1;
        __threadfence();
        *serving = ticket + 1;
    }
}
