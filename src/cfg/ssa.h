/* Builds pruned SSA form on a plain graph. Variables and values are numbers that only the caller interprets. */
#ifndef CFG_SSA_H
#define CFG_SSA_H

#include "cfg/dominators.h"

#define CFG_EVERY_HEADER (CFG_NONE - 1)

typedef struct cfg_access {
    uint32_t variable;
    uint32_t node;
    uint32_t value;
} cfg_access;

typedef ARRAY(cfg_access) cfg_access_array;

typedef struct cfg_ssa_problem {
    const cfg_graph *graph;
    const cfg_dominators *dominators; /* No edge leads to their root. */
    uint32_t variable_count;
    cfg_access_array definitions; /* What a variable holds at a node's end. Of two for one node, the later counts. */
    cfg_access_array uses;        /* At a node's start. Their values are the answer. */
    /* If set, this promises that a variable's value comes around a loop only to the header that `carried_at` names for
     * it, which lies below the common dominator of its accesses. That spares the phis for paths that are never run. */
    const bool *is_loop_header;
    u32_array carried_at; /* A node, CFG_NONE or CFG_EVERY_HEADER. */
    void *user;
    uint32_t (*undefined)(void *user, uint32_t variable);
    uint32_t (*add_phi)(void *user, uint32_t variable, uint32_t node);
    void (*set_operand)(void *user, uint32_t phi, uint32_t predecessor_index, uint32_t value);
} cfg_ssa_problem;

/* A variable is undefined at the root and in unreachable nodes. */
void cfg_build_ssa(arena *memory, cfg_ssa_problem *problem);

#endif
