#include "number.h"

#include "support/bits.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const number_type types[] = {
    {"u8", 1, NUMBER_UNSIGNED},   {"u16", 2, NUMBER_UNSIGNED},  {"u32", 4, NUMBER_UNSIGNED},
    {"u64", 8, NUMBER_UNSIGNED},  {"s8", 1, NUMBER_SIGNED},     {"s16", 2, NUMBER_SIGNED},
    {"s32", 4, NUMBER_SIGNED},    {"s64", 8, NUMBER_SIGNED},    {"b8", 1, NUMBER_BITS},
    {"b16", 2, NUMBER_BITS},      {"b32", 4, NUMBER_BITS},      {"b64", 8, NUMBER_BITS},
    {"f16", 2, NUMBER_FLOAT, 10}, {"bf16", 2, NUMBER_FLOAT, 7}, {"f32", 4, NUMBER_FLOAT, 23},
    {"f64", 8, NUMBER_FLOAT, 52},
};

const number_type *number_type_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strcmp(types[i].name, name) == 0)
            return &types[i];
    }
    return NULL;
}

static uint64_t sign_bit(const number_type *type)
{
    return UINT64_C(1) << (type->size * 8 - 1);
}

static uint64_t infinity_bits(const number_type *type)
{
    return (sign_bit(type) - 1) & ~low_mask(type->fraction_bits);
}

/* The exponent of the least subnormal. */
static int least_exponent(const number_type *type)
{
    int bias = (int)(infinity_bits(type) >> type->fraction_bits) / 2;
    return 1 - bias - type->fraction_bits;
}

uint64_t float_encode(const number_type *type, double value)
{
    uint64_t sign = signbit(value) ? sign_bit(type) : 0;
    if (isnan(value))
        return sign | infinity_bits(type) | UINT64_C(1) << (type->fraction_bits - 1);
    if (isinf(value) || value == 0)
        return sign | (value == 0 ? 0 : infinity_bits(type));
    int exponent = ilogb(value) - type->fraction_bits;
    if (exponent < least_exponent(type))
        exponent = least_exponent(type);
    /* The hidden bit, and any carry from rounding, add themselves to the exponent's field. */
    uint64_t significand = (uint64_t)nearbyint(ldexp(fabs(value), -exponent));
    uint64_t magnitude = ((uint64_t)(exponent - least_exponent(type)) << type->fraction_bits) + significand;
    return sign | min_u64(magnitude, infinity_bits(type));
}

double float_decode(const number_type *type, uint64_t bits)
{
    uint64_t magnitude = bits & (sign_bit(type) - 1);
    int field = (int)(magnitude >> type->fraction_bits);
    int scale = field ? field - 1 : 0;
    double value = ldexp((double)(magnitude - ((uint64_t)scale << type->fraction_bits)), scale + least_exponent(type));
    if (magnitude >= infinity_bits(type))
        value = magnitude == infinity_bits(type) ? INFINITY : NAN;
    return bits & sign_bit(type) ? -value : value;
}

static bool parse_integer(const number_type *type, const char *word, uint64_t *bits)
{
    char *end;
    errno = 0;
    uint64_t magnitude = strtoull(word + (*word == '-'), &end, strchr(word, 'x') ? 16 : 10);
    uint64_t mask = low_mask(type->size * 8);
    *bits = (*word == '-' ? -magnitude : magnitude) & mask;
    return end != word && !*end && !errno && magnitude <= (*word == '-' ? sign_bit(type) : mask);
}

bool number_parse(const number_type *type, const char *word, uint64_t *bits)
{
    if (type->kind != NUMBER_FLOAT || (starts_with(word, "0x") && !strchr(word, 'p')))
        return parse_integer(type, word, bits);
    char *end;
    *bits = float_encode(type, type->size == sizeof(float) ? strtof(word, &end) : strtod(word, &end));
    return end != word && !*end;
}

bool number_is_nan(const number_type *type, uint64_t bits)
{
    return type->kind == NUMBER_FLOAT && (bits & (sign_bit(type) - 1)) > infinity_bits(type);
}

/* Counts the floats in order, from the most negative. */
static uint64_t ordinal(const number_type *type, uint64_t bits)
{
    return bits & sign_bit(type) ? sign_bit(type) - (bits ^ sign_bit(type)) : sign_bit(type) + bits;
}

bool number_is_close(const number_type *type, uint64_t expected, uint64_t found, const tolerance *within)
{
    if (expected == found || type->kind != NUMBER_FLOAT)
        return expected == found;
    double value = float_decode(type, expected);
    double error = fabs(float_decode(type, found) - value);
    if (!isfinite(error))
        return false;
    uint64_t a = ordinal(type, expected);
    uint64_t b = ordinal(type, found);
    return (within->ulps > 0 && (double)(max_u64(a, b) - min_u64(a, b)) <= within->ulps) ||
           (within->absolute > 0 && error <= within->absolute) ||
           (within->relative > 0 && error <= within->relative * fabs(value));
}

const char *number_format(arena *memory, const number_type *type, uint64_t bits)
{
    const char *hex = format_string(memory, "0x%0*" PRIx64, (int)type->size * 2, bits);
    switch (type->kind) {
    case NUMBER_UNSIGNED:
        return format_string(memory, "%" PRIu64 " (%s)", bits, hex);
    case NUMBER_SIGNED:
        return format_string(memory, "%" PRId64 " (%s)", sign_extend(bits, type->size * 8), hex);
    case NUMBER_FLOAT:
        return format_string(memory, "%.*g (%s)", type->size == 8 ? 17 : 9, float_decode(type, bits), hex);
    default:
        return hex;
    }
}
