/* Lowers fence.sc, which Vulkan's memory model lacks. PTX puts all such fences in one order, in which each synchronizes
 * with the later ones (PTX ISA, "Fence-SC Order"). That keeps a store before a later load, which no fence that only
 * acquires and releases does. The order in which atomics modify one word can serve as that order:
 *
 *     fence.sc    ->    fence.acq_rel;  atomic.add.relaxed word, 1;  fence.acq_rel
 *
 * Of any two additions, the later reads from the release sequence that the earlier heads. So the earlier thread's first
 * fence synchronizes with the later thread's second (Vulkan, "Synchronizes-With").
 *
 * Fences of different scopes are in one order too, so all those of a kernel share the word. It lies in shared memory if
 * none of them reaches beyond the block. */
#include "lower/passes.h"
#include "lower/sync_words.h"

static bool is_sequential_fence(const ir_instruction *instruction)
{
    return instruction->op == IR_FENCE && instruction->mode.order == IR_ORDER_SEQUENTIAL;
}

static bool is_sequential_beyond_block(const ir_instruction *instruction)
{
    return is_sequential_fence(instruction) && instruction->mode.scope > IR_SCOPE_BLOCK;
}

bool lower_fences(const pass_context *pass)
{
    ir_function *kernel = ir_kernel(pass->module);
    if (target_can(pass->target, CAN_FENCE_SEQUENTIALLY) || !ir_has_any(kernel, is_sequential_fence))
        return false;
    bool is_global = ir_has_any(kernel, is_sequential_beyond_block);
    ir_mode addition = {.kind = IR_ATOMIC_ADD,
                        .space = is_global ? IR_SPACE_GLOBAL : IR_SPACE_SHARED,
                        .order = IR_ORDER_RELAXED,
                        .scope = is_global ? IR_SCOPE_DEVICE : IR_SCOPE_BLOCK};
    ir_value word = add_sync_symbol(kernel, "fences", addition.space, offsetof(sync_words, fences), sizeof(uint32_t));
    ir_for_each_value (kernel, fence) {
        if (!is_sequential_fence(ir_at(kernel, fence)))
            continue;
        ir_at(kernel, fence)->mode.order = IR_ORDER_ACQUIRE_RELEASE;
        ir_builder builder = ir_builder_before(kernel, fence);
        ir_build_copy(&builder, fence);
        ir_build(&builder, IR_ATOMIC, IR_I32, addition, IR_OPERANDS(word, ir_constant(kernel, IR_I32, 1)));
    }
    return true;
}
