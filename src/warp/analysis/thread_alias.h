/* Whether two different threads of a block can touch the same bytes by two accesses. */
#ifndef WARP_ANALYSIS_THREAD_ALIAS_H
#define WARP_ANALYSIS_THREAD_ALIAS_H

#include "analysis/same_values.h"
#include "analysis/uniformity.h"

typedef struct thread_pairs {
    const uniformity_analysis *analysis;
    uniformity together; /* UNIFORM_IN_WARP if the two threads are of one warp. */
    unsigned axes;       /* A bit for each axis of %tid in which they may differ. */
    uint32_t bound;      /* Both have a %tid.x below it. */
} thread_pairs;

/* Where the block's size is not known, it is taken to be 1 along the axes that the kernel never asks about. */
thread_pairs thread_pairs_of(const uniformity_analysis *analysis, uniformity together);

/* Accesses through different symbols or kernel parameters are taken to lie apart. */
bool threads_may_alias(const thread_pairs *pairs, ir_value a, ir_value b);

#endif
