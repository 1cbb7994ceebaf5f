/* Whether a graph's merge blocks and continue targets obey SPIR-V's rules for structured control flow. */
#ifndef CFG_NESTING_H
#define CFG_NESTING_H

#include "cfg/graph.h"

typedef struct cfg_declaration {
    uint32_t merge;           /* Or CFG_NONE. */
    uint32_t continue_target; /* Likewise. */
    bool is_switch;           /* Its first successor is the default, and the cases follow in order. */
} cfg_declaration;

/* Node 0 is the entry, and the nodes are numbered as the blocks are ordered. */
bool cfg_is_nested(arena *memory, const cfg_graph *graph, const cfg_declaration *declared, uint32_t max_depth);

#endif
