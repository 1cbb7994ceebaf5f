/* Collects what the runtime must know of a kernel before it is lowered, so that the runtime never has to read the
 * IR. */
#include "compiler/compile.h"

#include "ir/evaluate.h"

static bool computes_with_floats(const ir_instruction *instruction)
{
    return ir_op_is_float(instruction->op) || instruction->op == IR_MATRIX_PRODUCT ||
           (instruction->op == IR_ATOMIC && instruction->mode.kind == IR_ATOMIC_FADD);
}

static bool reads_other_blocks(const ir_instruction *instruction)
{
    return ir_is_strong_read(instruction) && ir_may_poll(instruction) &&
           (instruction->mode.space == IR_SPACE_GLOBAL || instruction->mode.space == IR_SPACE_GENERIC);
}

/* An atomic whose result is not used only writes. After a fence, any read may be a poll. */
static bool may_poll_other_blocks(const ir_function *function, ir_value value)
{
    const ir_instruction *instruction = ir_at(function, value);
    for (uint32_t i = 0; i < instruction->operand_count; i++) {
        if (reads_other_blocks(ir_at(function, ir_operand(function, value, i))))
            return true;
    }
    return instruction->op == IR_FENCE && ir_may_poll(instruction);
}

kernel_survey compile_survey(const compilation *job)
{
    kernel_survey found = {0};
    ir_for_each_function (job->module, function) {
        ir_for_each_value (function, value) {
            const ir_instruction *instruction = ir_at(function, value);
            ir_op op = instruction->op;
            if (op == IR_TRAP || op == IR_SURFACE || op == IR_CALL_INDIRECT)
                array_push(job->memory, &found.traps, instruction->location);
            found.uses_floats = found.uses_floats || computes_with_floats(instruction);
            found.uses_variables |= op == IR_HIDDEN && instruction->mode.kind == HIDDEN_VARIABLES;
            found.reads_smid |= op == IR_SPECIAL && instruction->mode.kind == IR_SPECIAL_MULTIPROCESSOR_ID;
            if (op == IR_SPECIAL && instruction->mode.kind == IR_SPECIAL_THREAD_ID)
                found.thread_axes |= 1U << instruction->immediate;
            found.may_wait_for_blocks |= may_poll_other_blocks(function, value);
            found.uses_services |= op == IR_SURFACE || (op == IR_HIDDEN && instruction->mode.kind == HIDDEN_SERVICES);
        }
    }
    array_for_each (&job->module->symbols, symbol)
        found.uses_variables |= symbol->space == IR_SPACE_GLOBAL;
    return found;
}
