/* Nests any graph into the selections and loops that SPIR-V asks for. No node is copied, and threads meet again at the
 * earliest join. Where the graph's own branches cannot express a path, an edge sets a flag, falls out of its constructs
 * and is picked up by a guard. docs/internals/structurizer.md describes the method. */
#ifndef CFG_STRUCTURIZE_H
#define CFG_STRUCTURIZE_H

#include "cfg/ssa.h"

#define CFG_SPIRV_MAX_DEPTH 1023U /* SPIR-V, "Universal Limits". */

typedef struct cfg_node_traits {
    uint32_t cost;  /* About how many instructions it has. */
    bool is_switch; /* Any other node has at most two successors, of which the first is for true. */
    bool has_phis;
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

/* The new blocks come between phis and their predecessors, so a phi may become a web of them, as a flag does. All phis
 * of one node become webs of one shape. */
typedef struct cfg_webs {
    /* Variable f is flag f, whose values are indices of assignments. Variable flag_count + n is any phi of node n,
     * whose values are indices of the node's predecessors. */
    cfg_ssa ssa;
    uint32_t *answers; /* For each block: what its guard tests, or what stands for a phi of its node. */
} cfg_webs;

cfg_webs cfg_find_webs(arena *memory, const cfg_source *source, const cfg_structure *structure);

/* Guards also come between definitions and their uses. This is the problem that mends those, with no variables yet. */
cfg_ssa_problem cfg_stranding_problem(const cfg_structure *structure);

#endif
