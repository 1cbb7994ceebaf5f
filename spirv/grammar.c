/* SPIRV-Tools' parser stops at the first thing that it does not know, so it is given one instruction at a time, wrapped
 * in a module of its own. That is slow, so results are cached. Only a literal operand can change the meaning of the
 * words after it, so an instruction without literals has the same layout as any other with its opcode and length. */
#include "spirv/grammar.h"

#include "spirv/words.h"

/* Older versions of this header define a global variable. Renaming it avoids a clash with the one in validate.c. */
#define kDefaultMaxIdBound spirv_grammar_max_id_bound
#include <spirv-tools/libspirv.h>

enum {
    /* The word of OpExtInst that follows its type, result, instruction set and instruction number. */
    FIRST_EXTENDED_OPERAND = 5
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
        *map_slot(grammar->memory, &grammar->first_input_of, instruction, sizeof *instruction) = first + 1;
    return true;
}

/* The extended instructions that can appear in a shader's functions take only ids, whichever set they come from. */
const bool *spirv_id_operands(spirv_grammar *grammar, const uint32_t *instruction)
{
    uint32_t length = instruction[0] >> SpvWordCountShift;
    uint32_t form = (instruction[0] & SpvOpCodeMask) == SpvOpExtInst
                        ? FIRST_EXTENDED_OPERAND + 1
                        : map_get(&grammar->first_input_of, instruction, sizeof *instruction);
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
