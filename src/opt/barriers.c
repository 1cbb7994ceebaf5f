/* PTX's barriers order global memory too, and a driver makes every load after such a barrier bypass its first cache.
 * Most kernels write global memory only at their end, so this narrows each barrier that no global write can precede. */
#include "opt/passes.h"

#include "analysis/forward_flow.h"
#include "ir/matrix.h"

/* Each holds the bits of the one before, so that a union gives the later of two. */
typedef uint32_t global_history;
enum {
    UNTOUCHED = 0,
    ONLY_READ = 1,
    WRITTEN = 3 /* Or another block's writes were acquired, which the barrier must pass on. */
};

static global_history after(const ir_function *function, ir_value value, global_history before)
{
    const ir_instruction *instruction = ir_at(function, value);
    if (instruction->op == IR_FENCE ||
        (ir_accesses_memory(function, value) && instruction->mode.order > IR_ORDER_RELAXED))
        return WRITTEN;
    if (ir_op_is_coopmat(instruction->op) && instruction->mode.space == IR_SPACE_GLOBAL)
        return instruction->op == IR_COOPMAT_LOAD && before != WRITTEN ? ONLY_READ : WRITTEN;
    if (!ir_accesses_memory(function, value) || instruction->mode.space != IR_SPACE_GLOBAL ||
        instruction->mode.flags & IR_READ_ONLY)
        return before;
    return instruction->op == IR_LOAD && instruction->mode.order == IR_ORDER_WEAK && before != WRITTEN ? ONLY_READ
                                                                                                       : WRITTEN;
}

static bool is_barrier(const ir_instruction *instruction)
{
    return instruction->op == IR_BARRIER || instruction->op == IR_SUBGROUP_BARRIER;
}

bool opt_barriers(const pass_context *pass)
{
    ir_function *kernel = ir_kernel(pass->module);
    if (!ir_has_any(kernel, is_barrier))
        return false;
    arena *scratch = pass_scratch(pass);
    const global_history *at_top = flow_forward(scratch, kernel, UNTOUCHED, after);
    bool changed = false;
    ir_for_each_block (kernel, block) {
        global_history history = at_top[block];
        ir_for_each_instruction (kernel, block, value) {
            ir_instruction *barrier = ir_at(kernel, value);
            history = after(kernel, value, history);
            if (!is_barrier(barrier) || history == WRITTEN || barrier->mode.flags & IR_SHARED_ONLY)
                continue;
            barrier->mode.flags |= history == UNTOUCHED ? IR_SHARED_ONLY : IR_AFTER_READS;
            changed = true;
        }
    }
    arena_destroy(scratch);
    return changed;
}
