/* Parses the text that ir_print() writes, so that tests can be written in IR. A comment runs from // to the end of its
 * line. */
#ifndef IR_PARSE_H
#define IR_PARSE_H

#include "ir/ir.h"

/* Checks only the syntax and the names, so that a test can give the verifier an invalid module. Source locations refer
 * to `file`, which is registered with the context and must stay alive while messages can cite it. */
ir_module *ir_parse(arena *memory, const source_file *file);

#endif
