/* The cure for QUIRK_FRACTIONS. Mesa 26 turns x - floor(x) into the processor's instruction for a fraction, which never
 * gives 1. For a tiny negative x the difference rounds to 1. So a floor that may be subtracted is spelled another way:
 *
 *     floor(x)    ->    -ceil(-x)
 *
 * On an f32 the negations are free modifiers. A floor that is also stored stays, as the driver takes only one that has
 * no second use. */
#include "ir/float_builder.h"
#include "lower/quirks/passes.h"

enum {
    MAY_BE_NEGATED = 1 << 0,
    IS_STORED = 1 << 1
};

static bool is_floor(const ir_instruction *instruction)
{
    return instruction->op == IR_FROUND && instruction->mode.rounding == IR_ROUND_DOWN;
}

static bool is_minus_one(const ir_instruction *x)
{
    float_format format = format_of_type(x->type);
    return x->op == IR_CONSTANT && x->immediate == (format_sign(format) | format_power_of_two(format, 0));
}

/* In a portable module, a select on `trusted_functions` lies between the floor and its uses until the driver removes
 * it. */
static unsigned kind_of_use(const pass_context *pass, const ir_function *function, ir_value user, uint32_t index)
{
    switch (ir_op_of(function, user)) {
    case IR_STORE:
        return IS_STORED;
    case IR_FNEG:
        return MAY_BE_NEGATED;
    case IR_FSUB:
        return index == 1 ? MAY_BE_NEGATED : 0;
    case IR_FMUL:
    case IR_FMA:
        return index < 2 && is_minus_one(ir_at(function, ir_operand(function, user, !index))) ? MAY_BE_NEGATED : 0;
    case IR_SELECT:
        return pass->target->floats[FLOAT_32].trusted_functions == TRAIT_UNKNOWN ? MAY_BE_NEGATED : 0;
    default:
        return 0;
    }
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
            uses[ir_operand(function, *user, i)] |= kind_of_use(pass, function, *user, i);
    }
    bool changed = false;
    array_for_each (&values, value) {
        if (is_floor(ir_at(function, *value)) && uses[*value] == MAY_BE_NEGATED) {
            use_ceiling(function, *value);
            changed = true;
        }
    }
    arena_destroy(scratch);
    return changed;
}
