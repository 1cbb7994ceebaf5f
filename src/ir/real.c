/* The arithmetic of real.h, on 128-bit integers. Operands are normalised to WORKING_BITS before they are added, divided
 * or have their root taken. */
#include "ir/real.h"

enum {
    SIGNIFICAND_BITS = 128,
    WORKING_BITS = 125, /* Leaves room for a carry, and for making an exponent even. */
    DIVISOR_BITS = 60
};

static const real not_a_number = {.kind = REAL_NAN};

static bool is_zero(real x)
{
    return x.kind == REAL_FINITE && !x.significand;
}

static int bit_length(real_significand value)
{
    uint64_t high = (uint64_t)(value >> 64);
    if (high)
        return SIGNIFICAND_BITS - __builtin_clzll(high);
    return value ? 64 - __builtin_clzll((uint64_t)value) : 0;
}

/* Rescales a number to the given exponent. If nonzero bits are shifted out, the lowest bit is set as a sticky bit. */
static real with_exponent(real x, int exponent)
{
    int shift = exponent - x.exponent;
    if (shift >= SIGNIFICAND_BITS || !x.significand)
        x.significand = x.significand != 0;
    else if (shift <= 0)
        x.significand <<= -shift;
    else
        x.significand = x.significand >> shift | (x.significand << (SIGNIFICAND_BITS - shift) != 0);
    x.exponent = exponent;
    return x;
}

static real with_length(real x, int bits)
{
    return with_exponent(x, x.exponent + bit_length(x.significand) - bits);
}

static bool truncates(ir_rounding rounding, bool negative)
{
    return rounding == IR_ROUND_ZERO || rounding == (negative ? IR_ROUND_UP : IR_ROUND_DOWN);
}

/* Rounds to a multiple of 2^exponent. */
static real round_at(real x, int exponent, ir_rounding rounding)
{
    x = with_exponent(x, exponent - 2);
    unsigned quarters = (unsigned)x.significand & 3;
    x.significand >>= 2;
    x.exponent = exponent;
    if (truncates(rounding, x.negative))
        return x;
    if (rounding == IR_ROUND_UP || rounding == IR_ROUND_DOWN)
        x.significand += quarters > 0;
    else
        x.significand += quarters > 2 || (quarters == 2 && (rounding == IR_ROUND_AWAY || x.significand & 1));
    return x;
}

/* The exponent of a subnormal's least significant bit. */
static int least_exponent(float_format format)
{
    return 1 - format_bias(format) - format.fraction_bits;
}

real real_decode(uint64_t bits, float_format format)
{
    real x = {.negative = bits & format_sign(format), .exponent = least_exponent(format)};
    uint64_t magnitude = bits & format_nan(format);
    if (magnitude >= format_infinity(format)) {
        x.kind = magnitude == format_infinity(format) && !format.lacks_infinity ? REAL_INFINITE : REAL_NAN;
        return x;
    }
    uint64_t binades = max_u64(magnitude >> format.fraction_bits, 1) - 1;
    x.significand = magnitude - (binades << format.fraction_bits);
    x.exponent += (int)binades;
    return x;
}

uint64_t real_encode(real x, float_format format, ir_rounding rounding)
{
    uint64_t sign = x.negative ? format_sign(format) : 0;
    if (x.kind != REAL_FINITE)
        return x.kind == REAL_NAN ? format_nan(format) : sign | format_infinity(format);
    if (is_zero(x))
        return sign;
    int least = least_exponent(format);
    int exponent = x.exponent + bit_length(x.significand) - 1 - format.fraction_bits;
    x = round_at(x, exponent < least ? least : exponent, rounding);
    real_significand magnitude = ((real_significand)(x.exponent - least) << format.fraction_bits) + x.significand;
    if (magnitude >= format_infinity(format))
        return sign | (format_infinity(format) - truncates(rounding, x.negative));
    return sign | (uint64_t)magnitude;
}

real real_round_to_integer(real x, ir_rounding rounding)
{
    return x.kind == REAL_FINITE && x.exponent < 0 ? round_at(x, 0, rounding) : x;
}

static real add_finite(real a, real b)
{
    if (is_zero(a) || is_zero(b))
        return is_zero(a) ? b : a;
    a = with_length(a, WORKING_BITS);
    b = with_length(b, WORKING_BITS);
    bool a_is_larger = a.exponent == b.exponent ? a.significand > b.significand : a.exponent > b.exponent;
    real sum = a_is_larger ? a : b;
    real_significand term = with_exponent(a_is_larger ? b : a, sum.exponent).significand;
    sum.significand += a.negative == b.negative ? term : -term;
    return sum;
}

real real_add(real a, real b, ir_rounding rounding)
{
    bool opposite = a.negative != b.negative;
    if (a.kind == REAL_INFINITE && b.kind == REAL_INFINITE && opposite)
        return not_a_number;
    if (a.kind != REAL_FINITE || b.kind != REAL_FINITE)
        return a.kind > b.kind ? a : b;
    real sum = add_finite(a, b);
    if (is_zero(sum) && opposite)
        sum.negative = rounding == IR_ROUND_DOWN;
    return sum;
}

real real_multiply(real a, real b)
{
    real product = {a.significand * b.significand, a.exponent + b.exponent, a.kind > b.kind ? a.kind : b.kind,
                    a.negative != b.negative};
    return product.kind == REAL_INFINITE && (is_zero(a) || is_zero(b)) ? not_a_number : product;
}

real real_divide(real a, real b)
{
    if (a.kind != REAL_FINITE || !b.significand) {
        real reciprocal = {.significand = b.significand != 0, .negative = b.negative};
        reciprocal.kind = is_zero(b) ? REAL_INFINITE : REAL_FINITE;
        return b.kind == REAL_NAN ? b : real_multiply(a, reciprocal);
    }
    a = with_length(a, WORKING_BITS);
    int shift = DIVISOR_BITS - bit_length(b.significand);
    real_significand divisor = b.significand << shift;
    real_significand quotient = a.significand / divisor;
    return (real){quotient | (quotient * divisor != a.significand), a.exponent - b.exponent + shift, REAL_FINITE,
                  a.negative != b.negative};
}

real real_square_root(real x)
{
    if (x.negative && !is_zero(x))
        return not_a_number;
    if (!x.significand)
        return x;
    x = with_length(x, WORKING_BITS);
    if (x.exponent % 2)
        x = with_exponent(x, x.exponent - 1);
    uint64_t root = 0;
    for (uint64_t bit = UINT64_C(1) << (WORKING_BITS / 2); bit; bit >>= 1) {
        if ((real_significand)(root | bit) * (root | bit) <= x.significand)
            root |= bit;
    }
    return (real){root | ((real_significand)root * root != x.significand), x.exponent / 2};
}
