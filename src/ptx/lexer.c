/* A hand-written scanner. The source text ends with a NUL, so its loops need no separate test for the end. */
#include "ptx/lexer.h"

#include "support/bits.h"

#include <string.h>

/* These build sets of ASCII characters, as bit masks in 64-bit words. */
#define BIT(c) (UINT64_C(1) << (c) % 64)
#define BITS(first, last) (2 * BIT(last) - BIT(first))

static bool is_name_part(char c)
{
    static const uint64_t members[] = {BITS('0', '9') | BIT('$'), BITS('A', 'Z') | BITS('a', 'z') | BIT('_'), 0, 0};
    return members[(unsigned char)c / 64] & BIT((unsigned char)c);
}

static bool is_blank(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static bool starts_with(const char *cursor, const char *prefix)
{
    return !strncmp(cursor, prefix, strlen(prefix));
}

static source_location locate(const ptx_lexer *lexer)
{
    uint64_t column = (uint64_t)(lexer->position.cursor - lexer->position.line_start) + 1;
    return (source_location){lexer->position.line, (uint16_t)min_u64(column, UINT16_MAX), lexer->module->file};
}

static bool at_end(const ptx_lexer *lexer)
{
    return lexer->position.cursor == lexer->module->source.text + lexer->module->source.size;
}

static void step(ptx_position *position)
{
    if (*position->cursor++ == '\n') {
        position->line++;
        position->line_start = position->cursor;
    }
}

static void skip_line(ptx_position *position)
{
    position->cursor += strcspn(position->cursor, "\n");
}

static void skip_block_comment(ptx_lexer *lexer)
{
    source_location start = locate(lexer);
    ptx_position *position = &lexer->position;
    for (position->cursor += 2; position->cursor[0] != '*' || position->cursor[1] != '/'; step(position)) {
        if (at_end(lexer))
            ptx_fail(lexer, start, "this comment never ends");
    }
    position->cursor += 2;
}

/* The line markers that a C preprocessor leaves, such as "#line 3" or "# 3", are skipped like comments. */
static void skip_line_marker(ptx_lexer *lexer)
{
    const char *rest = lexer->position.cursor + 1;
    rest += strspn(rest, " \t");
    if (!is_digit(*rest) && !starts_with(rest, "line") && !starts_with(rest, "file"))
        ptx_fail(lexer, locate(lexer), "found a preprocessor directive; run the file through cpp first");
    skip_line(&lexer->position);
}

static bool skip_comment(ptx_lexer *lexer)
{
    const char *cursor = lexer->position.cursor;
    if ((cursor[0] == '/' && cursor[1] == '/') ||
        (cursor[0] == '@' && cursor[1] == '@' && starts_with(cursor, "@@DWARF")))
        skip_line(&lexer->position);
    else if (cursor[0] == '/' && cursor[1] == '*')
        skip_block_comment(lexer);
    else if (cursor[0] == '#')
        skip_line_marker(lexer);
    return lexer->position.cursor != cursor;
}

static inline void skip_blanks(ptx_lexer *lexer)
{
    const char *cursor;
    do {
        for (cursor = lexer->position.cursor; is_blank(*cursor); cursor++) {
            if (*cursor == '\n') {
                lexer->position.line++;
                lexer->position.line_start = cursor + 1;
            }
        }
        lexer->position.cursor = cursor;
    } while ((*cursor == '/' || *cursor == '@' || *cursor == '#') && skip_comment(lexer));
}

static const char *skip_name(const char *cursor)
{
    while (is_name_part(*cursor))
        cursor++;
    return cursor;
}

static const char *skip_digits(const char *cursor)
{
    while (is_digit(*cursor))
        cursor++;
    return cursor;
}

/* Returns the end of a decimal number, including any fraction and exponent. */
static const char *skip_decimal(const char *cursor)
{
    cursor = skip_digits(cursor);
    if (*cursor == '.')
        cursor = skip_digits(cursor + 1);
    if (*cursor != 'e' && *cursor != 'E')
        return cursor;
    const char *exponent = cursor + 1 + (cursor[1] == '+' || cursor[1] == '-');
    return is_digit(*exponent) ? skip_digits(exponent) : cursor;
}

static const char *skip_directive(const char *cursor)
{
    cursor = skip_name(cursor + 1);
    while (cursor[0] == ':' && cursor[1] == ':' && is_name_part(cursor[2]))
        cursor = skip_name(cursor + 2);
    return cursor;
}

static const char *skip_string(const ptx_lexer *lexer)
{
    const char *cursor = lexer->position.cursor + 1;
    for (; *cursor != '"'; cursor++) {
        if (*cursor == '\\' && (cursor[1] == '"' || cursor[1] == '\\'))
            cursor++;
        else if (!*cursor || *cursor == '\n')
            ptx_fail(lexer, locate(lexer), "this string never ends");
    }
    return cursor + 1;
}

static int punctuation(const ptx_lexer *lexer, const char **end)
{
    static const char pairs[][2] = {{'<', '<'}, {'>', '>'}, {'<', '='}, {'>', '='},
                                    {'=', '='}, {'!', '='}, {'&', '&'}, {'|', '|'}};
    const char *cursor = lexer->position.cursor;
    *end = cursor + 1;
    for (int i = 0; i < (int)COUNT_OF(pairs); i++) {
        if (cursor[0] == pairs[i][0] && cursor[1] == pairs[i][1]) {
            *end = cursor + 2;
            return PTX_TOKEN_SHIFT_LEFT + i;
        }
    }
    if (!*cursor || !strchr("{}[]()<>=+-*/%!~&|^?:@", *cursor))
        ptx_fail(lexer, locate(lexer), "found the byte 0x%02x, which PTX allows only in comments and strings",
                 (unsigned char)*cursor);
    return *cursor;
}

static int classify(const ptx_lexer *lexer, const char **end)
{
    const char *cursor = lexer->position.cursor;
    if (*cursor == ',' || *cursor == ';' || *cursor == '[' || *cursor == ']') {
        *end = cursor + 1;
        return *cursor;
    }
    if (is_digit(*cursor) || (*cursor == '.' && is_digit(cursor[1]) && !is_name_part(*skip_decimal(cursor)))) {
        *end = skip_name(skip_decimal(cursor));
        return PTX_TOKEN_NUMBER;
    }
    if (is_name_part(*cursor) || (*cursor == '%' && is_name_part(cursor[1]))) {
        *end = skip_name(cursor + 1);
        return PTX_TOKEN_NAME;
    }
    if (*cursor == '.' && is_name_part(cursor[1])) {
        *end = skip_directive(cursor);
        return PTX_TOKEN_DIRECTIVE;
    }
    if (*cursor == '"') {
        *end = skip_string(lexer);
        return PTX_TOKEN_STRING;
    }
    *end = cursor;
    return at_end(lexer) ? PTX_TOKEN_END : punctuation(lexer, end);
}

void ptx_scan(ptx_lexer *lexer)
{
    skip_blanks(lexer);
    ptx_token *token = &lexer->token;
    const char *start = lexer->position.cursor;
    const char *end;
    token->kind = classify(lexer, &end);
    token->start = lexer->position;
    token->location = locate(lexer);
    lexer->position.cursor = end;
    if (token->kind == PTX_TOKEN_DIRECTIVE || token->kind == PTX_TOKEN_STRING)
        start++;
    token->word = (ptx_word){start, (uint32_t)(end - start) - (token->kind == PTX_TOKEN_STRING)};
}

ptx_lexer ptx_lexer_at(ptx2spv_context *context, const ptx_module *module, ptx_position position)
{
    ptx_lexer lexer = {.context = context, .module = module, .position = position};
    ptx_scan(&lexer);
    return lexer;
}

ptx_token ptx_peek(const ptx_lexer *lexer)
{
    return ptx_lexer_at(lexer->context, lexer->module, lexer->position).token;
}

bool ptx_at_directive(const ptx_lexer *lexer, const char *name)
{
    return lexer->token.kind == PTX_TOKEN_DIRECTIVE && ptx_word_is(lexer->token.word, name);
}

bool ptx_accept_directive(ptx_lexer *lexer, const char *name)
{
    return ptx_at_directive(lexer, name) && ptx_accept(lexer, PTX_TOKEN_DIRECTIVE);
}

void ptx_fail_expecting(const ptx_lexer *lexer, const char *expected)
{
    const ptx_token *token = &lexer->token;
    if (token->kind == PTX_TOKEN_END)
        ptx_fail(lexer, token->location, "expected %s, found the end of the file; is it cut short?", expected);
    if (token->kind == PTX_TOKEN_STRING)
        ptx_fail(lexer, token->location, "expected %s, found a string", expected);
    ptx_fail(lexer, token->location, "expected %s, found '%s%.*s'", expected,
             token->kind == PTX_TOKEN_DIRECTIVE ? "." : "", PTX_WORD_ARGUMENTS(token->word));
}

static bool at_module_variable(const char *cursor)
{
    return cursor[0] == '.' && (starts_with(cursor, ".global") || starts_with(cursor, ".const"));
}

/* Tracks whether it is inside an instruction, because there .global and .const are modifiers and not declarations:
 *
 *     .global .u32 counter;          // stops here
 *     ld .global .u32 %r1, [%rd1];   // does not
 */
bool ptx_skip_braces(ptx_lexer *lexer, uint32_t *depth)
{
    ptx_position *position = &lexer->position;
    *position = lexer->token.start;
    bool in_instruction = false;
    do {
        skip_blanks(lexer);
        if (!in_instruction && at_module_variable(position->cursor))
            break;
        in_instruction |= *position->cursor == '@' || (*position->cursor >= 'a' && *position->cursor <= 'z');
        position->cursor += strcspn(position->cursor, "\n;:{}/\"");
        char c = *position->cursor;
        if (c == ';' || (c == ':' && position->cursor[-1] != ':' && position->cursor[1] != ':'))
            in_instruction = false;
        if (c == '"') {
            position->cursor = skip_string(lexer);
        } else if (!c) {
            ptx_scan(lexer);
            ptx_fail_expecting(lexer, "'}'");
        } else if (c != '/' || (position->cursor[1] != '/' && position->cursor[1] != '*')) {
            *depth += (uint32_t)((c == '{') - (c == '}'));
            step(position);
        }
    } while (*depth);
    ptx_scan(lexer);
    return !*depth;
}
