/* Memory in SSA form. Memory is divided into variables that cannot overlap: global memory, each shared or local symbol
 * whose addresses are all known, and the rest of each of those two spaces. A node is a version of one variable. A store
 * defines a sub-range of it, a barrier node may change all of it, and a load uses a version. */
#ifndef ANALYSIS_MEMORY_SSA_H
#define ANALYSIS_MEMORY_SSA_H

#include "analysis/pointers.h"
#include "cfg/dominators.h"

typedef enum memory_node_kind {
    MEMORY_ENTRY, /* Node 0: every variable's version on entry, and read-only memory's only one. */
    MEMORY_DEF,
    MEMORY_BARRIER, /* A barrier, fence, collective, call, atomic, or volatile or generic store. */
    MEMORY_PHI
} memory_node_kind;

typedef struct memory_range {
    ir_value base;
    uint32_t size;
    int64_t offset;
} memory_range;

typedef struct memory_node {
    memory_node_kind kind;
    ir_block block;
    ir_value instruction;
    uint32_t previous;
    uint32_t *operands; /* Of a phi: one for each predecessor. */
    bool is_private;    /* Nothing can read its variable once the function has returned. */
    bool is_used;       /* Some instruction reads this very version. */
} memory_node;

typedef struct memory_ssa {
    const ir_function *function;
    cfg_graph graph;
    cfg_dominators dominators;
    ARRAY(memory_node) nodes;
    uint32_t *versions; /* For each plain load, the node that it uses. */
} memory_ssa;

/* The blocks are in reverse postorder. */
memory_ssa build_memory_ssa(arena *memory, const ir_function *function);

/* Whether it is a weak load or store in a known space. */
bool is_plain_access(const ir_function *function, ir_value value);

memory_range memory_range_of(const ir_function *function, ir_value access);

/* Both speak of two ranges in one variable. */
bool memory_may_overlap(memory_range a, memory_range b);
bool memory_covers(memory_range outer, memory_range inner);

#endif
