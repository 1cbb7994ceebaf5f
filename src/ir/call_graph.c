/* Builds the call graph. A function is recursive if it lies on a cycle, which its strongly connected component
 * shows. */
#include "ir/call_graph.h"

/* This is the second pass of Kosaraju's algorithm. It takes the functions in reverse postorder and searches backward
 * from each one. The functions that the search finds, and that have no component yet, form that function's
 * component. */
static bool *find_recursion(arena *memory, const call_graph *graph)
{
    bool *is_recursive = arena_new_array(memory, bool, graph->calls.count);
    uint32_t *component = cfg_filled(memory, graph->calls.count, CFG_NONE);
    u32_array stack = {0};
    for (uint32_t i = 0; i < graph->reach.count; i++) {
        if (component[graph->reach.order[i]] != CFG_NONE)
            continue;
        component[graph->reach.order[i]] = i;
        array_push(memory, &stack, graph->reach.order[i]);
        while (stack.count) {
            uint32_t callee = array_pop(&stack);
            cfg_for_each (&graph->calls.predecessors, callee, caller) {
                if (component[*caller] == CFG_NONE && cfg_is_reachable(&graph->reach, *caller)) {
                    component[*caller] = i;
                    array_push(memory, &stack, *caller);
                }
                is_recursive[callee] |= component[*caller] == i;
            }
        }
    }
    return is_recursive;
}

call_graph find_call_graph(arena *memory, const ir_function *root)
{
    cfg_pair_array edges = {0};
    ir_for_each_function (root->module, function) {
        ir_for_each_value (function, value) {
            if (ir_op_of(function, value) == IR_CALL)
                array_push(memory, &edges, (cfg_pair){function->index, (uint32_t)ir_at(function, value)->immediate});
        }
    }
    call_graph graph = {cfg_graph_from_edges(memory, root->module->functions.count, edges.items, edges.count)};
    graph.reach = cfg_find_dominators(memory, &graph.calls, root->index);
    graph.is_recursive = find_recursion(memory, &graph);
    return graph;
}
