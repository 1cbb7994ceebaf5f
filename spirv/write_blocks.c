/* Writes the words of a structurized function. Each block consists of its new phis, its drafted body, its flag
 * assignments, its merge instruction and its terminator, in that order. */
#include "spirv/rewrite.h"

typedef struct writer {
    const spirv_rewrite *rewrite;
    spirv_editor *editor;
    u32_array *out;
    cfg_lists phis;        /* For each block, indices into the rewrite's `new_phis`. */
    cfg_lists assignments; /* For each block, indices into the structure's `assignments`. */
    uint32_t next_old_phi;
} writer;

static void write_instruction(const writer *state, SpvOp op, const uint32_t *operands, size_t count)
{
    spirv_write(state->editor->memory, state->out, op, operands, count);
}

static void append_words(const writer *state, const uint32_t *words, size_t count)
{
    spirv_append(state->editor->memory, state->out, words, count);
}

static uint32_t label_of(const writer *state, uint32_t block)
{
    return state->rewrite->drafts[block].label;
}

static uint32_t successor_label(const writer *state, uint32_t block, uint32_t index)
{
    return label_of(state, cfg_list(&state->rewrite->structure.graph.successors, block)[index]);
}

static void write_phi(const writer *state, const spirv_new_phi *phi)
{
    const uint32_t *value = state->rewrite->phi_operands.items + phi->operands;
    arena *memory = state->editor->memory;
    uint32_t position = spirv_begin(memory, state->out, SpvOpPhi);
    array_push(memory, state->out, phi->type);
    array_push(memory, state->out, phi->id);
    cfg_for_each (&state->rewrite->structure.graph.predecessors, phi->block, predecessor) {
        array_push(memory, state->out, *value++);
        array_push(memory, state->out, label_of(state, *predecessor));
    }
    spirv_end(memory, state->out, position);
}

/* An old phi that no longer needs to be a phi becomes an OpCopyObject, so that its id stays defined. */
static void write_phis(writer *state, uint32_t block)
{
    const spirv_rewrite *rewrite = state->rewrite;
    cfg_for_each (&state->phis, block, index)
        write_phi(state, &rewrite->new_phis.items[*index]);
    for (; state->next_old_phi < rewrite->old_phis.count; state->next_old_phi++) {
        const spirv_old_phi *phi = &rewrite->old_phis.items[state->next_old_phi];
        if (phi->node != rewrite->structure.blocks.items[block].node)
            return;
        if (phi->value != phi->id)
            write_instruction(state, SpvOpCopyObject,
                              SPIRV_WORDS(rewrite->module->ids[phi->id].type, phi->id, phi->value));
    }
}

static void write_assignment(const writer *state, uint32_t index)
{
    const spirv_rewrite *rewrite = state->rewrite;
    const cfg_assignment *assignment = &rewrite->structure.assignments.items[index];
    if (assignment->if_true == assignment->if_false)
        return;
    uint32_t condition = rewrite->code.items[rewrite->drafts[assignment->block].terminator + 1];
    uint32_t id = rewrite->assigned[index];
    if (assignment->flag == CFG_SELECTOR) {
        uint32_t if_true = spirv_word_constant(state->editor, assignment->if_true);
        uint32_t if_false = spirv_word_constant(state->editor, assignment->if_false);
        write_instruction(state, SpvOpSelect,
                          SPIRV_WORDS(spirv_word_type(state->editor), id, condition, if_true, if_false));
    } else if (id != condition) {
        write_instruction(state, SpvOpLogicalNot, SPIRV_WORDS(spirv_bool_type(state->editor), id, condition));
    }
}

static uint32_t write_with_constant(const writer *state, SpvOp op, uint32_t type, uint32_t a, uint32_t b)
{
    uint32_t constant = spirv_word_constant(state->editor, b);
    uint32_t id = spirv_new_id(state->editor);
    write_instruction(state, op, SPIRV_WORDS(type, id, a, constant));
    return id;
}

static uint32_t write_flag_test_condition(const writer *state, cfg_flag_test test, uint32_t flag)
{
    if (test.flag != CFG_SELECTOR)
        return flag;
    uint32_t truth = spirv_bool_type(state->editor);
    if (test.count == 1)
        return write_with_constant(state, SpvOpIEqual, truth, flag, test.first);
    uint32_t offset = write_with_constant(state, SpvOpISub, spirv_word_type(state->editor), flag, test.first);
    return write_with_constant(state, SpvOpULessThan, truth, offset, test.count);
}

/* The node's old merge instruction may name the wrong blocks, but its control hints, such as Unroll, still apply. They
 * start at word `first`. */
static void append_hints(const writer *state, uint32_t node, SpvOp op, uint32_t first)
{
    const spirv_module *module = state->rewrite->module;
    const spirv_block *old = node == CFG_NONE ? &(spirv_block){0} : spirv_old_block(state->rewrite, node);
    spirv_for_each (module, old->label, old->terminator, at) {
        if (spirv_op(module, at) == op && spirv_length(module, at) > first) {
            append_words(state, module->words + at + first, spirv_length(module, at) - first);
            return;
        }
    }
    append_words(state, SPIRV_WORDS(0));
}

static void write_merge(const writer *state, const cfg_block *plan)
{
    bool is_loop = plan->continue_target != CFG_NONE;
    SpvOp op = is_loop ? SpvOpLoopMerge : SpvOpSelectionMerge;
    uint32_t position = spirv_begin(state->editor->memory, state->out, op);
    append_words(state, SPIRV_WORDS(label_of(state, plan->merge)));
    if (is_loop)
        append_words(state, SPIRV_WORDS(label_of(state, plan->continue_target)));
    append_hints(state, is_loop ? plan->loop_node : plan->node, op, state->out->count - position);
    spirv_end(state->editor->memory, state->out, position);
}

static void write_old_terminator(const writer *state, uint32_t block, uint32_t node)
{
    const spirv_rewrite *rewrite = state->rewrite;
    const spirv_draft *draft = &rewrite->drafts[block];
    spirv_targets targets = spirv_targets_of(rewrite->module, spirv_old_block(rewrite, node)->terminator);
    uint32_t start = state->out->count;
    append_words(state, rewrite->code.items + draft->terminator, draft->end - draft->terminator);
    for (uint32_t i = 0; i < targets.count; i++)
        state->out->items[start + targets.first + i * targets.stride] = successor_label(state, block, i);
}

static void write_block(writer *state, uint32_t block)
{
    const spirv_draft *draft = &state->rewrite->drafts[block];
    const cfg_block *plan = &state->rewrite->structure.blocks.items[block];
    write_instruction(state, SpvOpLabel, SPIRV_WORDS(draft->label));
    write_phis(state, block);
    append_words(state, state->rewrite->code.items + draft->body, draft->terminator - draft->body);
    cfg_for_each (&state->assignments, block, index)
        write_assignment(state, *index);
    uint32_t condition =
        plan->ending == CFG_END_FLAG_TEST ? write_flag_test_condition(state, plan->test, draft->flag) : 0;
    if (plan->merge != CFG_NONE)
        write_merge(state, plan);
    switch (plan->ending) {
    case CFG_END_JUMP:
        write_instruction(state, SpvOpBranch, SPIRV_WORDS(successor_label(state, block, 0)));
        break;
    case CFG_END_AS_NODE:
        write_old_terminator(state, block, plan->node);
        break;
    case CFG_END_FLAG_TEST:
        write_instruction(state, SpvOpBranchConditional,
                          SPIRV_WORDS(condition, successor_label(state, block, 0), successor_label(state, block, 1)));
        break;
    case CFG_END_UNREACHABLE:
        write_instruction(state, SpvOpUnreachable, NULL, 0);
        break;
    }
}

void spirv_write_blocks(const spirv_rewrite *rewrite, u32_array *out)
{
    const cfg_structure *structure = &rewrite->structure;
    writer state = {rewrite, rewrite->editor, out};
    array_reserve(rewrite->editor->memory, out, rewrite->function->end - rewrite->function->start);
    u32_array blocks = {0};
    array_for_each (&rewrite->new_phis, phi)
        array_push(rewrite->scratch, &blocks, phi->block);
    state.phis = cfg_group(rewrite->scratch, structure->blocks.count, blocks.items, blocks.count);
    blocks.count = 0;
    array_for_each (&structure->assignments, assignment)
        array_push(rewrite->scratch, &blocks, assignment->block);
    state.assignments = cfg_group(rewrite->scratch, structure->blocks.count, blocks.items, blocks.count);
    for (uint32_t block = 0; block < structure->blocks.count; block++)
        write_block(&state, block);
}
