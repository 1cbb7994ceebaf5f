/* Spin loops, and whether they can hang in lockstep. In a spin loop a thread repeats a read, which we call a poll,
 * until another thread writes:
 *
 *     while (atomicCAS(lock, 0, 1) != 0) {}    // the poll
 *     ...
 *     atomicExch(lock, 0);                     // the write that it waits for
 *
 * From sm_70 on, NVIDIA schedules threads independently, so the writer always gets to run. In lockstep the lane that
 * took the lock waits at the loop's exit for the lanes that still spin, and they spin for ever: the poll starves.
 * polling.c finds the polls, and starvation.c decides which of them may starve. Both are heuristics that can miss a
 * wait; docs/ptx.md tells users which. */
#ifndef WARP_ANALYSIS_POLLING_H
#define WARP_ANALYSIS_POLLING_H

#include "analysis/uniformity.h"

/* A volatile or atomic read on which a loop's exit depends. */
typedef struct poll {
    uint32_t loop;
    ir_value read;
} poll;

typedef ARRAY(poll) poll_array;

/* Leaves out the loops that appear to finish without another thread's help: lock-free compare-and-swap loops, probes of
 * a hash table, and loops that take tickets from a counter. */
poll_array polls_find(arena *memory, const uniformity_analysis *analysis);

/* Whether the write that a poll waits for may come from a thread of the same thread block that cannot run while the
 * poll spins. That is always a risk for the lanes of the poller's own warp. It is a risk for other warps too if warps
 * are `coupled`, which means that they share a subgroup or have to advance from barrier to barrier together. */
bool poll_may_starve(arena *memory, const uniformity_analysis *analysis, poll which, bool coupled);

/* "Strong" is the PTX memory model's word: an atomic, or a load that is volatile, relaxed or acquire. */
static inline bool ir_is_strong_read(const ir_instruction *instruction)
{
    return instruction->op == IR_ATOMIC || instruction->op == IR_COMPARE_SWAP ||
           (instruction->op == IR_LOAD && instruction->mode.order != IR_ORDER_WEAK);
}

#endif
