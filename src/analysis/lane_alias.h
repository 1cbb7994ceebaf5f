/* Alias analysis across the lanes of a converged warp: whether one lane's access can touch the same bytes as an access
 * by a different lane. In a block of 64 by 1 threads:
 *
 *     s[threadIdx.x] and s[threadIdx.x]         // no: each lane has its own element
 *     s[threadIdx.x] and s[threadIdx.x + 32]    // no: that is another warp's
 *     s[threadIdx.x] and s[threadIdx.x + 1]     // yes
 *     a[i] and b[i], through two parameters     // yes: b may be a + 1
 *
 * A "no" is a proof. It assumes only that an address which is formed from a symbol stays within that symbol. */
#ifndef ANALYSIS_LANE_ALIAS_H
#define ANALYSIS_LANE_ALIAS_H

#include "analysis/address_spaces.h"
#include "analysis/lane_addresses.h"

/* The spaces over which a converged warp stays in step. */
static inline space_set spaces_in_step(const ir_module *module)
{
    return SPACE_BIT(IR_SPACE_SHARED) | (module->is_before_sm_70 ? SPACE_BIT(IR_SPACE_GLOBAL) : 0);
}

typedef struct lane_alias {
    arena *memory;
    const ir_function *function;
    const uint32_t *block; /* The size of a thread block, or zeros. */
    /* The rest starts as zeros, and is filled in by the first query. */
    lane_addresses addresses;
    const thread_set **entering; /* For each basic block. */
    map form_numbers;            /* From an address to its index in `forms` plus 1. */
    ARRAY(lane_address) forms;
    map answers;
} lane_alias;

#define SAME_ITERATIONS UINT32_MAX

/* `a` and `b` are loads, stores or atomics in reachable blocks, and may be the same instruction. Their spaces are not
 * compared. Of the loops around both, the outermost `same_depth` are known to be in the same iteration for both. Edges
 * must not change between queries. */
bool lanes_may_alias(lane_alias *analysis, ir_value a, ir_value b, uint32_t same_depth);

#endif
