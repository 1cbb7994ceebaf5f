/* The core of the software floating point: unpacks a float into a significand and an exponent, and rounds such a pair
 * to any format in any mode. The file is a template, for the width in bits that WIDTH gives. With SOFT
 * defined, it is for a device that has no floats of that width. */
#ifndef BUILTINS_UNROUNDED_H
#define BUILTINS_UNROUNDED_H

#include "floats.h"

#if WIDTH == 32
typedef float real;
typedef uint32_t word;
typedef int32_t signed_word;
typedef uint64_t double_word;
#define EXPONENT_BITS 8
#define NAMED(stem) stem##_f32
#define leading_zeros __builtin_clz
#else
typedef double real;
typedef uint64_t word;
typedef int64_t signed_word;
__extension__ typedef unsigned __int128 double_word;
#define EXPONENT_BITS 11
#define leading_zeros __builtin_clzll
#ifdef SOFT
#define NAMED(stem) stem##_soft_f64
#else
#define NAMED(stem) stem##_f64
#endif
#endif

enum {
    FRACTION_BITS = WIDTH - 1 - EXPONENT_BITS,
    BIAS = (1 << (EXPONENT_BITS - 1)) - 1,
    LEADING_BIT = WIDTH - 3, /* Where the leading bit of a significand must be before it is rounded. */
    /* The exponent given to zero: so low that a product with zero is less than any nonzero value. */
    ZERO_EXPONENT = -8 * BIAS
};

#define ONES(count) (((word)1 << (count)) - 1)
#define SIGN_BIT ((word)1 << (WIDTH - 1))
#define HIDDEN_BIT ((word)1 << FRACTION_BITS)
#define INFINITE_BITS (ONES(EXPONENT_BITS) << FRACTION_BITS)
#define QUIET_NAN_BITS (INFINITE_BITS | HIDDEN_BIT >> 1)
#define as_real(bits) BIT_CAST(real, word, bits)
#define bits_of(value) BIT_CAST(word, real, value)

/* A magnitude before rounding. `exponent` is the unbiased exponent of the significand's leading bit. */
typedef struct unrounded {
    word significand;
    int exponent;
} unrounded;

static INLINE int smaller(int a, int b)
{
    return a < b ? a : b;
}

static INLINE int larger(int a, int b)
{
    return a > b ? a : b;
}

/* A choice that stays a select. The careful builtins are inlined at every operation, where a branch would cost more
 * compile time than it could save. */
static INLINE word pick(bool condition, word if_true, word if_false)
{
    return if_false ^ ((if_true ^ if_false) & -(word)condition);
}

static INLINE word magnitude_of(word bits)
{
    return bits & ~SIGN_BIT;
}

static INLINE bool is_zero_or_special(word magnitude)
{
    return magnitude - 1 >= INFINITE_BITS - 1;
}

/* Returns a significand whose leading bit is at FRACTION_BITS. To normalise a subnormal, its fraction is shifted, or
 * converted to a float as if it were an integer. The conversion subtracts two normal numbers, so it works on a device
 * that flushes subnormals. */
static INLINE unrounded unpack(word magnitude)
{
#ifdef SOFT
    int shift = larger(leading_zeros(magnitude | 1) - EXPONENT_BITS, 0);
    word normal = (magnitude << shift) - ((word)shift << FRACTION_BITS);
#else
    word whole = bits_of(as_real(magnitude | bits_of((real)HIDDEN_BIT)) - (real)HIDDEN_BIT);
    word normal = magnitude < HIDDEN_BIT ? whole - ((word)(BIAS - 1 + FRACTION_BITS) << FRACTION_BITS) : magnitude;
#endif
    return (unrounded){(normal & ONES(FRACTION_BITS)) | HIDDEN_BIT, (int)((signed_word)normal >> FRACTION_BITS) - BIAS};
}

static INLINE bool truncates(ir_rounding rounding, bool negative)
{
    return rounding == IR_ROUND_ZERO || rounding == (negative ? IR_ROUND_UP : IR_ROUND_DOWN);
}

/* The significand's leading bit must be at LEADING_BIT. Its lowest bit is the sticky bit, which is set if any lower
 * bits were lost. */
static INLINE word round_magnitude(unrounded x, bool negative, int exponent_bits, int fraction_bits,
                                   ir_rounding rounding)
{
    int binades = x.exponent + (int)ONES(exponent_bits - 1) - 1;
    int shift = smaller(LEADING_BIT - fraction_bits - smaller(binades, 0), WIDTH - 1);
    word increment = truncates(rounding, negative) ? 0 : ONES(shift);
    if (rounding == IR_ROUND_NEAREST || rounding == IR_ROUND_AWAY)
        increment = ONES(shift - 1) + (rounding == IR_ROUND_AWAY ? 1 : x.significand >> shift & 1);
    word field = (word)smaller(larger(binades, 0), (int)ONES(exponent_bits));
    return (field << fraction_bits) + ((x.significand + increment) >> shift);
}

static INLINE word round_to(unrounded x, bool negative, int exponent_bits, int fraction_bits, ir_rounding rounding)
{
    word magnitude = round_magnitude(x, negative, exponent_bits, fraction_bits, rounding);
    word limit = (ONES(exponent_bits) << fraction_bits) - truncates(rounding, negative);
    return magnitude < limit ? magnitude : limit;
}

INLINE word NAMED(narrow)(word x, int exponent_bits, int fraction_bits, word limit, ir_rounding rounding)
{
    bool negative = x & SIGN_BIT;
    word magnitude = magnitude_of(x);
    unrounded value = unpack(magnitude);
    value.significand <<= LEADING_BIT - FRACTION_BITS;
    word rounded = round_magnitude(value, negative, exponent_bits, fraction_bits, rounding);
    bool limit_is_infinite = limit == ONES(exponent_bits) << fraction_bits;
    word most = limit - (limit_is_infinite && truncates(rounding, negative) && magnitude != INFINITE_BITS);
    rounded = magnitude ? (rounded < most ? rounded : most) : 0;
    int sign_shift = exponent_bits + fraction_bits;
    return magnitude > INFINITE_BITS ? ONES(sign_shift) : (word)negative << sign_shift | rounded;
}

/* Returns the rounding error of `sum`, which is a + b, by Knuth's 2Sum. It is exact unless subnormals are flushed. */
static INLINE real error_of_sum(real a, real b, real sum)
{
    real part = sum - a;
    return (a - (sum - part)) + (b - part);
}

/* Moves a result that was rounded to nearest by one ulp, if the direction of rounding calls for it. An infinite operand
 * makes `error` a NaN, which counts as no error. */
static INLINE word redirect(word nearest, real error, ir_rounding rounding)
{
    word inexact = __builtin_islessgreater(error, 0);
    word too_large = (nearest ^ bits_of(error)) >> (WIDTH - 1);
    return truncates(rounding, nearest & SIGN_BIT) ? nearest - (inexact & too_large) : nearest + (inexact & ~too_large);
}

/* Adds with rounding to odd: an inexact sum becomes whichever neighbour is odd. Rounding that result again, to at least
 * two fewer bits, gives the same as rounding the exact sum once (Boldo and Melquiond, "Emulation of FMA and correctly
 * rounded sums"). */
static INLINE word add_to_odd(real a, real b)
{
    real sum = a + b;
    real error = error_of_sum(a, b, sum);
    return redirect(bits_of(sum), error, IR_ROUND_ZERO) | (word)__builtin_islessgreater(error, 0);
}

#endif
