/* The links that have been taken and have not arrived yet, and the flags that tell them apart. Constructs nest, so the
 * links that are pending in the innermost one are the top of one stack, and no set is ever copied. */
#ifndef CFG_PENDING_H
#define CFG_PENDING_H

#include "cfg/regions.h"

/* A link on its way. */
typedef struct cfg_trip {
    uint32_t link;        /* CFG_NONE for the step from the top of a loop's body to a header. */
    uint32_t target;      /* A node. */
    uint32_t destination; /* As cfg_destination() gives it for the region that the trip is in now. */
    uint32_t block;       /* At whose end it sets its flags. */
    uint32_t first_test;  /* How many guards had tested the selector when it set out. */
} cfg_trip;

/* The state of the stack at a construct's start. What comes after is the construct's own. */
typedef struct cfg_mark {
    uint32_t height;
    uint32_t count;
} cfg_mark;

typedef struct cfg_pending {
    arena *scratch;
    arena *memory; /* The structure's. */
    const cfg_regions *regions;
    cfg_structure *structure;
    ARRAY(cfg_trip) trips;
    u32_array stack;    /* Of trips. One that has arrived may stay until a sweep finds it. */
    uint32_t count;     /* Of those on the stack that have not. */
    u32_array breaking; /* The trips that wait at the merge blocks of the open loops. */
    uint32_t *waiting;  /* For each unit, how many trips have set out for it. */
    uint32_t tests;     /* How many guards have tested the selector. */
    uint32_t *began_at; /* For each unit, `tests` when it was laid out; CFG_NONE until then. */
    uint32_t *ended_at; /* For each loop, `tests` at the end of its body. */
    cfg_lists by_loop;  /* The nodes by innermost loop, so that each loop's are one range. */
    uint32_t *numbers;  /* For each node, its position there: what the selector holds on the way to it. */
} cfg_pending;

cfg_pending cfg_pending_start(arena *scratch, arena *memory, const cfg_regions *regions, cfg_structure *structure);

static inline cfg_mark cfg_pending_mark(const cfg_pending *pending)
{
    return (cfg_mark){pending->stack.count, pending->count};
}

/* Sends a link on its way from the end of `block`. If it `breaks`, it waits for the end of the innermost loop. */
void cfg_pending_add(cfg_pending *pending, uint32_t link, uint32_t block, bool breaks);

/* Sends threads from the top of a loop's body to one of its headers. */
void cfg_pending_dispatch(cfg_pending *pending, uint32_t header);

/* A guard that holds for those trips since `mark` that are bound for `unit`. */
cfg_guard cfg_pending_guard(cfg_pending *pending, cfg_mark mark, uint32_t unit);

/* Ends the trips to `unit`, all of which have set out. */
void cfg_pending_arrive(cfg_pending *pending, uint32_t unit);

/* How many trips since `mark` leave the innermost loop. */
uint32_t cfg_pending_count_leaving(cfg_pending *pending, cfg_mark mark);

/* A guard that holds for the other trips, which stay in `loop`. */
cfg_guard cfg_pending_guard_staying(cfg_pending *pending, cfg_mark mark, uint32_t loop);

/* Makes the trips since `mark` that leave the innermost loop wait for its end. */
void cfg_pending_break(cfg_pending *pending, cfg_mark mark);

/* Ends the trips to the loop's headers, and sends those from `first_break` on into the region around it. */
void cfg_pending_close_loop(cfg_pending *pending, cfg_mark mark, uint32_t loop, uint32_t first_break);

/* Adds the assignments to the selector, once all is laid out. */
void cfg_pending_finish(cfg_pending *pending);

#endif
