/* What the parts of schedule_threads() share. plan.c decides which code needs a scheduler, and region.c rewrites it. */
#ifndef WARP_SCHEDULING_SCHEDULING_H
#define WARP_SCHEDULING_SCHEDULING_H

#include "warp/analysis/polling.h"
#include "warp/lowering.h"

/* nest_loops.c: moves into a new inner loop the back edges that a thread can reach without waiting at a collective, or
 * with `only_barriers` without waiting at a barrier of the thread block. */
bool nest_loops(const warp_lowering *state, const linear_order *order, bool only_barriers);

/* merge.c: replaces two collectives on different sides of the branch at position `branch` by one. Returns false if a
 * thread could run both, or if either is in another loop than the branch. */
bool merge_collectives(const warp_lowering *state, const uniformity_analysis *analysis, ir_value first, ir_value second,
                       uint32_t branch);

/* give_up.c: makes the loops that poll end once any thread of the launch has trapped. */
bool give_up_on_failure(const warp_lowering *state, const linear_order *order, const polls *found);

/* Where the words of board.c start, or CFG_NONE. All regions share them. */
typedef struct board {
    uint32_t keys; /* Among the counters. */
    uint32_t masks;
    uint32_t operands;
} board;

typedef struct polling_loop {
    ir_value read; /* IR_NO_VALUE if the loop does not poll. */
    bool is_counted_work;
} polling_loop;

/* What the analyses found, in terms that stay valid while other regions are rewritten. */
typedef struct region_plan {
    u32_array blocks;            /* The first is the entry. */
    bool keeps_lockstep;         /* Threads start in the code as it was, and not under the scheduler. */
    const polling_loop *poll_at; /* For each block that heads a loop. */
    const uint8_t *masks;        /* For each collective with a member mask: its mask_kind. */
    uint32_t mask_count;         /* A collective that is added later is for the active lanes. */
    board *board;
} region_plan;

/* region.c */
void schedule_region(warp_lowering *lowering, const region_plan *plan);

#endif
