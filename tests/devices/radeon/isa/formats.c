#include "isa/formats.h"

#include <math.h>

enum {
    DOUBLE_FRACTION_BITS = 52,
    DOUBLE_BIAS = 1023
};

const float_format f16_format = {16, 10, 15};
const float_format bf16_format = {16, 7, 127};
const float_format f32_format = {32, 23, 127};
const float_format f64_format = {64, DOUBLE_FRACTION_BITS, DOUBLE_BIAS};

const float_format *format_of_size(unsigned bits)
{
    return bits == 16 ? &f16_format : bits == 32 ? &f32_format : &f64_format;
}

static double power_of_two(int exponent)
{
    return double_of_bits((uint64_t)(exponent + DOUBLE_BIAS) << DOUBLE_FRACTION_BITS);
}

double real_from_bits(const float_format *format, uint64_t bits)
{
    if (format->bits == 64)
        return double_of_bits(bits);
    uint64_t sign = (bits >> (format->bits - 1) & 1) << 63;
    uint64_t moved = (bits & low_mask(format->bits - 1)) << (DOUBLE_FRACTION_BITS - format->fraction_bits);
    uint64_t exponent = bits & exponent_mask(format);
    if (exponent == exponent_mask(format))
        return double_of_bits(sign | exponent_mask(&f64_format) | moved);
    if (exponent)
        return double_of_bits(sign | (moved + ((uint64_t)(DOUBLE_BIAS - format->bias) << DOUBLE_FRACTION_BITS)));
    double step = power_of_two(1 - format->bias - (int)format->fraction_bits);
    return (double)(int32_t)(bits & low_mask(format->fraction_bits)) * (sign ? -step : step);
}

uint64_t bits_from_real(const float_format *format, double value)
{
    uint64_t wide = bits_of_double(value);
    uint64_t sign = wide >> 63 << (format->bits - 1);
    uint64_t infinity = exponent_mask(format);
    uint64_t payload = (wide & low_mask(DOUBLE_FRACTION_BITS)) >> (DOUBLE_FRACTION_BITS - format->fraction_bits);
    if (!isfinite(value))
        return sign | infinity | (isnan(value) && !payload ? UINT64_C(1) << (format->fraction_bits - 1) : payload);
    if (format->bits == 64)
        return wide;
    int lowest = 1 - format->bias;
    int exponent = (int)(wide << 1 >> (DOUBLE_FRACTION_BITS + 1)) - DOUBLE_BIAS;
    exponent = exponent < lowest ? lowest : exponent;
    /* A significand that rounds up to the next power of two carries into the exponent. */
    double steps = fabs(nearbyint(value * power_of_two((int)format->fraction_bits - exponent)));
    uint64_t magnitude = ((uint64_t)(exponent - lowest) << format->fraction_bits) + (uint32_t)steps;
    if (magnitude < infinity)
        return sign | magnitude;
    bool rounds_inwards = nearbyint(copysign(0.75, value)) == 0;
    return sign | (infinity - rounds_inwards);
}
