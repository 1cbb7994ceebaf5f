/* Path conditions: what the branch into a block implies about the threads that take it. split_collectives.c compares
 * two of them to prove that no thread runs both blocks:
 *
 *     if (x < n && p) a();    // the facts are x < n, and p
 *     if (n <= x) b();        // contradicts x < n
 */
#ifndef WARP_ANALYSIS_PATH_CONDITIONS_H
#define WARP_ANALYSIS_PATH_CONDITIONS_H

#include "analysis/uniformity.h"

enum {
    MAX_PATH_FACTS = 8
};

/* A comparison that is known to hold. A predicate `p` that is not a comparison is recorded as p == p when it is true
 * and as p != p when it is false, so that one test finds both kinds of contradiction. */
typedef struct path_fact {
    ir_value operands[2];
    unsigned condition; /* An ir_condition, without IR_SIGNED. */
} path_fact;

/* A conjunction of facts. Those past MAX_PATH_FACTS are dropped, which only weakens it. */
typedef struct path_condition {
    path_fact facts[MAX_PATH_FACTS];
    uint32_t count;
} path_condition;

/* The condition on the edge into `block`. It is empty unless the block's only forward edge comes from a two-way branch.
 * Branches further up the dominator tree are left to the caller. */
path_condition path_condition_of(const ir_function *function, const cfg_loops *forest, ir_block block);

/* Whether a fact of `a` contradicts a fact of `b`. */
bool path_conditions_conflict(const ir_function *function, const path_condition *a, const path_condition *b);

#endif
