/* What SPIRV-Tools knows of one instruction's operands. */
#ifndef SPIRV_GRAMMAR_H
#define SPIRV_GRAMMAR_H

#include "support/array.h"
#include "support/map.h"

typedef struct spirv_grammar {
    arena *memory;
    struct spv_context_t *tools; /* Made when it is first needed. */
    u32_array module;
    ARRAY(bool) is_id;
    bool has_literal; /* The latest instruction has an operand that is no id of any kind. */
    map plain_forms;  /* For each first word whose instructions have none, one more than the first word that they read.
                       */
} spirv_grammar;

/* For each word of the instruction, whether it is an id that the instruction reads; NULL if the instruction is not
 * understood. It lasts until the next call. OpSwitch and constants, whose form depends on a type, are not understood.
 */
const bool *spirv_id_operands(spirv_grammar *grammar, const uint32_t *instruction);

/* The grammar holds more than arena memory, so call this after a failure too. */
void spirv_grammar_close(spirv_grammar *grammar);

#endif
