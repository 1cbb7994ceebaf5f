/* Arithmetic on floats with no rounding and no limit of range, done in integers. A result that does not fit in the
 * significand has its lowest bit set, which is enough to round it once, to any format and in any direction. */
#ifndef IR_REAL_H
#define IR_REAL_H

#include "ir/float_format.h"

__extension__ typedef unsigned __int128 real_significand;

typedef enum real_kind {
    REAL_FINITE,
    REAL_INFINITE,
    REAL_NAN
} real_kind;

/* A finite one is significand * 2^exponent. */
typedef struct real {
    real_significand significand;
    int exponent;
    real_kind kind;
    bool negative;
} real;

real real_decode(uint64_t bits, float_format format);
uint64_t real_encode(real x, float_format format, ir_rounding rounding);

/* Operands come from real_decode(), but a term of a sum may be a product. `rounding` gives a zero sum its sign. */
real real_add(real a, real b, ir_rounding rounding);
real real_multiply(real a, real b);
real real_divide(real a, real b);
real real_square_root(real x);

/* The exponent of the result is not negative. */
real real_round_to_integer(real x, ir_rounding rounding);

#endif
