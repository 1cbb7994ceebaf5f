/* The steps of correctly rounded arithmetic that take only integers: all of fma, and the ends of a division and of a
 * square root. The file is a template, like unrounded.h. */
#ifndef BUILTINS_SIGNIFICANDS_H
#define BUILTINS_SIGNIFICANDS_H

#include "unrounded.h"

/* The result of fma where an operand is an infinity or NaN. The file that includes this one defines it. */
static INLINE word special_multiply_add(word a, word b, word c);

static INLINE unrounded unpack_term(word magnitude)
{
    unrounded x = unpack(magnitude);
    return magnitude ? x : (unrounded){0, ZERO_EXPONENT};
}

static INLINE int double_word_leading_zeros(double_word x)
{
    word high = (word)(x >> WIDTH);
    return leading_zeros(high ? high : (word)x | 1) + (high ? 0 : WIDTH);
}

/* Computes a * b + c, rounded once to `fraction_bits`. The result is in this width's format, with the unused low bits
 * of the fraction zero. */
static INLINE word multiply_add(word a, word b, word c, int fraction_bits, ir_rounding rounding)
{
    enum {
        POINT = 2 * WIDTH - 4
    };
    unrounded x = unpack_term(magnitude_of(a));
    unrounded y = unpack_term(magnitude_of(b));
    unrounded z = unpack_term(magnitude_of(c));
    double_word product = (double_word)x.significand * y.significand << (POINT - 2 * FRACTION_BITS);
    double_word addend = (double_word)z.significand << (POINT - FRACTION_BITS);
    int gap = x.exponent + y.exponent - z.exponent;
    bool subtracts = (a ^ b ^ c) & SIGN_BIT;

    double_word lesser = gap < 0 ? product : addend;
    int shift = smaller(larger(gap, -gap), 2 * WIDTH - 1);
    double_word term = lesser >> shift | (lesser >> shift << shift != lesser);
    double_word sum = (gap < 0 ? addend : product) + (subtracts ? -term : term);
    word borrow = (word)(sum >> WIDTH) & SIGN_BIT;
    word sign = ((a ^ b) & SIGN_BIT) ^ (word)(subtracts && gap < 0) << (WIDTH - 1) ^ borrow;
    sum = borrow ? -sum : sum;

    int zeros = double_word_leading_zeros(sum);
    double_word normal = sum << zeros;
    word significand = (word)(normal >> (2 * WIDTH - 1 - LEADING_BIT)) | (normal << (LEADING_BIT + 1) != 0);
    unrounded exact = {significand, z.exponent + larger(gap, 0) + 2 * WIDTH - 1 - POINT - zeros};
    word result = sign | round_to(exact, sign, EXPONENT_BITS, fraction_bits, rounding)
                             << (FRACTION_BITS - fraction_bits);
    if (!sum)
        result = subtracts ? (rounding == IR_ROUND_DOWN ? SIGN_BIT : 0) : sign;
    bool has_special =
        magnitude_of(a) >= INFINITE_BITS || magnitude_of(b) >= INFINITE_BITS || magnitude_of(c) >= INFINITE_BITS;
    return has_special ? special_multiply_add(a, b, c) : result;
}

word NAMED(fma)(word a, word b, word c, ir_rounding rounding)
{
    return multiply_add(a, b, c, FRACTION_BITS, rounding);
}

/* Rounds a significand that has one extra low bit, the round bit. `inexact` is the sticky bit. */
static INLINE word round_extended(word extended, bool inexact, int exponent, bool negative, ir_rounding rounding)
{
    unrounded x = {extended << (LEADING_BIT - FRACTION_BITS - 1) | inexact, exponent};
    return round_to(x, negative, EXPONENT_BITS, FRACTION_BITS, rounding);
}

static INLINE word special_quotient(word a, word b)
{
    word highest = a > b ? a : b;
    if (highest > INFINITE_BITS || a == b)
        return highest | QUIET_NAN_BITS;
    return a > b ? INFINITE_BITS : 0;
}

static INLINE word special_root(word x)
{
    return x > INFINITE_BITS && x != SIGN_BIT ? x | QUIET_NAN_BITS : x;
}

#endif
