/* The cure for QUIRK_FLOAT_CHOICES. Mesa 25 turns a choice between the constants 1.0 and 0.0, or between -1.0 and -0.0,
 * into a conversion of the condition. It does so whatever the sign of the zero, and also for integers that have those
 * bits. So a select or phi between a one and the zero of the other sign is disguised. It chooses between the constants
 * with their lowest bits flipped, and the result is flipped back:
 *
 *     p ? 1.0 : -0.0    ->    bitcast((p ? 0x3f800001 : 0x80000001) ^ 1)
 */
#include "ir/float_builder.h"
#include "lower/quirks/passes.h"

/* Whether the values are constants whose bits, as floats, are a one and a zero of opposite signs. */
static bool is_mistaken_pair(const ir_function *function, ir_value first, ir_value second)
{
    static const ir_type floats[IR_SCALAR_COUNT] = {
        [IR_I16] = IR_F16, [IR_F16] = IR_F16, [IR_BF16] = IR_F16, [IR_I32] = IR_F32,
        [IR_F32] = IR_F32, [IR_I64] = IR_F64, [IR_F64] = IR_F64};
    const ir_instruction *a = ir_at(function, first);
    const ir_instruction *b = ir_at(function, second);
    if (a->op != IR_CONSTANT || b->op != IR_CONSTANT || !floats[a->type])
        return false;
    float_format format = format_of_type(floats[a->type]);
    bool has_zero = !(a->immediate & format_nan(format)) || !(b->immediate & format_nan(format));
    return has_zero && (a->immediate ^ b->immediate) == (format_sign(format) | format_power_of_two(format, 0));
}

static bool disguise(ir_function *function, ir_value value)
{
    ir_instruction *choice = ir_at(function, value);
    uint32_t first = choice->op == IR_SELECT;
    if ((choice->op != IR_SELECT && choice->op != IR_PHI) || choice->operand_count != first + 2 ||
        !is_mistaken_pair(function, ir_operand(function, value, first), ir_operand(function, value, first + 1)))
        return false;
    ir_builder builder = ir_builder_before(function, value);
    ir_value flipped = ir_build_copy(&builder, value);
    ir_instruction *copy = ir_at(function, flipped);
    copy->type = ir_integer_type(ir_type_bits(choice->type));
    for (uint32_t i = first; i < copy->operand_count; i++)
        copy->operands[i] = ir_constant(function, copy->type, ir_at(function, copy->operands[i])->immediate ^ 1);
    if (choice->op == IR_PHI)
        builder.before = ir_first_after_phis(function, choice->block);
    ir_replace(function, value,
               ir_build_bitcast(&builder, choice->type, ir_build_with_constant(&builder, IR_XOR, flipped, 1)));
    return true;
}

bool lower_float_choices(const pass_context *pass, ir_function *function)
{
    (void)pass;
    bool changed = false;
    ir_for_each_value (function, value)
        changed |= disguise(function, value);
    return changed;
}
