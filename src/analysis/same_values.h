/* Structural equality of values, for passes that cannot count on value numbering having run. Unoptimised PTX computes
 * the same thing again each time that it needs it:
 *
 *     %a = add i32 %base, 4
 *     %b = add i32 %base, 4    // the same as %a
 */
#ifndef ANALYSIS_SAME_VALUES_H
#define ANALYSIS_SAME_VALUES_H

#include "ir/ir.h"

static inline bool is_parameter_load(const ir_instruction *instruction)
{
    return instruction->op == IR_LOAD && instruction->mode.space == IR_SPACE_PARAM;
}

/* Whether two values apply the same pure operations to the same operands. False means only "not known to be equal". */
bool values_are_same(const ir_function *function, ir_value a, ir_value b);

#endif
