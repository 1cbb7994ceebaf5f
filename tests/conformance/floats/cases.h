/* Operands for the tests. */
#ifndef TESTS_FLOATS_CASES_H
#define TESTS_FLOATS_CASES_H

#include "form.h"

enum {
    EDGE_CASES = 576,
    ALL_16_BIT_VALUES = 1 << 16
};

/* The first EDGE_CASES cross the edge values with each other, and the rest are seeded random ones that favour ties,
 * cancellation and the ends of the range. With `exhaustive`, the first operand of a type of up to 16 bits takes every
 * value in each ALL_16_BIT_VALUES of those. */
void make_case(const number_type *type, uint64_t index, bool exhaustive, uint64_t *sources);

#endif
