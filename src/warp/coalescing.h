/* Coalesces the variables that carry values from one stretch of a masked region (goto_join.c) to another.
 *
 * Masking puts a branch around each stretch, so a definition no longer dominates its uses in later stretches, and the
 * value has to travel in a variable. The driver cannot tell that a thread which runs the use has also run the
 * definition. It finds every such variable live around all enclosing loops, and gives each a register of its own. Two
 * things keep the register pressure down:
 *
 * - Values that phis connect (a phi web) share one variable where their live ranges do not overlap.
 * - A variable that is live only within one iteration of a loop is set to undefined at the top of that loop, which ends
 *   its live range there. */
#ifndef WARP_COALESCING_H
#define WARP_COALESCING_H

#include "analysis/live_ranges.h"

/* Values that may share a variable. */
typedef struct coalesced_group {
    uint32_t variable; /* CFG_NONE until it is needed. */
    uint32_t position; /* Of the block that defines the group's first value. */
    uint32_t first;    /* The live range that covers all its values, on the timeline of live_ranges.h. */
    uint32_t last;
} coalesced_group;

typedef struct coalescing {
    ir_function *function;
    const linear_order *order;
    live_ranges ranges;
    ARRAY(coalesced_group) groups;
    u32_array group_of; /* For each value that existed when the plan was made. */
    /* For each loop: the block in which all threads start an iteration. That is its header, until the caller masks the
     * loop and gives it a new one. */
    ir_block *loop_tops;
} coalescing;

/* Groups the values. Call it before the graph changes, while live ranges still follow the original control flow. */
coalescing coalescing_plan(arena *memory, ir_function *function, const linear_order *order);

/* The variable that carries `value`. A value that is newer than the plan gets a new variable on each call. */
uint32_t coalesced_variable(coalescing *plan, ir_value value);

/* Repairs SSA form through the variables, and promotes them. */
void coalescing_finish(coalescing *plan);

#endif
