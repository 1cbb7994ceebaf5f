/* Creates the phis of a structurized function: those that carry the flags, and the webs that replace its old phis (see
 * cfg_webs). A new phi that takes the place of an old one keeps the old id, and with it the name and decorations. */
#include "spirv/rewrite.h"

spirv_phi_writer spirv_start_phis(spirv_rewrite *rewrite, cfg_ssa ssa)
{
    return (spirv_phi_writer){rewrite, ssa, arena_new_array(rewrite->scratch, uint32_t, ssa.phis.count)};
}

uint32_t spirv_answer_id(const spirv_phi_writer *writer, uint32_t answer, uint32_t type)
{
    if (answer == CFG_UNDEFINED)
        return spirv_placeholder(writer->rewrite->editor, type);
    return answer >= CFG_PHI ? writer->ids[answer - CFG_PHI] : writer->values[answer];
}

/* The caller must already have put the ids of the variable's phis in `writer->ids`. */
static void add_phis(const spirv_phi_writer *writer, uint32_t variable, uint32_t type)
{
    spirv_rewrite *rewrite = writer->rewrite;
    const cfg_ssa *ssa = &writer->ssa;
    for (uint32_t index = ssa->first_phi[variable]; index < ssa->first_phi[variable + 1]; index++) {
        cfg_phi planned = ssa->phis.items[index];
        const uint32_t *answers = ssa->operands.items + planned.first_operand;
        array_push(rewrite->scratch, &rewrite->new_phis,
                   (spirv_new_phi){writer->ids[index], type, planned.node, rewrite->phi_operands.count});
        for (uint32_t i = 0; i < cfg_length(&rewrite->structure.graph.predecessors, planned.node); i++)
            array_push(rewrite->scratch, &rewrite->phi_operands, spirv_answer_id(writer, answers[i], type));
    }
}

void spirv_write_phis(spirv_phi_writer *writer, uint32_t variable, uint32_t original, uint32_t replacement)
{
    for (uint32_t index = writer->ssa.first_phi[variable]; index < writer->ssa.first_phi[variable + 1]; index++)
        writer->ids[index] =
            replacement == CFG_PHI + index ? original : spirv_derive_id(writer->rewrite->editor, original, true);
    add_phis(writer, variable, writer->rewrite->module->ids[original].type);
}

static uint32_t flag_type(spirv_editor *editor, uint32_t flag)
{
    return flag == CFG_SELECTOR ? spirv_word_type(editor) : spirv_bool_type(editor);
}

/* Returns the id of the value that an assignment gives its flag. If that is neither a constant nor the branch's own
 * condition, this only reserves an id, and spirv_write_blocks() writes the instruction. */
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

static void route_flags(spirv_phi_writer *writer, const uint32_t *answers)
{
    spirv_rewrite *rewrite = writer->rewrite;
    const cfg_structure *structure = &rewrite->structure;
    const uint32_t *first_phi = writer->ssa.first_phi;
    writer->values = rewrite->assigned = arena_new_array(rewrite->scratch, uint32_t, structure->assignments.count);
    for (uint32_t i = 0; i < structure->assignments.count; i++)
        rewrite->assigned[i] = assigned_value(rewrite, &structure->assignments.items[i]);
    for (uint32_t index = 0; index < first_phi[structure->flag_count]; index++)
        writer->ids[index] = spirv_new_id(rewrite->editor);
    for (uint32_t flag = 0; flag < structure->flag_count; flag++) {
        if (first_phi[flag] < first_phi[flag + 1])
            add_phis(writer, flag, flag_type(rewrite->editor, flag));
    }
    for (uint32_t block = 0; block < structure->blocks.count; block++) {
        const cfg_block *plan = &structure->blocks.items[block];
        if (plan->ending == CFG_END_FLAG_TEST)
            rewrite->drafts[block].flag =
                spirv_answer_id(writer, answers[block], flag_type(rewrite->editor, plan->test.flag));
    }
}

void spirv_route_phis_and_flags(spirv_rewrite *rewrite)
{
    cfg_webs webs = cfg_find_webs(rewrite->scratch, &rewrite->source, &rewrite->structure);
    spirv_phi_writer writer = spirv_start_phis(rewrite, webs.ssa);
    route_flags(&writer, webs.answers);
    array_for_each (&rewrite->old_phis, phi) {
        uint32_t answer = webs.answers[rewrite->structure.block_of[phi->node]];
        writer.values = rewrite->code.items + phi->operands;
        spirv_write_phis(&writer, rewrite->structure.flag_count + phi->node, phi->id, answer);
        phi->value = spirv_answer_id(&writer, answer, rewrite->module->ids[phi->id].type);
    }
}
