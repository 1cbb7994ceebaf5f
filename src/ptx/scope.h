/* The symbol table for a function's body, in which braces open nested scopes. Each name maps to its innermost binding,
 * and a binding remembers the one that it shadows, which is restored when its scope closes. A label may be used before
 * it is defined, so references to labels are collected and resolved later. */
#ifndef PTX_SCOPE_H
#define PTX_SCOPE_H

#include "ptx/lexer.h"

enum {
    PTX_BODY_DEPTH = 2 /* How many scopes are open at the top level of a body: the parameters', and the body's own. */
};

typedef struct ptx_binding {
    ptx_word name;
    map *table;        /* The table in ptx_scopes that holds the name. */
    uint32_t shadowed; /* The table's previous entry for the name. */
    const ptx_variable *variable;
    /* For each name that a .reg declares, one more than the index of its first register, or 0 until it is first
     * used. */
    uint32_t *registers;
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
    /* Each of these tables maps a name to its index in `bindings`, plus 1. */
    map variables;
    map ranges; /* Declarations of the form name<N>, by their prefix. */
    map labels;
    bool has_numbered_prefix; /* Whether the prefix of any range ends in a digit, as in %r1<3>. */
    /* A filter that spares most registers a lookup in `variables`. It has a bit, by first character modulo 32, for
     * each name there that ends in a digit. */
    uint32_t numbered_initials;
    ARRAY(ptx_binding) bindings;
    ARRAY(ptx_operand *) references; /* Operands that may turn out to name a label. */
    ARRAY(ptx_scope_start) open;
    uint64_t declared_registers;
} ptx_scopes;

void ptx_open_scope(ptx_scopes *scopes);

/* Resolves the references to the scope's labels, and removes its bindings. */
void ptx_close_scope(ptx_scopes *scopes);

/* Resolves all outstanding references, so that a batch of statements can end. It may be called only at the top level of
 * the body. An unknown branch target is assumed to be a label further on. Returns false if an operand may name a list,
 * such as a .branchtargets, that has not been parsed yet. */
bool ptx_settle_references(ptx_scopes *scopes);

void ptx_bind_variable(ptx_scopes *scopes, const ptx_variable *variable);
uint32_t ptx_bind_label(ptx_scopes *scopes, ptx_token name, ptx_label label);

/* Resolves an operand that has a name and perhaps a selector, and sets its kind. That is PTX_OPERAND_NAME if no
 * variable or function has the name. */
void ptx_look_up(ptx_scopes *scopes, ptx_operand *operand);

/* Records an operand that may name a label, to be resolved later. The operand must not move in memory until then. */
void ptx_refer_to_label(ptx_scopes *scopes, ptx_operand *operand);

#endif
