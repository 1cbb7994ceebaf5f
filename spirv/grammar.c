/* SPIRV-Tools' parser stops at the first thing that it does not know, so it is given a module of one instruction. */
#include "spirv/grammar.h"

#include "spirv/words.h"

/* Older versions of this header define a global, which validate.c has already. */
#define kDefaultMaxIdBound spirv_grammar_max_id_bound
#include <spirv-tools/libspirv.h>

enum {
    FIRST_EXTENDED_OPERAND = 5 /* After the type, the result, the set and the number in the set. */
};

static spv_result_t note_operands(void *user, const spv_parsed_instruction_t *instruction)
{
    bool *is_id = user;
    for (uint16_t i = 0; i < instruction->num_operands; i++) {
        spv_operand_type_t type = instruction->operands[i].type;
        is_id[instruction->operands[i].offset] = type == SPV_OPERAND_TYPE_ID || type == SPV_OPERAND_TYPE_SCOPE_ID ||
                                                 type == SPV_OPERAND_TYPE_MEMORY_SEMANTICS_ID;
    }
    return SPV_SUCCESS;
}

/* The extended instructions that a shader's functions may hold take ids alone, whatever their set. */
const bool *spirv_id_operands(spirv_grammar *grammar, const uint32_t *instruction)
{
    uint32_t length = instruction[0] >> SpvWordCountShift;
    bool is_extended = (instruction[0] & SpvOpCodeMask) == SpvOpExtInst;
    grammar->is_id.count = 0;
    for (uint32_t i = 0; i < length; i++)
        array_push(grammar->memory, &grammar->is_id, is_extended && i >= FIRST_EXTENDED_OPERAND);
    if (is_extended)
        return grammar->is_id.items;
    u32_array *module = &grammar->module;
    module->count = 0;
    spirv_append(grammar->memory, module, SPIRV_WORDS(SpvMagicNumber, SPV_VERSION, 0, UINT32_MAX, 0));
    spirv_append(grammar->memory, module, instruction, length);
    if (!grammar->tools)
        grammar->tools = spvContextCreate(SPV_ENV_UNIVERSAL_1_6);
    spv_result_t result =
        spvBinaryParse(grammar->tools, grammar->is_id.items, module->items, module->count, NULL, note_operands, NULL);
    return result == SPV_SUCCESS ? grammar->is_id.items : NULL;
}

void spirv_grammar_close(spirv_grammar *grammar)
{
    spvContextDestroy(grammar->tools);
    grammar->tools = NULL;
}
