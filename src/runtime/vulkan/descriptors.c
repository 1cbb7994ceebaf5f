/* Manages descriptor set 0, which has one array of descriptors for all textures and one for all surfaces. Each handle
 * gets an image view, a sampler if it is a texture, and a slot in its array. The set is created on first use. It is
 * update-after-bind, so one slot can be written while queued launches use the others. */
#include "runtime/vulkan/images.h"
#include "support/bits.h"

#include <inttypes.h>

enum {
    MAX_SLOTS = 16384,
    ADDRESS_MODE_BITS = 2,
    SAMPLER_KINDS = 8 << 3 * ADDRESS_MODE_BITS /* Two filters, a kind of border, and a mode for each axis. */
};

typedef struct slot_array {
    uint32_t capacity;
    ARRAY(VkImageView) views;
    u32_array vacant; /* The free slots. It has room for all of them, so releasing one cannot fail. */
} slot_array;

typedef struct vulkan_descriptors {
    VkDescriptorSetLayout layout;
    VkDescriptorPool pool;
    VkDescriptorSet set;
    slot_array bindings[BINDING_COUNT];
    VkSampler samplers[SAMPLER_KINDS];
} vulkan_descriptors;

static const VkDescriptorType descriptor_types[BINDING_COUNT] = {[TEXTURE_BINDING] =
                                                                     VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER,
                                                                 [SURFACE_BINDING] = VK_DESCRIPTOR_TYPE_STORAGE_IMAGE};

/* For 1, 2 and 4 channels. */
#define FORMATS(bits, kind)                                              \
    {                                                                    \
        VK_FORMAT_R##bits##_##kind, VK_FORMAT_R##bits##G##bits##_##kind, \
            VK_FORMAT_R##bits##G##bits##B##bits##A##bits##_##kind        \
    }

static const VkFormat srgb_formats[] = FORMATS(8, SRGB);
static const VkFormat formats[][COUNT_OF(srgb_formats)] = {
    [PTX2SPV_CHANNEL_U8] = FORMATS(8, UINT),      [PTX2SPV_CHANNEL_S8] = FORMATS(8, SINT),
    [PTX2SPV_CHANNEL_U16] = FORMATS(16, UINT),    [PTX2SPV_CHANNEL_S16] = FORMATS(16, SINT),
    [PTX2SPV_CHANNEL_U32] = FORMATS(32, UINT),    [PTX2SPV_CHANNEL_S32] = FORMATS(32, SINT),
    [PTX2SPV_CHANNEL_F16] = FORMATS(16, SFLOAT),  [PTX2SPV_CHANNEL_F32] = FORMATS(32, SFLOAT),
    [PTX2SPV_CHANNEL_UNORM8] = FORMATS(8, UNORM), [PTX2SPV_CHANNEL_UNORM16] = FORMATS(16, UNORM),
    [PTX2SPV_CHANNEL_SNORM8] = FORMATS(8, SNORM), [PTX2SPV_CHANNEL_SNORM16] = FORMATS(16, SNORM),
};

ptx2spv_texel_format vulkan_texel_format(VkFormat format)
{
    for (unsigned column = 0; column < COUNT_OF(srgb_formats); column++) {
        for (unsigned type = 0; type < COUNT_OF(formats); type++) {
            if (formats[type][column] == format || (type == PTX2SPV_CHANNEL_UNORM8 && srgb_formats[column] == format))
                return (ptx2spv_texel_format){type, 1U << column};
        }
    }
    return (ptx2spv_texel_format){0};
}

/* Signed integers are viewed as unsigned. The kernel extends their sign, by the record's `sign_shift`. */
static VkFormat texture_format(const image_view *view)
{
    ptx2spv_channel_type type = view->format.type;
    if (type >= PTX2SPV_CHANNEL_S8 && type <= PTX2SPV_CHANNEL_S32)
        type -= PTX2SPV_CHANNEL_S8 - PTX2SPV_CHANNEL_U8;
    return (view->record.flags & RECORD_SRGB ? srgb_formats : formats[type])[view->format.channels / 2];
}

static void choose_capacities(const vulkan_device *gpu, slot_array *bindings)
{
    const VkPhysicalDeviceVulkan12Properties *most = &gpu->properties.core12;
    uint64_t share = min_u64(most->maxPerStageUpdateAfterBindResources, most->maxUpdateAfterBindDescriptorsInAllPools);
    share = min_u64(share / (2 * (uint64_t)BINDING_COUNT), MAX_SLOTS);
    uint64_t textures = min_u64(most->maxPerStageDescriptorUpdateAfterBindSampledImages,
                                most->maxPerStageDescriptorUpdateAfterBindSamplers);
    bindings[TEXTURE_BINDING].capacity = (uint32_t)min_u64(share, textures);
    if (target_has_all(&gpu->common->target, STORAGE_IMAGE_FEATURES))
        bindings[SURFACE_BINDING].capacity =
            (uint32_t)min_u64(share, most->maxPerStageDescriptorUpdateAfterBindStorageImages);
}

static void create_set(vulkan_device *gpu, vulkan_descriptors *own)
{
    static const char action[] = "create the descriptors of textures";
    choose_capacities(gpu, own->bindings);
    uint32_t count = own->bindings[SURFACE_BINDING].capacity ? BINDING_COUNT : 1;
    VkDescriptorSetLayoutBinding bindings[BINDING_COUNT];
    VkDescriptorBindingFlags flags[BINDING_COUNT];
    VkDescriptorPoolSize sizes[BINDING_COUNT];
    for (uint32_t i = 0; i < count; i++) {
        sizes[i] = (VkDescriptorPoolSize){descriptor_types[i], own->bindings[i].capacity};
        bindings[i] =
            (VkDescriptorSetLayoutBinding){i, sizes[i].type, sizes[i].descriptorCount, VK_SHADER_STAGE_COMPUTE_BIT};
        flags[i] = VK_DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT | VK_DESCRIPTOR_BINDING_UPDATE_AFTER_BIND_BIT |
                   VK_DESCRIPTOR_BINDING_UPDATE_UNUSED_WHILE_PENDING_BIT;
    }
    VkDescriptorSetLayoutBindingFlagsCreateInfo flags_info = {
        VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_BINDING_FLAGS_CREATE_INFO, NULL, count, flags};
    VkDescriptorSetLayoutCreateInfo layout_info = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, &flags_info,
                                                   VK_DESCRIPTOR_SET_LAYOUT_CREATE_UPDATE_AFTER_BIND_POOL_BIT, count,
                                                   bindings};
    VkDescriptorSetLayout layout = own->layout;
    if (!layout)
        vulkan_try(gpu, gpu->vk.CreateDescriptorSetLayout(gpu->device, &layout_info, NULL, &layout), action);
    own->layout = layout;
    VkDescriptorPoolCreateInfo pool_info = {VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                            NULL,
                                            VK_DESCRIPTOR_POOL_CREATE_UPDATE_AFTER_BIND_BIT,
                                            1,
                                            count,
                                            sizes};
    VkDescriptorPool pool = own->pool;
    if (!pool)
        vulkan_try(gpu, gpu->vk.CreateDescriptorPool(gpu->device, &pool_info, NULL, &pool), action);
    own->pool = pool;
    VkDescriptorSetAllocateInfo info = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, NULL, pool, 1, &layout};
    vulkan_try(gpu, gpu->vk.AllocateDescriptorSets(gpu->device, &info, &own->set), action);
}

static vulkan_descriptors *descriptors_of(vulkan_device *gpu)
{
    if (!gpu->descriptors)
        gpu->descriptors = arena_new(gpu->common->memory, vulkan_descriptors);
    if (!gpu->descriptors->set)
        create_set(gpu, gpu->descriptors);
    return gpu->descriptors;
}

VkDescriptorSetLayout vulkan_descriptor_layout(vulkan_device *gpu)
{
    return descriptors_of(gpu)->layout;
}

void vulkan_bind_images(const vulkan_device *gpu, VkCommandBuffer commands, VkPipelineLayout layout)
{
    vulkan_refresh_mirrors(gpu, commands);
    gpu->vk.CmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &gpu->descriptors->set, 0,
                                  NULL);
}

/* An axis that the image does not have is clamped, so that filtering never blends in the border colour along it. */
static texture_address_mode mode_on(const image_view *view, unsigned axis)
{
    const ptx2spv_image_description *image = &view->image->description;
    return !axis || (axis == 1 ? image->height : image->depth) ? view->record.address_modes[axis] : TEXTURE_CLAMP;
}

/* The kernel itself applies the level-of-detail bias and limits, so a small set of samplers serves all textures. */
static VkSampler find_sampler(vulkan_device *gpu, const image_view *view)
{
    static const VkSamplerAddressMode modes[] = {[TEXTURE_WRAP] = VK_SAMPLER_ADDRESS_MODE_REPEAT,
                                                 [TEXTURE_MIRROR] = VK_SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT,
                                                 [TEXTURE_CLAMP] = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
                                                 [TEXTURE_BORDER] = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER};
    uint32_t flags = view->record.flags;
    bool blends = flags & RECORD_LINEAR_FILTER;
    bool blends_levels = flags & RECORD_LINEAR_LEVELS;
    bool gives_floats = flags & (RECORD_FLOAT | RECORD_FRACTION);
    uint32_t kind = blends | blends_levels << 1 | gives_floats << 2;
    for (unsigned axis = 0; axis < 3; axis++)
        kind = kind << ADDRESS_MODE_BITS | modes[mode_on(view, axis)];
    VkSampler sampler = gpu->descriptors->samplers[kind];
    VkSamplerCreateInfo info = {
        VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
        .magFilter = blends ? VK_FILTER_LINEAR : VK_FILTER_NEAREST,
        .minFilter = blends ? VK_FILTER_LINEAR : VK_FILTER_NEAREST,
        .mipmapMode = blends_levels ? VK_SAMPLER_MIPMAP_MODE_LINEAR : VK_SAMPLER_MIPMAP_MODE_NEAREST,
        .addressModeU = modes[mode_on(view, 0)],
        .addressModeV = modes[mode_on(view, 1)],
        .addressModeW = modes[mode_on(view, 2)],
        .maxLod = VK_LOD_CLAMP_NONE,
        .borderColor = gives_floats ? VK_BORDER_COLOR_FLOAT_TRANSPARENT_BLACK : VK_BORDER_COLOR_INT_TRANSPARENT_BLACK,
    };
    if (!sampler)
        vulkan_try(gpu, gpu->vk.CreateSampler(gpu->device, &info, NULL, &sampler), "create a sampler");
    return gpu->descriptors->samplers[kind] = sampler;
}

static bool has_own_border(const image_view *view)
{
    bool has_border = false;
    for (unsigned axis = 0; axis < 3; axis++)
        has_border |= mode_on(view, axis) == TEXTURE_BORDER;
    uint32_t bits = 0;
    for (uint32_t channel = 0; channel < view->record.channel_count; channel++)
        bits |= view->record.border[channel];
    return has_border && bits;
}

/* At a texel's centre, CUDA's linear filter returns exactly that texel. Normalising the coordinate can miss the centre
 * by a rounding error, unless the sizes are powers of two. A GPU's 8-bit filter weights hide that, but a CPU driver's
 * float weights do not, so there such a texture is sampled in software. */
static bool would_miss_centres(const vulkan_device *gpu, const texture_record *record)
{
    uint32_t kind = record->flags & (RECORD_FLOAT | RECORD_LINEAR_FILTER | RECORD_NORMALIZED_COORDINATES);
    uint64_t texels =
        (uint64_t)record->size[0] * record->size[1] * (record->flags & RECORD_VOLUME ? record->size[2] : 1);
    bool has_float_weights = gpu->properties.core.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU ||
                             gpu->properties.core12.driverID == VK_DRIVER_ID_MESA_LLVMPIPE;
    return has_float_weights && kind == (RECORD_FLOAT | RECORD_LINEAR_FILTER) && texels & (texels - 1);
}

static VkImageUsageFlags usage_of(const image_view *view)
{
    return view->record.flags & RECORD_SURFACE ? VK_IMAGE_USAGE_STORAGE_BIT : VK_IMAGE_USAGE_SAMPLED_BIT;
}

static bool can_view(const vulkan_device *gpu, const image_view *view, VkFormat format)
{
    uint32_t flags = view->record.flags;
    bool is_surface = flags & RECORD_SURFACE;
    VkFormatFeatureFlags needed =
        is_surface ? VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT : VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT;
    if (flags & (RECORD_LINEAR_FILTER | RECORD_LINEAR_LEVELS))
        needed |= VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT;
    VkFormatProperties offered;
    gpu->vk.GetPhysicalDeviceFormatProperties(gpu->physical, format, &offered);
    const vulkan_image *image = view->image->native;
    return target_has_all(&gpu->common->target, is_surface ? STORAGE_IMAGE_FEATURES : SAMPLED_IMAGE_FEATURES) &&
           !(needed & ~offered.optimalTilingFeatures) && image->usage & usage_of(view) &&
           (!image->only_format || image->only_format == format) && !has_own_border(view) &&
           !(flags & RECORD_SEAMLESS) && !would_miss_centres(gpu, &view->record);
}

static VkImageView create_view(vulkan_device *gpu, const image_view *view, VkFormat format)
{
    const texture_record *record = &view->record;
    bool is_volume = record->flags & RECORD_VOLUME;
    VkImageViewUsageCreateInfo usage = {VK_STRUCTURE_TYPE_IMAGE_VIEW_USAGE_CREATE_INFO, NULL, usage_of(view)};
    VkImageViewCreateInfo info = {
        VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
        &usage,
        .image = ((const vulkan_image *)view->image->native)->image,
        .viewType = is_volume ? VK_IMAGE_VIEW_TYPE_3D : VK_IMAGE_VIEW_TYPE_2D_ARRAY,
        .format = format,
        .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, view->first_level, record->level_count, view->first_layer,
                             is_volume ? 1 : record->size[2]},
    };
    VkImageView created;
    vulkan_try(gpu, gpu->vk.CreateImageView(gpu->device, &info, NULL, &created), "create a view of an image");
    return created;
}

/* Falls back to sampling the image's mirror in software. The errors here can only happen with an adopted image. */
static uint32_t do_without_slot(const image_view *view)
{
    const ptx2spv_device *device = view->image->device;
    if (view->record.flags & RECORD_SURFACE)
        refuse_image(device, "a surface of this image needs VK_IMAGE_USAGE_STORAGE_BIT, "
                             "VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT, and a device with descriptor indexing enabled");
    if (!(((const vulkan_image *)view->image->native)->usage & VK_IMAGE_USAGE_TRANSFER_SRC_BIT))
        refuse_image(device, "this texture is sampled in software, so its image needs VK_IMAGE_USAGE_TRANSFER_SRC_BIT");
    return TEXTURE_IN_MEMORY;
}

uint32_t vulkan_take_slot(const image_view *view)
{
    ptx2spv_device *device = view->image->device;
    vulkan_device *gpu = vulkan_of(device);
    bool is_surface = view->record.flags & RECORD_SURFACE;
    VkFormat format = is_surface ? vulkan_surface_format(view->image->texel_bytes) : texture_format(view);
    if (!can_view(gpu, view, format))
        return do_without_slot(view);
    uint32_t binding = is_surface ? SURFACE_BINDING : TEXTURE_BINDING;
    slot_array *slots = &descriptors_of(gpu)->bindings[binding];
    if (!slots->vacant.count && slots->views.count == slots->capacity) {
        if (is_surface)
            device_fail(device, PTX2SPV_ERROR_OUT_OF_MEMORY, "there can be at most %" PRIu32 " surfaces at once",
                        slots->capacity);
        return do_without_slot(view);
    }
    array_reserve(device->memory, &slots->views, slots->views.count + 1);
    array_reserve(device->memory, &slots->vacant, slots->views.count + 1);
    VkDescriptorImageInfo image = {is_surface ? VK_NULL_HANDLE : find_sampler(gpu, view),
                                   .imageLayout = VK_IMAGE_LAYOUT_GENERAL};
    image.imageView = create_view(gpu, view, format);
    uint32_t slot = slots->vacant.count ? array_pop(&slots->vacant) : slots->views.count++;
    slots->views.items[slot] = image.imageView;
    VkWriteDescriptorSet write = {VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                  NULL,
                                  gpu->descriptors->set,
                                  binding,
                                  slot,
                                  1,
                                  descriptor_types[binding],
                                  &image};
    gpu->vk.UpdateDescriptorSets(gpu->device, 1, &write, 0, NULL);
    return slot;
}

void vulkan_release_slot(ptx2spv_device *device, const handle_state *handle)
{
    vulkan_device *gpu = vulkan_of(device);
    slot_array *slots = &gpu->descriptors->bindings[handle->is_surface ? SURFACE_BINDING : TEXTURE_BINDING];
    gpu->vk.DestroyImageView(gpu->device, slots->views.items[handle->slot], NULL);
    slots->vacant.items[slots->vacant.count++] = handle->slot;
}

void vulkan_close_descriptors(ptx2spv_device *device)
{
    const vulkan_device *gpu = vulkan_of(device);
    if (!gpu || !gpu->descriptors)
        return;
    for (unsigned kind = 0; kind < SAMPLER_KINDS; kind++)
        gpu->vk.DestroySampler(gpu->device, gpu->descriptors->samplers[kind], NULL);
    gpu->vk.DestroyDescriptorPool(gpu->device, gpu->descriptors->pool, NULL);
    gpu->vk.DestroyDescriptorSetLayout(gpu->device, gpu->descriptors->layout, NULL);
}
