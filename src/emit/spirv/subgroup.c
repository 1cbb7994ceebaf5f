/* Subgroup operations, and the workgroup shape and execution mode that a module with warps must declare. */
#include "emit/spirv/emitter.h"

#include "spirv/compatibility.h"

static spirv_id subgroup_scope(emitter *out, SpvCapability capability)
{
    emit_capability(out, SpvCapabilityGroupNonUniform);
    emit_capability(out, capability);
    return emit_word(out, SpvScopeSubgroup);
}

void emit_subgroup_shuffle(emitter *out)
{
    static const SpvOp operations[] = {[IR_SHUFFLE_INDEX] = SpvOpGroupNonUniformShuffle,
                                       [IR_SHUFFLE_BUTTERFLY] = SpvOpGroupNonUniformShuffleXor,
                                       [IR_SHUFFLE_UP] = SpvOpGroupNonUniformShuffleUp,
                                       [IR_SHUFFLE_DOWN] = SpvOpGroupNonUniformShuffleDown};
    ir_shuffle kind = out->instruction->mode.kind;
    spirv_id scope = subgroup_scope(out, kind >= IR_SHUFFLE_UP ? SpvCapabilityGroupNonUniformShuffleRelative
                                                               : SpvCapabilityGroupNonUniformShuffle);
    emit_result(out, operations[kind], SPIRV_WORDS(scope, out->operands[0], out->operands[1]));
}

void emit_subgroup_ballot(emitter *out)
{
    spirv_id scope = subgroup_scope(out, SpvCapabilityGroupNonUniformBallot);
    spirv_id words = emit_value(out, SpvOpGroupNonUniformBallot, emit_type(out, ir_vector_type(IR_I32, 4)),
                                SPIRV_WORDS(scope, out->operands[0]));
    if (out->instruction->type == IR_I32) {
        emit_result(out, SpvOpCompositeExtract, SPIRV_WORDS(words, 0));
        return;
    }
    spirv_id low =
        emit_value(out, SpvOpVectorShuffle, emit_type(out, ir_vector_type(IR_I32, 2)), SPIRV_WORDS(words, words, 0, 1));
    emit_result(out, SpvOpBitcast, &low, 1);
}

void emit_subgroup_reduce(emitter *out)
{
    static const SpvOp operations[] = {
        [IR_ATOMIC_ADD] = SpvOpGroupNonUniformIAdd,     [IR_ATOMIC_AND] = SpvOpGroupNonUniformBitwiseAnd,
        [IR_ATOMIC_OR] = SpvOpGroupNonUniformBitwiseOr, [IR_ATOMIC_XOR] = SpvOpGroupNonUniformBitwiseXor,
        [IR_ATOMIC_UMIN] = SpvOpGroupNonUniformUMin,    [IR_ATOMIC_UMAX] = SpvOpGroupNonUniformUMax,
        [IR_ATOMIC_SMIN] = SpvOpGroupNonUniformSMin,    [IR_ATOMIC_SMAX] = SpvOpGroupNonUniformSMax};
    spirv_id scope = subgroup_scope(out, SpvCapabilityGroupNonUniformArithmetic);
    emit_result(out, operations[out->instruction->mode.kind],
                SPIRV_WORDS(scope, SpvGroupOperationReduce, out->operands[0]));
}

void emit_subgroup_id(emitter *out)
{
    bool is_lane = out->instruction->mode.kind == IR_SPECIAL_SUBGROUP_LANE;
    emit_capability(out, SpvCapabilityGroupNonUniform);
    spirv_id id = emit_load_built_in(out, is_lane ? SpvBuiltInSubgroupLocalInvocationId : SpvBuiltInSubgroupId, IR_I32);
    emit_result(out, SpvOpCopyObject, &id, 1);
}

static spirv_id spec_constant_op(emitter *out, SpvOp op, spirv_id a, spirv_id b)
{
    return emit_unique(out, SpvOpSpecConstantOp, emit_type(out, IR_I32), SPIRV_WORDS(op, a, b));
}

void emit_flatten_workgroup(emitter *out, spirv_id sizes[3])
{
    uint32_t spare = out->reflection->subgroup_size - 1;
    spirv_id threads = spec_constant_op(out, SpvOpIMul, spec_constant_op(out, SpvOpIMul, sizes[0], sizes[1]), sizes[2]);
    spirv_id padded = spec_constant_op(out, SpvOpIAdd, threads, emit_word(out, spare));
    sizes[0] = spec_constant_op(out, SpvOpBitwiseAnd, padded, emit_word(out, ~spare));
    sizes[1] = sizes[2] = emit_word(out, 1);
}

void emit_subgroup_modes(emitter *out, spirv_id entry)
{
    if (!(out->reflection->features & FEATURE_BIT(FEATURE_MAXIMAL_RECONVERGENCE)))
        return;
    emit_extension(out, SPIRV_MAXIMAL_RECONVERGENCE_EXTENSION);
    emit_to(out, SECTION_MODES, SpvOpExecutionMode, SPIRV_WORDS(entry, SPIRV_MODE_MAXIMALLY_RECONVERGES));
}
