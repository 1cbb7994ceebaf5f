/* When each value is live, on a timeline of the instructions in linear order. A range lasts from the definition to the
 * last use, and through every loop that uses the value from outside. So it covers all of the value's life, and two
 * values whose ranges do not overlap are never needed at once. */
#ifndef ANALYSIS_LIVE_RANGES_H
#define ANALYSIS_LIVE_RANGES_H

#include "ir/linear_order.h"

typedef struct live_ranges {
    uint32_t *first;  /* For each value. A block's phis all have the time of its start. */
    uint32_t *last;   /* For each value. A phi uses its operand at the end of the predecessor. */
    uint32_t *starts; /* For each position, and one past the last. */
} live_ranges;

/* The function is reducible, and all its blocks can be reached. */
live_ranges live_ranges_find(arena *memory, const ir_function *function, const linear_order *order);

#endif
