/* Finds split collectives: threads that must take part in one shuffle, vote or barrier, but that reach it at different
 * instructions. From sm_70 on PTX allows this. Lockstep runs one instruction at a time, and so cannot bring them
 * together. There are two patterns. In the first, both instructions come before the branch's reconvergence point:
 *
 *     if (lane < 16) x = __shfl_sync(~0, a, 0);
 *     else x = __shfl_sync(~0, b, 0);
 *
 * In the second, the threads that skip the first instruction reach the other after reconverging:
 *
 *     if (lane < 16) __syncwarp();
 *     if (lane >= 16) __syncwarp();
 *
 * Much ordinary code resembles the second pattern, so it is reported only where a heuristic suspects it (is_suspect()).
 * Some real cases are missed. */
#ifndef WARP_ANALYSIS_SPLIT_COLLECTIVES_H
#define WARP_ANALYSIS_SPLIT_COLLECTIVES_H

#include "analysis/uniformity.h"

typedef struct split_collective {
    ir_value first;  /* IR_NO_VALUE if the kernel has none. */
    ir_value second; /* The other instruction in the first pattern, and IR_NO_VALUE in the second. */
    uint32_t branch; /* The position of the branch at which the threads diverge. */
} split_collective;

/* Returns the first one that it finds. With `trusts_bounds`, the second pattern is not suspected under a branch that
 * looks like a bounds test, unless the later collective is under the opposite condition. */
split_collective find_split_collective(arena *memory, const uniformity_analysis *analysis, bool trusts_bounds);

#endif
