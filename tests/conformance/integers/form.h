/* One instruction with all its modifiers, and what the PTX manual says that it computes. The oracles read the
 * instruction's text for themselves, and share no code with the translator. */
#ifndef TESTS_INTEGERS_FORM_H
#define TESTS_INTEGERS_FORM_H

#include <stdbool.h>
#include <stdint.h>

__extension__ typedef __int128 wide;
__extension__ typedef unsigned __int128 unsigned_wide;

enum {
    SOURCE_COUNT = 4, /* %a, %b, %c and %e. */
    MAX_FORM_TYPES = 3,
    FORM_CAPACITY = 96
};

typedef struct form_type {
    char kind; /* b, u, s, f or p. */
    unsigned bits;
} form_type;

typedef struct form form;

typedef struct outcome {
    wide value; /* Only the bits of the destination %d count. */
    bool flag;  /* The second destination %q, or the carry. */
} outcome;

/* The sources are zero-extended from their registers. */
typedef outcome oracle(const form *instruction, const uint64_t *sources);

/* In a pattern, <a|b> makes a form for each choice, [a|b] takes one choice that changes from form to form, and a slash
 * stands for '|'. The widths are those of %d and each source: T and S for the first and second type, W for twice the
 * first, w and h for 32 and 16 bits, p for a predicate, n for a word below 32, and k for the carry or borrow. */
typedef struct form_family {
    const char *pattern;
    const char *widths;
    oracle *compute;
} form_family;

/* Both end with a zeroed family. */
extern const form_family integer_families[];
extern const form_family video_families[];

struct form {
    const form_family *family;
    char text[FORM_CAPACITY];
    form_type types[MAX_FORM_TYPES];
};

/* Form number `index` of a family, if it has that many. */
bool form_at(const form_family *family, unsigned index, form *found);

/* The width of a register: 0 is %d, and the sources follow. */
unsigned form_register_bits(const form *instruction, unsigned index);

/* Whether the text holds this, as in ".sat" or "-%c". */
bool form_has(const form *instruction, const char *part);

bool form_is(const form *instruction, const char *opcode_prefix);

/* The low bits of a value, as a number of that type. */
wide as_number(uint64_t value, form_type type);

wide clamp_to(wide value, form_type type);

/* By the comparison that the form names. */
bool form_compares(const form *instruction, wide a, wide b);

#endif
