/* Builds pruned SSA form on a plain graph. The caller lists the definitions and uses of its variables, as numbers that
 * only it interprets. The result says which phis are needed and which definition reaches each use, and the caller then
 * changes its own code to match. */
#ifndef CFG_SSA_H
#define CFG_SSA_H

#include "cfg/dominators.h"

/* The definition that reaches a use or a phi's operand is called its answer. An answer is one of three things: the
 * `value` of one of the caller's definitions, which must be below CFG_PHI; CFG_PHI plus the index of a new phi; or
 * CFG_UNDEFINED. */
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
    const cfg_dominators *dominators; /* No edge may lead to the root of this tree. */
    uint32_t variable_count;
    /* What a variable holds at the end of a node. If a node has two definitions, the later one counts. */
    cfg_access_array definitions;
    /* Reads of a variable at the start of a node. cfg_build_ssa() stores each one's answer in its `value`. */
    cfg_access_array uses;
    /* Optional: for each node, whether it is a loop header. By setting this, the caller promises that a variable is
     * loop-carried only at the header that `carried_at` names for it, and that the common dominator of the variable's
     * accesses strictly dominates that header. No other header then gets a phi for it. This avoids phis for paths that
     * exist in a structurized graph but are never taken. */
    const bool *is_loop_header;
    /* For each variable, a node, CFG_NONE or CFG_EVERY_HEADER. NULL means that no variable is loop-carried. */
    const uint32_t *carried_at;
} cfg_ssa_problem;

typedef struct cfg_phi {
    uint32_t node;
    uint32_t first_operand; /* An index into `operands`. The phi has one operand for each predecessor of its node. */
} cfg_phi;

typedef struct cfg_ssa {
    ARRAY(cfg_phi) phis;
    uint32_t *first_phi; /* For each variable, the index of its first phi. One more entry ends the last variable's. */
    u32_array operands;  /* The answers for the operands of all the phis. */
} cfg_ssa;

/* A variable is undefined at the root and in unreachable nodes. */
cfg_ssa cfg_build_ssa(arena *memory, cfg_ssa_problem *problem);

#endif
