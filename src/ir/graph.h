/* A function's control flow as a plain graph, for the algorithms of cfg/. */
#ifndef IR_GRAPH_H
#define IR_GRAPH_H

#include "cfg/graph.h"
#include "ir/ir.h"

/* Node n is block n, with its successors and predecessors in the same order. The graph is a copy, so it does not follow
 * later changes to the function. */
cfg_graph ir_graph(arena *memory, const ir_function *function);

#endif
