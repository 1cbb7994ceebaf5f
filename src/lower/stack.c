/* Lowers the stack, which recursive functions and alloca use. It becomes a local symbol of the size that the options
 * give, and its top becomes an SSA value. Each move of the top is checked, unless it is marked IR_NATIVE:
 *
 *     set_stack_top p    ->    top = p;  if (p - stack > size) trap;
 */
#include "ir/builder.h"
#include "ir/ssa.h"
#include "lower/passes.h"

enum {
    STACK_ALIGNMENT = 16
};

static void check_limit(ir_builder *builder, ir_value top, ir_value bottom, uint32_t size)
{
    ir_value overflows =
        ir_build_compare_constant(builder, IR_GREATER, ir_build_binary(builder, IR_SUB, top, bottom), size);
    ir_block rest = ir_open_gap(builder);
    ir_block overflow = ir_add_block(builder->function, NULL);
    ir_build_branch(builder, overflows, overflow, rest);
    builder->block = overflow;
    ir_build(builder, IR_TRAP, IR_VOID, (ir_mode){.kind = TRAP_STACK_OVERFLOW}, NULL, 0);
}

static bool uses_stack(const ir_function *kernel)
{
    ir_for_each_value (kernel, value) {
        if (ir_op_of(kernel, value) == IR_STACK_TOP || ir_op_of(kernel, value) == IR_SET_STACK_TOP)
            return true;
    }
    return false;
}

bool lower_stack(const pass_context *pass)
{
    ir_function *kernel = ir_kernel(pass->module);
    if (!uses_stack(kernel))
        return false;
    ir_symbol stack = {"stack",         kernel->location,      IR_SPACE_LOCAL, pass->options->stack_bytes,
                       STACK_ALIGNMENT, .owner = kernel->index};
    ir_value bottom = ir_address(kernel, ir_add_symbol(pass->module, stack));
    uint32_t top = ir_add_variable(kernel, IR_I32, "stack_top");
    ir_builder builder = ir_builder_before(kernel, ir_block_at(kernel, IR_ENTRY_BLOCK)->first);
    ir_build_set(&builder, top, bottom);
    arena *scratch = pass_scratch(pass);
    u32_array values = ir_list_backward(scratch, kernel);
    array_for_each (&values, value) {
        builder = ir_builder_before(kernel, *value);
        if (ir_op_of(kernel, *value) == IR_STACK_TOP) {
            ir_replace(kernel, *value, ir_build_get(&builder, top));
        } else if (ir_op_of(kernel, *value) == IR_SET_STACK_TOP) {
            ir_build_set(&builder, top, ir_operand(kernel, *value, 0));
            if (!(ir_at(kernel, *value)->mode.flags & IR_NATIVE))
                check_limit(&builder, ir_operand(kernel, *value, 0), bottom, pass->options->stack_bytes);
            ir_remove(kernel, *value);
        }
    }
    arena_destroy(scratch);
    ir_promote_variables(kernel);
    return true;
}
