/* Random products of quantised weights and activations, with their reference.
 *
 * Some kernels keep the product of two scales, or a scaled sum of activations, in a half. The scales here have so few
 * bits that those are exact. That leaves only the rounding of f32 sums, so that a single wrong term shows. */
#ifndef TESTS_LLAMA_FORMATS_H
#define TESTS_LLAMA_FORMATS_H

#include "llama.h"

enum {
    GROUP_VALUES = 32
};

/* A weight is `scaled - offset`. Kernels may sum the two parts separately. */
typedef struct weight {
    double scaled;
    double offset;
} weight;

typedef struct weight_format {
    const char *name;
    int ggml_type;
    unsigned block_values;
    unsigned block_bytes;
    bool has_offsets;
    /* A block is random bytes, but for these halves. */
    unsigned scale_position;
    unsigned scale_count;
    int scale_bits;
    weight (*decode)(const void *block, unsigned index);
} weight_format;

extern const weight_format q4_0, q8_0, q4_k, q6_k;

/* Activations are always Q8_1. */
typedef struct activation_group {
    half scale;
    half scaled_sum;
    int8_t values[GROUP_VALUES];
} activation_group;

/* Weights of rows x depth, times activations of depth x columns. The activations and the result lie column by column.
 */
typedef struct product {
    const weight_format *format;
    unsigned rows;
    unsigned columns;
    unsigned depth;
    unsigned blocks_in_row;
    unsigned groups_in_column;
    ptx2spv_address weights;
    const activation_group *activations;
    ptx2spv_address results;
    const expectation *expected;
} product;

product random_product(library *llama, const weight_format *format, unsigned rows, unsigned columns, unsigned depth);
void compare_product(library *llama, const char *kernel, const product *work);

#endif
