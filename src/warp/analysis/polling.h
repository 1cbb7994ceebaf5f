/* Loops in which a thread waits for another to write to memory, and whether lockstep could keep that other from it. */
#ifndef WARP_ANALYSIS_POLLING_H
#define WARP_ANALYSIS_POLLING_H

#include "analysis/uniformity.h"

/* A volatile or atomic read on which the end of a loop depends. */
typedef struct poll {
    uint32_t loop;
    ir_value read;
} poll;

typedef ARRAY(poll) poll_array;

/* Leaves out loops that finish with nobody's help: lock-free compare-and-swap, probing a table, taking tickets. */
poll_array polls_find(arena *memory, const uniformity_analysis *analysis);

/* Whether a thread of the same block might make the awaited write, but be kept from running. Where warps are `coupled`
 * any thread may be; otherwise only a lane of the same warp. Different kernel parameters are taken to point apart. */
bool poll_may_starve(arena *memory, const uniformity_analysis *analysis, poll which, bool coupled);

static inline bool ir_is_strong_read(const ir_instruction *instruction)
{
    return instruction->op == IR_ATOMIC || instruction->op == IR_COMPARE_SWAP ||
           (instruction->op == IR_LOAD && instruction->mode.order != IR_ORDER_WEAK);
}

#endif
