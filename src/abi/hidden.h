/* Hidden values: the extra arguments that a host passes to a kernel besides the kernel's own parameters. A module takes
 * only those that it needs, and its reflection gives the offset of each in the push constants. */
#ifndef ABI_HIDDEN_H
#define ABI_HIDDEN_H

#include <stdint.h>

/* A clock's period is the length of one tick in nanoseconds, as a fixed-point number. */
enum {
    CLOCK_FRACTION_BITS = 16,
    CLOCK_NANOSECOND = 1 << CLOCK_FRACTION_BITS
};

/* The default of the specialization constants that say whether fma is fused. The module then finds out by itself. */
enum {
    FUSING_UNKNOWN = 2
};

typedef enum hidden_kind {
    HIDDEN_PARAMETERS,          /* i64: the address of the parameters, if they do not fit in push constants. */
    HIDDEN_VARIABLES,           /* i64: the address of the program's .global and .const variables. */
    HIDDEN_LAUNCH_NUMBER,       /* i64: the value of %gridid. */
    HIDDEN_GRID_WORKSPACE,      /* i64: the address of a cooperative launch's workspace, or 0 in any other launch. */
    HIDDEN_SERVICES,            /* i64: the address of the kernel_services, for traps, printf and the heap. */
    HIDDEN_SHARED_SLICES,       /* i64: the address of a buffer that replaces shared memory, with a slice per block. */
    HIDDEN_LATEST_CLOCK,        /* i64: the address of the latest known time, which extends a narrow clock. */
    HIDDEN_GRID_SIZE,           /* 3 x i32: the size of the whole grid, which may take several dispatches. */
    HIDDEN_GRID_OFFSET,         /* 3 x i32: the position in the grid of this dispatch's first block. */
    HIDDEN_DYNAMIC_SHARED_SIZE, /* i32: the bytes of dynamic shared memory. SPIR-V has a specialization constant. */
    HIDDEN_COUNT
} hidden_kind;

enum {
    SHARED_SLICE_ALIGNMENT = 16, /* The alignment of each slice of HIDDEN_SHARED_SLICES. */
    GRID_WORKSPACE_BYTES = 8     /* They start as zeros. CUDA's cooperative groups count arrivals in the second word. */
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
