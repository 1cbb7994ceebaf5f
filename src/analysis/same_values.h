/* Structural equality of values, for code in which values may not have been numbered. */
#ifndef ANALYSIS_SAME_VALUES_H
#define ANALYSIS_SAME_VALUES_H

#include "ir/ir.h"

static inline bool is_parameter_load(const ir_instruction *instruction)
{
    return instruction->op == IR_LOAD && instruction->mode.space == IR_SPACE_PARAM;
}

/* Whether two values are computed in the same way from the same things. Unoptimised code repeats itself. */
bool values_are_same(const ir_function *function, ir_value a, ir_value b);

#endif
