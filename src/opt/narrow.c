/* Narrows 64-bit arithmetic to 32 bits where only the low word of the result is demanded. CUDA compilers compute shared
 * and local addresses in 64 bits, and GPUs have no 64-bit adder.
 *
 *     %o = shl i64 %i, 2        // becomes shl i32
 *     %p = add i64 %base, %o    // becomes add i32
 *     %a = trunc i32 %p         // is removed
 */
#include "ir/builder.h"
#include "opt/passes.h"

/* Whether the low word of the result depends on the low words of the operands alone. */
static bool can_narrow(const ir_function *function, ir_value value)
{
    if (ir_type_of(function, value) != IR_I64)
        return false;
    switch (ir_op_of(function, value)) {
    case IR_PHI:
    case IR_SELECT:
    case IR_ADD:
    case IR_SUB:
    case IR_MUL:
    case IR_AND:
    case IR_OR:
    case IR_XOR:
    case IR_NOT:
    case IR_SHL:
        return true;
    default:
        return false;
    }
}

/* Finds the narrowable values whose high word is demanded. Every instruction that is neither narrowable nor a
 * truncation demands its operands in full, and the demand spreads backward from there. */
static bool *find_wide_values(arena *scratch, const ir_function *function)
{
    bool *is_wide = arena_new_array(scratch, bool, function->value_count);
    u32_array users = {0}; /* The worklist of instructions that demand their operands in full. */
    ir_for_each_value (function, value) {
        if (can_narrow(function, value) || ir_op_of(function, value) == IR_TRUNCATE)
            continue;
        for (ir_value user = value; user; user = users.count ? array_pop(&users) : IR_NO_VALUE) {
            for (uint32_t i = 0; i < ir_at(function, user)->operand_count; i++) {
                ir_value operand = ir_operand(function, user, i);
                if (can_narrow(function, operand) && !is_wide[operand]) {
                    array_push(scratch, &users, operand);
                    is_wide[operand] = true;
                }
            }
        }
    }
    return is_wide;
}

static void truncate_operands(ir_function *function, ir_value value)
{
    ir_instruction *instruction = ir_at(function, value);
    for (uint32_t i = 0; i < instruction->operand_count; i++) {
        ir_value operand = ir_operand(function, value, i);
        if (ir_type_of(function, operand) != IR_I64)
            continue;
        ir_builder builder = ir_builder_for_operand(function, value, i);
        instruction->operands[i] = ir_op_of(function, operand) == IR_UNDEFINED
                                       ? ir_undefined(function, IR_I32)
                                       : ir_build_resize(&builder, IR_I32, operand, false);
    }
}

static bool truncates_wide_value(const ir_function *function)
{
    ir_for_each_value (function, value) {
        if (ir_op_of(function, value) == IR_TRUNCATE && can_narrow(function, ir_operand(function, value, 0)))
            return true;
    }
    return false;
}

bool opt_narrow(const pass_context *pass, ir_function *function)
{
    if (!truncates_wide_value(function))
        return false;
    arena *scratch = pass_scratch(pass);
    const bool *is_wide = find_wide_values(scratch, function);
    u32_array narrowed = {0};
    ir_for_each_value (function, value) {
        if (!is_wide[value] && can_narrow(function, value)) {
            ir_at(function, value)->type = IR_I32;
            ir_at(function, value)->mode = IR_PLAIN;
            array_push(scratch, &narrowed, value);
        }
    }
    array_for_each (&narrowed, value)
        truncate_operands(function, *value);
    ir_for_each_value (function, value) {
        if (ir_op_of(function, value) == IR_TRUNCATE &&
            ir_type_of(function, ir_operand(function, value, 0)) == ir_type_of(function, value))
            ir_replace(function, value, ir_operand(function, value, 0));
    }
    arena_destroy(scratch);
    return narrowed.count;
}
