/* The types that tests write values in. This shares no code with the library's floating point, which it judges. */
#ifndef HARNESS_NUMBER_H
#define HARNESS_NUMBER_H

#include "reader.h"

typedef enum number_kind {
    NUMBER_UNSIGNED,
    NUMBER_SIGNED,
    NUMBER_BITS,
    NUMBER_FLOAT
} number_kind;

typedef struct number_type {
    const char *name;
    unsigned size;
    number_kind kind;
    int fraction_bits;
} number_type;

/* A value passes if it is within any one of the three distances. If they are all zero, its bits must be equal. */
typedef struct tolerance {
    double ulps;
    double absolute;
    double relative;
    double outliers; /* The share of the values that may be anything. */
} tolerance;

/* NULL where there is no such type. */
const number_type *number_type_named(const char *name);

/* Returns false where the word is not a number, or does not fit the type. */
bool number_parse(const number_type *type, const char *word, uint64_t *bits);

uint64_t float_encode(const number_type *type, double value);
double float_decode(const number_type *type, uint64_t bits);

bool number_is_nan(const number_type *type, uint64_t bits);
bool number_is_close(const number_type *type, uint64_t expected, uint64_t found, const tolerance *within);
const char *number_format(arena *memory, const number_type *type, uint64_t bits);

#endif
