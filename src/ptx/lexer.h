/* PTX's tokens, one at a time. */
#ifndef PTX_LEXER_H
#define PTX_LEXER_H

#include "ptx/syntax.h"

/* A token of one character has that character as its kind. */
typedef enum ptx_token_kind {
    PTX_TOKEN_END = 256,
    PTX_TOKEN_NAME,
    PTX_TOKEN_DIRECTIVE, /* Any .word, so also a modifier or a type. Its text has no dot. */
    PTX_TOKEN_NUMBER,
    PTX_TOKEN_STRING, /* Its text has no quotes. */
    PTX_TOKEN_SHIFT_LEFT,
    PTX_TOKEN_SHIFT_RIGHT,
    PTX_TOKEN_LESS_EQUAL,
    PTX_TOKEN_GREATER_EQUAL,
    PTX_TOKEN_EQUAL,
    PTX_TOKEN_NOT_EQUAL,
    PTX_TOKEN_AND,
    PTX_TOKEN_OR
} ptx_token_kind;

typedef struct ptx_token {
    int kind;
    ptx_word word;
    source_location location;
    ptx_position start;
} ptx_token;

typedef struct ptx_lexer {
    ptx2spv_context *context;
    const ptx_module *module;
    ptx_position position; /* Just after `token`. */
    ptx_token token;
} ptx_lexer;

ptx_lexer ptx_lexer_at(ptx2spv_context *context, const ptx_module *module, ptx_position position);

/* Moves to the next token. */
void ptx_scan(ptx_lexer *lexer);

/* Returns the current token, and moves to the next. */
static inline ptx_token ptx_advance(ptx_lexer *lexer)
{
    ptx_token token = lexer->token;
    ptx_scan(lexer);
    return token;
}

ptx_token ptx_peek(const ptx_lexer *lexer);

static inline bool ptx_accept(ptx_lexer *lexer, int kind)
{
    if (lexer->token.kind != kind)
        return false;
    ptx_scan(lexer);
    return true;
}

bool ptx_at_directive(const ptx_lexer *lexer, const char *name);
bool ptx_accept_directive(ptx_lexer *lexer, const char *name);

/* `expected` describes the token for the error. */
noreturn void ptx_fail_expecting(const ptx_lexer *lexer, const char *expected);

static inline ptx_token ptx_expect(ptx_lexer *lexer, int kind, const char *expected)
{
    if (lexer->token.kind != kind)
        ptx_fail_expecting(lexer, expected);
    return ptx_advance(lexer);
}

#define ptx_fail(lexer, location, ...) context_fail((lexer)->context, PTX2SPV_ERROR_INPUT, location, __VA_ARGS__)
#define ptx_refuse(lexer, location, ...) \
    context_fail((lexer)->context, PTX2SPV_ERROR_UNSUPPORTED, location, __VA_ARGS__)

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Passes over text within braces, from the current token, much faster than token by token. It stops after the brace
 * that brings `*depth` to 0 and returns true, or returns false at a .global or .const declaration. */
bool ptx_skip_braces(ptx_lexer *lexer, uint32_t *depth);

#endif
