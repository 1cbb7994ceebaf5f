/* Memory SSA (Novillo, "Memory SSA: A Unified Approach for Sparsely Representing Memory Operations", 2007).
 *
 * Memory is partitioned into variables that cannot alias: global memory, each shared or local symbol whose address does
 * not escape, and the rest of each of those two spaces. A node is one version of one variable. A def writes a range of
 * the variable, a clobber may read and write all of it, and a phi merges versions. A load uses a version and has no
 * node.
 *
 *     store.shared @a, %x         // 1 = def(entry)
 *     barrier                     // 2 = clobber(1)
 *     %y = load.shared i32 @a     // uses 2
 */
#ifndef ANALYSIS_MEMORY_SSA_H
#define ANALYSIS_MEMORY_SSA_H

#include "analysis/pointers.h"
#include "cfg/dominators.h"

typedef enum memory_node_kind {
    MEMORY_ENTRY,   /* Node 0: every variable's version on entry, and the only version of read-only memory. */
    MEMORY_DEF,     /* A plain store. */
    MEMORY_CLOBBER, /* A barrier, fence, collective, call, atomic, volatile access or generic store. */
    MEMORY_PHI
} memory_node_kind;

/* The `size` bytes at `base + offset`. */
typedef struct memory_range {
    ir_value base;
    uint32_t size;
    int64_t offset;
} memory_range;

typedef struct memory_node {
    memory_node_kind kind;
    ir_block block;
    ir_value instruction;
    uint32_t previous;  /* For a def or clobber, the version that it replaces. */
    uint32_t *operands; /* For a phi, the version that comes from each predecessor. */
    bool is_private;    /* Nothing can read its variable once the function has returned. */
    bool is_used;       /* A load or clobber reads this version directly, not through a later def or phi. */
} memory_node;

typedef struct memory_ssa {
    const ir_function *function;
    cfg_graph graph;
    cfg_dominators dominators;
    ARRAY(memory_node) nodes;
    uint32_t *versions; /* For each plain load, the node that it uses. */
} memory_ssa;

/* The blocks must be in reverse postorder. */
memory_ssa build_memory_ssa(arena *memory, const ir_function *function);

/* Whether a value is a plain access: a weak load or store (neither volatile nor atomic) whose space is not generic. */
bool is_plain_access(const ir_function *function, ir_value value);

memory_range memory_range_of(const ir_function *function, ir_value access);

/* Alias queries on two ranges of the same variable. Ranges with different bases may overlap, and neither covers the
 * other. */
bool memory_may_overlap(memory_range a, memory_range b);
bool memory_covers(memory_range outer, memory_range inner);

#endif
