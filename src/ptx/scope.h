/* The names inside a function's body, where braces nest scopes. */
#ifndef PTX_SCOPE_H
#define PTX_SCOPE_H

#include "ptx/lexer.h"

enum {
    PTX_BODY_DEPTH = 2 /* The scopes that are open within a body's own braces: those, and the parameters'. */
};

typedef struct ptx_binding {
    ptx_word name;
    map *table;        /* The one that holds the name. */
    uint32_t shadowed; /* What the table gave before. */
    const ptx_variable *variable;
    uint32_t *registers; /* For each name that a .reg declares: its first register plus 1, once it is used. */
    uint32_t label;
} ptx_binding;

typedef struct ptx_scope_start {
    uint32_t bindings;
    uint32_t references;
} ptx_scope_start;

typedef struct ptx_scopes {
    arena *memory;
    ptx_lexer *lexer;
    ptx_body *body;
    /* Each gives an index in `bindings`, plus 1. */
    map variables;
    map ranges; /* By the prefix of name<N>. */
    map labels;
    bool has_numbered_prefix; /* Whether any range has been declared like %r1<3>. */
    uint32_t
        numbered_initials; /* A bit for the first character, modulo 32, of each single name that ends in a digit. */
    ARRAY(ptx_binding) bindings;
    ARRAY(ptx_operand *) references; /* Names that may yet be defined as labels. */
    ARRAY(ptx_scope_start) open;
    uint64_t declared_registers;
} ptx_scopes;

void ptx_open_scope(ptx_scopes *scopes);

/* Gives the scope's labels to the references made in it. */
void ptx_close_scope(ptx_scopes *scopes);

/* Within a body's own braces, settles the references made so far, taking an unknown target for a label further on.
 * False if one may name a list that has not been read yet. */
bool ptx_settle_references(ptx_scopes *scopes);

void ptx_bind_variable(ptx_scopes *scopes, const ptx_variable *variable);
uint32_t ptx_bind_label(ptx_scopes *scopes, ptx_token name, ptx_label label);

/* Sets the kind of an operand that has a name and perhaps a selector. PTX_OPERAND_NAME if nothing but a label could
 * have that name. */
void ptx_look_up(ptx_scopes *scopes, ptx_operand *operand);

/* Lets a name or a target, which must not move, become a label when its scope closes. */
void ptx_refer_to_label(ptx_scopes *scopes, ptx_operand *operand);

#endif
