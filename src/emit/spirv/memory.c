/* Loads, stores, atomics, fences and barriers, in the Vulkan memory model. Accesses to shared and writable global
 * memory are marked NonPrivatePointer, so that fences and barriers order them. The fences and barriers carry
 * MakeAvailable and MakeVisible, so that weak accesses need neither.
 *
 * PTX's scopes and orders map as follows. Each strong access is also Volatile, so that none is dropped or merged.
 *
 * - .cta is Workgroup scope, and .gpu and .sys are QueueFamily scope.
 * - .relaxed, .acquire, .release and .acq_rel are the same in Vulkan, over buffers and workgroup memory together.
 * - .volatile, .cg and .cv are a relaxed atomic access of 32 or 64 bits, or else a plain one that is made visible or
 *   available.
 * - fence.acq_rel is a memory barrier that acquires and releases. For fence.sc, see emit_fence() and lower/fences.c.
 * - bar.sync is a control barrier that also orders global memory.
 * - ld.global.nc and .const loads are marked read-only. */
#include "emit/spirv/emitter.h"

enum {
    ORDERED_STORAGE = SpvMemorySemanticsUniformMemoryMask | SpvMemorySemanticsWorkgroupMemoryMask,
    ACQUIRES = SpvMemorySemanticsMakeVisibleMask | ORDERED_STORAGE,
    RELEASES = SpvMemorySemanticsMakeAvailableMask | ORDERED_STORAGE
};

/* All streams run in one queue family, so QueueFamily scope covers the threads of every launch. Device scope would need
 * another feature. */
static spirv_id scope_id(emitter *out, ir_scope scope)
{
    if (scope == IR_SCOPE_SUBGROUP)
        return emit_word(out, SpvScopeSubgroup);
    return emit_word(out, scope == IR_SCOPE_BLOCK ? SpvScopeWorkgroup : SpvScopeQueueFamily);
}

static bool orders_device(const ir_instruction *instruction)
{
    ir_mode mode = instruction->mode;
    return mode.order > IR_ORDER_RELAXED && mode.scope != IR_SCOPE_BLOCK && mode.scope != IR_SCOPE_SUBGROUP;
}

/* Without CAN_PASS_ON_WRITES, each thread must itself make its writes available to the device, and those of other
 * blocks visible. So in a kernel that has a device-wide fence, whatever orders global memory takes that scope. */
bool emit_must_widen_scopes(const pass_context *pass)
{
    if (target_can(pass->target, CAN_PASS_ON_WRITES))
        return false;
    ir_for_each_function (pass->module, function) {
        if (ir_has_any(function, orders_device))
            return true;
    }
    return false;
}

static spirv_id memory_scope_id(emitter *out, ir_mode mode)
{
    return scope_id(out, out->widens_scopes && mode.order > IR_ORDER_RELAXED ? IR_SCOPE_DEVICE : mode.scope);
}

/* Sequential consistency becomes AcquireRelease, the strongest order that Vulkan has. */
static uint32_t semantics_of(ir_order order)
{
    if (order == IR_ORDER_ACQUIRE)
        return SpvMemorySemanticsAcquireMask | ACQUIRES;
    if (order == IR_ORDER_RELEASE)
        return SpvMemorySemanticsReleaseMask | RELEASES;
    return order > IR_ORDER_RELEASE ? SpvMemorySemanticsAcquireReleaseMask | ACQUIRES | RELEASES : 0;
}

static void write_non_atomic_access(emitter *out, spirv_id pointer, ir_type type)
{
    ir_mode mode = out->instruction->mode;
    bool is_store = out->instruction->op == IR_STORE;
    uint32_t words[5] = {pointer, out->operands[1]};
    uint32_t count = is_store ? 2 : 1;
    uint32_t *mask = &words[count++];
    *mask = 0;
    if (mode.space == IR_SPACE_GLOBAL) {
        *mask |= SpvMemoryAccessAlignedMask;
        words[count++] = ir_type_bytes(type);
    }
    if (mode.space == IR_SPACE_SHARED || (mode.space == IR_SPACE_GLOBAL && !(mode.flags & IR_READ_ONLY)))
        *mask |= SpvMemoryAccessNonPrivatePointerMask;
    if (mode.order != IR_ORDER_WEAK) {
        *mask |= SpvMemoryAccessVolatileMask |
                 (is_store ? SpvMemoryAccessMakePointerAvailableMask : SpvMemoryAccessMakePointerVisibleMask);
        words[count++] = scope_id(out, mode.scope);
    }
    count -= !*mask;
    if (is_store)
        emit_to(out, SECTION_CODE, SpvOpStore, words, count);
    else
        emit_result(out, SpvOpLoad, words, count);
}

static void require_atomic_type(emitter *out, ir_type type)
{
    bool is_shared = out->instruction->mode.space == IR_SPACE_SHARED;
    if (type == IR_I64) {
        emit_require(out, is_shared ? FEATURE_SHARED_INT64_ATOMICS : FEATURE_BUFFER_INT64_ATOMICS);
        emit_capability(out, SpvCapabilityInt64Atomics);
    } else if (type != IR_I32) {
        feature single = is_shared ? FEATURE_SHARED_FLOAT32_ATOMIC_ADD : FEATURE_BUFFER_FLOAT32_ATOMIC_ADD;
        emit_require(out, type == IR_F32 ? single : FEATURE_BUFFER_FLOAT64_ATOMIC_ADD);
        out->computes_floats = true;
        emit_extension(out, "SPV_EXT_shader_atomic_float_add");
        emit_capability(out, type == IR_F32 ? SpvCapabilityAtomicFloat32AddEXT : SpvCapabilityAtomicFloat64AddEXT);
    }
}

static void write_atomic(emitter *out, spirv_id pointer)
{
    static const SpvOp updates[] = {[IR_ATOMIC_EXCHANGE] = SpvOpAtomicExchange, [IR_ATOMIC_ADD] = SpvOpAtomicIAdd,
                                    [IR_ATOMIC_AND] = SpvOpAtomicAnd,           [IR_ATOMIC_OR] = SpvOpAtomicOr,
                                    [IR_ATOMIC_XOR] = SpvOpAtomicXor,           [IR_ATOMIC_UMIN] = SpvOpAtomicUMin,
                                    [IR_ATOMIC_UMAX] = SpvOpAtomicUMax,         [IR_ATOMIC_SMIN] = SpvOpAtomicSMin,
                                    [IR_ATOMIC_SMAX] = SpvOpAtomicSMax,         [IR_ATOMIC_FADD] = SpvOpAtomicFAddEXT};
    ir_mode mode = out->instruction->mode;
    spirv_id scope = memory_scope_id(out, mode);
    uint32_t volatility = ir_is_volatile(mode) ? SpvMemorySemanticsVolatileMask : 0;
    spirv_id semantics = emit_word(out, semantics_of(mode.order) | volatility);
    if (out->instruction->op == IR_LOAD) {
        emit_result(out, SpvOpAtomicLoad, SPIRV_WORDS(pointer, scope, semantics));
    } else if (out->instruction->op == IR_STORE) {
        emit_to(out, SECTION_CODE, SpvOpAtomicStore, SPIRV_WORDS(pointer, scope, semantics, out->operands[1]));
    } else if (out->instruction->op == IR_ATOMIC) {
        emit_result(out, updates[mode.kind], SPIRV_WORDS(pointer, scope, semantics, out->operands[1]));
    } else {
        bool acquires = mode.order == IR_ORDER_ACQUIRE || mode.order > IR_ORDER_RELEASE;
        spirv_id on_failure = emit_word(out, (acquires ? semantics_of(IR_ORDER_ACQUIRE) : 0) | volatility);
        emit_result(out, SpvOpAtomicCompareExchange,
                    SPIRV_WORDS(pointer, scope, semantics, on_failure, out->operands[2], out->operands[1]));
    }
}

void emit_access(emitter *out)
{
    const ir_instruction *access = out->instruction;
    ir_type type = ir_accessed_type(out->function, out->value);
    spirv_id pointer = emit_pointer(out, type);
    if (access->mode.flags & IR_NATIVE) {
        require_atomic_type(out, type);
        write_atomic(out, pointer);
    } else if ((access->op == IR_LOAD || access->op == IR_STORE) && access->mode.order <= IR_ORDER_RELAXED) {
        write_non_atomic_access(out, pointer, type);
    } else {
        emit_fail_unlowered(out);
    }
}

static uint32_t ordered_images(const emitter *out)
{
    return out->pass->module->layout.has_storage_images ? SpvMemorySemanticsImageMemoryMask : 0;
}

/* A sequentially consistent fence is left only for RADV. Its compiler may put off a memory barrier's wait for earlier
 * stores until the next store, which lets a load overtake them. At a control barrier it waits at once, and one of
 * subgroup scope takes no other instruction. Those stores have then reached the cache that the scope shares, and no
 * later access has begun. */
void emit_fence(emitter *out)
{
    spirv_id scope = memory_scope_id(out, out->instruction->mode);
    spirv_id semantics = emit_word(out, semantics_of(out->instruction->mode.order) | ordered_images(out));
    if (out->instruction->mode.order != IR_ORDER_SEQUENTIAL) {
        emit_to(out, SECTION_CODE, SpvOpMemoryBarrier, SPIRV_WORDS(scope, semantics));
        return;
    }
    spirv_id subgroup = scope_id(out, IR_SCOPE_SUBGROUP);
    emit_to(out, SECTION_CODE, SpvOpControlBarrier, SPIRV_WORDS(subgroup, scope, semantics));
}

/* For a barrier that only reads of global memory precede. A later write must not overtake those reads, which needs
 * ordering but no availability or visibility operation, and so no cache is invalidated. */
static void order_global_accesses(emitter *out, spirv_id scope, SpvMemorySemanticsMask order)
{
    spirv_id semantics = emit_word(out, order | SpvMemorySemanticsUniformMemoryMask);
    emit_to(out, SECTION_CODE, SpvOpMemoryBarrier, SPIRV_WORDS(scope, semantics));
}

void emit_barrier(emitter *out)
{
    bool is_subgroup = out->instruction->op == IR_SUBGROUP_BARRIER;
    if (!is_subgroup && !(out->instruction->mode.flags & IR_NATIVE))
        emit_fail_unlowered(out);
    spirv_id scope = emit_word(out, is_subgroup ? SpvScopeSubgroup : SpvScopeWorkgroup);
    unsigned flags = out->instruction->mode.flags;
    uint32_t left_out = flags & (IR_SHARED_ONLY | IR_AFTER_READS) ? SpvMemorySemanticsUniformMemoryMask : 0;
    if (is_subgroup)
        out->reflection->features |= FEATURE_BIT(FEATURE_MAXIMAL_RECONVERGENCE) & out->pass->target->features;
    if (is_subgroup && !left_out && target_can(out->pass->target, CAN_KEEP_WARPS_IN_STEP))
        left_out = SpvMemorySemanticsMakeAvailableMask | SpvMemorySemanticsMakeVisibleMask;
    spirv_id semantics = emit_word(out, (semantics_of(IR_ORDER_ACQUIRE_RELEASE) & ~left_out) | ordered_images(out));
    if (flags & IR_AFTER_READS)
        order_global_accesses(out, out->widens_scopes && !is_subgroup ? scope_id(out, IR_SCOPE_DEVICE) : scope,
                              SpvMemorySemanticsReleaseMask);
    spirv_id memory_scope = out->widens_scopes && !left_out ? scope_id(out, IR_SCOPE_DEVICE) : scope;
    emit_to(out, SECTION_CODE, SpvOpControlBarrier, SPIRV_WORDS(scope, memory_scope, semantics));
    if (flags & IR_AFTER_READS)
        order_global_accesses(out, scope, SpvMemorySemanticsAcquireMask);
}
