/* Proofs about the member masks of warp collectives. PTX lets a mask be any value, so that lanes at one instruction may
 * name different sets, and lanes that are elsewhere. */
#ifndef WARP_ANALYSIS_MEMBER_MASKS_H
#define WARP_ANALYSIS_MEMBER_MASKS_H

#include "analysis/uniformity.h"

/* IR_NO_VALUE unless the instruction is a warp collective that waits for the lanes of a mask. */
ir_value member_mask_of(const ir_function *function, ir_value value);

/* Whether an instruction has a member mask, which is the constant for all lanes. */
bool names_whole_warp(const ir_function *function, ir_value value);

typedef enum mask_kind {
    MASK_OF_ACTIVE_LANES, /* It names only lanes that are here. The forms of PTX without .sync get such a mask. */
    MASK_PARTITIONS,      /* Of the lanes that come together, each has the same mask as those that it names. */
    MASK_ARBITRARY
} mask_kind;

mask_kind mask_kind_of(const uniformity_analysis *analysis, ir_value collective);

/* Whether a collective's mask names none of the lanes that a branch holds back, given that it was computed after them
 * or from the branch's condition:
 *
 *     if (p) { m = __activemask(); ... __shfl_sync(m, x, 0); }
 *     m = __ballot_sync(~0, p); if (p) __shfl_sync(m, x, 0);
 *
 * The collective's lanes have run from position `since` on without the others. They took successor `side` of the branch
 * that ends `block`, or if that is CFG_NONE any of them. */
bool mask_omits_held_lanes(const uniformity_analysis *analysis, ir_value collective, uint32_t since, ir_block block,
                           uint32_t side);

#endif
