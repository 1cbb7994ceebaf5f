/* Finds where a program takes addresses. Addresses in initialisers become relocations in the variables' reflection, and
 * the functions whose address is taken are the possible targets of indirect calls. */
#include "abi/sync_words.h"
#include "ptx/lexer.h"
#include "ptx/program.h"
#include "support/bits.h"

ptx_symbol ptx_relocation_target(const ptx_variable *variable, const ptx_relocation *relocation)
{
    ptx2spv_context *context = arena_context(variable->module->program->memory);
    ptx_symbol referent = ptx_resolve(variable->module, relocation->name);
    if (referent.function)
        return referent;
    if (!referent.variable || referent.variable->linkage == PTX_EXTERN)
        context_fail(context, PTX2SPV_ERROR_INPUT, relocation->location, "no module defines '%.*s'",
                     PTX_WORD_ARGUMENTS(relocation->name));
    if (referent.variable->space != PTX_SPACE_GLOBAL && referent.variable->space != PTX_SPACE_CONST)
        context_fail(context, PTX2SPV_ERROR_INPUT, relocation->location,
                     "an initialiser can hold the address of a .global or .const variable only");
    return referent;
}

/* A function's address is known now, and is written into the initial bytes. A variable's address is known only when the
 * module is loaded, so it becomes a relocation for the host to apply. */
static void reflect_relocations(arena *memory, const ptx_variable *variable, reflected_variable *reflected)
{
    uint8_t *initial = arena_copy(memory, variable->initial.items, variable->initial.count);
    reflected->initial = initial;
    array_for_each (&variable->relocations, relocation) {
        ptx_symbol referent = ptx_relocation_target(variable, relocation);
        if (referent.variable) {
            array_push(memory, &reflected->relocations,
                       (reflected_relocation){relocation->offset, referent.variable->offset + relocation->addend,
                                              relocation->size, relocation->shift, referent.variable->is_managed});
            continue;
        }
        uint64_t bits = (referent.function->address + relocation->addend) >> relocation->shift;
        for (unsigned i = 0; i < relocation->size; i++)
            initial[relocation->offset + i] = (uint8_t)(bits >> 8 * i);
    }
}

uint64_t ptx_sync_words_offset(const ptx_program *program)
{
    return align_up(program->variable_bytes, SYNC_ALIGNMENT);
}

uint64_t ptx_managed_shift_offset(const ptx_program *program)
{
    return ptx_sync_words_offset(program) + sizeof(sync_words);
}

const reflected_variables *ptx_reflect_variables(arena *memory, const ptx_program *program)
{
    reflected_variables *all = arena_new(memory, reflected_variables);
    all->shift_offset = ptx_managed_shift_offset(program);
    all->size = all->shift_offset + (program->has_managed ? sizeof(uint64_t) : 0);
    all->alignment = (uint32_t)max_u64(program->variable_alignment, SYNC_ALIGNMENT);
    all->has_managed = program->has_managed;
    array_for_each (&program->variables, item) {
        const ptx_variable *variable = *item;
        reflected_variable reflected = {variable->name,          variable->offset,
                                        variable->size,          variable->initial.items,
                                        variable->initial.count, .is_managed = variable->is_managed};
        if (variable->relocations.count)
            reflect_relocations(memory, variable, &reflected);
        array_push(memory, &all->list, reflected);
    }
    return all;
}

typedef struct address_search {
    arena *memory;
    map seen;
    ptx_function_array found;
} address_search;

static void note_name(address_search *search, const ptx_module *module, ptx_word name)
{
    const ptx_function *function = ptx_resolve(module, name).function;
    if (!function || function->is_kernel || !function->body.cursor)
        return;
    uint32_t *seen = map_slot(search->memory, &search->seen, &function->address, sizeof function->address);
    if (!*seen)
        array_push(search->memory, &search->found, function);
    *seen = true;
}

/* Any mention of a function outside a call instruction counts as taking its address:
 *
 *     mov.u64 %rd1, helper;    // takes it
 *     call helper, (a);        // does not
 *
 * This looks only at tokens, so a statement that cannot be parsed fails only the kernels that reach it. */
static void search_body(address_search *search, const ptx_function *function)
{
    ptx_lexer lexer = ptx_lexer_at(arena_context(search->memory), function->module, function->body);
    uint32_t depth = 0;
    bool in_call = false;
    do {
        ptx_token token = ptx_advance(&lexer);
        depth += (uint32_t)((token.kind == '{') - (token.kind == '}'));
        if (token.kind == ';')
            in_call = false;
        else if (token.kind == PTX_TOKEN_NAME && ptx_word_is(token.word, "call") && lexer.token.kind != ':')
            in_call = true;
        else if (token.kind == PTX_TOKEN_NAME && !in_call)
            note_name(search, function->module, token.word);
    } while (depth && lexer.token.kind != PTX_TOKEN_END);
}

ptx_function_array ptx_find_addressed_functions(arena *memory, const ptx_program *program)
{
    address_search search = {.memory = memory};
    array_for_each (&program->variables, variable) {
        array_for_each (&(*variable)->relocations, relocation)
            note_name(&search, (*variable)->module, relocation->name);
    }
    array_for_each (&program->functions, function) {
        if ((*function)->body.cursor)
            search_body(&search, *function);
    }
    return search.found;
}
