/* Finds collectives that lockstep cannot run, because threads that must meet come to them by different instructions. */
#ifndef WARP_ANALYSIS_SPLIT_COLLECTIVES_H
#define WARP_ANALYSIS_SPLIT_COLLECTIVES_H

#include "analysis/uniformity.h"

typedef struct split_collective {
    ir_value first;  /* IR_NO_VALUE if the kernel has none. */
    ir_value second; /* What other threads may run before the branch's join; IR_NO_VALUE if that comes after it. */
    uint32_t branch; /* The position at which the threads part. */
} split_collective;

/* A collective for a whole warp under a divergent branch may be met by one after the join. With `trusts_bounds`, that
 * is not suspected where the branch only compares the thread's place with inputs that all lanes share, unless the
 * later one has the opposite guard. */
split_collective find_split_collective(arena *memory, const uniformity_analysis *analysis, bool trusts_bounds);

#endif
