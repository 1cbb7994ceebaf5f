/* Where the threads that part at a branch are together again, when they take blocks in the linear order. Everything is
 * indexed by position, and what runs between a branch and its join lies between their positions. */
#ifndef ANALYSIS_JOINS_H
#define ANALYSIS_JOINS_H

#include "ir/linear_order.h"

typedef struct joins {
    /* The graph on positions, which has no cycle: from a loop's end an edge leads to wherever the loop is left for. */
    cfg_graph flow;
    uint32_t *of_survivors; /* Threads that exit are not waited for. CFG_NONE if they all do. */
    uint32_t *of_all;       /* Threads that exit meet at `count`, one past the last position. */
    bool *is_doomed;        /* Every path traps, with no collective on the way. Neither join waits for those. */
} joins;

/* The function is reducible. */
joins joins_find(arena *memory, const ir_function *function, const linear_order *order);

#endif
