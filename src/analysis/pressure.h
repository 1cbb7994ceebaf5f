/* An estimate of register pressure. Passes that lengthen live ranges consult it, because a kernel that needs more
 * registers runs fewer warps at once. */
#ifndef ANALYSIS_PRESSURE_H
#define ANALYSIS_PRESSURE_H

#include "ir/linear_order.h"

enum {
    FULL_OCCUPANCY_WORDS = 64 /* With more registers for each thread than this, RDNA 2 loses occupancy. */
};

/* How many 32-bit registers a value takes. A predicate takes none. */
static inline uint32_t register_words(ir_type type)
{
    return (ir_type_bits(type) + 30) / 32;
}

/* Returns, for each block, the most 32-bit words that are live at once in it. A loop's header gets the maximum over the
 * whole loop. The function must be reducible. */
uint32_t *estimate_pressure(arena *memory, const ir_function *function, const linear_order *order);

#endif
