/* SPIRV-Tools' parser stops at the first thing that it does not know, so it is given a module of one instruction.
 * That is slow, but only a literal can change what the words after it are, so most answers can be kept. */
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
    spirv_grammar *grammar = user;
    for (uint16_t i = 0; i < instruction->num_operands; i++) {
        spv_operand_type_t type = instruction->operands[i].type;
        if (type == SPV_OPERAND_TYPE_ID || type == SPV_OPERAND_TYPE_SCOPE_ID ||
            type == SPV_OPERAND_TYPE_MEMORY_SEMANTICS_ID)
            grammar->is_id.items[instruction->operands[i].offset] = true;
        else if (type != SPV_OPERAND_TYPE_TYPE_ID && type != SPV_OPERAND_TYPE_RESULT_ID)
            grammar->has_literal = true;
    }
    return SPV_SUCCESS;
}

static bool parse(spirv_grammar *grammar, const uint32_t *instruction, uint32_t length)
{
    u32_array *module = &grammar->module;
    module->count = 0;
    spirv_append(grammar->memory, module, SPIRV_WORDS(SpvMagicNumber, SPV_VERSION, 0, UINT32_MAX, 0));
    spirv_append(grammar->memory, module, instruction, length);
    if (!grammar->tools)
        grammar->tools = spvContextCreate(SPV_ENV_UNIVERSAL_1_6);
    grammar->has_literal = false;
    if (spvBinaryParse(grammar->tools, grammar, module->items, module->count, NULL, note_operands, NULL) != SPV_SUCCESS)
        return false;
    uint32_t first = 0;
    while (first < length && !grammar->is_id.items[first])
        first++;
    if (!grammar->has_literal)
        *map_slot(grammar->memory, &grammar->plain_forms, instruction, sizeof *instruction) = first + 1;
    return true;
}

/* The extended instructions that a shader's functions may hold take ids alone, whatever their set. */
const bool *spirv_id_operands(spirv_grammar *grammar, const uint32_t *instruction)
{
    uint32_t length = instruction[0] >> SpvWordCountShift;
    uint32_t form = (instruction[0] & SpvOpCodeMask) == SpvOpExtInst
                        ? FIRST_EXTENDED_OPERAND + 1
                        : map_get(&grammar->plain_forms, instruction, sizeof *instruction);
    grammar->is_id.count = 0;
    for (uint32_t i = 0; i < length; i++)
        array_push(grammar->memory, &grammar->is_id, form && i + 1 >= form);
    return form || parse(grammar, instruction, length) ? grammar->is_id.items : NULL;
}

void spirv_grammar_close(spirv_grammar *grammar)
{
    spvContextDestroy(grammar->tools);
    grammar->tools = NULL;
}
