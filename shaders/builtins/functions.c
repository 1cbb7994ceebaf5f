/* PTX's approximate transcendental functions (.approx). Vulkan's own may be far less accurate than PTX promises: its
 * sine, for example, may be off by 2^-11. Most of these reduce the argument's range and then evaluate a minimax
 * polynomial, whose coefficients are listed from the highest power down. */
#include "floats.h"

enum {
    FRACTION_BITS = 23,
    BIAS = 127,
    SMALLEST_NORMAL = 1 << FRACTION_BITS,
    INFINITE_BITS = 0x7f800000,
    NAN_BITS = 0x7fffffff
};

/* Adding this to a small number rounds it to an integer, which is then in the low bits of the sum's representation. */
#define ROUNDER 0x1.8p23F

#define POLYNOMIAL(x, ...) \
    polynomial(x, (const float[]){__VA_ARGS__}, sizeof((const float[]){__VA_ARGS__}) / sizeof(float))

static INLINE float polynomial(float x, const float *coefficients, unsigned count)
{
    float sum = coefficients[0];
    for (unsigned i = 1; i < count; i++)
        sum = sum * x + coefficients[i];
    return sum;
}

/* Clamps to [-bound, bound], but returns a NaN unchanged. */
static INLINE float clamp(float x, float bound)
{
    return __builtin_fabsf(x) > bound ? (x < 0 ? -bound : bound) : x;
}

static INLINE float power_of_two(int exponent)
{
    return as_f32((uint32_t)(exponent + BIAS) << FRACTION_BITS);
}

uint32_t exp2_f32(uint32_t x, int keeps_subnormals)
{
    float bounded = clamp(as_f32(x), 160);
    float rounded = bounded + ROUNDER;
    float power = POLYNOMIAL(bounded - (rounded - ROUNDER), 0.000153533559F, 0.00133988771F, 0.0096184374F,
                             0.0555033246F, 0.240226479F, 0.693147203F, 1);
    int whole = (int16_t)f32_bits(rounded);
    if (!keeps_subnormals && bounded < 1 - BIAS)
        return f32_bits(power * power_of_two(whole + BIAS - 1 + FRACTION_BITS) + 0x1p23F) - f32_bits(0x1p23F);
    return f32_bits(power * power_of_two(whole >> 1) * power_of_two(whole - (whole >> 1)));
}

uint32_t log2_f32(uint32_t x)
{
    enum {
        SQUARE_ROOT_OF_HALF = 0x3f3504f3,
        SUBNORMAL_EXPONENT = 1 - BIAS - FRACTION_BITS
    };
    uint32_t normal = x < SMALLEST_NORMAL ? f32_bits((float)x) : x;
    int exponent = (int32_t)(normal - SQUARE_ROOT_OF_HALF) >> FRACTION_BITS;
    float excess = as_f32(normal - ((uint32_t)exponent << FRACTION_BITS)) - 1;
    float fraction = excess * POLYNOMIAL(excess, -0.145735792F, 0.236886965F, -0.250070547F, 0.286707977F,
                                         -0.360087126F, 0.480939424F, -0.721357151F, 1.44269477F);
    uint32_t result = f32_bits((float)(exponent + (x < SMALLEST_NORMAL ? SUBNORMAL_EXPONENT : 0)) + fraction);
    if (x >= INFINITE_BITS)
        result = x == INFINITE_BITS ? x : NAN_BITS;
    return x << 1 ? result : f32_bits(-__builtin_inff());
}

/* Computes sin(x + phase * pi). The range reduction splits pi into two parts (Cody and Waite), and the product of the
 * first with any likely multiple is exact. The polynomial overshoots slightly and is clamped, so that the cosine of 0
 * is exactly 1. */
static INLINE uint32_t shifted_sine(float x, float phase)
{
    float rounded = x * 0.318309886F + phase + ROUNDER;
    float multiple = rounded - ROUNDER - phase;
    float angle = clamp(x - multiple * 3.140625F - multiple * 9.67653590e-4F, 1.58F);
    float sine = angle * POLYNOMIAL(angle * angle, 2.59827178e-06F, -0.000198058093F, 0.00833300615F, -0.166666521F, 1);
    return f32_bits(clamp(sine, 1)) ^ f32_bits(rounded) << 31;
}

uint32_t sin_f32(uint32_t x)
{
    return shifted_sine(as_f32(x), 0);
}

uint32_t cos_f32(uint32_t x)
{
    return shifted_sine(as_f32(x), 0.5F);
}

uint32_t tanh_f32(uint32_t x)
{
    float twice_log2_e = 2.88539008F;
    float magnitude = __builtin_fabsf(as_f32(x));
    float power = hardware_exp2(magnitude * -twice_log2_e);
    uint32_t result = f32_bits(magnitude > 10 ? 1 : (1 - power) * hardware_reciprocal(1 + power));
    return magnitude >= 0x1p-6F ? (x & ~(uint32_t)NAN_BITS) | result : x;
}

/* The layout of the high 32 bits of an f64. */
enum {
    HIGH_FRACTION_BITS = 20,
    HIGH_BIAS = 1023,
    HIGH_SMALLEST_NORMAL = 1 << HIGH_FRACTION_BITS,
    HIGH_INFINITE_BITS = 0x7ff00000,
    SPARE_BITS = FRACTION_BITS - HIGH_FRACTION_BITS
};

static INLINE int high_exponent(uint32_t magnitude)
{
    return (int)(magnitude >> HIGH_FRACTION_BITS) - HIGH_BIAS;
}

/* Converts the significand in a high word to a float in [1, 2), or in [2, 4) if it is `doubled`. */
static INLINE float high_significand(uint32_t high, int doubled)
{
    return as_f32((high % HIGH_SMALLEST_NORMAL << SPARE_BITS) + ((uint32_t)(BIAS + doubled) << FRACTION_BITS));
}

/* Returns the high word of the f64 x * 2^exponent. On underflow the result is less than HIGH_SMALLEST_NORMAL. */
static INLINE int32_t to_high_word(float x, int exponent)
{
    uint32_t rounded = (f32_bits(x) + (1U << (SPARE_BITS - 1))) >> SPARE_BITS;
    return (int32_t)rounded + (HIGH_BIAS - BIAS + exponent) * HIGH_SMALLEST_NORMAL;
}

uint64_t rough_reciprocal_f64(uint64_t x)
{
    uint32_t high = (uint32_t)(x >> 32);
    uint32_t magnitude = high & NAN_BITS;
    int32_t estimate = to_high_word(hardware_reciprocal(high_significand(high, 0)), -high_exponent(magnitude));
    uint32_t result = estimate < HIGH_SMALLEST_NORMAL ? 0 : (uint32_t)estimate;
    result = magnitude < HIGH_SMALLEST_NORMAL ? HIGH_INFINITE_BITS : result;
    return (uint64_t)(magnitude > HIGH_INFINITE_BITS ? NAN_BITS : (high ^ magnitude) | result) << 32;
}

uint64_t rough_reciprocal_root_f64(uint64_t x)
{
    uint32_t high = (uint32_t)(x >> 32);
    uint32_t magnitude = high & NAN_BITS;
    int exponent = high_exponent(magnitude);
    float estimate = hardware_reciprocal_root(high_significand(high, exponent & 1));
    uint32_t result = high == HIGH_INFINITE_BITS ? 0 : (uint32_t)to_high_word(estimate, -(exponent >> 1));
    result = high > HIGH_INFINITE_BITS ? NAN_BITS : result;
    result = magnitude < HIGH_SMALLEST_NORMAL ? (high ^ magnitude) | HIGH_INFINITE_BITS : result;
    return (uint64_t)result << 32;
}
