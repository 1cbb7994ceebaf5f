/* Reconvergence points. The join of a branch is the position where the threads that diverge at it are together again,
 * when they run the blocks in the linear order (ir/linear_order.h). Every array here is indexed by position, and all
 * that runs between a branch and its join lies between their two positions.
 *
 * Each branch has two joins, which differ in whether a thread that exits is waited for:
 *
 *     if (a) {
 *         if (b) return;
 *     }
 *     rest();    // the join of `a`, ignoring exits; including exits, it is the end of the function
 */
#ifndef ANALYSIS_JOINS_H
#define ANALYSIS_JOINS_H

#include "ir/linear_order.h"

typedef struct joins {
    /* The control flow graph on positions, which is acyclic: a back edge leads to its loop's end, and the loop's end
     * has an edge to every target of the loop's exits. */
    cfg_graph flow;
    uint32_t *ignoring_exits;  /* The join of the threads that do not exit, or CFG_NONE if they all exit. */
    uint32_t *including_exits; /* The join when threads that exit meet at `count`, one past the last position. */
    bool *always_traps;        /* Every path from here traps without passing a collective. Neither join waits for it. */
} joins;

/* The function must be reducible. */
joins joins_find(arena *memory, const ir_function *function, const linear_order *order);

#endif
