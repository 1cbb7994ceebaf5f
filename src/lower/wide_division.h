/* Division of 64-bit integers, for targets without CAN_DIVIDE_UNSIGNED. */
#ifndef LOWER_WIDE_DIVISION_H
#define LOWER_WIDE_DIVISION_H

#include "ir/builder.h"

/* The quotient or remainder, as `op` says, of 64-bit integers. It is made of native operations that are defined for
 * every divisor but 0. */
ir_value build_wide_division(ir_builder *builder, ir_op op, ir_value a, ir_value b);

#endif
