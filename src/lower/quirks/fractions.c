/* The cure for QUIRK_FRACTIONS. Mesa 26 turns x - floor(x) into the processor's instruction for a fraction, which never
 * gives 1. For a tiny negative x the difference rounds to 1. So a floor that may be subtracted is spelled another way:
 *
 *     floor(x)    ->    -ceil(-x)
 *
 * The negations are free modifiers of float instructions. A store would pay for one, but the driver leaves a floor
 * alone that has a second use. */
#include "ir/builder.h"
#include "lower/quirks/passes.h"

enum {
    MAY_BE_SUBTRACTED = 1 << 0,
    IS_STORED = 1 << 1
};

static bool is_floor(const ir_instruction *instruction)
{
    return instruction->op == IR_FROUND && instruction->mode.rounding == IR_ROUND_DOWN;
}

/* A select counts, because the driver removes those that a specialization constant decides. */
static unsigned kind_of_use(ir_op user)
{
    if ((user >= IR_FADD && user <= IR_FMA) || user == IR_FNEG || user == IR_SELECT)
        return MAY_BE_SUBTRACTED;
    return user == IR_STORE ? IS_STORED : 0;
}

static void use_ceiling(ir_function *function, ir_value floor)
{
    ir_builder builder = ir_builder_before(function, floor);
    ir_type type = ir_type_of(function, floor);
    ir_mode negation = {.flags = ir_at(function, floor)->mode.flags, .rounding = IR_ROUND_NEAREST};
    ir_mode upward = {.flags = negation.flags, .rounding = IR_ROUND_UP};
    ir_value x = ir_build(&builder, IR_FNEG, type, negation, IR_OPERANDS(ir_operand(function, floor, 0)));
    x = ir_build(&builder, IR_FROUND, type, upward, &x, 1);
    ir_replace(function, floor, ir_build(&builder, IR_FNEG, type, negation, &x, 1));
}

bool lower_fractions(const pass_context *pass, ir_function *function)
{
    if (pass->options->fast_math || !ir_has_any(function, is_floor))
        return false;
    arena *scratch = pass_scratch(pass);
    u32_array values = ir_list_backward(scratch, function);
    uint8_t *uses = arena_new_array(scratch, uint8_t, function->value_count);
    array_for_each (&values, user) {
        for (uint32_t i = 0; i < ir_at(function, *user)->operand_count; i++)
            uses[ir_operand(function, *user, i)] |= kind_of_use(ir_op_of(function, *user));
    }
    bool changed = false;
    array_for_each (&values, value) {
        if (is_floor(ir_at(function, *value)) && uses[*value] == MAY_BE_SUBTRACTED) {
            use_ceiling(function, *value);
            changed = true;
        }
    }
    arena_destroy(scratch);
    return changed;
}
