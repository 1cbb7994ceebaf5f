/* Copies a function's instructions into their new blocks, and repairs SSA form. A use is undominated if structurizing
 * has put a flag test between it and its definition (see cfg_ssa_repair_problem()).
 *
 * Most such values are carried to their uses by new phis. SPIR-V does not allow a phi of logical pointers or of images,
 * so those are rematerialised just before the use, from operands that phis can carry:
 *
 *     %p = OpAccessChain %array %i       ; no longer dominates the load
 *     ...
 *     %q = OpAccessChain %array %i_phi   ; the copy
 *     %v = OpLoad %q
 *
 * The copy has the same value. An operand dominates its instruction, so it cannot have changed unless the instruction
 * has been executed again too. */
#include "spirv/rewrite.h"

/* How the undominated uses of one id are being repaired. */
typedef struct repair {
    uint32_t variable; /* One more than the number of the SSA variable that carries it, or 0. */
    uint32_t copy;     /* The id of its most recent rematerialised copy. */
    uint32_t copy_in;  /* One more than the block that holds that copy, or 0. */
} repair;

typedef struct drafter {
    spirv_rewrite *rewrite;
    const spirv_module *module;
    cfg_dominators old_dominators; /* Computed when they are first needed. */
    uint32_t block;
    map repair_of; /* Maps an id to one more than its index in `repairs`. */
    ARRAY(repair) repairs;
    cfg_ssa_problem problem;
    u32_array carried;    /* For each variable of `problem`, the id that it carries. */
    u32_array patches;    /* For each use in `problem`, the offset of the word in `code` that receives its answer. */
    u32_array unfinished; /* A stack of instructions that wait for their operands to be rematerialised. */
    /* For each predecessor of the current phi, its operand, or 0 until that is read. CFG_NONE for other nodes. */
    uint32_t *incoming;
} drafter;

static repair *repair_for(drafter *state, uint32_t id)
{
    uint32_t *slot = map_slot(state->rewrite->scratch, &state->repair_of, &id, sizeof id);
    if (!*slot) {
        array_push(state->rewrite->scratch, &state->repairs, (repair){0});
        *slot = state->repairs.count;
    }
    return &state->repairs.items[*slot - 1];
}

/* If the word is the id of a value that is defined in this function, returns the defining node. Otherwise CFG_NONE. */
static inline uint32_t defining_node(const drafter *state, uint32_t word)
{
    const spirv_function *function = state->rewrite->function;
    if (word >= state->module->bound || !state->module->ids[word].type)
        return CFG_NONE;
    uint32_t node = state->module->ids[word].block - function->first_block;
    return node < function->block_count ? node : CFG_NONE;
}

static inline bool is_undominated(const drafter *state, uint32_t word, uint32_t block)
{
    const cfg_structure *structure = &state->rewrite->structure;
    uint32_t home = defining_node(state, word);
    return home != CFG_NONE && (structure->block_of[home] == CFG_NONE ||
                                !cfg_dominates(&structure->dominators, structure->block_of[home], block));
}

static bool was_dominated(drafter *state, uint32_t id, uint32_t block)
{
    if (!state->old_dominators.count)
        state->old_dominators = cfg_find_dominators(state->rewrite->scratch, &state->rewrite->source.graph, 0);
    return cfg_dominates(&state->old_dominators, defining_node(state, id),
                         state->rewrite->structure.blocks.items[block].node);
}

static void require_dominated(drafter *state, uint32_t at, uint32_t id, uint32_t block)
{
    if (!was_dominated(state, id, block))
        spirv_malformed(state->module, at, "the definition of %%%u does not dominate this use", id);
}

/* The operands of an unknown instruction cannot be told from literals. One is assumed to be an id if it equals the id
 * of a value that dominated the instruction in the original function. */
static bool is_undominated_operand(drafter *state, uint32_t at, uint32_t index)
{
    const spirv_module *module = state->module;
    uint32_t word = module->words[at + index];
    if (!is_undominated(state, word, state->block) || module->ids[word].at == at)
        return false;
    const bool *is_id = spirv_id_operands(module->grammar, module->words + at);
    if (spirv_op(module, at) == SpvOpSwitch ? index != 1 : is_id && !is_id[index])
        return false;
    if (!is_id && spirv_op(module, at) != SpvOpSwitch)
        return was_dominated(state, word, state->block);
    require_dominated(state, at, word, state->block);
    return true;
}

static SpvOp innermost_type(const spirv_module *module, const spirv_definition *value)
{
    uint32_t at = spirv_find(module, value->at, value->type)->at;
    while (spirv_op(module, at) == SpvOpTypeArray) {
        uint32_t element = spirv_find(module, at, spirv_word(module, at, 2))->at;
        if (element >= at)
            spirv_malformed(module, at, "an array's element type is not defined before it");
        at = element;
    }
    return spirv_op(module, at);
}

static bool loads_a_descriptor(const spirv_module *module, uint32_t at)
{
    uint32_t type = spirv_find(module, at, spirv_find(module, at, spirv_word(module, at, 3))->type)->at;
    return spirv_word(module, type, 2) == SpvStorageClassUniformConstant;
}

static bool is_repeatable(const spirv_module *module, uint32_t at)
{
    static const SpvOp pure[] = {SpvOpAccessChain,
                                 SpvOpInBoundsAccessChain,
                                 SpvOpPtrAccessChain,
                                 SpvOpInBoundsPtrAccessChain,
                                 SpvOpImageTexelPointer,
                                 SpvOpCopyObject,
                                 SpvOpCompositeExtract,
                                 SpvOpSelect,
                                 SpvOpUndef,
                                 SpvOpImage,
                                 SpvOpSampledImage,
                                 SpvOpConvertUToAccelerationStructureKHR};
    for (size_t i = 0; i < COUNT_OF(pure); i++) {
        if (spirv_op(module, at) == pure[i])
            return true;
    }
    return spirv_op(module, at) == SpvOpLoad && loads_a_descriptor(module, at);
}

/* A pointer that comes from a phi, a load or a call is already a variable pointer or a physical pointer, and SPIR-V
 * allows phis of those. */
static bool needs_rematerialising(const spirv_module *module, uint32_t id)
{
    const spirv_definition *value = &module->ids[id];
    SpvOp type = innermost_type(module, value);
    bool is_opaque = type == SpvOpTypeImage || type == SpvOpTypeSampler || type == SpvOpTypeSampledImage ||
                     type == SpvOpTypeAccelerationStructureKHR;
    if (!is_opaque && type != SpvOpTypePointer)
        return false;
    if (is_opaque && spirv_op(module, value->at) != SpvOpPhi && !is_repeatable(module, value->at))
        context_fail(arena_context(module->memory), PTX2SPV_ERROR_UNSUPPORTED, NO_LOCATION,
                     "%%%u is an image, sampler or acceleration structure that comes from a call or a variable, and "
                     "would have to pass through a phi; inline the call or promote the variable first",
                     id);
    return is_repeatable(module, value->at);
}

static void route_through_phis(drafter *state, uint32_t id, uint32_t block, uint32_t patch)
{
    spirv_rewrite *rewrite = state->rewrite;
    repair *known = repair_for(state, id);
    if (!known->variable) {
        uint32_t variable = state->problem.variable_count++;
        known->variable = variable + 1;
        array_push(rewrite->scratch, &state->carried, id);
        cfg_access definition = {variable, rewrite->structure.block_of[defining_node(state, id)], variable};
        array_push(rewrite->scratch, &state->problem.definitions, definition);
    }
    array_push(rewrite->scratch, &state->problem.uses, (cfg_access){known->variable - 1, block});
    array_push(rewrite->scratch, &state->patches, patch);
}

static void warn_of_guess(const drafter *state, uint32_t at, uint32_t id)
{
    const spirv_module *module = state->module;
    if (spirv_op(module, at) != SpvOpSwitch && !spirv_id_operands(module->grammar, module->words + at))
        context_message(arena_context(module->memory), PTX2SPV_MESSAGE_WARNING, NO_LOCATION,
                        "the instruction at word %u (opcode %u) is unknown; its operand %u is taken for an id, and "
                        "replaced",
                        at, spirv_op(module, at), id);
}

/* Appends a copy of the instruction with its operands repaired, and returns the copy's offset. Any operands that need
 * rematerialising must have been rematerialised in this block. */
static uint32_t copy_instruction(drafter *state, uint32_t at)
{
    spirv_rewrite *rewrite = state->rewrite;
    uint32_t start = rewrite->code.count;
    spirv_append(rewrite->scratch, &rewrite->code, state->module->words + at, spirv_length(state->module, at));
    for (uint32_t i = 1; i < spirv_length(state->module, at); i++) {
        if (!is_undominated_operand(state, at, i))
            continue;
        uint32_t id = state->module->words[at + i];
        warn_of_guess(state, at, id);
        if (needs_rematerialising(state->module, id))
            rewrite->code.items[start + i] = repair_for(state, id)->copy;
        else
            route_through_phis(state, id, state->block, start + i);
    }
    return start;
}

/* Finds an operand that has yet to be rematerialised in this block, and reserves an id for its copy. Returns the
 * instruction that defines it, or 0 if there is none. */
static uint32_t find_missing_operand(drafter *state, uint32_t at)
{
    const spirv_module *module = state->module;
    for (uint32_t i = 1; i < spirv_length(module, at); i++) {
        uint32_t id = module->words[at + i];
        if (!is_undominated_operand(state, at, i) || !needs_rematerialising(module, id))
            continue;
        repair *known = repair_for(state, id);
        if (known->copy_in != state->block + 1) {
            known->copy_in = state->block + 1;
            known->copy = spirv_derive_id(state->rewrite->editor, id, false);
            return module->ids[id].at;
        }
    }
    return 0;
}

static uint32_t draft_instruction(drafter *state, uint32_t user)
{
    for (uint32_t at = user;;) {
        uint32_t missing = find_missing_operand(state, at);
        if (missing) {
            array_push(state->rewrite->scratch, &state->unfinished, at);
            at = missing;
            continue;
        }
        uint32_t start = copy_instruction(state, at);
        if (!state->unfinished.count)
            return start;
        state->rewrite->code.items[start + 2] = repair_for(state, state->module->words[at + 2])->copy;
        at = array_pop(&state->unfinished);
    }
}

static void draft_phi_operand(drafter *state, uint32_t at, uint32_t from)
{
    spirv_rewrite *rewrite = state->rewrite;
    uint32_t block = rewrite->structure.block_of[from];
    uint32_t value = state->incoming[from];
    if (block != CFG_NONE && !value)
        spirv_malformed(state->module, at, "a phi has no value for its predecessor %%%u",
                        state->module->words[spirv_old_block(rewrite, from)->label + 1]);
    if (block != CFG_NONE && is_undominated(state, value, block)) {
        require_dominated(state, at, value, block);
        route_through_phis(state, value, block, rewrite->code.count);
    }
    array_push(rewrite->scratch, &rewrite->code, value);
}

static void draft_phi(drafter *state, uint32_t node, uint32_t at)
{
    spirv_rewrite *rewrite = state->rewrite;
    const spirv_module *module = state->module;
    const cfg_lists *predecessors = &rewrite->source.graph.predecessors;
    spirv_find(module, at, module->words[at + 1]);
    array_push(rewrite->scratch, &rewrite->old_phis, (spirv_old_phi){module->words[at + 2], node, rewrite->code.count});
    cfg_for_each (predecessors, node, from)
        state->incoming[*from] = 0;
    for (uint32_t i = 3; i < spirv_length(module, at); i += 2) {
        uint32_t label = spirv_word(module, at, i + 1);
        uint32_t from = spirv_block_number(module, rewrite->function, label);
        if (from == CFG_NONE || state->incoming[from])
            spirv_malformed(module, at, "a phi names %%%u, which is no predecessor or is named twice", label);
        spirv_find(module, at, module->words[at + i]);
        state->incoming[from] = module->words[at + i];
    }
    cfg_for_each (predecessors, node, from)
        draft_phi_operand(state, at, *from);
    cfg_for_each (predecessors, node, from)
        state->incoming[*from] = CFG_NONE;
}

static bool is_replaced(SpvOp op)
{
    return op == SpvOpLabel || op == SpvOpPhi || op == SpvOpSelectionMerge || op == SpvOpLoopMerge;
}

static bool may_need_repair(const drafter *state, uint32_t at)
{
    for (uint32_t i = 1; i < spirv_length(state->module, at); i++) {
        if (is_undominated(state, state->module->words[at + i], state->block))
            return true;
    }
    return false;
}

/* Most instructions need no change, so consecutive ones are copied together. */
static void draft_body(drafter *state, const spirv_block *old)
{
    const spirv_module *module = state->module;
    spirv_rewrite *rewrite = state->rewrite;
    uint32_t copied = old->label;
    spirv_for_each (module, old->label, old->terminator, at) {
        if (!is_replaced(spirv_op(module, at)) && !may_need_repair(state, at))
            continue;
        spirv_append(rewrite->scratch, &rewrite->code, module->words + copied, at - copied);
        copied = at + spirv_length(module, at);
        if (!is_replaced(spirv_op(module, at)))
            draft_instruction(state, at);
    }
    spirv_append(rewrite->scratch, &rewrite->code, module->words + copied, old->terminator - copied);
}

static void draft_node(drafter *state, uint32_t node, spirv_draft *draft)
{
    const spirv_module *module = state->module;
    const spirv_block *old = spirv_old_block(state->rewrite, node);
    draft->label = module->words[old->label + 1];
    spirv_for_each (module, old->label, old->terminator, at) {
        if (spirv_op(module, at) == SpvOpPhi)
            draft_phi(state, node, at);
    }
    draft->body = state->rewrite->code.count;
    draft_body(state, old);
    draft->terminator = draft_instruction(state, old->terminator);
    draft->end = state->rewrite->code.count;
}

static void patch_uses(drafter *state)
{
    spirv_rewrite *rewrite = state->rewrite;
    spirv_phi_writer writer = spirv_start_phis(rewrite, cfg_build_ssa(rewrite->scratch, &state->problem));
    writer.values = state->carried.items;
    for (uint32_t variable = 0; variable < state->carried.count; variable++)
        spirv_write_phis(&writer, variable, state->carried.items[variable], CFG_UNDEFINED);
    for (uint32_t i = 0; i < state->patches.count; i++) {
        uint32_t *word = &rewrite->code.items[state->patches.items[i]];
        *word = spirv_answer_id(&writer, state->problem.uses.items[i].value, state->module->ids[*word].type);
    }
}

void spirv_draft_blocks(spirv_rewrite *rewrite)
{
    drafter state = {rewrite, rewrite->module};
    state.problem = cfg_ssa_repair_problem(&rewrite->structure);
    state.incoming = cfg_filled(rewrite->scratch, rewrite->function->block_count, CFG_NONE);
    rewrite->drafts = arena_new_array(rewrite->scratch, spirv_draft, rewrite->structure.blocks.count);
    array_reserve(rewrite->scratch, &rewrite->code, rewrite->function->end - rewrite->function->start);
    for (; state.block < rewrite->structure.blocks.count; state.block++) {
        uint32_t node = rewrite->structure.blocks.items[state.block].node;
        if (node == CFG_NONE)
            rewrite->drafts[state.block].label = spirv_new_id(rewrite->editor);
        else
            draft_node(&state, node, &rewrite->drafts[state.block]);
    }
    if (state.patches.count)
        patch_uses(&state);
}
