/* Parses a module's header and its top-level declarations. Function bodies are only skipped here, and parse_body.c
 * parses them on demand. */
#include "ptx/parser.h"
#include "ptx/program.h"

#include <stdlib.h>
#include <string.h>

enum {
    OLDEST_ARCHITECTURE = 20 /* Older targets had different rules for floats and addressing. */
};

/* Any version is accepted, even one newer than we know. A feature that it adds is reported by name where it is used. */
static void parse_version(ptx_lexer *lexer)
{
    if (!ptx_accept_directive(lexer, "version"))
        ptx_fail_expecting(lexer, "the .version directive that PTX starts with");
    ptx_expect(lexer, PTX_TOKEN_NUMBER, "a version such as 8.0");
}

static void parse_target(ptx_lexer *lexer, ptx_module *module)
{
    do {
        ptx_token name = ptx_expect(lexer, PTX_TOKEN_NAME, "a target such as sm_75");
        const char *underscore = memchr(name.word.text, '_', name.word.length);
        uint32_t number = underscore ? (uint32_t)strtoul(underscore + 1, NULL, 10) : 0;
        if (ptx_word_is(name.word, "map_f64_to_f32") || (number && number < OLDEST_ARCHITECTURE))
            ptx_refuse(lexer, name.location, "the target '%.*s' is not supported; compile for sm_50 or later",
                       PTX_WORD_ARGUMENTS(name.word));
        if (number)
            module->architecture = number;
    } while (ptx_accept(lexer, ','));
}

static void parse_header(ptx_lexer *lexer, ptx_module *module)
{
    parse_version(lexer);
    if (!ptx_at_directive(lexer, "target"))
        ptx_fail_expecting(lexer, "the .target directive");
    while (ptx_accept_directive(lexer, "target"))
        parse_target(lexer, module);
    source_location location = lexer->token.location;
    if (lexer->token.kind == PTX_TOKEN_END)
        ptx_fail_expecting(lexer, "the .address_size directive");
    if (!ptx_accept_directive(lexer, "address_size"))
        ptx_refuse(lexer, location, "without '.address_size 64' addresses have 32 bits, which is not supported");
    if (ptx_parse_count(lexer, "the address size", 32, 64) != 64)
        ptx_refuse(lexer, location, "only '.address_size 64' is supported; compile for a 64-bit host (nvcc -m64)");
}

static bool jump_over_body(ptx_lexer *lexer, ptx_outline *outline)
{
    const source_file *source = &lexer->module->source;
    const ptx_body_extent *body = outline->known;
    if (!outline->known_count || body->start != lexer->token.start.cursor - source->text ||
        body->next_token > source->size || body->next_line_start > body->next_token)
        return false;
    outline->known++;
    outline->known_count--;
    ptx_position next = {source->text + body->next_token, source->text + body->next_line_start, body->next_line};
    *lexer = ptx_lexer_at(lexer->context, lexer->module, next);
    return true;
}

static void note_body(const ptx_lexer *lexer, ptx_outline *outline, const char *start)
{
    const char *base = lexer->module->source.text;
    ptx_position next = lexer->token.start;
    array_push(outline->memory, &outline->found,
               (ptx_body_extent){(uint32_t)(start - base), (uint32_t)(next.cursor - base),
                                 (uint32_t)(next.line_start - base), next.line});
}

/* The .global and .const variables that a body declares are laid out with the module's own, so they must be parsed
 * now. */
static void skip_body(ptx_lexer *lexer, arena *memory, ptx_module *module)
{
    ptx_outline *outline = module->program->outline;
    if (outline && jump_over_body(lexer, outline))
        return;
    const char *start = lexer->token.start.cursor;
    uint32_t depth = 0;
    while (!ptx_skip_braces(lexer, &depth)) {
        outline = NULL;
        ptx_variable_array variables = {0};
        ptx_parse_declaration(lexer, memory, PTX_INTERNAL, &variables);
        array_for_each (&variables, variable)
            ptx_declare_in_body(module, *variable);
    }
    if (outline)
        note_body(lexer, outline, start);
}

static void parse_function(ptx_lexer *lexer, arena *memory, ptx_module *module, ptx_linkage linkage)
{
    bool is_kernel = ptx_word_is(ptx_advance(lexer).word, "entry");
    ptx_function *function = ptx_parse_function_header(lexer, memory, is_kernel);
    function->linkage = linkage;
    if (lexer->token.kind == '{') {
        function->body = lexer->token.start;
        skip_body(lexer, memory, module);
    } else if (!ptx_accept(lexer, ';') && lexer->token.kind != PTX_TOKEN_DIRECTIVE) {
        ptx_fail_expecting(lexer, "'{' or ';'");
    }
    ptx_declare(module, (ptx_symbol){.function = function});
}

static void parse_variables(ptx_lexer *lexer, arena *memory, ptx_module *module, ptx_linkage linkage)
{
    ptx_variable_array variables = {0};
    ptx_parse_declaration(lexer, memory, linkage, &variables);
    array_for_each (&variables, variable) {
        if ((*variable)->space == PTX_SPACE_REG || (*variable)->space == PTX_SPACE_PARAM)
            ptx_fail(lexer, (*variable)->location, ".reg and .param variables belong inside a function");
        ptx_declare(module, (ptx_symbol){.variable = *variable});
    }
}

static void parse_alias(ptx_lexer *lexer, arena *memory, ptx_module *module)
{
    ptx_token names[2];
    ptx_function *functions[2];
    for (int i = 0; i < 2; i++) {
        names[i] = ptx_expect(lexer, PTX_TOKEN_NAME, "a function's name");
        ptx_expect(lexer, i ? ';' : ',', i ? "';'" : "','");
        uint32_t index = map_get(&module->names, names[i].word.text, names[i].word.length);
        functions[i] = index ? module->symbols.items[index - 1].function : NULL;
        if (!functions[i] || functions[i]->is_kernel)
            ptx_fail(lexer, names[i].location, "'%.*s' is not a declared .func", PTX_WORD_ARGUMENTS(names[i].word));
    }
    ptx_function *alias = arena_copy(memory, functions[0], sizeof *alias);
    alias->alias_of = names[1].word;
    ptx_declare(module, (ptx_symbol){.function = alias});
}

static void parse_item(ptx_lexer *lexer, arena *memory, ptx_module *module)
{
    ptx_linkage linkage = ptx_parse_linkage(lexer);
    if (ptx_at_directive(lexer, "entry") || ptx_at_directive(lexer, "func"))
        parse_function(lexer, memory, module, linkage);
    else if (ptx_at_declaration(lexer))
        parse_variables(lexer, memory, module, linkage);
    else if (ptx_accept_directive(lexer, "alias"))
        parse_alias(lexer, memory, module);
    else if (ptx_accept_directive(lexer, "pragma"))
        ptx_parse_pragma(lexer);
    else if (ptx_accept_directive(lexer, "target"))
        parse_target(lexer, module);
    else if (ptx_at_directive(lexer, "version"))
        ptx_fail(lexer, lexer->token.location, "a second module starts here; keep each in a file of its own");
    else if (!ptx_accept_debug_directive(lexer) && !ptx_accept(lexer, ';'))
        ptx_fail_expecting(lexer, "a function, a variable or a directive");
}

void ptx_parse_module(arena *memory, ptx_module *module)
{
    ptx_position start = {module->source.text, module->source.text, 1};
    ptx_lexer lexer = ptx_lexer_at(arena_context(memory), module, start);
    parse_header(&lexer, module);
    while (lexer.token.kind != PTX_TOKEN_END)
        parse_item(&lexer, memory, module);
}
