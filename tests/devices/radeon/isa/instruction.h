/* A decoded instruction. Each family has a decoder, which returns false for a statement that it does not model. */
#ifndef RADEON_ISA_INSTRUCTION_H
#define RADEON_ISA_INSTRUCTION_H

#include "isa/dispatch.h"
#include "isa/statement.h"

typedef struct wave wave;
typedef struct instruction instruction;

/* The execution unit that an instruction occupies, for the counts and the cycle model. */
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

/* The queues of outstanding loads that s_waitcnt counts. Loads complete in order, except in QUEUE_SCALAR. */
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

/* A range of registers that an instruction reads or writes. It is a fault if a load into one is still outstanding. */
typedef struct register_use {
    uint16_t first;
    uint8_t count;
    uint8_t halves;
    uint8_t queues; /* For a load's own result, a bit for each queue that it waits in. */
    /* For the second source of v_cndmask, which is read only in the lanes that are set in the register `selector`.
     * RADV's compiler, ACO, relies on that when it gives the other lanes a constant. */
    bool is_selected;
    uint8_t selector;
} register_use;

struct instruction {
    void (*execute)(wave *self, const instruction *current);
    void *detail; /* The operands, in whatever form its decoder chose. */
    uint8_t word_count;
    uint8_t unit;
    uint8_t cycles; /* Of a vector or matrix instruction, for as many lanes as a SIMD has. */
    uint8_t use_count;
    register_use uses[MAX_USES];
};

struct program {
    const processor *chip;
    unsigned lanes;
    unsigned register_end; /* One more than the highest register that the code names. */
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
