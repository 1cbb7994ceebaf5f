/* The rules of float_bounds.h. They rest on one fact: a float of at least 2^e, with f bits of fraction, is a multiple
 * of 2^(e - f). So is a sum of such floats, however much of it cancels. */
#include "lower/float_bounds.h"

static int lesser(int a, int b)
{
    return a < b ? a : b;
}

int bound_of_constant(const ir_instruction *constant)
{
    if (!ir_type_is_float(constant->type))
        return NO_BOUND;
    float_format format = format_of_type(constant->type);
    uint64_t magnitude = constant->immediate & format_nan(format);
    if (magnitude < format_smallest_normal(format))
        return magnitude ? NO_BOUND : BOUND_OF_ZERO;
    return (int)(magnitude >> format.fraction_bits) - format_bias(format);
}

/* The bound of an operand that is a constant other than zero, or NO_BOUND. */
static int nonzero_bound(const ir_function *function, ir_value value, uint32_t index)
{
    const ir_instruction *operand = ir_at(function, ir_operand(function, value, index));
    int bound = operand->op == IR_CONSTANT ? bound_of_constant(operand) : NO_BOUND;
    return bound == BOUND_OF_ZERO ? NO_BOUND : bound;
}

static int either_nonzero_bound(const ir_function *function, ir_value value)
{
    int first = nonzero_bound(function, value, 0);
    return first == NO_BOUND ? nonzero_bound(function, value, 1) : first;
}

static int bound_of_product(const int *bounds)
{
    return bounds[0] == NO_BOUND || bounds[1] == NO_BOUND ? NO_BOUND : lesser(bounds[0] + bounds[1], BOUND_OF_ZERO);
}

/* A term or product that cancels an addend is at least half of it. */
static int unclamped_bound(const ir_function *function, ir_value value, const int *bounds)
{
    int fraction_bits = format_of_type(ir_type_of(function, value)).fraction_bits;
    switch (ir_op_of(function, value)) {
    case IR_FADD:
    case IR_FSUB: {
        int term = either_nonzero_bound(function, value);
        return term == NO_BOUND ? lesser(bounds[0], bounds[1]) - fraction_bits : term - 1 - fraction_bits;
    }
    case IR_FMUL:
        return bound_of_product(bounds);
    case IR_FMA: {
        int after_cancelling = bounds[2] - 2 - 2 * fraction_bits;
        bool may_add_zero = nonzero_bound(function, value, 2) == NO_BOUND;
        return may_add_zero ? lesser(bound_of_product(bounds), after_cancelling) : after_cancelling;
    }
    case IR_FMIN:
    case IR_FMAX:
        return lesser(bounds[0], bounds[1]);
    case IR_SELECT:
        return lesser(bounds[1], bounds[2]);
    case IR_FNEG:
    case IR_FABS:
        return bounds[0];
    case IR_FCONVERT: {
        ir_type source = ir_type_of(function, ir_operand(function, value, 0));
        int least = least_normal_exponent(source) - format_of_type(source).fraction_bits;
        return bounds[0] > least ? bounds[0] : least;
    }
    case IR_FROUND:
    case IR_SIGNED_TO_FLOAT:
    case IR_UNSIGNED_TO_FLOAT:
        return 0;
    default:
        return NO_BOUND;
    }
}

int bound_of_result(const ir_function *function, ir_value value, const int *bounds)
{
    ir_type type = ir_type_of(function, value);
    if (!ir_type_is_float(type) || ir_type_lanes(type) != 1)
        return NO_BOUND;
    int bound = unclamped_bound(function, value, bounds);
    return bound < least_normal_exponent(type) ? NO_BOUND : bound;
}

bool bounds_rule_out_flushing(const ir_function *function, ir_value value, const int *bounds)
{
    const ir_instruction *instruction = ir_at(function, value);
    ir_type source = ir_type_of(function, ir_operand(function, value, 0));
    int least = least_normal_exponent(source);
    bool is_sum = instruction->op == IR_FADD || instruction->op == IR_FSUB;
    /* A subnormal does not change a sum of whose last place it is under a quarter. */
    if (is_sum && either_nonzero_bound(function, value) >= least + 2 + format_of_type(source).fraction_bits)
        return true;
    for (uint32_t i = 0; i < instruction->operand_count; i++) {
        if (bounds[i] < least)
            return false;
    }
    return instruction->op == IR_FCOMPARE || bound_of_result(function, value, bounds) != NO_BOUND;
}
