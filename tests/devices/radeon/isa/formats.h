/* The float formats of registers. The interpreter calculates in double, which holds them all. */
#ifndef RADEON_ISA_FORMATS_H
#define RADEON_ISA_FORMATS_H

#include "common.h"

#include <string.h>

typedef struct float_format {
    unsigned bits;
    unsigned fraction_bits;
    int bias;
} float_format;

extern const float_format f16_format, bf16_format, f32_format, f64_format;

const float_format *format_of_size(unsigned bits);

/* A NaN keeps its payload, and stays signalling if it was. */
double real_from_bits(const float_format *format, uint64_t bits);

/* Rounds in the host's mode. A NaN keeps the top of its payload. */
uint64_t bits_from_real(const float_format *format, double value);

static inline uint64_t exponent_mask(const float_format *format)
{
    return low_mask(format->bits - 1) & ~low_mask(format->fraction_bits);
}

static inline uint64_t flush_subnormal(const float_format *format, uint64_t bits)
{
    return bits & exponent_mask(format) ? bits : bits & ~low_mask(format->fraction_bits);
}

static inline uint64_t bits_of_double(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline double double_of_bits(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t bits_of_float(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float float_of_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

#endif
