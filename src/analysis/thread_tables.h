/* Values that depend only on the thread's index, as tables with an entry for each thread of the block:
 *
 *     %tid.x ^ (%tid.x >> 3)    // 0 1 2 3 4 5 6 7 9 8 11 10 ...
 *
 * Where the block's size is not known, a table describes any one warp, and only %laneid is known. */
#ifndef ANALYSIS_THREAD_TABLES_H
#define ANALYSIS_THREAD_TABLES_H

#include "cfg/dominators.h"
#include "ir/ir.h"

typedef struct thread_tables {
    arena *memory;
    const ir_function *function;
    const uint32_t *block; /* Its size on each axis, or zeros. */
    uint32_t thread_count;
    map numbers; /* From a value to its index in `tables` plus 1. */
    ARRAY(const uint64_t *) tables;
} thread_tables;

/* A bit for each thread of a block. */
typedef struct thread_set {
    uint32_t warps[MAX_BLOCK_THREADS / WARP_SIZE];
} thread_set;

thread_tables thread_tables_create(arena *memory, const ir_function *function, const uint32_t *block);

/* NULL if the value may depend on anything else. */
const uint64_t *thread_table_of(thread_tables *known, ir_value value);

/* For each basic block, the threads that the branches above it may let in. Blocks with equal sets often share one. */
const thread_set **find_entering_threads(thread_tables *known, const cfg_dominators *dominators);

#endif
