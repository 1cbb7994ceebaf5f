/* The cure for QUIRK_WRAPPING_LOOPS. It marks a loop IR_NO_UNROLL if its counter starts at an unknown value and is
 * compared, unsigned, with a constant. Mesa 26 bounds the trip count of such a loop as if the counter started at zero,
 * and drops the iterations past that bound. That is wrong if the counter wraps, and LLVM makes counters that do:
 *
 *     for (i = tid; i < 324; i += 256)    // LLVM starts the counter at tid - 256
 *
 * The function is structured, so a loop's header is a block with a continue target. */
#include "lower/quirks/passes.h"

static bool is_unsigned_order(const ir_instruction *instruction)
{
    unsigned condition = instruction->mode.kind;
    return instruction->op == IR_COMPARE && !(condition & IR_SIGNED) &&
           !(condition & IR_LESS) != !(condition & IR_GREATER);
}

/* If the value is a phi in a loop's header that does not start at a constant, marks that loop and returns true. */
static bool keep_rolled_if_counter(const ir_function *function, ir_value value)
{
    const ir_instruction *phi = ir_at(function, value);
    if (phi->op != IR_PHI || ir_block_at(function, phi->block)->continue_target == IR_NO_BLOCK)
        return false;
    bool starts_at_constant = true;
    for (uint32_t i = 0; i < phi->operand_count; i++) {
        if (ir_predecessor(function, phi->block, i) < phi->block)
            starts_at_constant &= ir_is_constant(function, ir_operand(function, value, i));
    }
    if (!starts_at_constant)
        ir_at(function, ir_terminator(function, phi->block))->mode.flags |= IR_NO_UNROLL;
    return !starts_at_constant;
}

/* The comparison may be of the counter itself or of its next value. */
static bool keep_rolled(const ir_function *function, ir_value compared)
{
    if (ir_op_of(function, compared) == IR_PHI)
        return keep_rolled_if_counter(function, compared);
    bool changed = false;
    for (uint32_t i = 0; i < ir_at(function, compared)->operand_count && ir_is_pure(function, compared); i++)
        changed |= keep_rolled_if_counter(function, ir_operand(function, compared, i));
    return changed;
}

bool lower_wrapping_loops(const pass_context *pass, ir_function *function)
{
    (void)pass;
    bool changed = false;
    ir_for_each_value (function, value) {
        for (uint32_t side = 0; side < 2 && is_unsigned_order(ir_at(function, value)); side++) {
            if (ir_is_constant(function, ir_operand(function, value, side)))
                changed |= keep_rolled(function, ir_operand(function, value, 1 - side));
        }
    }
    return changed;
}
