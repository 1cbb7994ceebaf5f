/* Tracks pending transfers of control. Structured code cannot jump straight to an arbitrary block. Instead it falls
 * through merge blocks, or breaks out of loops, until it comes to its target, and flags record where it is going:
 *
 *     go = true;         // the input was: if (a && b) goto z; Y; z: Z;
 *     if (a) go = !b;    // transfers to Y and to Z are now pending
 *     if (go) Y;         // a flag test lets only those to Y in
 *     Z;
 *
 * A transfer is pending from when the structurizer lays out its source until it lays out its target. Constructs nest,
 * so the transfers that are pending in the innermost construct are the top of a single stack, and no set of transfers
 * is ever copied. */
#ifndef CFG_PENDING_H
#define CFG_PENDING_H

#include "cfg/regions.h"

/* Control that has left the source of a multiedge and is on its way to the target. */
typedef struct cfg_transfer {
    uint32_t multiedge; /* CFG_NONE for the implicit step from the top of a loop's body to one of its headers. */
    uint32_t target;    /* A node. */
    /* What cfg_destination() gives for the target in the region that the transfer has reached so far. */
    uint32_t destination;
    uint32_t block;      /* The block at whose end the transfer assigns its flags. */
    uint32_t first_test; /* The number of selector tests that had been laid out when the transfer began. */
} cfg_transfer;

/* The stack's height and count at the start of a construct. The transfers above the mark began in that construct. */
typedef struct cfg_mark {
    uint32_t height;
    uint32_t count;
} cfg_mark;

typedef struct cfg_pending {
    arena *scratch;
    arena *memory; /* The arena that the structure lives in. */
    const cfg_regions *regions;
    cfg_structure *structure;
    ARRAY(cfg_transfer) transfers;
    u32_array stack; /* Indices of transfers. One that has arrived may stay here until sweep() removes it. */
    uint32_t count;  /* How many transfers on the stack have not arrived. */
    /* The transfers that broke out of a loop that is still open, and resume at its merge block. */
    u32_array breaking;
    uint32_t *waiting;  /* For each supernode, how many transfers to it have begun. */
    uint32_t tests;     /* How many tests of the selector have been laid out. */
    uint32_t *began_at; /* For each supernode, the value of `tests` when it was laid out; CFG_NONE until then. */
    uint32_t *ended_at; /* For each loop, the value of `tests` at the end of its body. */
    cfg_lists by_loop;  /* The nodes sorted by innermost loop, so that a loop and its inner loops are one range. */
    /* For each node, its position in `by_loop`. This is the selector's value in a transfer to that node. */
    uint32_t *numbers;
} cfg_pending;

cfg_pending cfg_pending_start(arena *scratch, arena *memory, const cfg_regions *regions, cfg_structure *structure);

static inline cfg_mark cfg_pending_mark(const cfg_pending *pending)
{
    return (cfg_mark){pending->stack.count, pending->count};
}

/* Begins a transfer along the multiedge at the end of `block`. If it `breaks`, it resumes at the merge block of the
 * innermost loop. */
void cfg_pending_add(cfg_pending *pending, uint32_t multiedge, uint32_t block, bool breaks);

/* Begins a transfer from the top of a loop's body to one of the loop's headers. */
void cfg_pending_dispatch(cfg_pending *pending, uint32_t header);

/* Returns a flag test that is true for exactly those transfers above `mark` whose destination is `supernode`. */
cfg_flag_test cfg_pending_test_for(cfg_pending *pending, cfg_mark mark, uint32_t supernode);

/* Ends the transfers to `supernode`. All of them must have begun. */
void cfg_pending_arrive(cfg_pending *pending, uint32_t supernode);

/* Counts the transfers above `mark` that leave the innermost loop. */
uint32_t cfg_pending_count_leaving(cfg_pending *pending, cfg_mark mark);

/* Returns a flag test that is true for exactly those transfers above `mark` that stay in `loop`. */
cfg_flag_test cfg_pending_test_staying(cfg_pending *pending, cfg_mark mark, uint32_t loop);

/* Sets aside the transfers above `mark` that leave the innermost loop, to resume at its merge block. Call
 * cfg_pending_count_leaving() first. */
void cfg_pending_break(cfg_pending *pending, cfg_mark mark);

/* Ends the transfers along the loop's back edges. Those that broke out of it, which are in `breaking` from
 * `first_break` on, become pending in the enclosing region. */
void cfg_pending_close_loop(cfg_pending *pending, cfg_mark mark, uint32_t loop, uint32_t first_break);

/* Adds the assignments to the selector. Which transfers need one is known only when everything is laid out. */
void cfg_pending_finish(cfg_pending *pending);

#endif
