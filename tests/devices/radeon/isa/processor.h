/* The processors that the interpreter knows, and how they differ. */
#ifndef RADEON_ISA_PROCESSOR_H
#define RADEON_ISA_PROCESSOR_H

#include "common.h"

typedef enum processor_trait {
    PACKS_THREAD_IDS = 1 << 0,   /* In v0, at 10 bits each. */
    SETS_FLAT_SCRATCH = 1 << 1,  /* Otherwise a wave gets an offset, and its code sets the register. */
    HAS_ACCUMULATORS = 1 << 2,   /* a0 to a255. */
    CLEARS_OTHER_HALF = 1 << 3,  /* In a load of 16 bits, because its registers have ECC. */
    FLUSHES_ATOMIC_SUMS = 1 << 4 /* Of f32 in device memory, whatever the float mode. */
} processor_trait;

typedef struct processor {
    const char *name;
    unsigned generation; /* 9 to 12. */
    unsigned traits;
    unsigned elf_machine;       /* In the flags of a code object. */
    unsigned crystal_kilohertz; /* The rate of the constant clock, as HIP is told it. */
    /* For the cycle model. */
    unsigned simds;          /* In a compute unit. */
    unsigned simd_lanes;     /* That it runs in a cycle. */
    unsigned simd_waves;     /* The most that it holds. */
    unsigned simd_registers; /* Vector registers, times their lanes. */
    unsigned f64_cycles;     /* For each of f32. */
} processor;

/* The one that RADEON_PROCESSOR names, as tools/with-driver sets it. */
const processor *chosen_processor(void);

#endif
