/* Accesses to Vulkan images. Textures have one binding and surfaces another, and each is an array of descriptors. A
 * binding is declared once for each type of image that the kernel uses, as variables that alias. Every image is either
 * 3D or a 2D array. */
#include "emit/spirv/emitter.h"
#include "ir/texture.h"

enum {
    FORM_OPERAND,
    SLOT_OPERAND,
    COORDINATE_OPERANDS,
    DATA_OPERANDS = COORDINATE_OPERANDS + 3,
    /* For an image type's "Sampled" operand. */
    WITH_SAMPLER = 1,
    WITHOUT_SAMPLER = 2
};

typedef struct image_access {
    ir_texel_access kind;
    uint32_t form;
    ir_type channel;
    spirv_id image_type;
    spirv_id descriptor_type;
} image_access;

static spirv_id mark_non_uniform(emitter *out, spirv_id id)
{
    emit_to(out, SECTION_DECORATIONS, SpvOpDecorate, SPIRV_WORDS(id, SpvDecorationNonUniform));
    return id;
}

static void require_images(emitter *out, bool is_sampled)
{
    static const struct {
        bool is_sampled;
        feature needed;
        SpvCapability capability;
    } needs[] = {
        {true, FEATURE_TEXTURE_INDEXING, SpvCapabilitySampledImageArrayDynamicIndexing},
        {true, FEATURE_TEXTURE_ANY_INDEXING, SpvCapabilitySampledImageArrayNonUniformIndexing},
        {false, FEATURE_SURFACE_INDEXING, SpvCapabilityStorageImageArrayDynamicIndexing},
        {false, FEATURE_SURFACE_ANY_INDEXING, SpvCapabilityStorageImageArrayNonUniformIndexing},
        {false, FEATURE_SURFACE_READS, SpvCapabilityStorageImageReadWithoutFormat},
        {false, FEATURE_SURFACE_WRITES, SpvCapabilityStorageImageWriteWithoutFormat},
    };
    emit_require(out, FEATURE_RUNTIME_DESCRIPTORS);
    emit_capability(out, SpvCapabilityRuntimeDescriptorArray);
    emit_capability(out, SpvCapabilityShaderNonUniform);
    for (size_t i = 0; i < COUNT_OF(needs); i++) {
        if (needs[i].is_sampled == is_sampled) {
            emit_require(out, needs[i].needed);
            emit_capability(out, needs[i].capability);
        }
    }
}

static image_access describe(emitter *out)
{
    const ir_instruction *form = ir_at(out->function, ir_operand(out->function, out->value, FORM_OPERAND));
    if (form->op != IR_CONSTANT)
        emit_fail_unlowered(out);
    bool is_sampled = out->instruction->op == IR_SAMPLED_IMAGE;
    image_access access = {out->instruction->mode.kind, (uint32_t)form->immediate};
    access.channel = is_sampled && !(access.form & FORM_INTEGERS) ? IR_F32 : IR_I32;
    bool is_volume = access.form & FORM_VOLUME;
    SpvImageFormat format = access.kind == IR_TEXEL_SWAP ? SpvImageFormatR32ui : SpvImageFormatUnknown;
    spirv_id channel = emit_type(out, access.channel);
    access.image_type = emit_unique(out, SpvOpTypeImage, 0,
                                    SPIRV_WORDS(channel, is_volume ? SpvDim3D : SpvDim2D, false, !is_volume, false,
                                                is_sampled ? WITH_SAMPLER : WITHOUT_SAMPLER, format));
    access.descriptor_type =
        is_sampled ? emit_unique(out, SpvOpTypeSampledImage, 0, &access.image_type, 1) : access.image_type;
    return access;
}

static spirv_id descriptor_array(emitter *out, const image_access *access)
{
    spirv_id variable = emit_recall(out, KEY_DESCRIPTORS, access->descriptor_type);
    if (variable)
        return variable;
    bool is_sampled = out->instruction->op == IR_SAMPLED_IMAGE;
    uint32_t binding = is_sampled ? TEXTURE_BINDING : SURFACE_BINDING;
    require_images(out, is_sampled);
    out->reflection->bindings |= 1U << binding;
    spirv_id array = emit_unique(out, SpvOpTypeRuntimeArray, 0, &access->descriptor_type, 1);
    variable = emit_variable(out, SpvStorageClassUniformConstant, array, binding_names[binding]);
    emit_to(out, SECTION_DECORATIONS, SpvOpDecorate, SPIRV_WORDS(variable, SpvDecorationDescriptorSet, 0));
    emit_to(out, SECTION_DECORATIONS, SpvOpDecorate, SPIRV_WORDS(variable, SpvDecorationBinding, binding));
    if (!is_sampled)
        emit_to(out, SECTION_DECORATIONS, SpvOpDecorate, SPIRV_WORDS(variable, SpvDecorationAliased));
    return emit_remember(out, KEY_DESCRIPTORS, access->descriptor_type, variable);
}

/* A handle is an ordinary value and may differ between threads, so the index is always marked NonUniform. Drivers drop
 * the cost of that where they can see that it is uniform. */
static spirv_id descriptor_pointer(emitter *out, const image_access *access)
{
    spirv_id array = descriptor_array(out, access);
    spirv_id type = emit_pointer_type(out, SpvStorageClassUniformConstant, access->descriptor_type);
    spirv_id slot = emit_value(out, SpvOpCopyObject, emit_type(out, IR_I32), &out->operands[SLOT_OPERAND], 1);
    mark_non_uniform(out, slot);
    return mark_non_uniform(out, emit_value(out, SpvOpAccessChain, type, SPIRV_WORDS(array, slot)));
}

static spirv_id load_descriptor(emitter *out, const image_access *access)
{
    spirv_id pointer = descriptor_pointer(out, access);
    return mark_non_uniform(out, emit_value(out, SpvOpLoad, access->descriptor_type, &pointer, 1));
}

/* Collects `count` 32-bit operands, from `first` on, into one scalar or vector with elements of type `scalar`. */
static spirv_id collect_operands(emitter *out, unsigned first, unsigned count, ir_type scalar)
{
    spirv_id words = out->operands[first];
    if (count > 1)
        words = emit_value(out, SpvOpCompositeConstruct, emit_type(out, ir_vector_type(IR_I32, count)),
                           out->operands + first, count);
    return scalar == IR_I32 ? words
                            : emit_value(out, SpvOpBitcast, emit_type(out, ir_vector_type(scalar, count)), &words, 1);
}

void emit_sampled_image(emitter *out)
{
    image_access access = describe(out);
    spirv_id image = load_descriptor(out, &access);
    ir_type position = access.kind == IR_TEXEL_FETCH ? IR_I32 : IR_F32;
    spirv_id at = collect_operands(out, COORDINATE_OPERANDS, 3, position);
    spirv_id type = emit_type(out, ir_vector_type(access.channel, IR_MAX_LANES));
    spirv_id texel;
    if (access.kind == IR_TEXEL_GATHER) {
        spirv_id channel = emit_word(out, access.form >> FORM_NUMBER_SHIFT);
        texel = emit_value(out, SpvOpImageGather, type, SPIRV_WORDS(image, at, channel));
    } else {
        spirv_id level = collect_operands(out, DATA_OPERANDS, 1, position);
        if (access.kind == IR_TEXEL_FETCH)
            image = mark_non_uniform(out, emit_value(out, SpvOpImage, access.image_type, &image, 1));
        texel = emit_value(out, access.kind == IR_TEXEL_FETCH ? SpvOpImageFetch : SpvOpImageSampleExplicitLod, type,
                           SPIRV_WORDS(image, at, SpvImageOperandsLodMask, level));
    }
    emit_result(out, access.channel == IR_I32 ? SpvOpCopyObject : SpvOpBitcast, &texel, 1);
}

static void write_swap(emitter *out, const image_access *access, spirv_id at)
{
    spirv_id image = descriptor_pointer(out, access);
    spirv_id word = emit_type(out, IR_I32);
    spirv_id zero = emit_word(out, 0);
    spirv_id scope = emit_word(out, SpvScopeQueueFamily);
    spirv_id texel = emit_value(out, SpvOpImageTexelPointer, emit_pointer_type(out, SpvStorageClassImage, word),
                                SPIRV_WORDS(image, at, zero));
    mark_non_uniform(out, texel);
    const spirv_id *data = out->operands + DATA_OPERANDS;
    spirv_id old =
        emit_value(out, SpvOpAtomicCompareExchange, word, SPIRV_WORDS(texel, scope, zero, zero, data[1], data[0]));
    emit_result(out, SpvOpCompositeConstruct, SPIRV_WORDS(old, zero, zero, zero));
}

void emit_storage_image(emitter *out)
{
    image_access access = describe(out);
    spirv_id at = collect_operands(out, COORDINATE_OPERANDS, 3, IR_I32);
    if (access.kind == IR_TEXEL_SWAP) {
        write_swap(out, &access, at);
        return;
    }
    spirv_id image = load_descriptor(out, &access);
    if (access.kind == IR_TEXEL_LOAD) {
        emit_result(out, SpvOpImageRead, SPIRV_WORDS(image, at, SpvImageOperandsNonPrivateTexelMask));
        return;
    }
    emit_result(out, SpvOpCompositeConstruct, out->operands + DATA_OPERANDS, IR_MAX_LANES);
    emit_to(out, SECTION_CODE, SpvOpImageWrite,
            SPIRV_WORDS(image, at, out->result, SpvImageOperandsNonPrivateTexelMask));
}
