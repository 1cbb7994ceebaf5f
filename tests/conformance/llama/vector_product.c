/* mul_mat_vec_q multiplies quantised weights by a few columns, with dp4a. Generating a token spends most time in it. */
#include "formats.h"

enum {
    ROWS = 24,
    DEPTH = 2560, /* A block of threads covers 512 to 2,048 values in a step, so some last steps are partial. */
    WARPS = 4
};

static const struct variant {
    const weight_format *format;
    unsigned columns;
} variants[] = {
    {&q4_0, 1}, {&q8_0, 1}, {&q4_k, 1}, {&q6_k, 1}, {&q4_k, 3},
};

/* The addresses of a bias, a gate and the gate's bias, and the gate's function. */
static const uint64_t no_fusion[4];

/* How many of the result's channels or samples share weights, and the strides of weights, activations and result. */
#define UNUSED_DIMENSION DIVISOR(1), U32(0), U32(0), U32(0)

static void check_variant(library *llama, const struct variant *vector)
{
    product work = random_product(llama, vector->format, ROWS, vector->columns, DEPTH);
    size_t activation_bytes = work.columns * work.groups_in_column * sizeof *work.activations;
    const ptx2spv_argument arguments[] = {
        POINTER(work.weights),
        POINTER(upload(llama, work.activations, activation_bytes)),
        POINTER(0), /* No choice of experts. */
        {no_fusion, sizeof no_fusion},
        POINTER(work.results),
        U32(work.depth),
        DIVISOR(1),              /* The activations' channels. */
        U32(work.blocks_in_row), /* The strides of the three matrices. */
        U32(work.groups_in_column),
        U32(work.rows),
        UNUSED_DIMENSION,
        UNUSED_DIMENSION,
        END_OF_ARGUMENTS,
    };
    unsigned rows_in_block = work.columns == 1 ? 1 : 2;
    const ptx2spv_shape shape = {{ROWS / rows_in_block, 1, 1}, {WARP_LANES, WARPS, 1}};
    const char *name = format_string(llama->memory, "_Z13mul_mat_vec_qIL9ggml_type%dELi%uELb0EE",
                                     work.format->ggml_type, work.columns);
    launch(llama, name, &shape, arguments);
    compare_product(llama, "mul_mat_vec_q", &work);
}

void check_vector_products(library *llama)
{
    for (size_t i = 0; i < COUNT_OF(variants); i++)
        check_variant(llama, &variants[i]);
}
