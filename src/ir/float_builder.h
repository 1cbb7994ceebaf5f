/* Builds operations on the bits of floats, such as signs and NaNs. Both the lifter and the lowerings use these. */
#ifndef IR_FLOAT_BUILDER_H
#define IR_FLOAT_BUILDER_H

#include "ir/builder.h"
#include "ir/float_format.h"

ir_value ir_power_of_two(ir_function *function, ir_type type, int exponent);

/* These give the float's bits as an integer of the same width. The second clears the sign bit. */
ir_value ir_build_bits(ir_builder *builder, ir_value x);
ir_value ir_build_magnitude_bits(ir_builder *builder, ir_value x);

/* `sign` is a float or an integer of the same width. */
ir_value ir_build_copy_sign(ir_builder *builder, ir_value x, ir_value sign);

ir_value ir_build_is_nan(ir_builder *builder, ir_value x);

/* The canonical NaN if `tested` is a NaN, and otherwise `x`. */
ir_value ir_build_canonical_nan(ir_builder *builder, ir_value tested, ir_value x);

#endif
