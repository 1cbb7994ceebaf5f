/* Live intervals, as a linear scan register allocator has them (Poletto and Sarkar, 1999). The instructions are
 * numbered in the linear order, and that number is called a time. A range has no holes: it lasts from the definition to
 * the last use, and to the end of every loop that uses the value but does not contain its definition. It may therefore
 * be too long but is never too short, and two values whose ranges do not overlap are never live at once. */
#ifndef ANALYSIS_LIVE_RANGES_H
#define ANALYSIS_LIVE_RANGES_H

#include "ir/linear_order.h"

typedef struct live_ranges {
    uint32_t *first;  /* For each value, the time of its definition. Phis have the time of their block's start. */
    uint32_t *last;   /* For each value, the time at which it dies. A phi uses an operand at the predecessor's end. */
    uint32_t *starts; /* For each position and for one past the last, the time at which it starts. */
} live_ranges;

/* The function must be reducible, and have no unreachable blocks. */
live_ranges live_ranges_find(arena *memory, const ir_function *function, const linear_order *order);

#endif
