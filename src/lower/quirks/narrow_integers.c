/* The cure for QUIRK_NARROW_INTEGERS. It widens to 32 bits each 8- or 16-bit operation whose result would be wrong if
 * the rest of its register were not a proper extension:
 *
 *     sshr i16 x, 3    ->    trunc i16 (sshr i32 (sext x), 3)
 *
 * RADV widens these operations itself if it finds them uniform, because the scalar ALU works only on 32 bits. But it
 * analyses uniformity twice, and a phi of a uniform value and an undefined one counts as uniform only the second time.
 * The operation is then not widened, and shifts or compares whatever lies above its operand. */
#include "ir/builder.h"
#include "lower/quirks/passes.h"

static bool is_signed(ir_op op)
{
    return op == IR_SSHR || op == IR_SMIN || op == IR_SMAX || op == IR_SDIV || op == IR_SREM || op == IR_ABS;
}

static bool needs_word(const ir_instruction *instruction)
{
    ir_op op = instruction->op;
    return (instruction->type == IR_I8 || instruction->type == IR_I16) &&
           (is_signed(op) || op == IR_USHR || op == IR_UMIN || op == IR_UMAX || op == IR_UDIV || op == IR_UREM);
}

static ir_value widen(ir_function *function, ir_value value)
{
    ir_instruction narrow = *ir_at(function, value);
    ir_builder builder = ir_builder_before(function, value);
    ir_value words[2];
    for (uint32_t i = 0; i < narrow.operand_count; i++)
        words[i] = ir_build_resize(&builder, IR_I32, ir_operand(function, value, i), is_signed(narrow.op));
    ir_value result = ir_build(&builder, narrow.op, IR_I32, narrow.mode, words, narrow.operand_count);
    return ir_build_resize(&builder, narrow.type, result, false);
}

bool lower_narrow_integers(const pass_context *pass, ir_function *function)
{
    (void)pass;
    bool changed = false;
    ir_for_each_block (function, block) {
        ir_for_each_instruction (function, block, value) {
            if (needs_word(ir_at(function, value))) {
                ir_replace(function, value, widen(function, value));
                changed = true;
            }
        }
    }
    return changed;
}
