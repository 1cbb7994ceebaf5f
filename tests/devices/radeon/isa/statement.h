/* One instruction as LLVM's disassembler writes it, taken apart. The text is nearly the same from gfx9 to gfx12, where
 * the encodings are not. */
#ifndef RADEON_ISA_STATEMENT_H
#define RADEON_ISA_STATEMENT_H

#include "isa/processor.h"

/* One numbering for all registers. */
enum {
    VCC = 106,
    FIRST_TTMP = 108,
    M0 = 125,
    EXEC = 126,
    FLAT_SCRATCH = 128,
    SCC = 130,
    DISCARD = 132, /* `null` as a result, of up to 16 words. */
    SCALAR_COUNT = DISCARD + 16,
    FIRST_VECTOR = 256,
    FIRST_ACCUMULATOR = 512,
    REGISTER_COUNT = 768,
    NO_REGISTER = REGISTER_COUNT
};

/* The high words of the flat addresses that lead to LDS and to scratch. */
enum {
    SHARED_APERTURE = 0x10000,
    PRIVATE_APERTURE = 0x20000
};

typedef enum operand_kind {
    OPERAND_OFF,
    OPERAND_NULL,
    OPERAND_REGISTER,
    OPERAND_INTEGER, /* Written in decimal: an inline constant, with its sign. */
    OPERAND_LITERAL, /* Written in hexadecimal. */
    OPERAND_REAL     /* An inline constant, with the bits of whatever type takes it. */
} operand_kind;

typedef struct operand {
    operand_kind kind;
    unsigned first; /* The first of its `count` registers. */
    unsigned count;
    bool is_high; /* v1.h */
    bool negates;
    bool is_absolute;
    bool sign_extends;
    int64_t integer;
    double real;
} operand;

enum {
    TEXT_CAPACITY = 256,
    NAME_CAPACITY = 48,
    MAX_OPERANDS = 6,
    MAX_MODIFIERS = 16
};

typedef struct modifier {
    char name[NAME_CAPACITY];
    char value[NAME_CAPACITY]; /* What follows a colon or a bracket. */
    bool is_taken;
} modifier;

typedef struct statement {
    const processor *chip;
    unsigned lanes;
    const uint32_t *words;
    unsigned word_count;
    char mnemonic[NAME_CAPACITY]; /* Without the suffix of its encoding. */
    bool is_sdwa;
    operand operands[MAX_OPERANDS];
    unsigned operand_count;
    modifier modifiers[MAX_MODIFIERS];
    unsigned modifier_count;
    struct statement *partner; /* The second half of a dual instruction. */
} statement;

/* disassembler.c */

typedef struct disassembler disassembler;

disassembler *disassembler_open(const processor *chip, unsigned lanes);
void disassembler_close(disassembler *reader);

/* Gives the number of words that it read, or 0 if they are no instruction. */
unsigned disassemble(disassembler *reader, const uint32_t *words, size_t count, char text[TEXT_CAPACITY]);

/* statement.c */

/* `parsed` has its processor, lanes and words. Returns false for text of an unknown form. */
bool parse_statement(const char *text, statement *parsed, statement *partner);

/* A decoder calls these for each modifier that it models, such as "offset:16". An instruction with a modifier that
 * nobody took is refused, so none is ignored by accident. They return NULL, false or `absent` if it is not there. */
const char *take_modifier(statement *text, const char *name);
bool take_flag(statement *text, const char *name);
int64_t take_number(statement *text, const char *name, int64_t absent);
uint32_t take_list(statement *text, const char *name, unsigned bits_each, uint32_t absent); /* [1,0], first lowest. */

/* Whether `name` is one of the words of `list`. */
bool is_listed(const char *name, const char *list);

/* What follows the prefix, or NULL. */
const char *after_prefix(const char *text, const char *prefix);

/* Deletes the first occurrence of `part` from the text, and returns whether there was one. */
bool remove_part(char *text, const char *part);

#endif
