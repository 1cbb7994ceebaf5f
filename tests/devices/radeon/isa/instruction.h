/* A decoded instruction. Each family has a decoder, which returns false for a statement that it does not model. */
#ifndef RADEON_ISA_INSTRUCTION_H
#define RADEON_ISA_INSTRUCTION_H

#include "isa/dispatch.h"
#include "isa/statement.h"

typedef struct wave wave;
typedef struct instruction instruction;

/* What an instruction counts as. */
typedef enum unit {
    UNIT_SCALAR,
    UNIT_VECTOR,
    UNIT_MATRIX,
    UNIT_LDS,
    UNIT_MEMORY,
    UNIT_SCRATCH,
    UNIT_SCALAR_MEMORY,
    UNIT_COUNT
} unit;

/* The lines in which loads wait. Each but the last is served in order. */
typedef enum queue {
    QUEUE_MEMORY,
    QUEUE_LDS,
    QUEUE_MESSAGE,
    QUEUE_SCALAR,
    QUEUE_COUNT
} queue;

enum {
    LOW_HALF = 1,
    HIGH_HALF = 2,
    BOTH_HALVES = 3,
    MAX_USES = 12
};

/* Registers that an instruction reads or writes, and so no load may still be filling. */
typedef struct register_use {
    uint16_t first;
    uint8_t count;
    uint8_t halves;
    uint8_t queues; /* For a load's own result, a bit for each queue that it waits in. */
    /* The second source of a select counts only in the lanes that choose it. ACO fills the others with a constant. */
    bool is_selected;
    uint8_t selector;
} register_use;

struct instruction {
    void (*execute)(wave *self, const instruction *current);
    void *detail; /* Allocated by its family. */
    uint8_t word_count;
    uint8_t unit;
    uint8_t cycles; /* Of a vector or matrix instruction, for as many lanes as a SIMD has. */
    uint8_t use_count;
    register_use uses[MAX_USES];
};

struct program {
    const processor *chip;
    unsigned lanes;
    unsigned register_end; /* After the highest that it names. */
    size_t word_count;
    uint32_t *words;
    instruction *instructions; /* One for each word. Where none starts, `execute` is NULL. */
};

void note_use(instruction *decoded, register_use use);
void note_operand(instruction *decoded, const operand *used);
void describe_instruction(const program *code, size_t word, char text[TEXT_CAPACITY]);

bool decode_alu(statement *text, instruction *decoded);
bool decode_control(statement *text, instruction *decoded);
bool decode_wait(statement *text, instruction *decoded);
bool decode_cross_lane(statement *text, instruction *decoded);
bool decode_matrix(statement *text, instruction *decoded);
bool decode_vector_memory(statement *text, instruction *decoded);
bool decode_scalar_memory(statement *text, instruction *decoded);
bool decode_cache_control(statement *text, instruction *decoded);

#endif
