/* Who calls whom, by direct calls. */
#ifndef IR_CALL_GRAPH_H
#define IR_CALL_GRAPH_H

#include "cfg/dominators.h"
#include "ir/ir.h"

typedef struct call_graph {
    cfg_graph calls;      /* A node for each function, and an edge for each call. */
    cfg_dominators reach; /* From the root. Its order has callers first. */
    bool *is_recursive;
} call_graph;

call_graph find_call_graph(arena *memory, const ir_function *root);

#endif
