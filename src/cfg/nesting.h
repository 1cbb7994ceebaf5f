/* Checks whether a graph, with the merge blocks and continue targets that it declares, already obeys SPIR-V's rules for
 * structured control flow. A function that does needs no structurizing. */
#ifndef CFG_NESTING_H
#define CFG_NESTING_H

#include "cfg/graph.h"

/* What a node's OpSelectionMerge or OpLoopMerge declares. */
typedef struct cfg_merge_info {
    uint32_t merge;           /* The merge block, or CFG_NONE if the node heads no construct. */
    uint32_t continue_target; /* CFG_NONE unless the node is a loop header. */
    bool is_switch;           /* If so, the node's first successor is the default, and the cases follow in order. */
} cfg_merge_info;

/* Node 0 is the entry. The nodes must be numbered in the order in which the function lists its blocks. */
bool cfg_is_structured(arena *memory, const cfg_graph *graph, const cfg_merge_info *declared, uint32_t max_depth);

#endif
