/* What the PTX manual says that a form gives, worked out with MPFR. */
#ifndef TESTS_FLOATS_ORACLE_H
#define TESTS_FLOATS_ORACLE_H

#include "form.h"

typedef struct lane_answer {
    uint64_t bits;
    bool any_nan;
    uint64_t payloads[MAX_SOURCES]; /* Those of the f64 operands that are NaNs. A NaN result must have one of them. */
    bool may_flush; /* With .ftz, the exact result is subnormal, and rounds up to the least normal number. */
    double value;   /* With a tolerance above 0, anything that near to this is right too. */
    double tolerance;
} lane_answer;

typedef struct answer {
    lane_answer lanes[2];
} answer;

answer ask_oracle(const form *instruction, const uint64_t *sources);
bool is_right(const form *instruction, const answer *expected, uint64_t bits);

/* Between a lane of a float type and a double. */
double decode_float(const number_type *type, uint64_t bits);
uint64_t nearest_float(const number_type *type, double value);

#endif
