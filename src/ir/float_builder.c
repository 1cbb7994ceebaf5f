/* The builders of float_builder.h. They take their masks from float_format.h, and so work for every float type. */
#include "ir/float_builder.h"

static float_format format_of(const ir_builder *builder, ir_value x)
{
    return format_of_type(ir_type_of(builder->function, x));
}

ir_value ir_power_of_two(ir_function *function, ir_type type, int exponent)
{
    return ir_constant(function, type, format_power_of_two(format_of_type(type), exponent));
}

ir_value ir_build_bits(ir_builder *builder, ir_value x)
{
    return ir_build_bitcast(builder, ir_integer_type(ir_type_bits(ir_type_of(builder->function, x))), x);
}

ir_value ir_build_magnitude_bits(ir_builder *builder, ir_value x)
{
    return ir_build_with_constant(builder, IR_AND, ir_build_bits(builder, x), format_nan(format_of(builder, x)));
}

ir_value ir_build_copy_sign(ir_builder *builder, ir_value x, ir_value sign)
{
    ir_value magnitude = ir_build_magnitude_bits(builder, x);
    sign = ir_build_with_constant(builder, IR_AND, ir_build_bits(builder, sign), format_sign(format_of(builder, x)));
    return ir_build_bitcast(builder, ir_type_of(builder->function, x),
                            ir_build_binary(builder, IR_OR, magnitude, sign));
}

ir_value ir_build_is_nan(ir_builder *builder, ir_value x)
{
    return ir_build_compare(builder, IR_UNORDERED, x, x);
}

ir_value ir_build_canonical_nan(ir_builder *builder, ir_value tested, ir_value x)
{
    ir_value nan = ir_constant(builder->function, ir_type_of(builder->function, x), format_nan(format_of(builder, x)));
    return ir_build_select(builder, ir_build_is_nan(builder, tested), nan, x);
}
