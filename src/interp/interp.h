/* The reference interpreter. It gives each operation its meaning directly, so it is the oracle for the lowering, and
 * it reports what a device would get wrong in silence. Everything here fails by context_fail(). */
#ifndef INTERP_INTERP_H
#define INTERP_INTERP_H

#include "ir/ir.h"

/* Global memory. Its addresses are unlike host pointers, and an access must lie inside one allocation. It is freed
 * with its arena. */
typedef struct interp_memory interp_memory;

interp_memory *interp_memory_create(arena *memory);

/* The address of `size` zeroed bytes, aligned to 4,096. */
uint64_t interp_allocate(interp_memory *memory, uint64_t size);

/* `address` came from interp_allocate(). */
void interp_free(interp_memory *memory, uint64_t address);

/* Where the host finds these bytes until they are freed, or NULL unless they lie inside one allocation. */
void *interp_host_bytes(const interp_memory *memory, uint64_t address, uint64_t size);

/* The device's time, which passes only as it is read. */
uint64_t interp_read_clock(interp_memory *memory);

typedef struct interp_launch {
    const ir_module *module;
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t dynamic_shared_bytes;
    uint32_t stack_bytes;   /* For each thread. */
    const void *parameters; /* As many bytes as the module says. */
    uint64_t number;        /* HIDDEN_LAUNCH_NUMBER */
    /* Addresses from interp_allocate(), or 0 where the kernel needs none. The interpreter provides the others. */
    uint64_t variables; /* HIDDEN_VARIABLES */
    uint64_t services;  /* HIDDEN_SERVICES */
    /* With 0, threads are scheduled independently. Otherwise the kernel is lowered and structured, and runs in
     * lockstep subgroups of this many lanes. */
    uint32_t subgroup_size;
    uint32_t coopmat_factor_length; /* The target's. */
    bool has_precise_functions;     /* Likewise: its f32 quotients, roots and logarithms are defined on any operand. */
    trap_code *trap;                /* Gets the kind of the trap that ends the run, unless it is NULL. */
} interp_launch;

/* Runs the grid to its end. A trap, a deadlock or a bad access fails with PTX2SPV_ERROR_KERNEL at its PTX line, and
 * leaves memory as it was at that moment. */
void interp_run(interp_memory *memory, const interp_launch *launch);

#endif
