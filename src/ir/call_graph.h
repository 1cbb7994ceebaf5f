/* The call graph of a module, and which of its functions are recursive. Only direct calls count. */
#ifndef IR_CALL_GRAPH_H
#define IR_CALL_GRAPH_H

#include "cfg/dominators.h"
#include "ir/ir.h"

typedef struct call_graph {
    cfg_graph calls;      /* A node for each function, and an edge for each call. */
    cfg_dominators reach; /* The functions that the root reaches. Its `order` has callers before callees. */
    bool *is_recursive;
} call_graph;

call_graph find_call_graph(arena *memory, const ir_function *root);

#endif
