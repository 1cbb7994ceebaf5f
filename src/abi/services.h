/* Services: the buffers through which a kernel reports a failure, calls printf and allocates from the heap. Both the
 * host and the builtins in shaders/builtins/ compile this file, and its layouts are part of the module ABI. */
#ifndef ABI_SERVICES_H
#define ABI_SERVICES_H

#include <stdint.h>

/* Why a kernel trapped. */
typedef enum trap_code {
    TRAP_NONE = 0,
    TRAP_INSTRUCTION = 1,
    TRAP_STACK_OVERFLOW = 2,
    TRAP_BAD_CALL = 3,
    TRAP_OUTSIDE_SURFACE = 16,
    TRAP_PART_OF_TEXEL = 17
} trap_code;

/* Failures that builtins report. The lower numbers are those of trap_code. */
enum {
    SERVICES_FAILED_ASSERTION = 256,
    SERVICES_BAD_FREE = 257
};

typedef enum assertion_text {
    ASSERTION_EXPRESSION,
    ASSERTION_FILE,
    ASSERTION_FUNCTION,
    ASSERTION_TEXT_COUNT
} assertion_text;

enum {
    ASSERTION_TEXT_BYTES = 256
};

/* What HIDDEN_SERVICES points at. The host zeroes all but the two addresses. */
typedef struct kernel_services {
    uint32_t failure; /* The code of the first failure, or 0. Threads set it by compare-and-swap. */
    uint32_t line;    /* The line in the PTX, or for an assertion the line in its source file. */
    uint64_t log;     /* The address of a printf_log, for SERVICE_PRINTF. */
    uint64_t heap;    /* The address of a heap_control, for SERVICE_HEAP. */
    uint64_t zero;    /* Stands in for the arguments of a printf that has none. */
    uint32_t block[3];
    uint32_t thread[3];
    char assertion[ASSERTION_TEXT_COUNT][ASSERTION_TEXT_BYTES]; /* Each is truncated to fit, and ends with a NUL. */
} kernel_services;

/* The header of the printf buffer. It is followed by `capacity` bytes of records, and one spare word.
 *
 * Each call of printf writes one record. That starts with a word that holds the record's size, including its padding to
 * a multiple of four bytes. Then comes the format with its NUL. Each argument is embedded in the format, unaligned,
 * just after the character that consumes it:
 *
 *     printf("x=%d!", 7)    =>    size, 'x', '=', '%', 'd', 7 in four bytes, '!', NUL
 *
 * A string argument is one byte, which is 0 for a null pointer. Unless it is 0, the text follows, with a NUL. */
typedef struct printf_log {
    uint32_t capacity;
    uint32_t used;    /* May exceed the capacity. The first record that did not fit then has the size 0. */
    uint32_t dropped; /* Calls that did not fit. */
} printf_log;

enum {
    PRINTF_MAX_RECORD_BYTES = 64 * 1024
};

/* The header of the heap, which malloc hands out in granules of HEAP_GRANULE_BYTES. It is followed by a bitmap, with a
 * set bit for each granule that is in use. */
typedef struct heap_control {
    uint64_t first_granule; /* The address of granule 0. */
    uint32_t granule_count; /* A multiple of 32. */
    uint32_t granules_used;
    uint32_t cursor; /* Where the next search starts, modulo the count. */
    uint32_t unused;
} heap_control;

enum {
    HEAP_GRANULE_BYTES = 16, /* Also malloc's alignment. */
    HEAP_GRANULES_PER_WORD = 32
};

/* A state machine that finds the arguments of a printf format. The device uses it to pack a record and the host to
 * unpack it, so they agree even on a malformed format. It starts zeroed, and format_scan() feeds it one character at a
 * time. */
typedef struct format_scanner {
    uint32_t in_conversion;
    uint32_t is_wide;
    uint32_t has_precision;
    uint32_t precision; /* For a `*`, the caller stores the argument here. A negative one means no precision. */
} format_scanner;

/* The kind of argument that a character of the format consumes. The values of the first three are sizes in bytes. */
typedef enum format_argument {
    FORMAT_NOTHING = 0,
    FORMAT_WORD = 4,
    FORMAT_DOUBLE_WORD = 8,
    FORMAT_STRING
} format_argument;

#define FORMAT_LETTER(letter) (UINT32_C(1) << ((letter)&31))

static inline uint32_t format_letter_bit(uint32_t character)
{
    return (character | 0x20) - 'a' < 26 ? FORMAT_LETTER(character) : 0;
}

static inline format_argument format_scan(format_scanner *scanner, uint32_t character)
{
    const uint32_t wide = FORMAT_LETTER('l') | FORMAT_LETTER('j') | FORMAT_LETTER('z') | FORMAT_LETTER('t');
    const uint32_t double_words = FORMAT_LETTER('a') | FORMAT_LETTER('e') | FORMAT_LETTER('f') | FORMAT_LETTER('g') |
                                  FORMAT_LETTER('p') | FORMAT_LETTER('n');
    const uint32_t integers =
        FORMAT_LETTER('d') | FORMAT_LETTER('i') | FORMAT_LETTER('o') | FORMAT_LETTER('u') | FORMAT_LETTER('x');
    if (!scanner->in_conversion) {
        *scanner = (format_scanner){.in_conversion = character == '%'};
        return FORMAT_NOTHING;
    }
    uint32_t letter = format_letter_bit(character);
    uint32_t is_digit = character - '0' < 10;
    scanner->has_precision |= character == '.';
    scanner->is_wide |= letter & wide;
    if (is_digit && scanner->has_precision)
        scanner->precision = scanner->precision * 10 + (character - '0');
    scanner->in_conversion = is_digit || (letter & (wide | FORMAT_LETTER('h'))) || character == '.' ||
                             character == '*' || character == '-' || character == '+' || character == ' ' ||
                             character == '#';
    if (character == 's')
        return FORMAT_STRING;
    if (letter & (scanner->is_wide ? double_words | integers : double_words))
        return FORMAT_DOUBLE_WORD;
    return character == '*' || character == 'c' || (letter & integers) ? FORMAT_WORD : FORMAT_NOTHING;
}

#endif
