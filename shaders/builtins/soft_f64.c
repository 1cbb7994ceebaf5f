/* The builtins for a device with no f64. They work on integers, and use f32 only for estimates and exact conversions.
 * floats.h describes each. */
#define WIDTH 64
#define SOFT
#include "significands.h"

static INLINE word greater_of(word a, word b)
{
    return a > b ? a : b;
}

static INLINE word lesser_of(word a, word b)
{
    return a < b ? a : b;
}

static INLINE word special_multiply_add(word a, word b, word c)
{
    word greater = greater_of(magnitude_of(a), magnitude_of(b));
    word highest = greater_of(greater, magnitude_of(c));
    bool cancels = (magnitude_of(c) == INFINITE_BITS) & ((a ^ b ^ c) >= SIGN_BIT);
    bool is_invalid = (greater == INFINITE_BITS) & (!lesser_of(magnitude_of(a), magnitude_of(b)) | cancels);
    word infinity = pick(greater == INFINITE_BITS, ((a ^ b) & SIGN_BIT) | greater, c);
    return pick((highest > INFINITE_BITS) | is_invalid, highest | QUIET_NAN_BITS, infinity);
}

/* Unlike unpack(), this leaves a subnormal as it is, with the least exponent. */
static INLINE unrounded unpack_plainly(word magnitude)
{
    int binades = larger((int)(magnitude >> FRACTION_BITS) - 1, 0);
    return (unrounded){magnitude - ((word)binades << FRACTION_BITS), binades + 1 - BIAS};
}

/* The terms lie one place below LEADING_BIT, which leaves room for a carry. A sum is normalised no further than to the
 * least exponent, so it is always rounded at the same place. */
word add_soft_f64(word a, word b, ir_rounding rounding)
{
    enum {
        GUARD_BITS = LEADING_BIT - 1 - FRACTION_BITS
    };
    word greater = greater_of(magnitude_of(a), magnitude_of(b));
    word lesser = lesser_of(magnitude_of(a), magnitude_of(b));
    word sign = (magnitude_of(a) > magnitude_of(b) ? a : b) & SIGN_BIT;
    bool subtracts = (a ^ b) & SIGN_BIT;
    unrounded x = unpack_plainly(greater);
    unrounded y = unpack_plainly(lesser);

    int gap = smaller(x.exponent - y.exponent, WIDTH - 1);
    word term = y.significand << GUARD_BITS;
    term = term >> gap | (term >> gap << gap != term);
    word sum = (x.significand << GUARD_BITS) + (subtracts ? -term : term);
    int exponent = larger(x.exponent + WIDTH - LEADING_BIT - leading_zeros(sum | 1), 1 - BIAS);
    unrounded exact = {sum << (x.exponent + 1 - exponent), exponent};
    word result = round_to(exact, sign, EXPONENT_BITS, FRACTION_BITS, rounding);

    bool cancels = subtracts & (greater == lesser);
    result = pick(cancels, rounding == IR_ROUND_DOWN ? SIGN_BIT : 0, sign | result);
    word special = greater | pick((greater > INFINITE_BITS) | cancels, QUIET_NAN_BITS, 0);
    return pick(greater >= INFINITE_BITS, sign | special, result);
}

/* Only the lesser factor is normalised. If the greater is subnormal too, it matters only that the product is tiny. */
word multiply_soft_f64(word a, word b, ir_rounding rounding)
{
    enum {
        RAISE = WIDTH - 1 - FRACTION_BITS /* Puts a significand at the top of its word. */
    };
    word greater = greater_of(magnitude_of(a), magnitude_of(b));
    word lesser = lesser_of(magnitude_of(a), magnitude_of(b));
    word sign = (a ^ b) & SIGN_BIT;
    unrounded y = unpack(lesser);
    double_word product = (double_word)(greater << RAISE | SIGN_BIT) * (y.significand << (LEADING_BIT - FRACTION_BITS));
    int carry = (int)(product >> (WIDTH + LEADING_BIT));
    unrounded exact = {(word)(product >> WIDTH) << (1 - carry) | ((word)product != 0),
                       (int)(greater >> FRACTION_BITS) - BIAS + y.exponent + carry};
    word result = pick(lesser, round_to(exact, sign, EXPONENT_BITS, FRACTION_BITS, rounding), 0);
    word special = greater | pick((greater > INFINITE_BITS) | !lesser, QUIET_NAN_BITS, 0);
    return sign | pick(greater >= INFINITE_BITS, special, result);
}

enum {
    TOP_SHIFT = FRACTION_BITS + 2 - 31 /* Leaves 31 bits of a number that is less than twice a significand. */
};

/* The next digit of a quotient or root, from the top bits of its remainder. Vulkan's errors in the estimate and here
 * come to less than 2^-20 of a digit that is below 2^19. So this is the digit's integer part, or one less. */
static INLINE word next_digit(word remainder, float factor)
{
    return (uint32_t)((float)(uint32_t)remainder * factor - 0.5F);
}

/* Long division in three steps, after each of which the remainder is less than twice the divisor. */
word divide_soft_f64(word a, word b, ir_rounding rounding)
{
    enum {
        DIGIT_BITS = 18
    };
    word sign = (a ^ b) & SIGN_BIT;
    unrounded x = unpack(magnitude_of(a));
    unrounded y = unpack(magnitude_of(b));
    int doubled = x.significand < y.significand;
    float reciprocal = hardware_reciprocal((float)(uint32_t)(y.significand >> TOP_SHIFT));

    word remainder = x.significand << doubled;
    word quotient = 0;
    for (int left = FRACTION_BITS + 1; left > 0; left -= DIGIT_BITS) {
        int bits = smaller(left, DIGIT_BITS);
        word digit = next_digit(remainder >> TOP_SHIFT, reciprocal * (float)(1 << bits));
        remainder = (remainder << bits) - digit * y.significand;
        quotient = (quotient << bits) + digit;
    }
    bool inexact = (remainder != 0) & (remainder != y.significand);
    quotient += remainder >= y.significand;

    word result = round_extended(quotient, inexact, x.exponent - y.exponent - doubled, sign, rounding);
    bool is_special = (int)is_zero_or_special(magnitude_of(a)) | is_zero_or_special(magnitude_of(b));
    return sign | pick(is_special, special_quotient(magnitude_of(a), magnitude_of(b)), result);
}

/* The root has `point` bits of fraction at each step, and is less than two units short. Its remainder therefore fits in
 * a word, and can be computed with wrapping arithmetic. Each digit is one of Newton's steps, with the same slope. */
word square_root_soft_f64(word x, ir_rounding rounding)
{
    enum {
        FIRST_POINT = 17,
        DIGIT_BITS = 12
    };
    unrounded y = unpack(magnitude_of(x));
    word square = y.significand << (y.exponent & 1);
    const float unit = 1.0F / (float)(HIDDEN_BIT >> TOP_SHIFT);
    float reciprocal = hardware_reciprocal_root((float)(uint32_t)(square >> TOP_SHIFT) * unit);

    word root = next_digit(square >> TOP_SHIFT, reciprocal * (unit * (1 << FIRST_POINT)));
    word remainder = (square >> (FRACTION_BITS - 2 * FIRST_POINT)) - root * root;
    for (int point = FIRST_POINT; point <= FRACTION_BITS; point += DIGIT_BITS) {
        word digit = next_digit(remainder >> (point - FIRST_POINT), reciprocal / (1 << (FIRST_POINT + 1 - DIGIT_BITS)));
        root = (root << DIGIT_BITS) + digit;
        remainder = (square << (2 * (point + DIGIT_BITS) - FRACTION_BITS)) - root * root;
    }
    bool inexact = (remainder != 0) & (remainder != 2 * root + 1);
    root += remainder > 2 * root;
    return pick(is_zero_or_special(x), special_root(x),
                round_extended(root, inexact, y.exponent >> 1, false, rounding));
}

/* A subnormal is normalised by converting its fraction as an integer. */
word f32_to_soft_f64(uint32_t x)
{
    enum {
        F32_FRACTION_BITS = 23,
        F32_BIAS = 127,
        F32_INFINITE = 0x7f800000
    };
    uint32_t magnitude = x & INT32_MAX;
    bool is_subnormal = magnitude >> F32_FRACTION_BITS == 0;
    word normal = pick(is_subnormal, f32_bits((float)magnitude), magnitude);
    word raise = BIAS - F32_BIAS - (is_subnormal ? F32_BIAS - 1 + F32_FRACTION_BITS : 0);
    word wide = (normal << (FRACTION_BITS - F32_FRACTION_BITS)) + ((magnitude ? raise : 0) << FRACTION_BITS);
    word special = magnitude > F32_INFINITE ? QUIET_NAN_BITS : magnitude == F32_INFINITE ? INFINITE_BITS : 0;
    return (word)(x ^ magnitude) << 32 | wide | special;
}

word word_to_soft_f64(uint32_t x, int is_signed)
{
    bool negative = (is_signed != 0) & (x > INT32_MAX);
    uint32_t magnitude = negative ? -x : x;
    int exponent = 31 - __builtin_clz(magnitude | 1);
    word wide = ((word)(BIAS - 1 + exponent) << FRACTION_BITS) + ((word)magnitude << (FRACTION_BITS - exponent));
    return (word)negative << (WIDTH - 1) | pick(x, wide, 0);
}

/* PTX turns an f64 NaN into the integer that has only its top bit set. */
word soft_f64_to_integer(word x, int bits, int is_signed)
{
    bool negative = x & SIGN_BIT;
    int exponent = (int)(magnitude_of(x) >> FRACTION_BITS) - BIAS;
    word whole = (x << EXPONENT_BITS | SIGN_BIT) >> (~exponent & (WIDTH - 1));
    whole = pick(exponent < 0, 0, whole) | -(word)(exponent >= WIDTH);
    word top = (word)1 << (bits - 1);
    whole = lesser_of(whole, pick(is_signed, top - !negative, pick(negative, 0, 2 * top - 1)));
    return pick(magnitude_of(x) > INFINITE_BITS, top, negative ? -whole : whole);
}
