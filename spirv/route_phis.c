/* The new phis of a rewritten function. While a problem is being solved, a phi is known by its place among them, marked
 * so that it is no id. One that turns out to stand for an old phi then takes that one's id, name and decorations. */
#include "spirv/rewrite.h"

#define UNNAMED_PHI (UINT32_C(1) << 31)

static uint32_t type_of(const spirv_rewrite *rewrite, uint32_t variable)
{
    uint32_t model = rewrite->models.items[variable];
    if (model)
        return rewrite->module->ids[model].type;
    return variable == CFG_SELECTOR ? spirv_word_type(rewrite->editor) : spirv_bool_type(rewrite->editor);
}

static uint32_t undefined_value(void *user, uint32_t variable)
{
    const spirv_rewrite *rewrite = user;
    return spirv_placeholder(rewrite->editor, type_of(rewrite, variable));
}

static uint32_t add_phi(void *user, uint32_t variable, uint32_t block)
{
    spirv_rewrite *rewrite = user;
    u32_array *operands = &rewrite->phi_operands;
    spirv_new_phi phi = {0, rewrite->models.items[variable], type_of(rewrite, variable), block, operands->count};
    array_push(rewrite->scratch, &rewrite->new_phis, phi);
    for (uint32_t i = 0; i < cfg_length(&rewrite->structure.graph.predecessors, block); i++)
        array_push(rewrite->scratch, operands, 0);
    return UNNAMED_PHI | (rewrite->new_phis.count - 1);
}

static spirv_new_phi *find_phi(const spirv_rewrite *rewrite, uint32_t value)
{
    return value & UNNAMED_PHI ? &rewrite->new_phis.items[value & ~UNNAMED_PHI] : NULL;
}

static void set_operand(void *user, uint32_t phi, uint32_t index, uint32_t value)
{
    spirv_rewrite *rewrite = user;
    rewrite->phi_operands.items[find_phi(rewrite, phi)->operands + index] = value;
}

void spirv_start_routing(spirv_rewrite *rewrite)
{
    rewrite->models.count = 0;
    rewrite->problem = cfg_routing_problem(&rewrite->structure);
    rewrite->problem.user = rewrite;
    rewrite->problem.undefined = undefined_value;
    rewrite->problem.add_phi = add_phi;
    rewrite->problem.set_operand = set_operand;
}

uint32_t spirv_routed_id(spirv_rewrite *rewrite, uint32_t value)
{
    spirv_new_phi *phi = find_phi(rewrite, value);
    if (phi && !phi->id)
        phi->id = phi->model ? spirv_new_heir(rewrite->editor, phi->model, true) : spirv_new_id(rewrite->editor);
    return phi ? phi->id : value;
}

/* A value that is neither a constant nor the condition itself is computed by spirv_write_blocks(). */
static uint32_t assigned_value(const spirv_rewrite *rewrite, const cfg_assignment *assignment)
{
    bool is_selector = assignment->flag == CFG_SELECTOR;
    if (assignment->if_true == assignment->if_false)
        return is_selector ? spirv_word_constant(rewrite->editor, assignment->if_true)
                           : spirv_bool_constant(rewrite->editor, assignment->if_true);
    if (!is_selector && assignment->if_true)
        return rewrite->code.items[rewrite->drafts[assignment->block].terminator + 1];
    return spirv_new_id(rewrite->editor);
}

static void add_phi_variable(spirv_rewrite *rewrite, const spirv_old_phi *phi)
{
    cfg_ssa_problem *problem = &rewrite->problem;
    uint32_t variable = cfg_route_phi(rewrite->scratch, problem, &rewrite->structure, phi->node);
    array_push(rewrite->scratch, &rewrite->models, phi->id);
    const uint32_t *operand = rewrite->code.items + phi->operands;
    for (uint32_t i = 0; i < phi->count; i++, operand += 2)
        array_push(rewrite->scratch, &problem->definitions, (cfg_access){variable, operand[1], operand[0]});
    array_push(rewrite->scratch, &problem->uses, (cfg_access){variable, rewrite->structure.block_of[phi->node]});
}

void spirv_route_phis_and_flags(spirv_rewrite *rewrite)
{
    cfg_ssa_problem *problem = &rewrite->problem;
    spirv_start_routing(rewrite);
    cfg_route_flags(rewrite->scratch, problem, &rewrite->structure);
    while (rewrite->models.count < problem->variable_count)
        array_push(rewrite->scratch, &rewrite->models, 0);
    rewrite->assigned = arena_new_array(rewrite->scratch, uint32_t, problem->definitions.count);
    for (uint32_t i = 0; i < problem->definitions.count; i++) {
        rewrite->assigned[i] = assigned_value(rewrite, &rewrite->structure.assignments.items[i]);
        problem->definitions.items[i].value = rewrite->assigned[i];
    }
    uint32_t guard_count = problem->uses.count;
    array_for_each (&rewrite->old_phis, phi)
        add_phi_variable(rewrite, phi);
    cfg_build_ssa(rewrite->scratch, problem);
    for (uint32_t i = 0; i < guard_count; i++)
        rewrite->drafts[problem->uses.items[i].node].flag = spirv_routed_id(rewrite, problem->uses.items[i].value);
    for (uint32_t i = 0; i < rewrite->old_phis.count; i++) {
        uint32_t value = problem->uses.items[guard_count + i].value;
        if (find_phi(rewrite, value))
            find_phi(rewrite, value)->id = rewrite->old_phis.items[i].id;
        rewrite->old_phis.items[i].value = spirv_routed_id(rewrite, value);
    }
    array_for_each (&rewrite->phi_operands, operand)
        *operand = spirv_routed_id(rewrite, *operand);
}
