/* Parses the directives that do not affect what a kernel computes: pragmas, attributes and debug information. */
#include "ptx/parser.h"
#include "ptx/program.h"

bool ptx_parse_pragma(ptx_lexer *lexer)
{
    bool no_unroll = false;
    do
        no_unroll |= ptx_word_is(ptx_expect(lexer, PTX_TOKEN_STRING, "a string").word, "nounroll");
    while (ptx_accept(lexer, ','));
    ptx_expect(lexer, ';', "';'");
    return no_unroll;
}

/* .managed and .unified say how the host accesses a symbol. Bodies are parsed again later, on any thread, and must not
 * write to the program then. That is why `has_managed` is tested before it is set. */
bool ptx_parse_attribute(ptx_lexer *lexer)
{
    bool is_managed = false;
    ptx_expect(lexer, '(', "'('");
    do {
        if (ptx_accept_directive(lexer, "unified")) {
            ptx_expect(lexer, '(', "'('");
            ptx_parse_integer(lexer);
            ptx_expect(lexer, ',', "','");
            ptx_parse_integer(lexer);
            ptx_expect(lexer, ')', "')'");
        } else if (ptx_accept_directive(lexer, "managed")) {
            is_managed = true;
            if (!lexer->module->program->has_managed)
                lexer->module->program->has_managed = true;
        } else {
            ptx_fail_expecting(lexer, ".managed or .unified");
        }
    } while (ptx_accept(lexer, ','));
    ptx_expect(lexer, ')', "')'");
    return is_managed;
}

static void parse_numbers(ptx_lexer *lexer, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        ptx_expect(lexer, PTX_TOKEN_NUMBER, "a number");
}

/* LLVM may write two strings: a directory, and then a file name. */
static void parse_file(ptx_lexer *lexer)
{
    parse_numbers(lexer, 1);
    ptx_expect(lexer, PTX_TOKEN_STRING, "a file name");
    ptx_accept(lexer, PTX_TOKEN_STRING);
    while (ptx_accept(lexer, ','))
        parse_numbers(lexer, 1);
}

static void parse_loc(ptx_lexer *lexer)
{
    parse_numbers(lexer, 3);
    while (ptx_accept(lexer, ',')) {
        ptx_token key = ptx_expect(lexer, PTX_TOKEN_NAME, "function_name or inlined_at");
        if (ptx_word_is(key.word, "inlined_at")) {
            parse_numbers(lexer, 3);
            continue;
        }
        if (!ptx_accept(lexer, PTX_TOKEN_DIRECTIVE))
            ptx_expect(lexer, PTX_TOKEN_NAME, "a label");
        ptx_parse_offset(lexer);
    }
}

static void parse_section(ptx_lexer *lexer)
{
    if (!ptx_accept(lexer, PTX_TOKEN_NAME))
        ptx_expect(lexer, PTX_TOKEN_DIRECTIVE, "a section's name");
    if (lexer->token.kind != '{')
        ptx_fail_expecting(lexer, "'{'");
    uint32_t depth = 0;
    if (!ptx_skip_braces(lexer, &depth))
        ptx_fail_expecting(lexer, "debug data");
}

bool ptx_accept_debug_directive(ptx_lexer *lexer)
{
    if (ptx_accept_directive(lexer, "loc"))
        parse_loc(lexer);
    else if (ptx_accept_directive(lexer, "file"))
        parse_file(lexer);
    else if (ptx_accept_directive(lexer, "section"))
        parse_section(lexer);
    else
        return false;
    return true;
}
