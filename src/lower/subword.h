/* A value that lies inside a larger word of memory. */
#ifndef LOWER_SUBWORD_H
#define LOWER_SUBWORD_H

#include "ir/builder.h"

typedef struct subword {
    ir_type type;
    ir_type word;
    ir_value address; /* Of the word. */
    ir_value shift;   /* IR_NO_VALUE where the value is the whole word. */
} subword;

subword subword_locate(ir_builder *builder, ir_value address, ir_type type, ir_type word);
ir_value subword_extract(ir_builder *builder, const subword *part, ir_value word);
ir_value subword_insert(ir_builder *builder, const subword *part, ir_value word, ir_value value);

#endif
