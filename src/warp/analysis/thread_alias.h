/* Alias analysis across threads: whether one thread's access can touch the same bytes as an access by a different
 * thread of the same thread block.
 *
 *     flags[threadIdx.x] and flags[threadIdx.x]        // no: each thread has its own element
 *     flags[threadIdx.x] and flags[threadIdx.x + 1]    // yes
 *
 * A "no" is not a proof. It assumes that different pointer parameters point to different buffers, that an index stays
 * within its buffer, and that address arithmetic does not overflow. */
#ifndef WARP_ANALYSIS_THREAD_ALIAS_H
#define WARP_ANALYSIS_THREAD_ALIAS_H

#include "analysis/same_values.h"
#include "analysis/uniformity.h"

/* The pairs of threads that a query is about. */
typedef struct thread_pairs {
    const uniformity_analysis *analysis;
    uniformity together; /* UNIFORM_IN_WARP for two lanes of one warp, or else UNIFORM_IN_BLOCK. */
    unsigned axes;       /* A bit for each axis of %tid in which they may differ. */
    uint32_t bound;      /* Both threads' %tid.x is below this. */
} thread_pairs;

/* Where the thread block's size is not known, this guesses that it is 1 along y or z if the kernel never reads that
 * axis of %tid. */
thread_pairs thread_pairs_of(const uniformity_analysis *analysis, uniformity together);

/* `a` and `b` are loads, stores or atomics, and may be the same instruction. */
bool threads_may_alias(const thread_pairs *pairs, ir_value a, ir_value b);

#endif
