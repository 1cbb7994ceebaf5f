/* Reads the text that ir_print() writes. A comment runs from // to the end of its line. */
#ifndef IR_PARSE_H
#define IR_PARSE_H

#include "ir/ir.h"

/* Checks the syntax and the names alone, so that a test can hand the verifier a broken module. Locations refer to
 * `file`, which is registered with the context and must outlast its messages. */
ir_module *ir_parse(arena *memory, const source_file *file);

#endif
