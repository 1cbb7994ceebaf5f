#include "spirv/editor.h"

enum {
    WORD_BITS = 32
};

static uint32_t end_of_declarations(const spirv_module *module)
{
    return module->functions.count ? module->functions.items[0].start : module->count;
}

/* SPIR-V allows only one declaration of each scalar type, so the module's own are reused if it has them. */
spirv_editor spirv_edit(arena *memory, const spirv_module *module)
{
    spirv_editor editor = {memory, module, module->bound};
    editor.bodies = arena_new_array(memory, u32_array, module->functions.count);
    editor.removed = arena_new_array(memory, bool, module->bound);
    spirv_for_each (module, SPIRV_HEADER_WORDS, end_of_declarations(module), at) {
        SpvOp op = spirv_op(module, at);
        if (op == SpvOpTypeBool)
            editor.bool_type = module->words[at + 1];
        if (op == SpvOpTypeInt && spirv_word(module, at, 2) == WORD_BITS && !spirv_word(module, at, 3))
            editor.word_type = module->words[at + 1];
    }
    return editor;
}

uint32_t spirv_new_id(spirv_editor *editor)
{
    if (editor->bound == SPIRV_MAX_BOUND)
        context_fail(arena_context(editor->memory), PTX2SPV_ERROR_UNSUPPORTED, NO_LOCATION,
                     "the structured module would need more than the %d ids that SPIR-V allows; if many are unused, "
                     "run spirv-opt --compact-ids first",
                     SPIRV_MAX_BOUND);
    return editor->bound++;
}

uint32_t spirv_derive_id(spirv_editor *editor, uint32_t original, bool is_phi)
{
    uint32_t id = spirv_new_id(editor);
    array_push(editor->memory, &editor->derived_ids, (spirv_derived_id){id, original, is_phi});
    return id;
}

uint32_t spirv_bool_type(spirv_editor *editor)
{
    if (!editor->bool_type) {
        editor->bool_type = spirv_new_id(editor);
        spirv_write(editor->memory, &editor->declarations, SpvOpTypeBool, SPIRV_WORDS(editor->bool_type));
    }
    return editor->bool_type;
}

uint32_t spirv_word_type(spirv_editor *editor)
{
    if (!editor->word_type) {
        editor->word_type = spirv_new_id(editor);
        spirv_write(editor->memory, &editor->declarations, SpvOpTypeInt, SPIRV_WORDS(editor->word_type, WORD_BITS, 0));
    }
    return editor->word_type;
}

static uint32_t declare_value(spirv_editor *editor, SpvOp op, uint32_t type, uint32_t literal)
{
    uint32_t key[] = {op, type, literal};
    uint32_t *id = map_slot(editor->memory, &editor->declared, key, sizeof key);
    if (!*id) {
        *id = spirv_new_id(editor);
        uint32_t operands[] = {type, *id, literal};
        spirv_write(editor->memory, &editor->declarations, op, operands, op == SpvOpConstant ? 3 : 2);
    }
    return *id;
}

uint32_t spirv_bool_constant(spirv_editor *editor, bool value)
{
    return declare_value(editor, value ? SpvOpConstantTrue : SpvOpConstantFalse, spirv_bool_type(editor), 0);
}

uint32_t spirv_word_constant(spirv_editor *editor, uint32_t value)
{
    return declare_value(editor, SpvOpConstant, spirv_word_type(editor), value);
}

/* A variable pointer may be null but not undefined, whereas a physical pointer may be undefined but not null. */
uint32_t spirv_placeholder(spirv_editor *editor, uint32_t type)
{
    const spirv_module *module = editor->module;
    uint32_t at = type < module->bound ? module->ids[type].at : 0;
    bool is_logical = at && spirv_op(module, at) == SpvOpTypePointer &&
                      spirv_word(module, at, 2) != SpvStorageClassPhysicalStorageBuffer;
    return declare_value(editor, is_logical ? SpvOpConstantNull : SpvOpUndef, type, 0);
}

static bool is_removed(const spirv_editor *editor, uint32_t id)
{
    return id < editor->module->bound && editor->removed[id];
}

static void write_decoration(const spirv_editor *editor, const cfg_lists *derived_ids, uint32_t at, u32_array *out)
{
    const spirv_module *module = editor->module;
    uint32_t target = spirv_word(module, at, 1);
    uint32_t decoration = spirv_word(module, at, 2);
    if (!is_removed(editor, target))
        spirv_append(editor->memory, out, module->words + at, spirv_length(module, at));
    if (target >= module->bound)
        return;
    cfg_for_each (derived_ids, target, index) {
        const spirv_derived_id *derived = &editor->derived_ids.items[*index];
        if (derived->is_phi && decoration != SpvDecorationNonUniform && decoration != SpvDecorationRelaxedPrecision)
            continue;
        spirv_append(editor->memory, out, SPIRV_WORDS(module->words[at], derived->id));
        spirv_append(editor->memory, out, module->words + at + 2, spirv_length(module, at) - 2);
    }
}

/* The decorations of a group are not examined, and may not suit a phi. So derived phis are not added to groups. */
static void write_group(const spirv_editor *editor, const cfg_lists *derived_ids, uint32_t at, u32_array *out)
{
    const spirv_module *module = editor->module;
    uint32_t position = spirv_begin(editor->memory, out, SpvOpGroupDecorate);
    for (uint32_t i = 1; i < spirv_length(module, at); i++) {
        uint32_t target = module->words[at + i];
        if (!is_removed(editor, target))
            array_push(editor->memory, out, target);
        if (target >= module->bound)
            continue;
        cfg_for_each (derived_ids, target, index) {
            if (!editor->derived_ids.items[*index].is_phi)
                array_push(editor->memory, out, editor->derived_ids.items[*index].id);
        }
    }
    spirv_end(editor->memory, out, position);
}

static void write_declarations(const spirv_editor *editor, u32_array *out)
{
    const spirv_module *module = editor->module;
    uint32_t *originals = arena_new_array(editor->memory, uint32_t, editor->derived_ids.count);
    for (uint32_t i = 0; i < editor->derived_ids.count; i++)
        originals[i] = editor->derived_ids.items[i].original;
    cfg_lists derived_ids = cfg_group(editor->memory, module->bound, originals, editor->derived_ids.count);
    spirv_for_each (module, SPIRV_HEADER_WORDS, end_of_declarations(module), at) {
        SpvOp op = spirv_op(module, at);
        if (op == SpvOpDecorate || op == SpvOpDecorateId || op == SpvOpDecorateString)
            write_decoration(editor, &derived_ids, at, out);
        else if (op == SpvOpGroupDecorate)
            write_group(editor, &derived_ids, at, out);
        else if (op != SpvOpName || !is_removed(editor, spirv_word(module, at, 1)))
            spirv_append(editor->memory, out, module->words + at, spirv_length(module, at));
    }
    spirv_append(editor->memory, out, editor->declarations.items, editor->declarations.count);
}

u32_array spirv_write_edited(arena *memory, const spirv_editor *editor)
{
    const spirv_module *module = editor->module;
    u32_array head = {0};
    spirv_append(editor->memory, &head, module->words, SPIRV_HEADER_WORDS);
    head.items[SPIRV_BOUND_WORD] = editor->bound;
    write_declarations(editor, &head);
    u32_array out = {0};
    spirv_append(memory, &out, head.items, head.count);
    uint32_t copied = end_of_declarations(module);
    for (uint32_t i = 0; i < module->functions.count; i++) {
        const spirv_function *function = &module->functions.items[i];
        const u32_array *body = &editor->bodies[i];
        if (!body->count)
            continue;
        spirv_append(memory, &out, module->words + copied, module->blocks.items[function->first_block].label - copied);
        array_reserve(memory, &out, (size_t)out.count + body->count + (module->count - function->end));
        spirv_append(memory, &out, body->items, body->count);
        copied = function->end;
    }
    spirv_append(memory, &out, module->words + copied, module->count - copied);
    return out;
}
