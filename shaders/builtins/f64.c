/* The correctly rounded builtins that use 64-bit arithmetic: arithmetic.h for f64, rounding to an integer, and
 * conversion from integers. floats.h describes each. */
#define WIDTH 64
#include "arithmetic.h"

/* A product of two f32 values is exact in f64. */
uint32_t fma_f32_by_f64(uint32_t a, uint32_t b, uint32_t c)
{
    return f32_bits((float)as_f64(add_to_odd((double)as_f32(a) * as_f32(b), as_f32(c))));
}

#define F32_SIGN 0x80000000U
#define F32_SMALLEST_NORMAL 0x800000U

/* In its sum with this, an f64 below 2^-126 is rounded as a subnormal f32 is, and has that one's bits in the low word.
 */
#define SUBNORMAL_ROUNDER 0x1p-97

INLINE uint64_t careful_f32_to_f64(uint32_t x)
{
    uint32_t magnitude = x & ~F32_SIGN;
    uint64_t subnormal = f64_bits(as_f64(f64_bits(SUBNORMAL_ROUNDER) | magnitude) - SUBNORMAL_ROUNDER);
    return pick(magnitude < F32_SMALLEST_NORMAL, (uint64_t)(x & F32_SIGN) << 32 | subnormal,
                f64_bits((double)as_f32(x)));
}

INLINE uint32_t careful_f64_to_f32(uint64_t x)
{
    double magnitude = __builtin_fabs(as_f64(x));
    uint32_t subnormal = ((uint32_t)(x >> 32) & F32_SIGN) | (uint32_t)f64_bits(magnitude + SUBNORMAL_ROUNDER);
    return (uint32_t)pick(magnitude < 0x1p-126, subnormal, f32_bits((float)as_f64(x)));
}

static INLINE double exact_product(uint32_t a, uint32_t b)
{
    return as_f64(careful_f32_to_f64(a)) * as_f64(careful_f32_to_f64(b));
}

uint32_t careful_multiply_f32_by_f64(uint32_t a, uint32_t b)
{
    return careful_f64_to_f32(f64_bits(exact_product(a, b)));
}

uint32_t careful_fma_f32_by_f64(uint32_t a, uint32_t b, uint32_t c)
{
    return careful_f64_to_f32(add_to_odd(exact_product(a, b), as_f64(careful_f32_to_f64(c))));
}

uint64_t round_f64(uint64_t x, ir_rounding rounding)
{
    uint64_t magnitude = magnitude_of(x);
    int exponent = (int)(magnitude >> FRACTION_BITS) - BIAS;
    uint64_t fraction = ONES(FRACTION_BITS) >> larger(smaller(exponent, FRACTION_BITS), 0);
    uint64_t increment = truncates(rounding, x & SIGN_BIT) ? 0 : fraction;
    bool reaches_one = increment && magnitude;
    if (rounding == IR_ROUND_NEAREST) {
        /* Ties go to even, by the bit just above `fraction`. For a value in [1, 2) that is the exponent's lowest bit,
         * which is set, so 1 correctly counts as odd. */
        increment = (fraction + ((magnitude & (fraction + 1)) != 0)) >> 1;
        reaches_one = magnitude > f64_bits(0.5);
    }
    uint64_t whole = exponent >= 0 ? (magnitude + increment) & ~fraction : reaches_one ? f64_bits(1.0) : 0;
    return (x & SIGN_BIT) | whole | (magnitude > INFINITE_BITS ? QUIET_NAN_BITS : 0);
}

uint64_t integer_to_float(uint64_t x, int is_signed, int exponent_bits, int fraction_bits, ir_rounding rounding)
{
    bool negative = is_signed && x & SIGN_BIT;
    uint64_t magnitude = negative ? -x : x;
    int zeros = leading_zeros(magnitude | 1);
    uint64_t normal = magnitude << zeros;
    unrounded value = {normal >> (WIDTH - 1 - LEADING_BIT) | (normal << (LEADING_BIT + 1) != 0), WIDTH - 1 - zeros};
    uint64_t rounded = x ? round_to(value, negative, exponent_bits, fraction_bits, rounding) : 0;
    return (uint64_t)negative << (exponent_bits + fraction_bits) | rounded;
}
