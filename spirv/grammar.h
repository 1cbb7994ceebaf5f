/* Tells which operands of an instruction are ids and which are literals. It asks SPIRV-Tools' parser, so that this
 * project needs no copy of the SPIR-V grammar. */
#ifndef SPIRV_GRAMMAR_H
#define SPIRV_GRAMMAR_H

#include "support/array.h"
#include "support/map.h"

typedef struct spirv_grammar {
    arena *memory;
    struct spv_context_t *tools; /* Created when it is first needed. */
    u32_array module;
    ARRAY(bool) is_id;
    bool has_literal; /* Whether the instruction that was parsed last has an operand that is not an id. */
    /* A cache for instructions without literals. It maps an instruction's first word (its opcode and length) to one
     * more than the index of its first input id. */
    map first_input_of;
} spirv_grammar;

/* Returns, for each word of the instruction, whether it is an id that the instruction reads. The array is valid until
 * the next call. Returns NULL if the instruction cannot be parsed on its own: if it is unknown, or if its layout
 * depends on a type, as with OpSwitch and OpConstant. */
const bool *spirv_id_operands(spirv_grammar *grammar, const uint32_t *instruction);

/* Frees the SPIRV-Tools context. That is not in an arena, so this must be called after a failure too. */
void spirv_grammar_close(spirv_grammar *grammar);

#endif
