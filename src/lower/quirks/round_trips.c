/* The cure for QUIRK_ROUND_TRIPS. Mesa 26 turns a conversion to an integer and back into a truncation, which gives -0
 * for -0.25. An integer converts to +0, so where it may have come from a float, a select supplies that:
 *
 *     (double)(int)x    ->    n = (int)x;  n == 0 ? 0.0 : (double)n
 */
#include "ir/builder.h"
#include "lower/quirks/passes.h"

enum {
    MAX_VISITS = 64 /* Past this many values, may_come_from_float() says yes. */
};

/* Looks through what the driver may find to pass its operand on unchanged. */
static bool may_come_from_float(const ir_function *function, ir_value value, unsigned *visits)
{
    const ir_instruction *instruction = ir_at(function, value);
    if (++*visits > MAX_VISITS)
        return true;
    switch (instruction->op) {
    case IR_FLOAT_TO_SIGNED:
    case IR_FLOAT_TO_UNSIGNED:
        return true;
    case IR_LOAD:
        return instruction->mode.space == IR_SPACE_LOCAL;
    case IR_PHI:
    case IR_SELECT:
    case IR_SIGN_EXTEND:
    case IR_ZERO_EXTEND:
    case IR_TRUNCATE:
        for (uint32_t i = instruction->op == IR_SELECT; i < instruction->operand_count; i++) {
            if (may_come_from_float(function, ir_operand(function, value, i), visits))
                return true;
        }
        return false;
    default:
        return false;
    }
}

static void keep_zero_positive(ir_function *function, ir_value conversion)
{
    ir_builder builder = ir_builder_before(function, conversion);
    ir_value is_zero = ir_build_compare_constant(&builder, IR_EQUAL, ir_operand(function, conversion, 0), 0);
    ir_value zero = ir_constant(function, ir_type_of(function, conversion), 0);
    ir_replace(function, conversion, ir_build_select(&builder, is_zero, zero, ir_build_copy(&builder, conversion)));
}

static bool is_to_integer(const ir_instruction *instruction)
{
    return instruction->op == IR_FLOAT_TO_SIGNED || instruction->op == IR_FLOAT_TO_UNSIGNED;
}

bool lower_round_trips(const pass_context *pass, ir_function *function)
{
    if (pass->options->fast_math || !ir_has_any(function, is_to_integer))
        return false;
    arena *scratch = pass_scratch(pass);
    u32_array values = ir_list_backward(scratch, function);
    bool changed = false;
    array_for_each (&values, value) {
        ir_op op = ir_op_of(function, *value);
        if ((op == IR_SIGNED_TO_FLOAT || op == IR_UNSIGNED_TO_FLOAT) &&
            may_come_from_float(function, ir_operand(function, *value, 0), &(unsigned){0})) {
            keep_zero_positive(function, *value);
            changed = true;
        }
    }
    arena_destroy(scratch);
    return changed;
}
