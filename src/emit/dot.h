/* Writes a function's control flow graph in Graphviz's DOT language. */
#ifndef EMIT_DOT_H
#define EMIT_DOT_H

#include "ir/ir.h"
#include "support/text.h"

/* Appends one digraph. In a structured function each construct is a box, inside the box of the one around it. */
void emit_dot(const ir_function *function, text *out);

#endif
