/* What the parts of lower_matrices() share. Start with matrices.c.
 *
 * A product is D = A * B + C, where A is m by k and B is k by n. A and B are its factors, and C and D its accumulators.
 * A line is a row of A or a column of B, and so runs along k. A fragment is the registers in which one thread holds its
 * share of a matrix.
 *
 * In NVIDIA's layout a fragment is made of tiles. A factor's tile is 8 lines of 4 registers, and lane 4g + t holds
 * register t of line g. An accumulator's tile is 8 by 8 elements, and lane 4g + t holds elements 2t and 2t + 1 of row
 * g. The four lanes that share g are a quad. The tiles of A, C and D are numbered down the rows first, and those of B
 * along k first. */
#ifndef WARP_MATRICES_LOWERING_H
#define WARP_MATRICES_LOWERING_H

#include "ir/matrix.h"
#include "warp/lowering.h"

enum {
    QUAD = 4,                      /* The lanes that share a line of a factor, or a row of an accumulator. */
    TILE_SIDE = 8,                 /* The lines in a tile: one for each quad of the warp. */
    QUAD_BITS = QUAD - 1,          /* The bits of the lane ID that hold t. */
    GROUP_BITS = WARP_SIZE - QUAD, /* Those that hold g, which PTX calls groupID. */
    WORD_BYTES = 4,
    SLOT_BUDGET_BYTES = 12 * 1024, /* The shared memory that a thread block should spend on slots. */
    MAX_ROW_MATRICES = 4,          /* The 8 by 8 matrices that one ldmatrix or stmatrix moves. */
    KEPT_ROWS = 2,                 /* The size of the cache of gathered_rows. */
    MAX_GATHERED = 64              /* The registers of one factor that a thread may need. */
};

/* The lines of a factor that a thread's results depend on, fetched from the other lanes. `form` and `fragment` say
 * which factor it was, so that the next product can reuse them. */
typedef struct gathered_factor {
    uint64_t form;
    ir_value fragment[MATRIX_MAX_REGISTERS];
    ir_value registers[MAX_GATHERED];
} gathered_factor;

/* The addresses that a thread accesses for an ldmatrix or stmatrix whose address operand is `base` plus a constant. The
 * constant is not included. */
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
    map entry_values;       /* The values that lane_math() has built, by operation and operands. */
    ir_value last_in_entry; /* The last of those in the entry block. */
    map dot_functions;
    shared_words staging_buffer; /* For products on cooperative matrices (coopmats.c). */
    shared_words slots;          /* For exchanges between lanes (exchange.c). */
    uint32_t slot_count;         /* The slots reserved so far. */
    bool has_remarked;
    /* The rest is about the basic block that is being lowered. */
    gathered_factor recent[MATRIX_C];
    gathered_rows recent_rows[KEPT_ROWS];   /* The most recent is last. */
    uint32_t busy_first, busy_end;          /* The range of slots that other lanes may still be reading. */
    unsigned accesses;                      /* The kinds of memory access since the warp last synchronized. */
    ir_value partner;                       /* The next product, if its result is in the staging buffer already. */
    ir_value results[MATRIX_MAX_REGISTERS]; /* The registers that the last matrix operation gave, for IR_FRAGMENT. */
} matrix_lowering;

/* exchange.c */

/* Arithmetic on the lane, warp and thread IDs. Each distinct value is built once, in the kernel's entry block, so the
 * operands must be constants or results of these functions. */
ir_value lane_special(matrix_lowering *state, ir_special special);
ir_value lane_math(matrix_lowering *state, ir_op op, ir_value a, ir_value b);
ir_value lane_math_constant(matrix_lowering *state, ir_op op, ir_value a, uint32_t b);

/* The lane ID ANDed with `mask`, and then shifted left by `shift`, or right if that is negative. */
ir_value lane_field(matrix_lowering *state, uint32_t mask, int shift);

/* One word to fetch from lane `base` + `offset`. */
typedef struct lane_read {
    uint32_t word; /* An index among the words that are exchanged. */
    ir_value base; /* From lane_math(). */
    uint32_t offset;
} lane_read;

/* Every lane offers its `words`, and receives in `results` one word for each of `reads`. */
void exchange_words(matrix_lowering *state, const ir_value *words, uint32_t word_count, const lane_read *reads,
                    uint32_t read_count, ir_value *results);

/* The two halves of exchange_words() where warps lie in memory. A slot is an array with one word for each of
 * slot_threads() threads. publish_words() stores up to slot_capacity() words in consecutive slots, synchronizes the
 * warp, and returns the first slot. published_address() gives the word of lane `base` + `offset` in a slot. */
uint32_t publish_words(matrix_lowering *state, const ir_value *words, uint32_t count);
ir_value published_address(matrix_lowering *state, uint32_t slot, ir_value base, uint32_t offset);
uint32_t slot_threads(const matrix_lowering *state);
uint32_t slot_capacity(const matrix_lowering *state);

/* Builds a barrier at which the warp's threads wait for each other, and after which they see each other's writes. */
void sync_warp(matrix_lowering *state);

/* matrices.c: call it before building a matrix load or store. It synchronizes the warp if that may conflict with an
 * earlier access. */
void order_access(matrix_lowering *state, ir_space space, bool is_store);

/* The lower_*() functions below leave the registers of the operation's result in `results`. */

/* transfer.c */
void lower_matrix_transfer(matrix_lowering *state, ir_value value);
void lower_rows(matrix_lowering *state, ir_value rows);
ir_value build_transposed(matrix_lowering *state, ir_value pair);

/* product.c */
void lower_product(matrix_lowering *state, ir_value product);

/* unpack_accumulator() reads the product's C into `elements`, and pack_accumulator() writes D to `results`. Where the
 * registers hold pairs of f16, the elements are f32. */
void unpack_accumulator(matrix_lowering *state, ir_value product, ir_value *elements);
void pack_accumulator(matrix_lowering *state, const matrix_form *form, const ir_value *elements);

/* coopmats.c */
bool is_worth_staging(const warp_lowering *warps, ir_value product);
void lower_to_held_coopmats(matrix_lowering *state, ir_value value);
void lower_to_staged_coopmats(matrix_lowering *state, ir_value product);

/* opaque.c. A square wmma is a load, store or product of wmma.m16n16k16 on floats. */
bool is_square_wmma(const ir_instruction *instruction);
bool fragments_can_hold_coopmats(const warp_lowering *warps, const uniformity_analysis *analysis);

/* formulas.c: a square wmma that takes a fragment whose elements may have been treated differently, or IR_NO_VALUE. */
ir_value find_unlike_elements(arena *scratch, const ir_function *function, const linear_order *order);

/* dot.c: `sum` plus the dot product of `count` registers of A and of B. */
ir_value build_dot(matrix_lowering *state, ir_value product, const ir_value *a, const ir_value *b, uint32_t count,
                   ir_value sum);
ir_value build_saturating_sum(ir_builder *builder, ir_value a, ir_value b);

#endif
