/* Dominator-based value numbering alone, without the code motion of gvn_pre.c. It removes each pure instruction that an
 * equal one dominates. It runs before the memory optimisations, which see that two addresses have the same base only if
 * the bases are the same value. */
#include "ir/graph.h"
#include "opt/passes.h"
#include "opt/value_table.h"

bool opt_value_numbers(const pass_context *pass, ir_function *function)
{
    arena *scratch = pass_scratch(pass);
    cfg_graph graph = ir_graph(scratch, function);
    cfg_dominators dominators = cfg_find_dominators(scratch, &graph, IR_ENTRY_BLOCK);
    bool changed = value_table_build(scratch, function, &dominators).removed_any;
    arena_destroy(scratch);
    return changed;
}
