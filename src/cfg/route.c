/* The variables that carry values through a structured graph. A definition dominated its uses in the source, so its
 * value never has to come around a back edge: only the phis of a loop's own entries, and the selector, do. */
#include "cfg/structurize.h"

static uint32_t add_variable(arena *memory, cfg_ssa_problem *problem, uint32_t carried_at)
{
    array_push(memory, &problem->carried_at, carried_at);
    return problem->variable_count++;
}

cfg_ssa_problem cfg_routing_problem(const cfg_structure *structure)
{
    return (cfg_ssa_problem){
        .graph = &structure->graph, .dominators = &structure->dominators, .is_loop_header = structure->is_loop_header};
}

uint32_t cfg_route_value(arena *memory, cfg_ssa_problem *problem)
{
    return add_variable(memory, problem, CFG_NONE);
}

uint32_t cfg_route_phi(arena *memory, cfg_ssa_problem *problem, const cfg_structure *structure, uint32_t node)
{
    return add_variable(memory, problem, structure->entered_at[node]);
}

void cfg_route_flags(arena *memory, cfg_ssa_problem *problem, const cfg_structure *structure)
{
    for (uint32_t flag = 0; flag < structure->flag_count; flag++)
        add_variable(memory, problem, flag == CFG_SELECTOR ? CFG_EVERY_HEADER : CFG_NONE);
    array_for_each (&structure->assignments, assignment)
        array_push(memory, &problem->definitions, (cfg_access){assignment->flag, assignment->block});
    for (uint32_t block = 0; block < structure->blocks.count; block++) {
        if (structure->blocks.items[block].ending == CFG_END_GUARD)
            array_push(memory, &problem->uses, (cfg_access){structure->blocks.items[block].guard.flag, block});
    }
}
