/* States the SSA problems that carry values through a structurized graph. In the input each definition dominated its
 * uses, so no ordinary value has to be carried around a back edge of the output. Only the phis of a loop's own headers,
 * and the selector, are loop-carried. */
#include "cfg/structurize.h"

cfg_ssa_problem cfg_ssa_repair_problem(const cfg_structure *structure)
{
    return (cfg_ssa_problem){
        .graph = &structure->graph, .dominators = &structure->dominators, .is_loop_header = structure->is_loop_header};
}

/* Models the phis of a node as one variable, which each old predecessor defines and the node itself uses. */
static void add_phi_variable(arena *memory, cfg_ssa_problem *problem, const cfg_source *source,
                             const cfg_structure *structure, uint32_t node)
{
    uint32_t variable = structure->flag_count + node;
    for (uint32_t i = 0; i < cfg_length(&source->graph.predecessors, node); i++) {
        uint32_t block = structure->block_of[cfg_list(&source->graph.predecessors, node)[i]];
        if (block != CFG_NONE)
            array_push(memory, &problem->definitions, (cfg_access){variable, block, i});
    }
    array_push(memory, &problem->uses, (cfg_access){variable, structure->block_of[node]});
}

cfg_webs cfg_find_webs(arena *memory, const cfg_source *source, const cfg_structure *structure)
{
    arena *scratch = arena_create_child(memory);
    cfg_ssa_problem problem = cfg_ssa_repair_problem(structure);
    problem.variable_count = structure->flag_count + source->graph.count;
    uint32_t *carried_at = cfg_filled(scratch, problem.variable_count, CFG_NONE);
    problem.carried_at = carried_at;
    carried_at[CFG_SELECTOR] = CFG_EVERY_HEADER;
    for (uint32_t i = 0; i < structure->assignments.count; i++) {
        const cfg_assignment *assignment = &structure->assignments.items[i];
        array_push(scratch, &problem.definitions, (cfg_access){assignment->flag, assignment->block, i});
    }
    for (uint32_t index = 0; index < structure->blocks.count; index++) {
        const cfg_block *block = &structure->blocks.items[index];
        if (block->ending == CFG_END_FLAG_TEST) {
            array_push(scratch, &problem.uses, (cfg_access){block->test.flag, index});
        } else if (block->node != CFG_NONE && source->traits[block->node].has_phis) {
            carried_at[structure->flag_count + block->node] = structure->entered_at[block->node];
            add_phi_variable(scratch, &problem, source, structure, block->node);
        }
    }
    cfg_webs webs = {cfg_build_ssa(memory, &problem), cfg_filled(memory, structure->blocks.count, CFG_UNDEFINED)};
    array_for_each (&problem.uses, use)
        webs.answers[use->node] = use->value;
    arena_destroy(scratch);
    return webs;
}
