/* Floating-point arithmetic in software, with a wide significand and no limit on the exponent. When a result does not
 * fit in the significand, its lowest bit is set as a sticky bit. That keeps enough information to round it correctly
 * afterwards, to any format and in any direction. */
#ifndef IR_REAL_H
#define IR_REAL_H

#include "ir/float_format.h"

__extension__ typedef unsigned __int128 real_significand;

typedef enum real_kind {
    REAL_FINITE,
    REAL_INFINITE,
    REAL_NAN
} real_kind;

/* The magnitude of a finite number is significand * 2^exponent. */
typedef struct real {
    real_significand significand;
    int exponent;
    real_kind kind;
    bool negative;
} real;

real real_decode(uint64_t bits, float_format format);
uint64_t real_encode(real x, float_format format, ir_rounding rounding);

/* Operands must come from real_decode(), so that the results fit. As an exception, a term of a sum may come from
 * real_multiply(), which gives an fma. `rounding` decides only the sign of a sum that is zero. */
real real_add(real a, real b, ir_rounding rounding);
real real_multiply(real a, real b);
real real_divide(real a, real b);
real real_square_root(real x);

/* The exponent of the result is not negative. */
real real_round_to_integer(real x, ir_rounding rounding);

#endif
