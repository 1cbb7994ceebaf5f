/* What the parts of schedule_region() share. region.c explains the whole. */
#ifndef WARP_SCHEDULING_REGION_H
#define WARP_SCHEDULING_REGION_H

#include "warp/analysis/member_masks.h"
#include "warp/scheduling/scheduling.h"

/* A point is a place where a thread can stop. It is a block that has nothing else, and one successor. */
typedef enum point_kind {
    POINT_START,    /* The region's entry, if threads do not start in lockstep. */
    POINT_TURN,     /* The end of an iteration. */
    POINT_IN_STEP,  /* An IR_SUBGROUP_BARRIER, at which lanes that are behind catch up. */
    POINT_MATRIX,   /* Before matrix instructions, for which the whole warp must come. */
    POINT_EXCHANGE, /* A collective that the scheduler runs itself, for lanes from any instruction. */
    POINT_BARRIER,
    POINT_EXIT /* The way to one of the region's successors. */
} point_kind;

/* A variable, and the slot that holds it while its thread is stopped. */
typedef struct saved_variable {
    uint32_t variable;
    uint32_t slot;
} saved_variable;

typedef struct point {
    point_kind kind;
    ir_block block;
    ir_value instruction; /* The collective, or else the block's jump. */
    /* The lockstep code must test here whether to leave. A point needs no test if an earlier one's still holds. */
    bool is_tested;
    uint32_t has_spun; /* For a loop that polls: the variable that says that a thread has spun long enough. */
    ARRAY(saved_variable) frame;
    ir_block resume; /* In the scheduled code. */
} point;

/* A thread's key says where it is and what it wants. The scheduler serves the least key in the warp first. From the
 * highest bits down it has a rank, a point's number and a request, and then room for the lane. */
enum {
    REQUEST_SHIFT = IR_WARP_SHIFT,
    POINT_SHIFT = 10,
    RANK_SHIFT = 30,
    REQUEST_BITS = (1 << POINT_SHIFT) - (1 << REQUEST_SHIFT),
    POINT_BITS = (1 << RANK_SHIFT) - (1 << POINT_SHIFT)
};

#define RANK_READY UINT32_C(0)
#define RANK_DEFERRED (UINT32_C(1) << RANK_SHIFT) /* It has spun, or lacks a member. The ready lanes go first. */
#define RANK_AT_BARRIER (UINT32_C(2) << RANK_SHIFT)
#define RANK_LEFT (UINT32_C(3) << RANK_SHIFT)

enum {
    REQUEST_NONE,
    REQUEST_BARRIER,
    REQUEST_WHOLE_WARP,
    FIRST_EXCHANGE_REQUEST /* Plus an index into `exchanges`. */
};

enum {
    MAX_EXCHANGE_OPERANDS = 3, /* Besides the member mask. */
    /* How long a loop that polls may keep other lanes waiting (turns.c). Under the scheduler a turn takes far longer,
     * and a thread that has once run out of patience there is likely to again. */
    PATIENCE = 1 << 14,
    SCHEDULED_PATIENCE = PATIENCE / 8,
    LATER_PATIENCE = PATIENCE / 64
};

typedef struct region {
    warp_lowering *lowering;
    ir_function *function;
    arena *memory;
    const region_plan *plan;
    ARRAY(bool) is_inside; /* For each block. */
    ir_block start;        /* An empty block inside, through which all threads enter. */
    bool has_barriers;
    ARRAY(point) points; /* In the linear order, but with the exits last. */
    uint32_t first_exit;
    u32_array exchanges; /* One instruction of each kind. */
    bool has_masks;      /* Some exchange has a member mask other than the whole warp. */
    /* Variables. Those from `first_saved` on stand for the program's values. */
    uint32_t key;
    uint32_t mask;
    uint32_t operands[MAX_EXCHANGE_OPERANDS];
    uint32_t result;
    uint32_t patience;
    uint32_t first_saved;
    u32_array slots;
} region;

static inline bool is_inside(const region *state, ir_block block)
{
    return block < state->is_inside.count && state->is_inside.items[block];
}

static inline bool has_one_counter(const region *state)
{
    return pass_has_one_counter(state->lowering->pass);
}

static inline uint32_t number_of(const region *state, const point *which)
{
    return (uint32_t)(which - state->points.items);
}

/* points.c: cuts the region's blocks at its points, and lists those. No block inside or after it may have a phi. */
void find_points(region *state);
/* points.c: makes a block part of the region, and returns it. */
ir_block adopt_block(region *state, ir_block block);
point *add_point(region *state, point_kind kind, ir_block block);

/* turns.c: adds the points at the ends of loops. */
void add_turns(region *state);

/* frames.c: replaces the phis inside the region and at its successors by variables. */
void demote_phis(region *state);
/* frames.c: does the same for the other values that are used beyond their own block, and finds each point's frame. */
void assign_frames(region *state);
void build_save(const region *state, ir_builder *builder, const point *which);
void build_restore(ir_builder *builder, const point *which);

/* coroutine.c: records that the thread stops at a point, and saves its frame. `instruction` is the point's, or its
 * copy. */
void build_stop(const region *state, ir_builder *builder, const point *which, ir_value instruction);
/* coroutine.c: adds the copy, in which a thread that stops goes to `round`. */
void copy_region(region *state, ir_block round);

/* scheduler.c: builds the scheduler and its copy of the region. The cursor is left where all lanes have left. */
void build_scheduler(region *state, ir_builder *builder);

/* board.c: posts this thread's key, mask and operand, and reads those of a lane of its warp. */
void board_post(const region *state, ir_builder *builder);
ir_value board_key(const region *state, ir_builder *builder, ir_value lane);
ir_value board_mask(const region *state, ir_builder *builder, ir_value lane);
/* board.c: the result of a collective, from the operands that the lanes `partners` have posted. */
ir_value board_exchange(const region *state, ir_builder *builder, ir_value collective, ir_value partners);

/* board.c: a loop over all 32 lanes, which combines a term for each. Its body is built between fold_start() and either
 * of the others, and has no control flow. */
typedef struct lane_fold {
    uint32_t counter;
    uint32_t result;
    ir_block header;
    ir_value lane;
} lane_fold;

lane_fold fold_start(ir_builder *builder, uint32_t start);
ir_value fold_end(ir_builder *builder, const lane_fold *fold, ir_op op, ir_value term);
ir_value fold_lanes_if(ir_builder *builder, const lane_fold *fold, ir_value predicate);

/* lockstep.c: adds the tests by which threads leave the region's own code for `end`. `prologue` is before its entry. */
void add_ways_out(const region *state, ir_builder *prologue, ir_builder *end);

#endif
