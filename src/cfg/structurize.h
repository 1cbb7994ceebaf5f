/* The structurizer: turns any control-flow graph into the nested selections and loops that SPIR-V requires. It never
 * duplicates a node, and divergent threads reconverge at the earliest join. Where structured branches cannot express an
 * edge, the edge sets a flag and falls through or breaks out of the constructs around it, and a later flag test sends
 * it to its target. docs/internals/structurizer.md lists the steps.
 *
 * Throughout, a node is a basic block of the input, and a block is a basic block of the output. */
#ifndef CFG_STRUCTURIZE_H
#define CFG_STRUCTURIZE_H

#include "cfg/ssa.h"

#define CFG_SPIRV_MAX_DEPTH 1023U /* SPIR-V, "Universal Limits". */

typedef struct cfg_node_traits {
    uint32_t cost;  /* Roughly how many instructions the node has. */
    bool is_switch; /* A node that is not a switch has at most two successors, and the first is taken on true. */
    bool has_phis;
    /* Its effect depends on which threads execute it together, as a barrier's or a subgroup operation's does. */
    bool is_collective;
} cfg_node_traits;

/* The structurizer's input. Node 0 is the entry. */
typedef struct cfg_source {
    cfg_graph graph;
    const cfg_node_traits *traits;
    uint32_t max_depth;
    /* Whether a loop's header and continue target may hold a node's instructions. Otherwise both are empty blocks that
     * only jump. */
    bool compact;
} cfg_source;

/* The kind of terminator that a block has. */
typedef enum cfg_ending {
    CFG_END_JUMP,
    CFG_END_AS_NODE,   /* The node's own terminator, with the block's successors in place of its own. */
    CFG_END_FLAG_TEST, /* Branches to the first successor if the block's flag test is true, and else to the second. */
    CFG_END_UNREACHABLE
} cfg_ending;

/* Flag 0 is the selector, a 32-bit integer that identifies the node to which control is going. The other flags are
 * booleans. */
#define CFG_SELECTOR 0U

/* The condition of a branch that the structurizer added. For a boolean flag it is the flag itself. For the selector it
 * is `first <= selector < first + count`. */
typedef struct cfg_flag_test {
    uint32_t flag;
    uint32_t first;
    uint32_t count;
} cfg_flag_test;

typedef struct cfg_block {
    uint32_t node; /* The node whose instructions the block holds, or CFG_NONE for an added block. */
    cfg_ending ending;
    cfg_flag_test test;
    uint32_t merge;           /* The merge block of the construct that this block heads, or CFG_NONE. */
    uint32_t continue_target; /* CFG_NONE unless this block is a loop header. */
    uint32_t loop_node;       /* For a loop header, a node that was a header of the loop in the input. */
} cfg_block;

/* At the end of `block`, the flag is assigned `condition ? if_true : if_false`, where the condition is that of the
 * branch that ends the block's node. If the two values are equal, the node need not have a condition. */
typedef struct cfg_assignment {
    uint32_t block;
    uint32_t flag;
    uint32_t if_true;
    uint32_t if_false;
} cfg_assignment;

/* The structurizer's output. */
typedef struct cfg_structure {
    /* A node that would nest deeper than `max_depth`, or CFG_NONE. If there is one, the other fields are not valid. */
    uint32_t too_deep;
    uint32_t depth;          /* The greatest number of constructs around any block. */
    ARRAY(cfg_block) blocks; /* A construct's blocks are those from its header up to its merge block. */
    cfg_graph graph;         /* The graph of the blocks. */
    cfg_dominators dominators;
    bool *is_loop_header; /* For each block. */
    uint32_t *block_of;   /* For each node, the block that holds it, or CFG_NONE if the node is unreachable. */
    /* For each node that was a loop header in the input, the header block of that loop. Otherwise CFG_NONE. */
    uint32_t *entered_at;
    uint32_t flag_count; /* This counts the selector, whether or not it is used. */
    ARRAY(cfg_assignment) assignments;
} cfg_structure;

cfg_structure cfg_structurize(arena *memory, const cfg_source *source);

/* The SSA form of the flags and of the input's phis. Added blocks come between a phi and its old predecessors, so one
 * phi may become a web of several. All the phis of a node get webs of the same shape, so the web is computed once for
 * the node. */
typedef struct cfg_webs {
    /* Variable f is flag f, and its definitions' values are indices into `assignments`. Variable flag_count + n stands
     * for any phi of node n, and its definitions' values are indices of that phi's operands. */
    cfg_ssa ssa;
    /* For each block, the answer (see ssa.h) for the flag that it tests, or for the phis of its node. */
    uint32_t *answers;
} cfg_webs;

cfg_webs cfg_find_webs(arena *memory, const cfg_source *source, const cfg_structure *structure);

/* After structurizing, a definition may no longer dominate its uses:
 *
 *     if (go) x = ...;     // x dominated its use in the input,
 *     if (go2) use(x);     // but the graph now has a path, never taken, that skips it
 *
 * This returns an SSA problem for repairing such values. The caller adds the variables and their accesses. */
cfg_ssa_problem cfg_ssa_repair_problem(const cfg_structure *structure);

#endif
