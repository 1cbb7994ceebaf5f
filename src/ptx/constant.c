/* Numeric literals, and their conversion to the type of the place where they are used (PTX ISA, "Constants"). */
#include "ir/evaluate.h"
#include "ptx/parser.h"
#include "support/bits.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    NOT_A_DIGIT = 16,
    MAX_DECIMAL_LENGTH = 1200, /* Enough to write any double exactly. */
    EXPONENT_ROOM = 32,
    MAX_EXPONENT = 100000
};

static unsigned digit_value(char c)
{
    if (c >= '0' && c <= '9')
        return (unsigned)(c - '0');
    return (c | ' ') >= 'a' && (c | ' ') <= 'f' ? (unsigned)((c | ' ') - 'a') + 10 : NOT_A_DIGIT;
}

static noreturn void fail_malformed(const ptx_lexer *lexer)
{
    ptx_fail(lexer, lexer->token.location, "'%.*s' is not a number", PTX_WORD_ARGUMENTS(lexer->token.word));
}

static uint64_t read_digits(const ptx_lexer *lexer, const char *digits, const char *end, unsigned base)
{
    if (digits == end)
        fail_malformed(lexer);
    uint64_t value = 0;
    for (; digits < end; digits++) {
        if (digit_value(*digits) >= base)
            fail_malformed(lexer);
        if (__builtin_mul_overflow(value, base, &value) || __builtin_add_overflow(value, digit_value(*digits), &value))
            ptx_fail(lexer, lexer->token.location, "'%.*s' does not fit in 64 bits",
                     PTX_WORD_ARGUMENTS(lexer->token.word));
    }
    return value;
}

/* strtod() expects the decimal point of the application's locale, so the number is rewritten without one: 1.5e3 becomes
 * 15e2. */
static uint64_t read_decimal(const ptx_lexer *lexer)
{
    ptx_word word = lexer->token.word;
    if (word.length > MAX_DECIMAL_LENGTH)
        ptx_fail(lexer, lexer->token.location, "a number may have at most %d digits", MAX_DECIMAL_LENGTH);
    char digits[MAX_DECIMAL_LENGTH + EXPONENT_ROOM];
    size_t count = 0;
    long exponent = 0;
    bool in_fraction = false;
    const char *cursor = word.text;
    const char *end = word.text + word.length;
    for (; cursor < end && (*cursor | ' ') != 'e'; cursor++) {
        if (*cursor == '.') {
            in_fraction = true;
            continue;
        }
        if (digit_value(*cursor) >= 10)
            fail_malformed(lexer);
        digits[count++] = *cursor;
        exponent -= in_fraction;
    }
    if (cursor < end) {
        bool is_negative = cursor[1] == '-';
        cursor += is_negative || cursor[1] == '+' ? 2 : 1;
        long written = (long)min_u64(read_digits(lexer, cursor, end, 10), MAX_EXPONENT);
        exponent += is_negative ? -written : written;
    }
    snprintf(digits + count, EXPONENT_ROOM, "e%ld", exponent);
    double value = strtod(digits, NULL);
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static ptx_constant read_number(const ptx_lexer *lexer)
{
    ptx_word word = lexer->token.word;
    const char *end = word.text + word.length;
    int prefix = word.length > 1 && word.text[0] == '0' ? word.text[1] | ' ' : 0;
    if (prefix == 'f' || prefix == 'd') {
        if (word.length - 2 != (prefix == 'f' ? 8 : 16))
            fail_malformed(lexer);
        return (ptx_constant){prefix == 'f' ? PTX_CONSTANT_SINGLE : PTX_CONSTANT_DOUBLE,
                              read_digits(lexer, word.text + 2, end, 16)};
    }
    bool has_prefix = prefix == 'x' || prefix == 'b';
    for (const char *cursor = word.text; !has_prefix && cursor < end; cursor++) {
        if (*cursor == '.' || (*cursor | ' ') == 'e')
            return (ptx_constant){PTX_CONSTANT_DOUBLE, read_decimal(lexer)};
    }
    bool has_suffix = (end[-1] | ' ') == 'u';
    unsigned base = prefix == 'x' ? 16 : prefix == 'b' ? 2 : prefix ? 8 : 10;
    uint64_t value = read_digits(lexer, word.text + (has_prefix ? 2 : 0), end - has_suffix, base);
    return (ptx_constant){has_suffix || value > INT64_MAX ? PTX_CONSTANT_UNSIGNED : PTX_CONSTANT_SIGNED, value};
}

ptx_constant ptx_parse_number(ptx_lexer *lexer)
{
    ptx_constant number = {PTX_CONSTANT_SIGNED, WARP_SIZE};
    if (lexer->token.kind == PTX_TOKEN_NUMBER)
        number = read_number(lexer);
    else if (lexer->token.kind != PTX_TOKEN_NAME || !ptx_word_is(lexer->token.word, "WARP_SZ"))
        ptx_fail_expecting(lexer, "a number");
    ptx_advance(lexer);
    return number;
}

uint32_t ptx_parse_count(ptx_lexer *lexer, const char *what, uint32_t lowest, uint32_t highest)
{
    source_location location = lexer->token.location;
    ptx_constant count = ptx_parse_number(lexer);
    if (count.kind > PTX_CONSTANT_UNSIGNED || count.bits < lowest || count.bits > highest)
        ptx_fail(lexer, location, "%s must be a whole number from %u to %u", what, lowest, highest);
    return (uint32_t)count.bits;
}

bool ptx_constant_bits(ptx_constant constant, ptx_type type, uint64_t *bits)
{
    ptx_category category = ptx_type_category(type);
    unsigned width = ptx_type_bits(type);
    if (constant.kind <= PTX_CONSTANT_UNSIGNED) {
        *bits = type == PTX_PRED ? constant.bits != 0 : constant.bits & low_mask(width);
        return category != PTX_FLOAT || ptx_type_in(type, PTX_HALF_TYPES);
    }
    ir_type from = constant.kind == PTX_CONSTANT_SINGLE ? IR_F32 : IR_F64;
    ir_type to = ptx_ir_type(type);
    if (category == PTX_BITS && (width == 32 || width == 64))
        to = width == 32 ? IR_F32 : IR_F64;
    if (!ir_type_is_float(to))
        return false;
    ir_instruction convert = {.op = IR_FCONVERT, .type = to, .mode.rounding = IR_ROUND_NEAREST, .operand_count = 1};
    *bits = from == to ? constant.bits : ir_evaluate_float(&convert, from, &constant.bits);
    return true;
}
