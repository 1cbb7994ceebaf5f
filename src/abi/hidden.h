/* Hidden values: what a host passes to a kernel beside its parameters. */
#ifndef ABI_HIDDEN_H
#define ABI_HIDDEN_H

#include <stdint.h>

/* A clock's period is a number of nanoseconds in fixed point. */
enum {
    CLOCK_FRACTION_BITS = 16,
    CLOCK_NANOSECOND = 1 << CLOCK_FRACTION_BITS
};

typedef enum hidden_kind {
    HIDDEN_PARAMETERS,          /* i64: the parameters, where they do not fit in push constants. */
    HIDDEN_VARIABLES,           /* i64: the program's .global and .const variables. */
    HIDDEN_LAUNCH_NUMBER,       /* i64: %gridid. */
    HIDDEN_SERVICES,            /* i64: the buffer for traps, printf and the heap. */
    HIDDEN_SHARED_SLICES,       /* i64: shared memory that moved to global, a slice for each block of a dispatch. */
    HIDDEN_LATEST_CLOCK,        /* i64: where all threads keep the latest time, to widen a narrow clock. */
    HIDDEN_GRID_SIZE,           /* 3 x i32: the whole grid, when it is split over several dispatches. */
    HIDDEN_GRID_OFFSET,         /* 3 x i32: this dispatch's first block. */
    HIDDEN_DYNAMIC_SHARED_SIZE, /* i32: for HIP, which has no specialization constants. */
    HIDDEN_COUNT
} hidden_kind;

enum {
    SHARED_SLICE_ALIGNMENT = 16 /* Of each slice of HIDDEN_SHARED_SLICES. */
};

/* The offset of a hidden value that a module does not take. */
#define NOT_PASSED UINT32_MAX

/* The bytes that a hidden value takes in the push constants. */
static inline uint32_t hidden_bytes(hidden_kind which)
{
    if (which == HIDDEN_DYNAMIC_SHARED_SIZE)
        return sizeof(uint32_t);
    return which == HIDDEN_GRID_SIZE || which == HIDDEN_GRID_OFFSET ? 3 * sizeof(uint32_t) : sizeof(uint64_t);
}

#endif
