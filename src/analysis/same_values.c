/* Compares two expression trees to a fixed depth. A load of a kernel's parameter counts as pure, as nothing writes
 * there. */
#include "analysis/same_values.h"

enum {
    MAX_DEPTH = 8
};

static bool are_equal(const ir_function *function, ir_value a, ir_value b, unsigned depth)
{
    const ir_instruction *left = ir_at(function, a);
    const ir_instruction *right = ir_at(function, b);
    bool is_repeatable =
        is_parameter_load(left) ? is_parameter_load(right) : ir_is_pure(function, a) && left->op != IR_PHI;
    bool equal = depth && is_repeatable && left->op == right->op && left->type == right->type &&
                 ir_same_mode(left->mode, right->mode) && left->immediate == right->immediate &&
                 left->operand_count == right->operand_count;
    for (uint32_t i = 0; a != b && equal && i < left->operand_count; i++)
        equal = are_equal(function, ir_operand(function, a, i), ir_operand(function, b, i), depth - 1);
    return a == b || equal;
}

bool values_are_same(const ir_function *function, ir_value a, ir_value b)
{
    return are_equal(function, a, b, MAX_DEPTH);
}
