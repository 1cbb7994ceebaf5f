/* The functions that the parser's files share, grouped by file. Each starts at the lexer's current token, and leaves
 * the lexer just after what it parsed. */
#ifndef PTX_PARSER_H
#define PTX_PARSER_H

#include "abi/limits.h"
#include "ptx/lexer.h"

/* constant.c, expression.c */
ptx_constant ptx_parse_number(ptx_lexer *lexer);
bool ptx_at_expression(const ptx_lexer *lexer);
ptx_constant ptx_parse_expression(ptx_lexer *lexer);
uint64_t ptx_parse_integer(ptx_lexer *lexer);

/* Parses the "+ 4" or "- 4" after a name. Returns 0 if there is none. */
uint64_t ptx_parse_offset(ptx_lexer *lexer);

/* Parses an integer literal that must lie in a range. `what` names it in the error message. */
uint32_t ptx_parse_count(ptx_lexer *lexer, const char *what, uint32_t lowest, uint32_t highest);

/* declaration.c */
bool ptx_at_declaration(const ptx_lexer *lexer);
ptx_linkage ptx_parse_linkage(ptx_lexer *lexer);

/* Parses one declaration, including its semicolon, and appends the variables that it declares. */
void ptx_parse_declaration(ptx_lexer *lexer, arena *memory, ptx_linkage linkage, ptx_variable_array *variables);

/* Parses what follows .entry, .func or .callprototype, up to the body or the semicolon. */
ptx_function *ptx_parse_function_header(ptx_lexer *lexer, arena *memory, bool is_kernel);

/* initializer.c. `extents` holds the variable's `rank` dimensions, and a vector's length counts as the last. If the
 * array is unsized, the first extent is set from the initialiser. */
void ptx_parse_initializer(ptx_lexer *lexer, arena *memory, ptx_variable *variable, uint64_t *extents, uint32_t rank);

/* directive.c. The caller of these two has already consumed the directive's name. */
bool ptx_parse_pragma(ptx_lexer *lexer); /* Returns whether it says "nounroll". */
/* Returns whether .managed was among them. */
bool ptx_parse_attribute(ptx_lexer *lexer);

/* Parses a .file, .loc or .section directive if one is next, and returns whether it did. */
bool ptx_accept_debug_directive(ptx_lexer *lexer);

/* parse_module.c */
void ptx_parse_module(arena *memory, ptx_module *module);

/* parse_body.c */
typedef struct ptx_body_parser ptx_body_parser;

/* Starts parsing a function's body, and fills in `body->parameters` and `body->results`. */
ptx_body_parser *ptx_open_body(arena *memory, const ptx_function *function, ptx_body *body);

/* Replaces `body->statements` by the next batch, and appends any new registers and labels. Returns false when no
 * statements are left. */
bool ptx_parse_statements(ptx_body_parser *parser);

#endif
