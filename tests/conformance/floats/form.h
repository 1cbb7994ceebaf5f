/* One form of a PTX instruction, as its spelling describes it. Nothing here is shared with the translator. */
#ifndef TESTS_FLOATS_FORM_H
#define TESTS_FLOATS_FORM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MAX_SOURCES = 3,
    MAX_SPELLING = 64
};

typedef struct number_type {
    const char *name;
    unsigned bits; /* Of a lane. */
    unsigned lanes;
    unsigned exponent_bits; /* 0 for an integer. */
    unsigned fraction_bits;
} number_type;

typedef struct form {
    char text[MAX_SPELLING];
    char spelling[MAX_SPELLING];
    char opcode[MAX_SPELLING];
    const number_type *result;
    const number_type *source;
    unsigned source_count;
    char operands[MAX_SOURCES]; /* Which of the sources a, b and c each one is, or 0 for its constant. */
    double constants[MAX_SOURCES];
    char direction; /* n, z, m, p or a, as in .rn and .rna. */
    bool to_integer, approximate, full, ftz, sat, relu, satfinite, keep_nan, xorsign, pack;
} form;

const number_type *find_type(const char *name);

/* The spelling may be followed by operands, as in "fma.rn.f32 a a -1". */
form parse_form(const char *text);

/* Every form that the tests cover. Those with the same source type and .ftz are neighbours. The caller frees the list.
 */
form *list_forms(size_t *count);

static inline uint64_t ones(unsigned count)
{
    return count < 64 ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}

#endif
