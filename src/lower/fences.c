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
 * PTX orders weak accesses too, though to Vulkan they race. A driver may put off a fence's wait for earlier stores
 * until the next strong write, as Mesa 26 does. So a weak load that may come sooner gets one, which changes nothing:
 *
 *     store x, 1          store x, 1
 *     fence.sc      ->    fence.acq_rel;  atomic.or y, 0;  fence.acquire
 *     a = load y          a = load y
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

/* What may have happened on some path to a point. */
enum {
    HAS_FENCED = 1 << 0,
    HAS_WRITTEN = 1 << 1,
    WAIT_IS_DUE = 1 << 2 /* A fence has followed a write, and nothing since has made the driver wait for that. */
};

static bool is_for_other_threads(const ir_function *function, ir_value value)
{
    ir_mode mode = ir_at(function, value)->mode;
    return ir_accesses_memory(function, value) && (mode.space == IR_SPACE_GLOBAL || mode.space == IR_SPACE_SHARED) &&
           !(mode.flags & (IR_READ_ONLY | IR_INDEPENDENT));
}

static bool is_weak(ir_mode mode)
{
    return !ir_is_volatile(mode) || mode.flags & IR_HINTED;
}

/* Only a weak store leaves the wait due. Any other access is an atomic by the end of this pass, or gets one. */
static uint32_t history_after(const ir_function *function, ir_value value, uint32_t before)
{
    const ir_instruction *instruction = ir_at(function, value);
    if (is_sequential_fence(instruction))
        return before | HAS_FENCED | (before & HAS_WRITTEN ? WAIT_IS_DUE : 0);
    if (!is_for_other_threads(function, value))
        return before;
    bool waits = instruction->op != IR_STORE || !is_weak(instruction->mode);
    return (waits ? before & ~(uint32_t)WAIT_IS_DUE : before) | (instruction->op == IR_LOAD ? 0 : HAS_WRITTEN);
}

/* lower_torn_vectors() has split the wider accesses, except in the shared memory of lavapipe, where one thread of the
 * host runs the whole block. */
static bool needs_update(const target *device, const ir_function *kernel, ir_value value, bool has_fenced)
{
    const ir_instruction *access = ir_at(kernel, value);
    return (access->op == IR_STORE || (access->op == IR_LOAD && has_fenced)) && !is_weak(access->mode) &&
           !(access->mode.flags & IR_INDEPENDENT) && !is_wider_than_atomics(device, kernel, value, access->mode.space);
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

static bool may_overtake(const ir_function *kernel, ir_value value, uint32_t history)
{
    return history & WAIT_IS_DUE && ir_op_of(kernel, value) == IR_LOAD && is_for_other_threads(kernel, value) &&
           is_weak(ir_at(kernel, value)->mode);
}

static void wait_before(ir_function *kernel, ir_value load)
{
    ir_builder builder = ir_builder_before(kernel, load);
    ir_mode own = ir_at(kernel, load)->mode;
    ir_mode mode = {own.flags & IR_SPACE_TESTED, IR_ATOMIC_OR, .space = own.space, IR_ORDER_RELAXED, IR_SCOPE_DEVICE};
    ir_value word = ir_build_with_constant(&builder, IR_AND, ir_operand(kernel, load, 0), -sizeof(uint32_t));
    ir_build(&builder, IR_ATOMIC, IR_I32, mode, IR_OPERANDS(word, hidden_zero(&builder, IR_I32)));
    ir_build(&builder, IR_FENCE, IR_VOID, (ir_mode){.order = IR_ORDER_ACQUIRE, .scope = IR_SCOPE_DEVICE}, NULL, 0);
}

bool lower_fences(const pass_context *pass)
{
    ir_function *kernel = ir_kernel(pass->module);
    if (target_can(pass->target, CAN_FENCE_SEQUENTIALLY) || !ir_has_any(kernel, is_sequential_fence))
        return false;
    arena *scratch = pass_scratch(pass);
    uint32_t *histories = flow_forward(scratch, kernel, 0, history_after);
    ir_for_each_block (kernel, block) {
        ir_for_each_instruction (kernel, block, value) {
            uint32_t history = histories[block];
            histories[block] = history_after(kernel, value, history);
            if (is_sequential_fence(ir_at(kernel, value)))
                ir_at(kernel, value)->mode.order = IR_ORDER_ACQUIRE_RELEASE;
            else if (needs_update(pass->target, kernel, value, history & HAS_FENCED))
                make_update(kernel, value);
            else if (may_overtake(kernel, value, history))
                wait_before(kernel, value);
        }
    }
    arena_destroy(scratch);
    return true;
}
