/* Probes the device's floating-point arithmetic. Vulkan does not say whether Fma is fused, which means that it rounds
 * only once. Without DenormPreserve, it does not say whether subnormals are kept either. So this file assembles one
 * small shader that tests both for each of the device's float types. It runs when a kernel first needs the answers. */
#include "runtime/vulkan/state.h"
#include "spirv/words.h"

#include <spirv/unified1/GLSL.std.450.h>

/* Each float type has these 64-bit slots in the shader's buffer. A narrower number is in the low bits of its slot. */
enum {
    SLOT_LARGE,     /* 1.5 * 2^14. */
    SLOT_ABOVE_ONE, /* The next number after 1. The product of these two is a tie that rounds up. */
    SLOT_NUDGE,     /* The negative normal number nearest 0. Added to the tie, it changes only a fused result. */
    SLOT_DENORMAL,  /* The smallest subnormal. */
    SLOT_ONE,
    SLOT_ZERO,
    INPUT_COUNT,
    SLOT_FMA = INPUT_COUNT, /* The next number after SLOT_LARGE, if it was rounded once. */
    SLOT_SUM,
    SLOT_PRODUCT,
    SLOT_DENORMAL_FMA,
    SLOT_COUNT
};

static const struct probed_type {
    float_width width;
    uint32_t bits;
    uint32_t fraction_bits;
    SpvCapability capability;
    feature preserves_denormals;
    feature preserves_nans;
} probed_types[] = {
    {FLOAT_16, 16, 10, SpvCapabilityFloat16, FEATURE_DENORM_PRESERVE16, FEATURE_NAN_PRESERVE16},
    {FLOAT_32, 32, 23, SpvCapabilityShader, FEATURE_DENORM_PRESERVE32, FEATURE_NAN_PRESERVE32},
    {FLOAT_64, 64, 52, SpvCapabilityFloat64, FEATURE_DENORM_PRESERVE64, FEATURE_NAN_PRESERVE64},
};

enum {
    TYPE_COUNT = COUNT_OF(probed_types),
    SPIRV_1_5 = 0x10500,
    SLOT_BYTES = sizeof(uint64_t),
    LARGE_EXPONENT = 14
};

/* The ids that all types share. */
enum {
    ID_MAIN = 1,
    ID_GLSL,
    ID_VOID,
    ID_MAIN_TYPE,
    ID_U32,
    ID_U64,
    ID_INDEX,
    ID_BLOCK,
    ID_BLOCK_POINTER,
    ID_MEMBER_POINTER,
    ID_SLOT_POINTER,
    ID_CONSTANTS,
    ID_LABEL,
    ID_MEMBER,
    ID_BUFFER,
    FIRST_FREE_ID
};

typedef enum section {
    CAPABILITIES,
    MODES,
    DECORATIONS,
    TYPES,
    CODE,
    SECTION_COUNT
} section;

typedef struct probe {
    vulkan_device *gpu;
    arena *memory;
    u32_array sections[SECTION_COUNT];
    uint32_t next_id;
    uint64_t slots[TYPE_COUNT][SLOT_COUNT];
} probe;

#define PUT(job, where, op, ...) spirv_write((job)->memory, &(job)->sections[where], op, SPIRV_WORDS(__VA_ARGS__))
#define VALUE(job, where, op, type, ...) define(job, where, op, type, SPIRV_WORDS(__VA_ARGS__))

static uint32_t define(probe *job, section where, SpvOp op, uint32_t type, const uint32_t *operands, size_t count)
{
    u32_array *out = &job->sections[where];
    uint32_t start = spirv_begin(job->memory, out, op);
    spirv_append(job->memory, out, SPIRV_WORDS(type, job->next_id));
    spirv_append(job->memory, out, operands, count);
    spirv_end(job->memory, out, start);
    return job->next_id++;
}

static uint32_t slot_pointer(probe *job, size_t type_index, uint32_t slot)
{
    uint32_t offset =
        VALUE(job, TYPES, SpvOpConstant, ID_U64, (uint32_t)(type_index * SLOT_COUNT + slot) * SLOT_BYTES, 0);
    return VALUE(job, CODE, SpvOpConvertUToPtr, ID_SLOT_POINTER,
                 VALUE(job, CODE, SpvOpIAdd, ID_U64, ID_BUFFER, offset));
}

/* A slot is cast to a vector of the narrower types, so that the probe needs no narrow storage or integers. */
static void write_experiments(probe *job, size_t index)
{
    uint32_t lanes = 64 / probed_types[index].bits;
    uint32_t scalar = job->next_id++;
    uint32_t whole = lanes > 1 ? job->next_id++ : scalar;
    PUT(job, CAPABILITIES, SpvOpCapability, probed_types[index].capability);
    PUT(job, TYPES, SpvOpTypeFloat, scalar, probed_types[index].bits);
    if (lanes > 1)
        PUT(job, TYPES, SpvOpTypeVector, whole, scalar, lanes);

    uint32_t values[SLOT_COUNT];
    uint32_t loaded = 0;
    for (uint32_t slot = 0; slot < INPUT_COUNT; slot++) {
        uint32_t pointer = slot_pointer(job, index, slot);
        uint32_t bits = VALUE(job, CODE, SpvOpLoad, ID_U64, pointer, SpvMemoryAccessAlignedMask, SLOT_BYTES);
        loaded = VALUE(job, CODE, SpvOpBitcast, whole, bits);
        values[slot] = lanes > 1 ? VALUE(job, CODE, SpvOpCompositeExtract, scalar, loaded, 0) : loaded;
    }
    values[SLOT_FMA] = VALUE(job, CODE, SpvOpExtInst, scalar, ID_GLSL, GLSLstd450Fma, values[SLOT_LARGE],
                             values[SLOT_ABOVE_ONE], values[SLOT_NUDGE]);
    values[SLOT_SUM] = VALUE(job, CODE, SpvOpFAdd, scalar, values[SLOT_DENORMAL], values[SLOT_ZERO]);
    values[SLOT_PRODUCT] = VALUE(job, CODE, SpvOpFMul, scalar, values[SLOT_DENORMAL], values[SLOT_ONE]);
    values[SLOT_DENORMAL_FMA] = VALUE(job, CODE, SpvOpExtInst, scalar, ID_GLSL, GLSLstd450Fma, values[SLOT_ONE],
                                      values[SLOT_DENORMAL], values[SLOT_ZERO]);
    for (uint32_t slot = INPUT_COUNT; slot < SLOT_COUNT; slot++) {
        PUT(job, DECORATIONS, SpvOpDecorate, values[slot], SpvDecorationNoContraction);
        uint32_t result =
            lanes > 1 ? VALUE(job, CODE, SpvOpCompositeInsert, whole, values[slot], loaded, 0) : values[slot];
        uint32_t bits = VALUE(job, CODE, SpvOpBitcast, ID_U64, result);
        uint32_t pointer = slot_pointer(job, index, slot);
        PUT(job, CODE, SpvOpStore, pointer, bits, SpvMemoryAccessAlignedMask, SLOT_BYTES);
    }
}

static void declare_mode(probe *job, feature which, SpvCapability capability, SpvExecutionMode mode, uint32_t bits)
{
    if (target_has(&job->gpu->common->target, which)) {
        PUT(job, CAPABILITIES, SpvOpCapability, capability);
        PUT(job, MODES, SpvOpExecutionMode, ID_MAIN, mode, bits);
    }
}

static void write_frame(probe *job)
{
    PUT(job, CAPABILITIES, SpvOpCapability, SpvCapabilityInt64);
    PUT(job, CAPABILITIES, SpvOpCapability, SpvCapabilityPhysicalStorageBufferAddresses);
    u32_array *modes = &job->sections[MODES];
    uint32_t start = spirv_begin(job->memory, modes, SpvOpExtInstImport);
    spirv_append(job->memory, modes, SPIRV_WORDS(ID_GLSL));
    spirv_append_string(job->memory, modes, "GLSL.std.450");
    spirv_end(job->memory, modes, start);
    PUT(job, MODES, SpvOpMemoryModel, SpvAddressingModelPhysicalStorageBuffer64, SpvMemoryModelGLSL450);
    start = spirv_begin(job->memory, modes, SpvOpEntryPoint);
    spirv_append(job->memory, modes, SPIRV_WORDS(SpvExecutionModelGLCompute, ID_MAIN));
    spirv_append_string(job->memory, modes, "main");
    spirv_append(job->memory, modes, SPIRV_WORDS(ID_CONSTANTS));
    spirv_end(job->memory, modes, start);
    PUT(job, MODES, SpvOpExecutionMode, ID_MAIN, SpvExecutionModeLocalSize, 1, 1, 1);
    PUT(job, DECORATIONS, SpvOpDecorate, ID_BLOCK, SpvDecorationBlock);
    PUT(job, DECORATIONS, SpvOpMemberDecorate, ID_BLOCK, 0, SpvDecorationOffset, 0);
    PUT(job, TYPES, SpvOpTypeVoid, ID_VOID);
    PUT(job, TYPES, SpvOpTypeFunction, ID_MAIN_TYPE, ID_VOID);
    PUT(job, TYPES, SpvOpTypeInt, ID_U32, 32, 0);
    PUT(job, TYPES, SpvOpTypeInt, ID_U64, 64, 0);
    PUT(job, TYPES, SpvOpConstant, ID_U32, ID_INDEX, 0);
    PUT(job, TYPES, SpvOpTypeStruct, ID_BLOCK, ID_U64);
    PUT(job, TYPES, SpvOpTypePointer, ID_BLOCK_POINTER, SpvStorageClassPushConstant, ID_BLOCK);
    PUT(job, TYPES, SpvOpTypePointer, ID_MEMBER_POINTER, SpvStorageClassPushConstant, ID_U64);
    PUT(job, TYPES, SpvOpTypePointer, ID_SLOT_POINTER, SpvStorageClassPhysicalStorageBuffer, ID_U64);
    PUT(job, TYPES, SpvOpVariable, ID_BLOCK_POINTER, ID_CONSTANTS, SpvStorageClassPushConstant);
    PUT(job, CODE, SpvOpFunction, ID_VOID, ID_MAIN, SpvFunctionControlMaskNone, ID_MAIN_TYPE);
    PUT(job, CODE, SpvOpLabel, ID_LABEL);
    PUT(job, CODE, SpvOpAccessChain, ID_MEMBER_POINTER, ID_MEMBER, ID_CONSTANTS, ID_INDEX);
    PUT(job, CODE, SpvOpLoad, ID_U64, ID_BUFFER, ID_MEMBER);
}

static u32_array write_shader(probe *job)
{
    write_frame(job);
    for (size_t i = 0; i < TYPE_COUNT; i++) {
        const struct probed_type *type = &probed_types[i];
        if (!target_has_floats(&job->gpu->common->target, type->width))
            continue;
        declare_mode(job, type->preserves_denormals, SpvCapabilityDenormPreserve, SpvExecutionModeDenormPreserve,
                     type->bits);
        declare_mode(job, type->preserves_nans, SpvCapabilitySignedZeroInfNanPreserve,
                     SpvExecutionModeSignedZeroInfNanPreserve, type->bits);
        write_experiments(job, i);
    }
    spirv_write(job->memory, &job->sections[CODE], SpvOpReturn, NULL, 0);
    spirv_write(job->memory, &job->sections[CODE], SpvOpFunctionEnd, NULL, 0);
    u32_array spirv = {0};
    spirv_append(job->memory, &spirv, SPIRV_WORDS(SpvMagicNumber, SPIRV_1_5, 0, job->next_id, 0));
    for (unsigned i = 0; i < SECTION_COUNT; i++)
        spirv_append(job->memory, &spirv, job->sections[i].items, job->sections[i].count);
    return spirv;
}

static void set_inputs(const struct probed_type *type, uint64_t *slots)
{
    uint64_t sign = UINT64_C(1) << (type->bits - 1);
    uint64_t exponent_step = UINT64_C(1) << type->fraction_bits;
    uint64_t one = sign / 2 - exponent_step;
    slots[SLOT_LARGE] = one + LARGE_EXPONENT * exponent_step + exponent_step / 2;
    slots[SLOT_ABOVE_ONE] = one + 1;
    slots[SLOT_NUDGE] = sign | exponent_step;
    slots[SLOT_DENORMAL] = 1;
    slots[SLOT_ONE] = one;
}

static void record(target *device, const struct probed_type *type, bool fuses, bool keeps)
{
    if (target_has_floats(device, type->width)) {
        device->floats[type->width].fuses_fma = fuses ? TRAIT_YES : TRAIT_NO;
        device->floats[type->width].keeps_denormals = keeps ? TRAIT_YES : TRAIT_NO;
    }
}

static void measure(vulkan_device *gpu)
{
    probe job = {gpu, device_scratch(gpu->common), .next_id = FIRST_FREE_ID};
    u32_array spirv = write_shader(&job);
    for (size_t i = 0; i < TYPE_COUNT; i++)
        set_inputs(&probed_types[i], job.slots[i]);
    vulkan_run_probe(gpu, &spirv, 0, job.slots, sizeof job.slots);
    for (size_t i = 0; i < TYPE_COUNT; i++) {
        const uint64_t *slots = job.slots[i];
        bool fuses = slots[SLOT_FMA] == slots[SLOT_LARGE] + 1;
        bool keeps = slots[SLOT_SUM] == 1 && slots[SLOT_PRODUCT] == 1 && slots[SLOT_DENORMAL_FMA] == 1;
        record(&gpu->common->target, &probed_types[i], fuses, keeps);
    }
}

/* A RADV with no GPU cannot run the shader, so its traits come from target/processors.def. */
static void look_up(target *device)
{
    const amd_processor *processor = target_radv_processor(device->name);
    for (const struct probed_type *type = probed_types; type < probed_types + TYPE_COUNT; type++) {
        bool fuses = type->width != FLOAT_32 || (processor && processor->fuses_fma32);
        record(device, type, fuses, target_has(device, type->preserves_denormals));
    }
}

void vulkan_probe_target(ptx2spv_device *device)
{
    vulkan_device *gpu = vulkan_of(device);
    if (gpu->has_probed_target)
        return;
    if (gpu->has_no_hardware)
        look_up(&device->target);
    else if (target_has(&device->target, FEATURE_INT64))
        measure(gpu);
    vulkan_probe_coopmats(gpu);
    gpu->has_probed_target = true;
}
