/* Correctly rounded arithmetic in every rounding mode, with the help of the device's own instructions for the type. The
 * file is a template: f32.c and f64.c include it with WIDTH defined as 32 and 64. Division and square root refine a
 * hardware estimate, and then correct it by its exact integer remainder. */
#ifndef BUILTINS_ARITHMETIC_H
#define BUILTINS_ARITHMETIC_H

#include "significands.h"

enum {
    SINGLE_FRACTION_BITS = 23,
    ESTIMATE_MARGIN = 16 /* Exceeds the error of an estimated quotient or root, counted in half ulps. */
};

/* Replaces a finite nonzero value by 1 of the same sign. Where another operand is an infinity or NaN, the hardware then
 * gives the right special result, with no risk that a subnormal is flushed to zero. */
static INLINE real stand_in(word bits)
{
    bool is_number = !is_zero_or_special(magnitude_of(bits));
    return as_real(is_number ? (bits & SIGN_BIT) | (word)BIAS << FRACTION_BITS : bits);
}

static INLINE word special_multiply_add(word a, word b, word c)
{
    return bits_of(stand_in(a) * stand_in(b) + as_real(c));
}

/* Converts a significand to a float in [1, 2), or in [2, 4) if it is `doubled`. */
static INLINE real significand_value(word significand, int doubled)
{
    return as_real(significand + ((word)(BIAS - 1 + doubled) << FRACTION_BITS));
}

/* Returns the integer part of remainder / 2^FRACTION_BITS * factor, or one less than that. */
static INLINE word correction(word remainder, float factor)
{
    float scaled = (float)(uint32_t)(remainder >> (FRACTION_BITS - SINGLE_FRACTION_BITS));
    return (uint32_t)(scaled * factor * 0x1p-23F - 0.5F);
}

/* Scales an estimate in [1, 2) to an integer with one more bit than a significand has, and lowers it so that it is
 * certainly below the exact result. */
static INLINE word underestimate(real x)
{
    return (word)(x * (real)(HIDDEN_BIT << 1)) - ESTIMATE_MARGIN;
}

/* A good estimate of the quotient leaves a remainder that fits in a word, so the remainder can be computed with
 * wrapping arithmetic. */
INLINE word NAMED(divide)(word a, word b, ir_rounding rounding)
{
    word sign = (a ^ b) & SIGN_BIT;
    unrounded x = unpack(magnitude_of(a));
    unrounded y = unpack(magnitude_of(b));
    int doubled = x.significand < y.significand;

    real divisor = significand_value(y.significand, 0);
    float rough = hardware_reciprocal((float)divisor);
    real reciprocal = rough;
    for (int step = 0; WIDTH == 64 && step < 2; step++)
        reciprocal += reciprocal * (1 - divisor * reciprocal);
    word quotient = underestimate(significand_value(x.significand, doubled) * reciprocal);

    word dividend = x.significand << doubled << (FRACTION_BITS + 1);
    quotient += correction(dividend - quotient * y.significand, rough);
    word remainder = dividend - quotient * y.significand;
    bool inexact = remainder != 0 && remainder != y.significand;
    quotient += remainder >= y.significand;

    word result = round_extended(quotient, inexact, x.exponent - y.exponent - doubled, sign, rounding);
    bool is_special = is_zero_or_special(magnitude_of(a)) || is_zero_or_special(magnitude_of(b));
    return sign | (is_special ? special_quotient(magnitude_of(a), magnitude_of(b)) : result);
}

INLINE word NAMED(square_root)(word x, ir_rounding rounding)
{
    unrounded y = unpack(x);
    int doubled = y.exponent & 1;

    real square = significand_value(y.significand, doubled);
    float rough = hardware_reciprocal_root((float)square);
    real reciprocal = rough;
    for (int step = 0; WIDTH == 64 && step < 2; step++)
        reciprocal += reciprocal / 2 * (1 - square * reciprocal * reciprocal);
    word root = underestimate(square * reciprocal);

    word radicand = y.significand << doubled << (FRACTION_BITS + 2);
    root += correction(radicand - root * root, rough / 4);
    root += radicand - root * root > 2 * root;
    word result = round_extended(root, radicand != root * root, y.exponent >> 1, false, rounding);
    word special = special_root(x);
    return is_zero_or_special(x) ? special : result;
}

/* A number is tiny if its exponent field is below this. No subnormal can change a sum that has a term which is not. */
#define TINY_FIELDS WIDTH

/* Multiplies by 2^TINY_FIELDS if `step` is that many exponent fields, and by 1 if it is 0. Only a tiny number may be
 * raised, and it becomes normal. */
static INLINE real raise_tiny(word x, word step)
{
    word offset = (x & SIGN_BIT) | (step + HIDDEN_BIT);
    word from_subnormal = bits_of(as_real(x | offset) - as_real(offset));
    return as_real(pick(magnitude_of(x) < HIDDEN_BIT, from_subnormal, x + step));
}

/* Tiny terms are added at a larger scale. A subnormal sum is exact, so scaling it back does not round. */
word NAMED(careful_add)(word a, word b)
{
    const word least = (word)TINY_FIELDS << FRACTION_BITS;
    word step = magnitude_of(a | b) < least ? least : 0;
    word sum = bits_of(raise_tiny(a, step) + raise_tiny(b, step));
    word magnitude = magnitude_of(sum);
    word to_subnormal = bits_of(as_real(magnitude) + as_real(step + HIDDEN_BIT)) - HIDDEN_BIT;
    word lowered = pick(magnitude < step + HIDDEN_BIT, to_subnormal, magnitude) - step;
    return ((magnitude ? sum : a & b) & SIGN_BIT) | lowered;
}

word NAMED(careful_multiply)(word a, word b)
{
    unrounded x = unpack(magnitude_of(a));
    unrounded y = unpack(magnitude_of(b));
    double_word product = (double_word)x.significand * y.significand;
    int carry = (int)(product >> (2 * FRACTION_BITS + 1));
    enum {
        LOST_BITS = 2 * FRACTION_BITS + 1 - LEADING_BIT
    };
    word significand = (word)(product >> LOST_BITS) << !carry | (((word)product & ONES(LOST_BITS)) != 0);
    word result = round_to((unrounded){significand, x.exponent + y.exponent + carry}, false, EXPONENT_BITS,
                           FRACTION_BITS, IR_ROUND_NEAREST);
    word highest = magnitude_of(a) > magnitude_of(b) ? magnitude_of(a) : magnitude_of(b);
    bool has_zero = !magnitude_of(a) || !magnitude_of(b);
    if (highest >= INFINITE_BITS)
        result = has_zero || highest > INFINITE_BITS ? highest | QUIET_NAN_BITS : INFINITE_BITS;
    else if (has_zero)
        result = 0;
    return ((a ^ b) & SIGN_BIT) | result;
}

/* Computes the sum's rounding error by Dekker's Fast2Sum, which needs the larger term first. The error has the right
 * sign even if the sum overflows. */
word NAMED(add_directed)(word a, word b, ir_rounding rounding)
{
    bool in_order = magnitude_of(a) >= magnitude_of(b);
    real greater = as_real(in_order ? a : b);
    real lesser = as_real(in_order ? b : a);
    real sum = greater + lesser;
    if (rounding == IR_ROUND_DOWN && sum == 0)
        return (a | b) & SIGN_BIT;
    return redirect(bits_of(sum), lesser - (sum - greater), rounding);
}

#endif
