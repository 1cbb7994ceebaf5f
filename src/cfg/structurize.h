/* Nests any graph into the selections and loops that SPIR-V asks for. No node is copied, and threads meet again at the
 * earliest join. Where the graph's own branches cannot express a path, an edge sets a flag, falls out of its constructs
 * and is picked up by a guard. docs/structurizer.md describes the method. */
#ifndef CFG_STRUCTURIZE_H
#define CFG_STRUCTURIZE_H

#include "cfg/ssa.h"

#define CFG_SPIRV_MAX_DEPTH 1023U /* SPIR-V, "Universal Limits". */

typedef struct cfg_node_traits {
    uint32_t cost;      /* About how many instructions it has. */
    bool is_switch;     /* Any other node has at most two successors, of which the first is for true. */
    bool is_collective; /* What it does depends on which threads run it together. */
} cfg_node_traits;

/* Node 0 is the entry. */
typedef struct cfg_source {
    cfg_graph graph;
    const cfg_node_traits *traits;
    uint32_t max_depth;
    bool compact; /* Lets a loop's header and continue target hold nodes. Otherwise both are empty, and only jump. */
} cfg_source;

typedef enum cfg_ending {
    CFG_END_JUMP,
    CFG_END_AS_NODE, /* The node's own terminator, with the block's successors in place of its own. */
    CFG_END_GUARD,   /* To the first successor if the guard holds, else to the second. */
    CFG_END_UNREACHABLE
} cfg_ending;

/* Flag 0 is a 32-bit integer, the selector. The others are truth values. */
#define CFG_SELECTOR 0U

/* Holds if the flag is true, or if the selector is one of the `count` numbers from `first` on. */
typedef struct cfg_guard {
    uint32_t flag;
    uint32_t first;
    uint32_t count;
} cfg_guard;

typedef struct cfg_block {
    uint32_t node; /* Whose instructions it holds, or CFG_NONE. */
    cfg_ending ending;
    cfg_guard guard;
    uint32_t merge;           /* Of the construct that it heads, or CFG_NONE. */
    uint32_t continue_target; /* Likewise, if that is a loop. */
    uint32_t loop_node;       /* Then, a node at which the graph entered the loop. */
} cfg_block;

/* At the end of `block` the flag takes one of two values, by the condition of the block's node. Where they are equal,
 * there need be no condition. */
typedef struct cfg_assignment {
    uint32_t block;
    uint32_t flag;
    uint32_t if_true;
    uint32_t if_false;
} cfg_assignment;

typedef struct cfg_structure {
    uint32_t too_deep; /* A node that would lie past `max_depth`, or CFG_NONE. If there is one, nothing else is set. */
    uint32_t depth;    /* The most constructs around any block. */
    ARRAY(cfg_block) blocks; /* A construct's blocks are those from its header up to its merge block. */
    cfg_graph graph;         /* Of the blocks. */
    cfg_dominators dominators;
    bool *is_loop_header; /* For each block. */
    uint32_t *block_of;   /* For each node; CFG_NONE if the entry does not reach it. */
    uint32_t *entered_at; /* For each node at which a loop is entered, that loop's header. Otherwise CFG_NONE. */
    uint32_t flag_count;  /* With the selector, whether that is used or not. */
    ARRAY(cfg_assignment) assignments;
} cfg_structure;

cfg_structure cfg_structurize(arena *memory, const cfg_source *source);

/* The new blocks come between definitions and their uses, and between phis and their predecessors. The caller mends
 * that with variables, which these functions add to a problem on the structure's blocks. */

/* Starts a problem with no variables. The caller supplies the callbacks. */
cfg_ssa_problem cfg_routing_problem(const cfg_structure *structure);

/* A variable for a value whose definition no longer dominates a use. */
uint32_t cfg_route_value(arena *memory, cfg_ssa_problem *problem);

/* A variable for a phi of `node`. Define it in the block of each old predecessor, and use it in the node's own. */
uint32_t cfg_route_phi(arena *memory, cfg_ssa_problem *problem, const cfg_structure *structure, uint32_t node);

/* Makes the flags the first variables, and each guard, in the blocks' order, one of the first uses. Assignment i is
 * definition i, whose value the caller fills in. */
void cfg_route_flags(arena *memory, cfg_ssa_problem *problem, const cfg_structure *structure);

#endif
