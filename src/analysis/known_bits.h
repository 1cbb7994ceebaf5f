/* Which bits of an integer can be set. Values are noted in an order in which operands come first; one that has not
 * been noted, as a phi's operand from a back edge has not, can have any bit set. */
#ifndef ANALYSIS_KNOWN_BITS_H
#define ANALYSIS_KNOWN_BITS_H

#include "ir/ir.h"

typedef struct known_bits {
    arena *memory;
    const ir_function *function;
    ARRAY(uint64_t) zeros;
} known_bits;

void known_bits_note(known_bits *known, ir_value value);

/* Also a bound on the value, read as unsigned. */
uint64_t possible_bits(const known_bits *known, ir_value value);

#endif
