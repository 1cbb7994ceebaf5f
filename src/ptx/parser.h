/* The parts of the parser. Each reads from a lexer, and leaves it after what it read. */
#ifndef PTX_PARSER_H
#define PTX_PARSER_H

#include "abi/limits.h"
#include "ptx/lexer.h"

/* constant.c, expression.c */
ptx_constant ptx_parse_number(ptx_lexer *lexer);
bool ptx_at_expression(const ptx_lexer *lexer);
ptx_constant ptx_parse_expression(ptx_lexer *lexer);
uint64_t ptx_parse_integer(ptx_lexer *lexer);

/* The "+ 4" or "- 4" after a name, or 0. */
uint64_t ptx_parse_offset(ptx_lexer *lexer);

/* An integer with no operators, in a range. `what` names it in the error. */
uint32_t ptx_parse_count(ptx_lexer *lexer, const char *what, uint32_t lowest, uint32_t highest);

/* declaration.c */
bool ptx_at_declaration(const ptx_lexer *lexer);
ptx_linkage ptx_parse_linkage(ptx_lexer *lexer);

/* Appends the variables of one declaration, which ends with its semicolon. */
void ptx_parse_declaration(ptx_lexer *lexer, arena *memory, ptx_linkage linkage, ptx_variable_array *variables);

/* What follows .entry, .func or .callprototype, up to the body or the semicolon. */
ptx_function *ptx_parse_function_header(ptx_lexer *lexer, arena *memory, bool is_kernel);

/* initializer.c. `extents` are the variable's dimensions, a vector's included. A first one of 0 is filled in. */
void ptx_parse_initializer(ptx_lexer *lexer, arena *memory, ptx_variable *variable, uint64_t *extents, uint32_t rank);

/* directive.c: those that change nothing in what a kernel computes. Each follows its directive's name. */
bool ptx_parse_pragma(ptx_lexer *lexer); /* Whether it says "nounroll". */
void ptx_parse_attribute(ptx_lexer *lexer);

/* Reads .file, .loc or .section, if one is next. */
bool ptx_accept_debug_directive(ptx_lexer *lexer);

/* parse_module.c */
void ptx_parse_module(arena *memory, ptx_module *module);

/* parse_body.c */
typedef struct ptx_body_parser ptx_body_parser;

/* Fills in the body's parameters and results. */
ptx_body_parser *ptx_open_body(arena *memory, const ptx_function *function, ptx_body *body);

/* Replaces the body's statements by the next ones, and adds their registers and labels. False after the last. */
bool ptx_parse_statements(ptx_body_parser *parser);

#endif
