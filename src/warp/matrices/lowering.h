/* What the parts of lower_matrices() share. docs/internals/tensor.md has the method. */
#ifndef WARP_MATRICES_LOWERING_H
#define WARP_MATRICES_LOWERING_H

#include "ir/matrix.h"
#include "warp/lowering.h"

enum {
    QUAD = 4,             /* The lanes that share a row of A or C, or a column of B. */
    SQUARE = 8,           /* The rows that a warp's quads cover. */
    QUAD_BITS = QUAD - 1, /* Of a lane's number. */
    GROUP_BITS = WARP_SIZE - QUAD,
    WORD_BYTES = 4,
    SLOT_BUDGET_BYTES = 12 * 1024,
    MAX_ROW_MATRICES = 4,
    KEPT_ROWS = 2,
    MAX_GATHERED = 64 /* Registers that a thread needs of one factor. */
};

/* The rows of A, or the columns of B, that a thread's results depend on. */
typedef struct gathered_factor {
    uint64_t form;
    ir_value fragment[MATRIX_MAX_REGISTERS];
    ir_value registers[MAX_GATHERED];
} gathered_factor;

/* The addresses of the rows that a thread needs for an ldmatrix or stmatrix, less a constant. */
typedef struct gathered_rows {
    ir_value base;
    bool transposes;
    uint32_t count;
    ir_value addresses[2 * MAX_ROW_MATRICES];
} gathered_rows;

typedef struct matrix_lowering {
    warp_lowering *warps;
    ir_function *function;
    ir_builder builder;
    map known;              /* What lane_math() has built. */
    ir_value last_in_entry; /* Of those. */
    map dot_functions;
    shared_words stage; /* For coopmats. */
    shared_words slots;
    uint32_t slot_count; /* For each thread. */
    bool has_remarked;
    /* Of the block in hand. */
    gathered_factor recent[MATRIX_C];
    gathered_rows recent_rows[KEPT_ROWS]; /* The last is the latest. */
    uint32_t busy_first, busy_end;        /* The slots that other lanes may still be reading. */
    unsigned accesses;                    /* The kinds that were made since the warp last met. */
    ir_value partner;                     /* The product whose result lies in the other half of the stage. */
    ir_value results[MATRIX_MAX_REGISTERS];
} matrix_lowering;

/* exchange.c */

/* Arithmetic on the thread's place in its block, done once at the kernel's entry. */
ir_value lane_special(matrix_lowering *state, ir_special special);
ir_value lane_math(matrix_lowering *state, ir_op op, ir_value a, ir_value b);
ir_value lane_math_constant(matrix_lowering *state, ir_op op, ir_value a, uint32_t b);

/* The bits `mask` of the lane's number, moved left by `shift`, or right if that is negative. */
ir_value lane_field(matrix_lowering *state, uint32_t mask, int shift);

typedef struct lane_read {
    uint32_t word; /* An index among the words that are exchanged. */
    ir_value base; /* From lane_math(). With the offset, the lane to read. */
    uint32_t offset;
} lane_read;

/* Every lane offers `words`, and reads those of others. */
void exchange_words(matrix_lowering *state, const ir_value *words, uint32_t word_count, const lane_read *reads,
                    uint32_t read_count, ir_value *results);

/* The halves of that, where warps lie in memory. A slot has a word for each of slot_threads(), and at most
 * slot_capacity() words can be published at once. The result is their first slot. */
uint32_t publish_words(matrix_lowering *state, const ir_value *words, uint32_t count);
ir_value published_address(matrix_lowering *state, uint32_t slot, ir_value base, uint32_t offset);
uint32_t slot_threads(const matrix_lowering *state);
uint32_t slot_capacity(const matrix_lowering *state);

/* The warp's threads wait for each other, and see each other's writes. */
void meet(matrix_lowering *state);

/* matrices.c: makes the warp meet if an access by the matrix operation in hand must follow earlier ones. */
void order_access(matrix_lowering *state, ir_space space, bool is_store);

/* These leave their registers in `results`. */

/* transfer.c */
void lower_matrix_transfer(matrix_lowering *state, ir_value value);
void lower_rows(matrix_lowering *state, ir_value rows);
ir_value build_transposed(matrix_lowering *state, ir_value pair);

/* product.c */
void lower_product(matrix_lowering *state, ir_value product);

/* Between an accumulator's registers and its elements, which are f32 where the registers hold halves. */
void unpack_accumulator(matrix_lowering *state, ir_value product, ir_value *elements);
void pack_accumulator(matrix_lowering *state, const matrix_form *form, const ir_value *elements);

/* coopmats.c */
bool is_worth_staging(const warp_lowering *warps, ir_value product);
void lower_to_held_coopmats(matrix_lowering *state, ir_value value);
void lower_to_staged_coopmats(matrix_lowering *state, ir_value product);

/* opaque.c. The first is true of a load, store or product of wmma.m16n16k16 on floats. */
bool is_square_wmma(const ir_instruction *instruction);
bool fragments_can_hold_coopmats(const warp_lowering *warps, const uniformity_analysis *analysis);

/* dot.c: `sum` plus the dot product of `count` registers of A and of B. */
ir_value build_dot(matrix_lowering *state, ir_value product, const ir_value *a, const ir_value *b, uint32_t count,
                   ir_value sum);
ir_value build_saturating_sum(ir_builder *builder, ir_value a, ir_value b);

#endif
