/* Access to a value that lies inside a larger word of memory, for spaces and atomics that have only whole words. */
#ifndef LOWER_SUBWORD_H
#define LOWER_SUBWORD_H

#include "ir/builder.h"

typedef struct subword {
    ir_type type;
    ir_type word;
    ir_value address; /* Of the word. */
    ir_value shift;   /* The position of the value in the word, in bits. IR_NO_VALUE if it is the whole word. */
} subword;

/* Finds the word that holds the value of `type` at `address`. */
subword subword_locate(ir_builder *builder, ir_value address, ir_type type, ir_type word);

/* The value, given the contents of its word. */
ir_value subword_extract(ir_builder *builder, const subword *part, ir_value word);

/* The contents of the word, with `value` in place of the old one. */
ir_value subword_insert(ir_builder *builder, const subword *part, ir_value word, ir_value value);

#endif
