/* Lower bounds on the magnitudes of floats, which show that an operation meets no subnormal. A value has the bound e if
 * it is zero, a NaN, or at least 2^e in magnitude. */
#ifndef LOWER_FLOAT_BOUNDS_H
#define LOWER_FLOAT_BOUNDS_H

#include "ir/float_format.h"
#include "ir/ir.h"

enum {
    BOUND_OF_ZERO = 1 << 12, /* Above every exponent. */
    NO_BOUND = -(1 << 12)
};

static inline int least_normal_exponent(ir_type type)
{
    return 1 - format_bias(format_of_type(type));
}

int bound_of_constant(const ir_instruction *constant);

/* These take the bounds of the instruction's operands. The first gives that of its result. The second says whether a
 * float operation's result is the same on a device that flushes subnormals. */
int bound_of_result(const ir_function *function, ir_value value, const int *bounds);
bool bounds_rule_out_flushing(const ir_function *function, ir_value value, const int *bounds);

#endif
