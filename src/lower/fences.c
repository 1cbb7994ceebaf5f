/* Lowers fence.sc, which Vulkan's memory model lacks. It keeps a store before a later load, as no fence that only
 * acquires and releases does. So the strong accesses of a kernel that has one become read-modify-writes:
 *
 *     store x, 1          atomic.exchange x, 1
 *     fence.sc      ->    fence.acq_rel
 *     a = load y          a = atomic.or y, 0
 *
 * Suppose that another thread stores to y, fences, and loads x. If `a` misses that store, then the store comes later
 * among the writes of y, and reads from the release sequence that the load heads. So this thread's fence synchronizes
 * with the other's (Vulkan, "Synchronizes-With"), and the other sees x. A plain store would end a release sequence, so
 * every strong store is changed. A load is changed only if it may follow such a fence.
 *
 * That takes no memory of our own, and so asks nothing more of the host. */
#include "analysis/forward_flow.h"
#include "ir/builder.h"
#include "ir/widest_atomic.h"
#include "lower/passes.h"

static bool is_sequential_fence(const ir_instruction *instruction)
{
    return instruction->op == IR_FENCE && instruction->mode.order == IR_ORDER_SEQUENTIAL;
}

static uint32_t has_fenced_after(const ir_function *function, ir_value value, uint32_t before)
{
    return before | is_sequential_fence(ir_at(function, value));
}

/* lower_torn_vectors() has split the wider accesses, except in the shared memory of lavapipe, where one thread of the
 * host runs the whole block. */
static bool needs_update(const target *device, const ir_function *kernel, ir_value value, bool has_fenced)
{
    const ir_instruction *access = ir_at(kernel, value);
    return (access->op == IR_STORE || (access->op == IR_LOAD && has_fenced)) && ir_is_volatile(access->mode) &&
           !(access->mode.flags & (IR_HINTED | IR_INDEPENDENT)) &&
           !is_wider_than_atomics(device, kernel, value, access->mode.space);
}

/* Mesa 26 turns an atomic that it knows to change nothing into a load. No block has this ID, but only we know that. */
static ir_value hidden_zero(ir_builder *builder, ir_type type)
{
    ir_value id = ir_build_special(builder, IR_SPECIAL_BLOCK_ID, 0);
    ir_value never = ir_build_compare_constant(builder, IR_EQUAL, id, INT32_MAX);
    return ir_build_select(builder, never, ir_constant(builder->function, type, 1),
                           ir_constant(builder->function, type, 0));
}

static void make_update(ir_function *kernel, ir_value access)
{
    ir_builder builder = ir_builder_before(kernel, access);
    bool is_store = ir_op_of(kernel, access) == IR_STORE;
    ir_type type = ir_accessed_type(kernel, access);
    ir_type integer = ir_integer_type(ir_type_bits(type));
    ir_mode mode = ir_at(kernel, access)->mode;
    mode.kind = is_store ? IR_ATOMIC_EXCHANGE : IR_ATOMIC_OR;
    ir_value operand =
        is_store ? ir_build_bitcast(&builder, integer, ir_operand(kernel, access, 1)) : hidden_zero(&builder, integer);
    ir_value old = ir_build(&builder, IR_ATOMIC, integer, mode, IR_OPERANDS(ir_operand(kernel, access, 0), operand));
    if (is_store)
        ir_remove(kernel, access);
    else
        ir_replace(kernel, access, ir_build_bitcast(&builder, type, old));
}

bool lower_fences(const pass_context *pass)
{
    ir_function *kernel = ir_kernel(pass->module);
    if (target_can(pass->target, CAN_FENCE_SEQUENTIALLY) || !ir_has_any(kernel, is_sequential_fence))
        return false;
    arena *scratch = pass_scratch(pass);
    uint32_t *has_fenced = flow_forward(scratch, kernel, false, has_fenced_after);
    ir_for_each_block (kernel, block) {
        ir_for_each_instruction (kernel, block, value) {
            has_fenced[block] = has_fenced_after(kernel, value, has_fenced[block]);
            if (is_sequential_fence(ir_at(kernel, value)))
                ir_at(kernel, value)->mode.order = IR_ORDER_ACQUIRE_RELEASE;
            else if (needs_update(pass->target, kernel, value, has_fenced[block]))
                make_update(kernel, value);
        }
    }
    arena_destroy(scratch);
    return true;
}
