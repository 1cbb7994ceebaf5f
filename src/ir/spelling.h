/* How types and modes are spelled in the IR's text. The printer and the parser share these tables. */
#ifndef IR_SPELLING_H
#define IR_SPELLING_H

#include "ir/ir.h"
#include "support/text.h"

/* "i32", or "f16x2" for a vector. */
void ir_spell_type(ir_type type, text *out);
bool ir_read_type(const char *word, ir_type *type);

/* Writes each modifier with a dot before it. One that has no name is written as its field and a number: ".kind9". */
void ir_spell_mode(ir_op op, ir_mode mode, text *out);

/* Adds one modifier, given without its dot, to `mode`. */
bool ir_read_modifier(ir_op op, const char *word, ir_mode *mode);

#endif
