/* How many blocks of a compiled kernel one of AMD's compute units holds, for Vulkan and HIP alike.
 *
 * A multiprocessor is a compute unit on RDNA too. There a block may spread over the two of a workgroup processor, which
 * holds at least twice what one of them does. So the count errs on the low side, and is 0 for a block that needs the
 * registers of both. */
#ifndef RUNTIME_COMPUTE_UNIT_H
#define RUNTIME_COMPUTE_UNIT_H

#include <stdbool.h>
#include <stdint.h>

enum {
    COMPUTE_UNIT_BLOCKS = 16, /* It has that many barriers. */
    RDNA_SIMDS = 2,
    GCN_SIMDS = 4,
    /* A block of no more threads fits in one compute unit, however many registers it takes. */
    ALWAYS_FITTING_THREADS = 256
};

/* All zeros for a device that is not AMD's. */
typedef struct compute_unit {
    uint32_t simds;
    uint32_t simd_waves;
    uint32_t simd_vector_words; /* The size of a SIMD's file of vector registers. */
    uint32_t simd_scalar_words; /* On RDNA this limits nothing, as every wave has its own. */
    uint32_t shared_bytes;
} compute_unit;

/* What one block of a compiled kernel takes. */
typedef struct block_usage {
    uint32_t threads;
    uint32_t lanes;            /* In a wave. */
    uint32_t vector_registers; /* For each lane. */
    uint32_t scalar_registers; /* For each wave. */
    uint32_t shared_bytes;
} block_usage;

static inline bool compute_unit_is_rdna(const compute_unit *unit)
{
    return unit->simds == RDNA_SIMDS;
}

/* The most threads that it holds in waves of the narrowest kind. */
uint32_t compute_unit_threads(const compute_unit *unit);

uint32_t compute_unit_blocks(const compute_unit *unit, const block_usage *usage);

#endif
