/* Describes each floating-point format by the widths of its fields, and derives its special bit patterns from those. */
#ifndef IR_FLOAT_FORMAT_H
#define IR_FLOAT_FORMAT_H

#include "ir/mode.h"
#include "support/bits.h"

typedef struct float_format {
    uint8_t exponent_bits;
    uint8_t fraction_bits;
    bool lacks_infinity; /* As in E4M3: the largest exponent encodes numbers, and a magnitude of all ones is NaN. */
} float_format;

static inline float_format format_of_type(ir_type type)
{
    static const float_format formats[IR_SCALAR_COUNT] = {
        [IR_F16] = {5, 10}, [IR_BF16] = {8, 7}, [IR_F32] = {8, 23}, [IR_F64] = {11, 52}};
    return formats[type];
}

static inline float_format format_of_encoding(ir_encoding encoding)
{
    static const float_format formats[] = {
        [IR_ENCODING_TF32] = {8, 10}, [IR_ENCODING_E4M3] = {4, 3, true}, [IR_ENCODING_E5M2] = {5, 2}};
    return formats[encoding];
}

static inline int format_bias(float_format format)
{
    return (int)(low_mask(format.exponent_bits) >> 1);
}

/* The remaining functions return bit patterns. */

static inline uint64_t format_sign(float_format format)
{
    return UINT64_C(1) << (format.exponent_bits + format.fraction_bits);
}

/* What PTX calls the canonical NaN. It is also the mask of a magnitude. */
static inline uint64_t format_nan(float_format format)
{
    return format_sign(format) - 1;
}

/* The pattern that follows the largest finite number: infinity, or the NaN in a format that has no infinity. */
static inline uint64_t format_infinity(float_format format)
{
    return format.lacks_infinity ? format_nan(format) : low_mask(format.exponent_bits) << format.fraction_bits;
}

static inline uint64_t format_smallest_normal(float_format format)
{
    return UINT64_C(1) << format.fraction_bits;
}

/* `exponent` must be in the range of the normal numbers. */
static inline uint64_t format_power_of_two(float_format format, int exponent)
{
    return (uint64_t)(exponent + format_bias(format)) << format.fraction_bits;
}

#endif
