/* Lowers atomics, and strong loads and stores, which are those with a memory order.
 *
 * lower_private_atomics() makes them plain accesses in the spaces that no other thread can write. lower_atomics() marks
 * IR_NATIVE those that the target has. Each other atomic becomes a compare-and-swap loop on the word that holds its
 * value. */
#include "ir/atomic.h"
#include "lower/passes.h"
#include "lower/subword.h"
#include "support/bits.h"

/* The sum that an atomic float addition stores, for a scalar or a vector. It flushes subnormals only in global memory,
 * as PTX's does. */
static ir_value add_floats(ir_builder *builder, ir_mode mode, ir_value old, ir_value operand)
{
    ir_mode addition = {.rounding = IR_ROUND_NEAREST, .flags = mode.space == IR_SPACE_GLOBAL ? mode.flags & IR_FTZ : 0};
    ir_type type = ir_type_of(builder->function, old);
    ir_value sums[IR_MAX_LANES];
    for (unsigned lane = 0; lane < ir_type_lanes(type); lane++) {
        ir_value a = ir_build_extract(builder, old, lane);
        ir_value b = ir_build_extract(builder, operand, lane);
        sums[lane] = ir_build(builder, IR_FADD, ir_scalar_type(type), addition, IR_OPERANDS(a, b));
    }
    return ir_build_vector(builder, sums, ir_type_lanes(type));
}

/* The value that the atomic leaves in memory, if it found `old` there. */
static ir_value updated_value(ir_builder *builder, ir_value atomic, ir_value old)
{
    ir_function *kernel = builder->function;
    ir_mode mode = ir_at(kernel, atomic)->mode;
    ir_value operand = ir_operand(kernel, atomic, 1);
    if (ir_op_of(kernel, atomic) == IR_COMPARE_SWAP)
        return ir_build_select(builder, ir_build_compare(builder, IR_EQUAL, old, operand),
                               ir_operand(kernel, atomic, 2), old);
    switch (mode.kind) {
    case IR_ATOMIC_EXCHANGE:
        return operand;
    case IR_ATOMIC_FADD:
        return add_floats(builder, mode, old, operand);
    case IR_ATOMIC_INCREMENT: {
        ir_value is_below = ir_build_compare(builder, IR_LESS, old, operand);
        return ir_build_select(builder, is_below, ir_build_with_constant(builder, IR_ADD, old, 1),
                               ir_constant(kernel, IR_I32, 0));
    }
    case IR_ATOMIC_DECREMENT: /* 0 - 1 wraps to the largest value, so an old value of 0 gives the operand too. */
        return ir_build_binary(builder, IR_UMIN, ir_build_with_constant(builder, IR_SUB, old, 1), operand);
    default:
        return ir_build_binary(builder, ir_atomic_operation(mode.kind), old, operand);
    }
}

/* No other thread can reach local memory, so an atomic there needs no indivisible update:
 *
 *     old = atomic.add.local p, x    ->    old = load.local p;  store.local p, old + x
 */
static void lower_private(ir_function *kernel, ir_value atomic)
{
    ir_builder builder = ir_builder_before(kernel, atomic);
    ir_mode mode = {.space = IR_SPACE_LOCAL};
    ir_value address = ir_operand(kernel, atomic, 0);
    ir_value old = ir_build_load(&builder, ir_type_of(kernel, atomic), mode, address);
    ir_build_store(&builder, mode, address, updated_value(&builder, atomic, old));
    ir_replace(kernel, atomic, old);
}

bool lower_private_atomics(const pass_context *pass)
{
    ir_function *kernel = ir_kernel(pass->module);
    bool changed = false;
    ir_for_each_value (kernel, value) {
        ir_instruction *access = ir_at(kernel, value);
        if (!ir_accesses_memory(kernel, value) || access->mode.order == IR_ORDER_WEAK ||
            (access->mode.space != IR_SPACE_LOCAL && access->mode.space != IR_SPACE_PARAM))
            continue;
        if (access->op == IR_ATOMIC || access->op == IR_COMPARE_SWAP)
            lower_private(kernel, value);
        access->mode = (ir_mode){.space = access->mode.space};
        changed = true;
    }
    return changed;
}

/* Replaces an atomic with a compare-and-swap loop on the `word` that holds its value:
 *
 *     seen = load address;
 *     do {
 *         expected = seen;
 *         old = the atomic's part of expected;
 *         seen = compare_swap address, expected, (expected with that part updated);
 *     } while (seen != expected);
 */
static void lower_to_loop(ir_function *kernel, ir_value atomic, ir_type word)
{
    ir_builder builder = ir_builder_before(kernel, atomic);
    const ir_instruction *instruction = ir_at(kernel, atomic);
    ir_mode mode = {.flags = IR_NATIVE | IR_MERGEABLE,
                    .space = instruction->mode.space,
                    .order = IR_ORDER_RELAXED,
                    .scope = instruction->mode.scope};
    subword part = subword_locate(&builder, ir_operand(kernel, atomic, 0), instruction->type, word);
    ir_value first = ir_build_load(&builder, word, mode, part.address);
    ir_block rest = ir_open_gap(&builder);
    ir_block retry = ir_add_block(kernel, "retry");
    ir_build_jump(&builder, retry);
    builder.block = retry;
    ir_value expected = ir_build_phi(&builder, retry, word);
    ir_value old = subword_extract(&builder, &part, expected);
    ir_value desired = subword_insert(&builder, &part, expected, updated_value(&builder, atomic, old));
    mode.flags = IR_NATIVE | (instruction->mode.flags & IR_MERGEABLE);
    mode.order = instruction->mode.order;
    ir_value seen = ir_build(&builder, IR_COMPARE_SWAP, word, mode, IR_OPERANDS(part.address, expected, desired));
    ir_build_branch(&builder, ir_build_compare(&builder, IR_EQUAL, seen, expected), rest, retry);
    ir_at(kernel, expected)->operands[0] = first;
    ir_at(kernel, expected)->operands[1] = seen;
    ir_replace(kernel, atomic, old);
}

/* Whether the target has this atomic float addition. Shared memory that is an array of integer words cannot have
 * one. */
static bool has_float_addition(const pass_context *pass, const ir_instruction *atomic)
{
    const target *device = pass->target;
    bool is_shared = atomic->mode.space == IR_SPACE_SHARED;
    if (atomic->type == IR_F64)
        return !is_shared && target_has(device, FEATURE_BUFFER_FLOAT64_ATOMIC_ADD);
    if (atomic->type != IR_F32)
        return false;
    return is_shared ? !ir_shared_word(pass->module) && target_has(device, FEATURE_SHARED_FLOAT32_ATOMIC_ADD)
                     : target_has(device, FEATURE_BUFFER_FLOAT32_ATOMIC_ADD);
}

/* Whether the target has this atomic. No target has the increment and decrement of PTX, which wrap at their operand. */
static bool is_native(const pass_context *pass, const ir_instruction *atomic, ir_type word)
{
    if (atomic->op == IR_ATOMIC && atomic->mode.kind == IR_ATOMIC_FADD)
        return has_float_addition(pass, atomic);
    return atomic->type == word && (atomic->op == IR_COMPARE_SWAP || atomic->mode.kind < IR_ATOMIC_INCREMENT);
}

/* Lowers an atomic or a compare-and-swap. Without CAN_FLUSH_ATOMICS, a native float addition ignores .ftz, so its
 * operand is flushed first, by adding -0 to it with .ftz. Whether a subnormal sum is flushed is then up to the
 * device. */
static void lower_update(const pass_context *pass, ir_value value)
{
    ir_function *kernel = ir_kernel(pass->module);
    ir_instruction *atomic = ir_at(kernel, value);
    ir_type word = ir_integer_type((unsigned)max_u64(ir_type_bits(atomic->type), 32));
    if (atomic->mode.space == IR_SPACE_SHARED && ir_shared_word(pass->module))
        word = ir_shared_word(pass->module);
    if (is_native(pass, atomic, word)) {
        bool flushes_itself = target_can(pass->target, CAN_FLUSH_ATOMICS);
        if (atomic->mode.flags & IR_FTZ && atomic->mode.space == IR_SPACE_GLOBAL && !flushes_itself) {
            ir_builder builder = ir_builder_before(kernel, value);
            ir_value negative_zero = ir_constant(kernel, IR_F32, UINT32_C(1) << 31);
            atomic->operands[1] = add_floats(&builder, atomic->mode, ir_operand(kernel, value, 1), negative_zero);
        }
        atomic->mode.flags = IR_NATIVE | (atomic->mode.flags & (IR_MERGEABLE | (flushes_itself ? IR_FTZ : 0)));
        return;
    }
    pass_remark(pass, atomic->location, "this takes a compare-and-swap loop on %s; %s", pass->target->name,
                atomic->mode.space == IR_SPACE_SHARED && ir_shared_word(pass->module) && atomic->type != word
                    ? "a target with explicit workgroup layout may not need one"
                    : "it has no such atomic operation");
    lower_to_loop(kernel, value, word);
}

/* A strong load or store becomes an atomic load or store of an integer, if the target has atomics of that width.
 * Otherwise it becomes a relaxed access without IR_NATIVE, which is emitted as volatile, and a fence gives it its
 * order:
 *
 *     x = load.acquire i8 p    ->    x = load.relaxed i8 p;  fence.acquire
 *     store.release p, x       ->    fence.release;  store.relaxed p, x
 */
static void lower_strong_access(const pass_context *pass, ir_value value)
{
    ir_function *kernel = ir_kernel(pass->module);
    ir_instruction *access = ir_at(kernel, value);
    ir_builder builder = ir_builder_before(kernel, value);
    unsigned bits = ir_type_bits(ir_accessed_type(kernel, value));
    feature wide = access->mode.space == IR_SPACE_SHARED ? FEATURE_SHARED_INT64_ATOMICS : FEATURE_BUFFER_INT64_ATOMICS;
    if (bits != 32 && (bits != 64 || !target_has(pass->target, wide))) {
        builder.before = access->op == IR_LOAD ? access->next : value;
        if (access->mode.order != IR_ORDER_RELAXED)
            ir_build(&builder, IR_FENCE, IR_VOID, (ir_mode){.order = access->mode.order, .scope = access->mode.scope},
                     NULL, 0);
        access->mode.order = IR_ORDER_RELAXED;
        return;
    }
    access->mode.flags |= IR_NATIVE;
    if (access->op == IR_STORE) {
        access->operands[1] = ir_build_bitcast(&builder, ir_integer_type(bits), ir_operand(kernel, value, 1));
    } else {
        ir_value loaded = ir_build_load(&builder, ir_integer_type(bits), access->mode, ir_operand(kernel, value, 0));
        ir_replace(kernel, value, ir_build_bitcast(&builder, access->type, loaded));
    }
}

static bool is_ordered(const ir_instruction *instruction)
{
    return instruction->mode.order != IR_ORDER_WEAK;
}

bool lower_atomics(const pass_context *pass)
{
    ir_function *kernel = ir_kernel(pass->module);
    if (!ir_has_any(kernel, is_ordered))
        return false;
    arena *scratch = pass_scratch(pass);
    u32_array values = ir_list_backward(scratch, kernel);
    bool changed = false;
    array_for_each (&values, value) {
        ir_instruction *access = ir_at(kernel, *value);
        if (!ir_accesses_memory(kernel, *value) || access->mode.order == IR_ORDER_WEAK)
            continue;
        if (access->mode.space == IR_SPACE_SHARED && access->mode.order == IR_ORDER_RELAXED)
            access->mode.scope = IR_SCOPE_BLOCK;
        if (access->op == IR_LOAD || access->op == IR_STORE)
            lower_strong_access(pass, *value);
        else
            lower_update(pass, *value);
        changed = true;
    }
    arena_destroy(scratch);
    return changed;
}
