/* Decodes a whole program before any of it runs, so that bad code is found on paths that no test takes. */
#include "isa/instruction.h"

#include <stdio.h>
#include <stdlib.h>

static bool (*const families[])(statement *text, instruction *decoded) = {
    decode_wait,          decode_control,       decode_cross_lane,    decode_matrix,
    decode_cache_control, decode_scalar_memory, decode_vector_memory, decode_alu};

void note_use(instruction *decoded, register_use use)
{
    if (decoded->use_count == MAX_USES)
        give_up("an instruction uses more registers than MAX_USES");
    decoded->uses[decoded->use_count++] = use;
}

void note_operand(instruction *decoded, const operand *used)
{
    if (used->kind == OPERAND_REGISTER)
        note_use(decoded, (register_use){(uint16_t)used->first, (uint8_t)used->count, BOTH_HALVES});
}

static bool is_wholly_taken(const statement *text)
{
    for (unsigned i = 0; i < text->modifier_count; i++) {
        if (!text->modifiers[i].is_taken)
            return false;
    }
    return true;
}

static bool decode(program *code, size_t word, const char *written)
{
    instruction *decoded = &code->instructions[word];
    statement text = {code->chip, code->lanes, &code->words[word], decoded->word_count};
    statement partner;
    if (!parse_statement(written, &text, &partner))
        return false;
    size_t family = 0;
    while (family < COUNT_OF(families) && !families[family](&text, decoded))
        family++;
    for (const register_use *use = decoded->uses; use < decoded->uses + decoded->use_count; use++)
        code->register_end = (unsigned)max_u64(code->register_end, use->first + use->count);
    return family < COUNT_OF(families) && is_wholly_taken(&text) && (!text.partner || is_wholly_taken(&partner));
}

static bool decode_all(program *code, disassembler *reader, failure *cause)
{
    for (size_t word = 0; word < code->word_count; word += code->instructions[word].word_count) {
        char text[TEXT_CAPACITY];
        unsigned count = disassemble(reader, &code->words[word], code->word_count - word, text);
        code->instructions[word].word_count = (uint8_t)count;
        if (!count) {
            snprintf(cause->text, sizeof cause->text, "the code at +0x%zx, 0x%08x, does not decode for %s%s%s",
                     word * sizeof *code->words, code->words[word], code->chip->name, *text ? ": " : "", text);
            return false;
        }
        if (!decode(code, word, text)) {
            snprintf(cause->text, sizeof cause->text, "the instruction at +0x%zx is not modelled: %s",
                     word * sizeof *code->words, text);
            return false;
        }
    }
    return true;
}

program *program_create(const processor *chip, unsigned lanes, const void *instructions, size_t size, failure *cause)
{
    size_t count = size / sizeof(uint32_t);
    program *code = allocate(sizeof *code);
    *code = (program){
        chip, lanes, FIRST_VECTOR, count, duplicate(instructions, size), allocate((count + 1) * sizeof(instruction))};
    disassembler *reader = disassembler_open(chip, lanes);
    bool is_whole = decode_all(code, reader, cause);
    disassembler_close(reader);
    if (is_whole)
        return code;
    program_destroy(code);
    return NULL;
}

void program_destroy(program *code)
{
    if (!code)
        return;
    for (size_t word = 0; word < code->word_count; word++)
        free(code->instructions[word].detail);
    free(code->instructions);
    free(code->words);
    free(code);
}

void describe_instruction(const program *code, size_t word, char text[TEXT_CAPACITY])
{
    disassembler *reader = disassembler_open(code->chip, code->lanes);
    disassemble(reader, &code->words[word], code->word_count - word, text);
    disassembler_close(reader);
}
