/* An estimate of how many registers a thread needs, for the passes that lengthen live ranges. */
#ifndef ANALYSIS_PRESSURE_H
#define ANALYSIS_PRESSURE_H

#include "ir/linear_order.h"

enum {
    FULL_OCCUPANCY_WORDS = 64 /* With more registers than this, an RDNA 2 unit runs fewer waves. */
};

static inline uint32_t register_words(ir_type type)
{
    return (ir_type_bits(type) + 30) / 32;
}

/* For each block, the most 32-bit words that are live in it; for a loop's header, anywhere in the loop. The function
 * is reducible. */
uint32_t *estimate_pressure(arena *memory, const ir_function *function, const linear_order *order);

#endif
