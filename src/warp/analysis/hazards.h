/* Finds the hazards: the waits that lockstep is not proved to run. Lockstep runs one side of a branch while the threads
 * on the other are held back, so it is wrong only if a thread waits for something that a held one may give (waits.h):
 *
 *     if (lane < 16) x = __shfl_sync(~0, a, 0);      for (i = lane; i < 40; i += 32)
 *     else x = __shfl_sync(~0, b, 0);                    __syncwarp();    // lanes 0 to 7 come twice,
 *                                                    __syncwarp();        // while the others wait here
 *     if (lane == 0) while (!*flag) {}
 *     *flag = 1;
 *
 * If the held threads can give nothing that it needs, they exit or come to a barrier, and the wait ends without them.
 */
#ifndef WARP_ANALYSIS_HAZARDS_H
#define WARP_ANALYSIS_HAZARDS_H

#include "warp/analysis/waits.h"

typedef struct hazard {
    uint32_t first; /* The positions from where threads part */
    uint32_t last;  /* to the last site that they may reach apart. */
    event_set needs;
    ir_value waiter;
    ir_value partner; /* A collective like `waiter` on another side of the branch, or IR_NO_VALUE. */
    uint32_t branch;  /* The position at which it was found. */
} hazard;

typedef ARRAY(hazard) hazard_array;

/* They are in the order of their `branch`. */
hazard_array hazards_find(arena *memory, const waits *found);

#endif
