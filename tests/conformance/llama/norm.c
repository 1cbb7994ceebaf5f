/* rms_norm_f32 divides each row by the root of its mean square, and may multiply it by a row of weights. */
#include "llama.h"

#include <math.h>

enum {
    ROWS = 5
};

#define EPSILON 0x1p-10f

/* The mean is off by 19 roundings at most, 4 of them for an approximate division, and the root halves that.
 * rsqrt.approx adds 4, and the two products 2. */
#define TOLERANCE (16 * F32_ROUNDING)

static const struct variant {
    unsigned threads;
    unsigned columns;
    bool has_weights;
} variants[] = {
    {256, 896, false},
    {1024, 2560, true},
};

static float *random_floats(library *llama, size_t count)
{
    float *values = arena_new_array(llama->memory, float, count);
    for (size_t i = 0; i < count; i++)
        values[i] = ldexpf((float)random_integer(llama, -(1 << 23), 1 << 23), -22);
    return values;
}

static void expect_row(const struct variant *norm, const float *row, const float *weights, expectation *expected)
{
    double squares = 0;
    for (size_t i = 0; i < norm->columns; i++)
        squares += (double)row[i] * row[i];
    double root = sqrt(squares / norm->columns + EPSILON);
    for (size_t i = 0; i < norm->columns; i++) {
        double value = row[i] / root * (norm->has_weights ? weights[i] : 1);
        expected[i] = (expectation){value, fabs(value)};
    }
}

/* A row that applies to all: its strides by row, channel and sample, and then its extent in all four dimensions. */
#define BROADCAST_ROW(address, columns) \
    POINTER(address), U64(0), U64(0), U64(0), DIVISOR(columns), DIVISOR(1), DIVISOR(1), DIVISOR(1)

static void check_variant(library *llama, const struct variant *norm)
{
    size_t count = ROWS * norm->columns;
    const float *rows = random_floats(llama, count);
    const float *weights = random_floats(llama, norm->columns);
    ptx2spv_address results = allocate_floats(llama, count);
    const ptx2spv_argument arguments[] = {
        POINTER(upload(llama, rows, count * sizeof *rows)),
        POINTER(results),
        U32(norm->columns),
        U64(norm->columns), /* The strides by row, channel and sample. */
        U64(0),
        U64(0),
        F32(EPSILON),
        BROADCAST_ROW(upload(llama, weights, norm->columns * sizeof *weights), norm->columns),
        BROADCAST_ROW(0, 1), /* No bias. */
        END_OF_ARGUMENTS,
    };
    const ptx2spv_shape shape = {{ROWS, 1, 1}, {norm->threads, 1, 1}, WARP_LANES * sizeof(float)};
    launch(llama, format_string(llama->memory, "_Z12rms_norm_f32ILi%uELb%dELb0EE", norm->threads, norm->has_weights),
           &shape, arguments);

    expectation *expected = arena_new_array(llama->memory, expectation, count);
    for (size_t start = 0; start < count; start += norm->columns)
        expect_row(norm, rows + start, weights, expected + start);
    const char *title = format_string(llama->memory, "rms_norm_f32, %d x %u%s", ROWS, norm->columns,
                                      norm->has_weights ? ", weighted" : "");
    compare(llama, title, results, expected, count, TOLERANCE);
}

void check_norms(library *llama)
{
    for (size_t i = 0; i < COUNT_OF(variants); i++)
        check_variant(llama, &variants[i]);
}
