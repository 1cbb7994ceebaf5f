/* What the branch before a block has found of the threads that it sends there. */
#ifndef WARP_ANALYSIS_PATH_CONDITIONS_H
#define WARP_ANALYSIS_PATH_CONDITIONS_H

#include "analysis/uniformity.h"

enum {
    MAX_GUARD_FACTS = 8
};

/* A comparison that holds. Any other test is true if it equals itself. */
typedef struct guard_fact {
    ir_value operands[2];
    unsigned condition;
} guard_fact;

typedef struct guard {
    guard_fact facts[MAX_GUARD_FACTS];
    uint32_t count;
} guard;

/* Empty unless one side of one branch is the only way into the block, back edges aside. */
guard guard_of(const ir_function *function, const cfg_loops *forest, ir_block block);

bool guards_exclude_each_other(const ir_function *function, const guard *a, const guard *b);

#endif
