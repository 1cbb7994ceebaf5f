/* Which bits of an integer can be set. Values are noted in an order in which operands come first; one that has not
 * been noted, as a phi's operand from a back edge has not, can have any bit set. */
#ifndef ANALYSIS_KNOWN_BITS_H
#define ANALYSIS_KNOWN_BITS_H

#include "ir/ir.h"
#include "support/bits.h"

typedef struct known_bits {
    arena *memory;
    const ir_function *function;
    ARRAY(uint64_t) zeros;
} known_bits;

void known_bits_note(known_bits *known, ir_value value);

/* Also a bound on the value, read as unsigned. */
static inline uint64_t possible_bits(const known_bits *known, ir_value value)
{
    const ir_instruction *instruction = ir_at(known->function, value);
    uint64_t all = low_mask(ir_type_bits(instruction->type));
    if (instruction->op == IR_CONSTANT)
        return instruction->immediate;
    if (instruction->op == IR_ADDRESS)
        return all & -(uint64_t)known->function->module->symbols.items[instruction->immediate].alignment;
    return value < known->zeros.count ? all & ~known->zeros.items[value] : all;
}

#endif
