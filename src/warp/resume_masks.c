/* Lowers the gotos and joins of masked regions (goto_join.c). Each resume mask becomes a predicate variable in every
 * thread, which a driver keeps as a mask of lanes. It starts false:
 *
 *     goto #n            =>    resume_n = true
 *     active = join #n   =>    active = resume_n;  resume_n = false
 */
#include "warp/passes.h"

#include "ir/builder.h"
#include "ir/ssa.h"

static bool is_join(const ir_instruction *instruction)
{
    return instruction->op == IR_JOIN;
}

bool lower_resume_masks(const pass_context *pass)
{
    ir_function *function = ir_kernel(pass->module);
    if (!ir_has_any(function, is_join))
        return false;
    uint32_t first = function->variables.count;
    ir_value clear = ir_constant(function, IR_PRED, false);
    ir_for_each_value (function, value) {
        const ir_instruction *instruction = ir_at(function, value);
        if (instruction->op != IR_GOTO && instruction->op != IR_JOIN)
            continue;
        uint32_t mask = first + (uint32_t)instruction->immediate;
        while (function->variables.count <= mask) {
            ir_builder entry = ir_builder_before(function, ir_block_at(function, IR_ENTRY_BLOCK)->first);
            ir_build_set(&entry, ir_add_variable(function, IR_PRED, "resume"), clear);
        }
        ir_builder builder = ir_builder_before(function, value);
        ir_value is_parked = instruction->op == IR_JOIN ? ir_build_get(&builder, mask) : IR_NO_VALUE;
        ir_build_set(&builder, mask, is_parked ? clear : ir_constant(function, IR_PRED, true));
        if (is_parked)
            ir_replace(function, value, is_parked);
        else
            ir_remove(function, value);
    }
    return ir_promote_variables(function);
}
