/* Which values and branches are the same for all threads that reach them together. */
#ifndef ANALYSIS_UNIFORMITY_H
#define ANALYSIS_UNIFORMITY_H

#include "analysis/joins.h"

typedef enum uniformity {
    UNIFORM_IN_BLOCK,
    UNIFORM_IN_WARP,
    DIVERGENT
} uniformity;

/* What a value is computed from, beside constants and the thread's place in its block. */
typedef enum value_source {
    FROM_SHARED_INPUT = 1 << 0, /* Something that all lanes see alike, such as a parameter. */
    FROM_OWN_INPUT = 1 << 1     /* Something that each lane loads or receives for itself. */
} value_source;

typedef struct value_facts {
    uint8_t level;     /* uniformity */
    uint8_t sources;   /* value_source */
    uint8_t lane_bits; /* The bits of the lane's number that the value may depend on. */
    uint64_t varying;  /* The bits of the value that may differ within a warp. */
    uint64_t ones;     /* The bits that may be set. */
} value_facts;

typedef struct block_shape {
    uint32_t size[3];     /* Zeros if it is not known. */
    uint32_t max_threads; /* The very number, if the size is known. */
    bool whole_rows;      /* The width is not known, but is a multiple of the warp size. */
} block_shape;

typedef struct uniformity_analysis {
    const ir_function *function;
    block_shape shape;
    linear_order order;
    joins joins;
    value_facts *values;
    value_facts *branches; /* For each position: of the choice among its successors. */
    value_facts *loops;    /* For each loop: of the iteration in which a thread leaves it other than to exit. */
} uniformity_analysis;

/* The function is a kernel with no calls. If it is irreducible, the result has only its `order`. It is taken to be free
 * of data races, so that a weak load gives the same to all threads that make it from one address. */
uniformity_analysis uniformity_analyze(arena *memory, const ir_function *function, block_shape shape);

value_facts uniformity_outside_loops(const uniformity_analysis *analysis, ir_value value, uint32_t position);

/* A value as it is seen from `position`. Outside its loop that is from the thread's own last iteration. */
static inline value_facts uniformity_at(const uniformity_analysis *analysis, ir_value value, uint32_t position)
{
    ir_block home = ir_at(analysis->function, value)->block;
    if (home == IR_NO_BLOCK || analysis->order.forest.innermost[home] == analysis->order.loop_at[position])
        return analysis->values[value];
    return uniformity_outside_loops(analysis, value, position);
}

#endif
