/* Builds pruned SSA form on a plain graph. Variables and the values of definitions are numbers that only the caller
 * interprets. The result says which phis to add, and the caller adds them. */
#ifndef CFG_SSA_H
#define CFG_SSA_H

#include "cfg/dominators.h"

/* An answer is the value of a definition, which is below CFG_PHI; CFG_PHI plus the index of a phi; or CFG_UNDEFINED. */
#define CFG_PHI (UINT32_C(1) << 31)
#define CFG_UNDEFINED CFG_NONE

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
    cfg_access_array uses;        /* At a node's start. Their values become the answers. */
    /* If set, this promises that a variable's value comes around a loop only to the header that `carried_at` names for
     * it, which lies below the common dominator of its accesses. That spares the phis for paths that are never run. */
    const bool *is_loop_header;
    const uint32_t *carried_at; /* A node, CFG_NONE or CFG_EVERY_HEADER; or NULL for no variable. */
} cfg_ssa_problem;

typedef struct cfg_phi {
    uint32_t node;
    uint32_t first_operand; /* It has one for each of the node's predecessors. */
} cfg_phi;

typedef struct cfg_ssa {
    ARRAY(cfg_phi) phis;
    uint32_t *first_phi; /* For each variable, and one more. */
    u32_array operands;  /* Answers. */
} cfg_ssa;

/* A variable is undefined at the root and in unreachable nodes. */
cfg_ssa cfg_build_ssa(arena *memory, cfg_ssa_problem *problem);

#endif
