/* The PTX lexer. It produces tokens on demand, with the current one as lookahead. Tokens point into the source text, so
 * it allocates nothing, and it can start at any saved position. */
#ifndef PTX_LEXER_H
#define PTX_LEXER_H

#include "ptx/syntax.h"

/* The kind of a one-character punctuation token is the character itself. */
typedef enum ptx_token_kind {
    PTX_TOKEN_END = 256,
    PTX_TOKEN_NAME,
    /* Any word that starts with a dot, including modifiers and types. The token's text omits the dot. */
    PTX_TOKEN_DIRECTIVE,
    PTX_TOKEN_NUMBER,
    PTX_TOKEN_STRING, /* The token's text omits the quotes. */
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

/* Fails with "expected `expected`, found ...", at the current token. */
noreturn void ptx_fail_expecting(const ptx_lexer *lexer, const char *expected);

static inline ptx_token ptx_expect(ptx_lexer *lexer, int kind, const char *expected)
{
    if (lexer->token.kind != kind)
        ptx_fail_expecting(lexer, expected);
    return ptx_advance(lexer);
}

/* ptx_fail() reports PTX that is invalid. ptx_refuse() reports PTX that is valid but not supported. */
#define ptx_fail(lexer, location, ...) context_fail((lexer)->context, PTX2SPV_ERROR_INPUT, location, __VA_ARGS__)
#define ptx_refuse(lexer, location, ...) \
    context_fail((lexer)->context, PTX2SPV_ERROR_UNSUPPORTED, location, __VA_ARGS__)

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Skips text in braces, starting at the current token, much faster than reading its tokens would. `*depth` counts the
 * open braces. Returns true after the brace that brings it to 0. Returns false early, at the declaration of a .global
 * or .const variable, so that the caller can parse that and call again. */
bool ptx_skip_braces(ptx_lexer *lexer, uint32_t *depth);

#endif
