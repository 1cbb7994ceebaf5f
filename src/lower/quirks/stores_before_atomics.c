/* The cure for QUIRK_STORES_BEFORE_ATOMICS. RADV 25 does not count an atomic as a read, so it removes the first store
 * here as dead:
 *
 *     *p = 5;  old = atomicExch(p, 0);  *p = 6;    ->    *p = 5;  fence;  old = atomicExch(p, 0);  *p = 6;
 *
 * A release fence keeps the stores before it, and one of subgroup scope takes no instruction on a GPU. The driver may
 * merge blocks and unroll loops, so an atomic gets a fence if a store to its space reaches it by any path with no
 * barrier. Addresses are not compared. */
#include "analysis/forward_flow.h"
#include "ir/builder.h"
#include "lower/quirks/passes.h"

typedef uint32_t space_set;

static bool is_atomic(const ir_instruction *instruction)
{
    return instruction->op == IR_ATOMIC || instruction->op == IR_COMPARE_SWAP;
}

static bool needs_fence(const ir_instruction *instruction, space_set stored)
{
    return is_atomic(instruction) && stored >> instruction->mode.space & 1;
}

/* The transfer function of the analysis: the spaces that may have been stored to since the last barrier. */
static space_set stored_after(const ir_function *function, ir_value value, space_set before)
{
    const ir_instruction *instruction = ir_at(function, value);
    if (instruction->op == IR_BARRIER)
        return 0;
    return instruction->op == IR_STORE ? before | 1U << instruction->mode.space : before;
}

bool lower_stores_before_atomics(const pass_context *pass)
{
    ir_function *kernel = ir_kernel(pass->module);
    if (!ir_has_any(kernel, is_atomic))
        return false;
    arena *scratch = pass_scratch(pass);
    const space_set *at_top = flow_forward(scratch, kernel, 0, stored_after);
    bool changed = false;
    ir_for_each_block (kernel, block) {
        space_set stored = at_top[block];
        ir_for_each_instruction (kernel, block, value) {
            if (needs_fence(ir_at(kernel, value), stored)) {
                ir_builder builder = ir_builder_before(kernel, value);
                ir_mode release = {.order = IR_ORDER_RELEASE, .scope = IR_SCOPE_SUBGROUP};
                ir_build(&builder, IR_FENCE, IR_VOID, release, NULL, 0);
                stored = 0;
                changed = true;
            }
            stored = stored_after(kernel, value, stored);
        }
    }
    arena_destroy(scratch);
    return changed;
}
