/* The variables that carry values from one stretch of a masked region to another. A driver cannot see that a thread
 * runs each stretch exactly when the original branches say so, and keeps every such variable in a register of its own,
 * all through the loops around it. So the values of one web of phis share a variable where their lives do not overlap,
 * and a variable that lives within one turn of a loop is made undefined at its top. */
#ifndef WARP_CARRIERS_H
#define WARP_CARRIERS_H

#include "analysis/live_ranges.h"

/* Values that may share a variable. */
typedef struct carrier_group {
    uint32_t variable; /* CFG_NONE until it is needed. */
    uint32_t position; /* Of the first one. */
    uint32_t first;    /* The times that they span. */
    uint32_t last;
} carrier_group;

typedef struct carriers {
    ir_function *function;
    const linear_order *order;
    live_ranges ranges;
    ARRAY(carrier_group) groups;
    u32_array group_of; /* For each value that there was at first. */
    ir_block *tops;     /* For each loop: where all threads start a turn. The caller changes those that it masks. */
} carriers;

/* Call it before the graph changes. */
carriers carriers_plan(arena *memory, ir_function *function, const linear_order *order);

uint32_t carrier_of(carriers *plan, ir_value value);

/* Mends SSA form through the variables, and promotes them. */
void carriers_finish(carriers *plan);

#endif
