/* PTX's special registers, and the other values that describe a launch or the device. They become built-in variables,
 * or specialization constants that the host sets when it creates the pipeline. */
#include "emit/spirv/emitter.h"

enum {
    AXES = 3
};

spirv_id emit_specialization(emitter *out, uint32_t number, uint32_t default_value)
{
    spirv_id id = emit_recall(out, KEY_SPECIALIZATION, number);
    if (id)
        return id;
    spirv_id type = emit_type(out, IR_I32);
    id = emit_new_id(out);
    emit_to(out, SECTION_GLOBALS, SpvOpSpecConstant, SPIRV_WORDS(type, id, default_value));
    emit_to(out, SECTION_DECORATIONS, SpvOpDecorate, SPIRV_WORDS(id, SpvDecorationSpecId, number));
    emit_name(out, id, specialization_names[number]);
    out->reflection->specializations |= 1U << number;
    return emit_remember(out, KEY_SPECIALIZATION, number, id);
}

spirv_id emit_load_built_in(emitter *out, SpvBuiltIn built_in, ir_type type)
{
    spirv_id type_id = emit_type(out, type);
    spirv_id variable = emit_recall(out, KEY_BUILT_IN, built_in);
    if (!variable) {
        variable = emit_remember(out, KEY_BUILT_IN, built_in, emit_variable(out, SpvStorageClassInput, type_id, NULL));
        emit_to(out, SECTION_DECORATIONS, SpvOpDecorate, SPIRV_WORDS(variable, SpvDecorationBuiltIn, built_in));
    }
    return emit_value(out, SpvOpLoad, type_id, &variable, 1);
}

static const unsigned fusing_constants[IR_SCALAR_COUNT] = {
    [IR_F16] = SPEC_FUSES_FMA16, [IR_F32] = SPEC_FUSES_FMA32, [IR_F64] = SPEC_FUSES_FMA64};
static const unsigned subnormal_constants[IR_SCALAR_COUNT] = {
    [IR_F16] = SPEC_KEEPS_SUBNORMALS16, [IR_F32] = SPEC_KEEPS_SUBNORMALS32, [IR_F64] = SPEC_KEEPS_SUBNORMALS64};

static spirv_id block_size(emitter *out, unsigned axis)
{
    uint32_t fixed = out->pass->options->block[axis];
    return fixed ? emit_word(out, fixed) : emit_specialization(out, SPEC_BLOCK_X + axis, 1);
}

/* A size that is not fixed is a specialization constant with the WorkgroupSize decoration, which overrides LocalSize.
 * LocalSizeId would do the same, but needs a feature. */
void emit_workgroup_size(emitter *out, spirv_id entry)
{
    if (out->pass->options->block[0]) {
        uint32_t block[AXES];
        workgroup_size(out->reflection, out->pass->options->block, block);
        emit_to(out, SECTION_MODES, SpvOpExecutionMode,
                SPIRV_WORDS(entry, SpvExecutionModeLocalSize, block[0], block[1], block[2]));
        return;
    }
    emit_to(out, SECTION_MODES, SpvOpExecutionMode, SPIRV_WORDS(entry, SpvExecutionModeLocalSize, 1, 1, 1));
    spirv_id sizes[AXES];
    for (unsigned axis = 0; axis < AXES; axis++)
        sizes[axis] = block_size(out, axis);
    if (runs_flat(out->reflection))
        emit_flatten_workgroup(out, sizes);
    spirv_id size =
        emit_unique(out, SpvOpSpecConstantComposite, emit_type(out, ir_vector_type(IR_I32, AXES)), sizes, AXES);
    emit_to(out, SECTION_DECORATIONS, SpvOpDecorate, SPIRV_WORDS(size, SpvDecorationBuiltIn, SpvBuiltInWorkgroupSize));
}

static void write_axis(emitter *out, SpvBuiltIn built_in)
{
    spirv_id vector = emit_load_built_in(out, built_in, ir_vector_type(IR_I32, AXES));
    emit_result(out, SpvOpCompositeExtract, SPIRV_WORDS(vector, (uint32_t)out->instruction->immediate));
}

static void write_copy(emitter *out, spirv_id id)
{
    emit_result(out, SpvOpCopyObject, &id, 1);
}

void emit_special(emitter *out)
{
    uint64_t detail = out->instruction->immediate;
    switch (out->instruction->mode.kind) {
    case IR_SPECIAL_THREAD_ID:
        write_axis(out, SpvBuiltInLocalInvocationId);
        break;
    case IR_SPECIAL_BLOCK_ID:
        write_axis(out, SpvBuiltInWorkgroupId);
        break;
    case IR_SPECIAL_GRID_SIZE:
        write_axis(out, SpvBuiltInNumWorkgroups);
        break;
    case IR_SPECIAL_BLOCK_SIZE:
        write_copy(out, block_size(out, (unsigned)detail));
        break;
    case IR_SPECIAL_SUBGROUP_LANE:
    case IR_SPECIAL_SUBGROUP_ID:
        emit_subgroup_id(out);
        break;
    case IR_SPECIAL_DYNAMIC_SHARED_SIZE:
        write_copy(out, emit_specialization(out, SPEC_DYNAMIC_SHARED_BYTES, 0));
        break;
    case IR_SPECIAL_TEXTURES_IN_MEMORY:
        write_copy(out, emit_specialization(out, SPEC_TEXTURES_IN_MEMORY, true));
        break;
    case IR_SPECIAL_CLOCK_PERIOD:
        write_copy(out, emit_specialization(out, SPEC_CLOCK_PERIOD, out->pass->target->clock.period));
        break;
    case IR_SPECIAL_FUSES_FMA:
        write_copy(out, emit_specialization(out, fusing_constants[detail], FUSING_UNKNOWN));
        break;
    case IR_SPECIAL_KEEPS_SUBNORMALS:
        write_copy(out, emit_specialization(out, subnormal_constants[detail], false));
        break;
    case IR_SPECIAL_TRUSTED_FUNCTIONS:
        write_copy(out, emit_specialization(out, SPEC_TRUSTED_FUNCTIONS, false));
        break;
    default:
        emit_fail_unlowered(out);
    }
}

void emit_clock(emitter *out)
{
    const target *device = out->pass->target;
    bool is_subgroup = !target_has(device, FEATURE_DEVICE_CLOCK) && target_has(device, FEATURE_SUBGROUP_CLOCK);
    emit_require(out, is_subgroup ? FEATURE_SUBGROUP_CLOCK : FEATURE_DEVICE_CLOCK);
    emit_extension(out, "SPV_KHR_shader_clock");
    emit_capability(out, SpvCapabilityShaderClockKHR);
    spirv_id scope = emit_word(out, is_subgroup ? SpvScopeSubgroup : SpvScopeDevice);
    emit_result(out, SpvOpReadClockKHR, &scope, 1);
}
