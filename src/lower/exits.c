/* Turns exits and traps into returns from the kernel. A shader cannot stop a dispatch, so a trap first records its
 * cause and its line in the services buffer (abi/services.h), and the host reports them after the launch. Only the
 * first thread to fail is recorded:
 *
 *     trap    ->    if (compare_swap(&services->failure, TRAP_NONE, cause) == TRAP_NONE)
 *                       services->line = line;
 *                   return;
 */
#include "ir/builder.h"
#include "lower/passes.h"

enum {
    FAILURE_LINE_OFFSET = 4
};

static void report(ir_builder *builder, trap_code cause)
{
    ir_function *kernel = builder->function;
    ir_mode mode = {.space = IR_SPACE_GLOBAL, .order = IR_ORDER_RELAXED, .scope = IR_SCOPE_DEVICE};
    ir_value services = ir_build_hidden(builder, HIDDEN_SERVICES, 0);
    ir_value operands[] = {services, ir_constant(kernel, IR_I32, TRAP_NONE), ir_constant(kernel, IR_I32, cause)};
    ir_value earlier = ir_build(builder, IR_COMPARE_SWAP, IR_I32, mode, operands, COUNT_OF(operands));
    ir_value is_first = ir_build_compare_constant(builder, IR_EQUAL, earlier, TRAP_NONE);
    ir_block rest = ir_open_gap(builder);
    ir_block first = ir_add_block(kernel, NULL);
    ir_build_branch(builder, is_first, first, rest);
    builder->block = first;
    ir_value address = ir_build_with_constant(builder, IR_ADD, services, FAILURE_LINE_OFFSET);
    ir_build_store(builder, mode, address, ir_constant(kernel, IR_I32, builder->location.line));
    ir_build_jump(builder, rest);
}

bool lower_exits(const pass_context *pass)
{
    ir_function *kernel = ir_kernel(pass->module);
    bool changed = false;
    ir_for_each_block (kernel, block) {
        ir_builder builder = ir_builder_before(kernel, ir_terminator(kernel, block));
        ir_instruction *end = ir_at(kernel, builder.before);
        if (end->op != IR_TRAP && end->op != IR_EXIT)
            continue;
        if (end->op == IR_TRAP)
            report(&builder, end->mode.kind);
        end->op = IR_RETURN;
        end->mode = IR_PLAIN;
        changed = true;
    }
    return changed;
}
