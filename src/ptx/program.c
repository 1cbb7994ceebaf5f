/* The symbol tables of modules and of the program. Where several modules define a name, the strongest linkage wins:
 * .visible over .weak over .common. Functions have no real addresses, so each gets a distinct number to serve as
 * one. */
#include "ptx/program.h"

#include "ptx/parser.h"
#include "support/bits.h"

#include <string.h>

enum {
    FIRST_FUNCTION_ADDRESS = 0x1000,
    FUNCTION_ALIGNMENT = 16 /* A C++ pointer to a member function keeps a flag in the low bit. */
};

ptx_program *ptx_program_create(arena *memory)
{
    ptx_program *program = arena_new(memory, ptx_program);
    program->memory = memory;
    program->variable_alignment = 1;
    return program;
}

void ptx_program_release(ptx_program *program)
{
    array_for_each (&program->modules, module)
        context_forget_source(arena_context(program->memory), (*module)->file);
}

static const char *name_of(ptx_symbol symbol)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a declared symbol is one or the other. */
    return symbol.variable ? symbol.variable->name : symbol.function->name;
}

static ptx_linkage linkage_of(ptx_symbol symbol)
{
    return symbol.variable ? symbol.variable->linkage : symbol.function ? symbol.function->linkage : PTX_INTERNAL;
}

static bool is_definition(ptx_symbol symbol)
{
    return symbol.variable ? symbol.variable->linkage != PTX_EXTERN
                           : symbol.function && (symbol.function->body.cursor || symbol.function->alias_of.length);
}

static noreturn void fail_redefined(const ptx_program *program, ptx_symbol symbol, ptx_symbol earlier)
{
    source_location location = symbol.variable ? symbol.variable->location : symbol.function->location;
    source_location first = earlier.variable ? earlier.variable->location : earlier.function->location;
    const ptx_module *module = earlier.variable ? earlier.variable->module : earlier.function->module;
    context_fail(arena_context(program->memory), PTX2SPV_ERROR_INPUT, location, "'%s' is already defined, at %s:%u",
                 name_of(symbol), module->source.name, first.line);
}

static bool overrides(ptx_symbol symbol, ptx_symbol earlier)
{
    if (linkage_of(symbol) == PTX_COMMON && linkage_of(earlier) == PTX_COMMON && symbol.variable && earlier.variable)
        return symbol.variable->size > earlier.variable->size;
    return linkage_of(symbol) > linkage_of(earlier);
}

static void add_export(ptx_program *program, ptx_symbol symbol)
{
    uint32_t *slot = map_slot(program->memory, &program->exported, name_of(symbol), strlen(name_of(symbol)));
    if (!*slot) {
        array_push(program->memory, &program->exports, symbol);
        *slot = program->exports.count;
        return;
    }
    ptx_symbol *earlier = &program->exports.items[*slot - 1];
    if (!symbol.variable != !earlier->variable ||
        (linkage_of(symbol) == PTX_VISIBLE && linkage_of(*earlier) == PTX_VISIBLE))
        fail_redefined(program, symbol, *earlier);
    if (overrides(symbol, *earlier))
        *earlier = symbol;
}

static void define(ptx_program *program, ptx_symbol symbol)
{
    if (symbol.function) {
        symbol.function->address = FIRST_FUNCTION_ADDRESS + (uint64_t)program->functions.count * FUNCTION_ALIGNMENT;
        array_push(program->memory, &program->functions, symbol.function);
    } else if (symbol.variable->space == PTX_SPACE_GLOBAL || symbol.variable->space == PTX_SPACE_CONST) {
        array_push(program->memory, &program->variables, symbol.variable);
    }
    if (linkage_of(symbol) != PTX_INTERNAL)
        add_export(program, symbol);
}

void ptx_declare(ptx_module *module, ptx_symbol symbol)
{
    ptx_program *program = module->program;
    uint32_t *slot = map_slot(program->memory, &module->names, name_of(symbol), strlen(name_of(symbol)));
    if (!*slot) {
        array_push(program->memory, &module->symbols, symbol);
        *slot = module->symbols.count;
    } else {
        ptx_symbol *earlier = &module->symbols.items[*slot - 1];
        if (!symbol.variable != !earlier->variable || (is_definition(symbol) && is_definition(*earlier)))
            fail_redefined(program, symbol, *earlier);
        if (is_definition(symbol))
            *earlier = symbol;
    }
    if (is_definition(symbol))
        define(program, symbol);
}

/* The key's first byte is a NUL, so it cannot collide with a name in the same map. */
static uint64_t body_key(source_location location)
{
    return (uint64_t)location.line << 24 | (uint64_t)location.column << 8;
}

void ptx_declare_in_body(ptx_module *module, ptx_variable *variable)
{
    arena *memory = module->program->memory;
    uint64_t key = body_key(variable->location);
    uint32_t *slot = map_slot(memory, &module->names, &key, sizeof key);
    if (*slot)
        context_fail(arena_context(memory), PTX2SPV_ERROR_UNSUPPORTED, variable->location,
                     "declare '%s' at module scope, or on a line of its own", variable->name);
    array_push(memory, &module->symbols, (ptx_symbol){.variable = variable});
    *slot = module->symbols.count;
    define(module->program, array_last(&module->symbols));
}

const ptx_variable *ptx_find_in_body(const ptx_module *module, source_location location)
{
    uint64_t key = body_key(location);
    uint32_t index = map_get(&module->names, &key, sizeof key);
    return index ? module->symbols.items[index - 1].variable : NULL;
}

ptx_symbol ptx_find_export(const ptx_program *program, const char *name)
{
    uint32_t index = map_get(&program->exported, name, strlen(name));
    return index ? program->exports.items[index - 1] : (ptx_symbol){0};
}

static ptx_symbol find_in_module(const ptx_module *module, ptx_word name)
{
    uint32_t index = map_get(&module->names, name.text, name.length);
    return index ? module->symbols.items[index - 1] : (ptx_symbol){0};
}

static ptx_symbol link_symbol(const ptx_program *program, ptx_symbol symbol)
{
    if (linkage_of(symbol) == PTX_INTERNAL && is_definition(symbol))
        return symbol;
    ptx_symbol exported = ptx_find_export(program, name_of(symbol));
    return (symbol.variable ? !!exported.variable : !!exported.function) ? exported : symbol;
}

ptx_symbol ptx_resolve(const ptx_module *module, ptx_word name)
{
    ptx_symbol symbol = find_in_module(module, name);
    if (!symbol.variable && !symbol.function)
        return symbol;
    symbol = link_symbol(module->program, symbol);
    if (symbol.function && symbol.function->alias_of.length) {
        ptx_symbol original = find_in_module(symbol.function->module, symbol.function->alias_of);
        if (original.function)
            return original;
    }
    return symbol;
}

static bool is_chosen(const ptx_program *program, ptx_symbol symbol)
{
    ptx_symbol chosen = link_symbol(program, symbol);
    return chosen.variable == symbol.variable && chosen.function == symbol.function;
}

static void lay_out_space(ptx_program *program, ptx_space space)
{
    array_for_each (&program->variables, item) {
        ptx_variable *variable = *item;
        if (variable->space != space)
            continue;
        variable->offset = align_up(program->variable_bytes, variable->alignment);
        program->variable_bytes = variable->offset + max_u64(variable->size, 1);
        program->variable_alignment = (uint32_t)max_u64(program->variable_alignment, variable->alignment);
        if (program->variable_bytes > PTX_MAX_VARIABLE_BYTES)
            context_fail(arena_context(program->memory), PTX2SPV_ERROR_UNSUPPORTED, variable->location,
                         "the program's variables take more than 1 TiB");
    }
}

/* A new module may override weak definitions, so the list of kernels and the layout of variables are computed again. */
static void relink(ptx_program *program)
{
    program->kernels.count = 0;
    array_for_each (&program->functions, function) {
        if ((*function)->is_kernel && is_chosen(program, (ptx_symbol){.function = *function}))
            array_push(program->memory, &program->kernels, *function);
    }
    uint32_t kept = 0;
    array_for_each (&program->variables, variable) {
        if (is_chosen(program, (ptx_symbol){.variable = *variable}))
            program->variables.items[kept++] = *variable;
    }
    program->variables.count = kept;
    program->variable_bytes = 0;
    lay_out_space(program, PTX_SPACE_CONST);
    program->constant_bytes = program->variable_bytes;
    lay_out_space(program, PTX_SPACE_GLOBAL);
}

void ptx_program_add(ptx_program *program, source_file source)
{
    ptx_module *module = arena_new(program->memory, ptx_module);
    module->program = program;
    module->source = source;
    array_reserve(program->memory, &program->modules, program->modules.count + 1);
    module->file = context_register_source(arena_context(program->memory), &module->source);
    array_push(program->memory, &program->modules, module);
    ptx_parse_module(program->memory, module);
    relink(program);
}
