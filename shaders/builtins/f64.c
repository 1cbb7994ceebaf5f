/* The exact builtins that work in 64 bits. */
#define WIDTH 64
#include "arithmetic.h"

/* A product of two f32 values is exact in f64. */
uint32_t fma_f32_by_f64(uint32_t a, uint32_t b, uint32_t c)
{
    return f32_bits((float)as_f64(add_to_odd((double)as_f32(a) * as_f32(b), as_f32(c))));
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
