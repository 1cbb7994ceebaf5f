/* Turns exits and traps into returns from the kernel. A shader cannot stop a dispatch, so a trap first records its
 * failure for the host. */
#include "ir/failure.h"
#include "lower/passes.h"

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
            ir_build_failure_report(&builder, end->mode.kind);
        end->op = IR_RETURN;
        end->mode = IR_PLAIN;
        changed = true;
    }
    return changed;
}
