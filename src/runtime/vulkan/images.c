/* Creates Vulkan images, and copies to and from them. An image has an unsigned integer format of its texel's size, and
 * is mutable, so that each texture can view it in its own format. */
#include "runtime/vulkan/images.h"

#define IMAGE_USAGE (VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT)
#define ANY_ACCESS (VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT)

VkFormat vulkan_surface_format(uint32_t texel_bytes)
{
    static const VkFormat formats[] = {VK_FORMAT_R8_UINT, VK_FORMAT_R16_UINT, VK_FORMAT_R32_UINT, VK_FORMAT_R32G32_UINT,
                                       VK_FORMAT_R32G32B32A32_UINT};
    return formats[__builtin_ctz(texel_bytes)];
}

static bool can_create(const vulkan_device *gpu, const VkImageCreateInfo *info, uint64_t bytes)
{
    bool is_storage = info->usage & VK_IMAGE_USAGE_STORAGE_BIT;
    VkImageFormatProperties most;
    return target_has_all(&gpu->common->target, is_storage ? STORAGE_IMAGE_FEATURES : SAMPLED_IMAGE_FEATURES) &&
           gpu->vk.GetPhysicalDeviceImageFormatProperties(gpu->physical, info->format, info->imageType, info->tiling,
                                                          info->usage, info->flags, &most) == VK_SUCCESS &&
           info->extent.width <= most.maxExtent.width && info->extent.height <= most.maxExtent.height &&
           info->extent.depth <= most.maxExtent.depth && info->mipLevels <= most.maxMipLevels &&
           info->arrayLayers <= most.maxArrayLayers && bytes <= most.maxResourceSize;
}

static void create(ptx2spv_image *image)
{
    vulkan_device *gpu = vulkan_of(image->device);
    bool is_volume = image->description.depth;
    VkImageCreateInfo info = {
        VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
        .flags = VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT,
        .imageType = is_volume ? VK_IMAGE_TYPE_3D : VK_IMAGE_TYPE_2D,
        .format = vulkan_surface_format(image->texel_bytes),
        .extent = {image->size[0], image->size[1], is_volume ? image->size[2] : 1},
        .mipLevels = image->level_count,
        .arrayLayers = is_volume ? 1 : image->size[2],
        .samples = VK_SAMPLE_COUNT_1_BIT,
        .usage = IMAGE_USAGE | (image->description.flags & PTX2SPV_IMAGE_SURFACE ? VK_IMAGE_USAGE_STORAGE_BIT : 0),
    };
    if (!can_create(gpu, &info, image->level_offsets[image->level_count]))
        return;
    vulkan_image *own = image->native = arena_new(image->memory, vulkan_image);
    VkImage created;
    vulkan_try(gpu, gpu->vk.CreateImage(gpu->device, &info, NULL, &created), "create an image");
    own->image = created;
    own->usage = info.usage;
    VkMemoryRequirements needs;
    gpu->vk.GetImageMemoryRequirements(gpu->device, created, &needs);
    own->memory = vulkan_choose_memory(gpu, needs);
    vulkan_try(gpu, gpu->vk.BindImageMemory(gpu->device, created, own->memory, 0), "allocate an image");
    VkImageMemoryBarrier transition = {
        VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
        .dstAccessMask = ANY_ACCESS,
        .newLayout = VK_IMAGE_LAYOUT_GENERAL,
        .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
        .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
        .image = created,
        .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, info.mipLevels, 0, info.arrayLayers},
    };
    gpu->vk.CmdPipelineBarrier(vulkan_next_command(gpu), DEVICE_STAGES, DEVICE_STAGES, 0, 0, NULL, 0, NULL, 1,
                               &transition);
}

static void destroy(ptx2spv_image *image)
{
    vulkan_device *gpu = vulkan_of(image->device);
    const vulkan_image *own = image->native;
    if (own->is_adopted)
        return;
    gpu->vk.DestroyImage(gpu->device, own->image, NULL);
    vulkan_free_memory(gpu, own->memory);
}

static void record_piece(VkCommandBuffer commands, const ptx2spv_image *image, const image_box *box, device_range range,
                         const uint32_t pitches[2], bool to_image)
{
    const vulkan_device *gpu = vulkan_of(image->device);
    VkImage handle = ((const vulkan_image *)image->native)->image;
    bool is_volume = image->description.depth;
    VkBufferImageCopy region = {
        offset_of(range),
        pitches[0],
        pitches[1],
        {VK_IMAGE_ASPECT_COLOR_BIT, box->level, is_volume ? 0 : box->origin[2], is_volume ? 1 : box->size[2]},
        {(int32_t)box->origin[0], (int32_t)box->origin[1], is_volume ? (int32_t)box->origin[2] : 0},
        {box->size[0], box->size[1], is_volume ? box->size[2] : 1},
    };
    if (to_image)
        gpu->vk.CmdCopyBufferToImage(commands, buffer_of(range)->buffer, handle, VK_IMAGE_LAYOUT_GENERAL, 1, &region);
    else
        gpu->vk.CmdCopyImageToBuffer(commands, handle, VK_IMAGE_LAYOUT_GENERAL, buffer_of(range)->buffer, 1, &region);
}

/* Memory that is not one piece is copied slice by slice, in the parts that each piece holds. */
static void record_copy(VkCommandBuffer commands, const ptx2spv_image *image, const image_box *box,
                        ptx2spv_address address, const uint32_t pitches[2], bool to_image)
{
    uint64_t texel = image->texel_bytes;
    row_layout rows = {box->size[0] * texel, box->size[1], pitches[0] * texel, pitches[0] * texel};
    uint64_t slice_pitch = pitches[1] * rows.to_pitch;
    uint64_t span = (box->size[2] - 1) * slice_pitch + (rows.count - 1) * rows.to_pitch + rows.size;
    device_range first = device_first_piece(image->device, address, span);
    if (first.size == span) {
        record_piece(commands, image, box, first, pitches, to_image);
        return;
    }
    for (uint32_t slice = 0; slice < box->size[2]; slice++) {
        for (row_part part = {0}; next_row_part(image->device, address + slice * slice_pitch, 0, rows, &part);) {
            image_box within = *box;
            within.origin[0] += (uint32_t)(part.column / texel);
            within.origin[1] += (uint32_t)part.row;
            within.origin[2] += slice;
            within.size[0] = (uint32_t)(part.rows.size / texel);
            within.size[1] = (uint32_t)part.rows.count;
            within.size[2] = 1;
            record_piece(commands, image, &within, part.to, pitches, to_image);
        }
    }
}

static void transfer(ptx2spv_stream *stream, ptx2spv_image *image, const image_box *box, ptx2spv_address buffer,
                     const uint32_t pitches[2], bool to_image)
{
    VkImageUsageFlags needed = to_image ? VK_IMAGE_USAGE_TRANSFER_DST_BIT : VK_IMAGE_USAGE_TRANSFER_SRC_BIT;
    if (!(((const vulkan_image *)image->native)->usage & needed))
        refuse_image(image->device, "the image needs VK_IMAGE_USAGE_TRANSFER_%s_BIT", to_image ? "DST" : "SRC");
    record_copy(vulkan_transfer_command(stream, 0)->commands, image, box, buffer, pitches, to_image);
}

/* A barrier against all earlier commands, since in an application's command buffer any kind may have written the
 * image. */
static void separate(const vulkan_device *gpu, VkCommandBuffer commands)
{
    VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_MEMORY_WRITE_BIT, ANY_ACCESS};
    gpu->vk.CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, DEVICE_STAGES, 0, 1, &barrier, 0, NULL, 0,
                               NULL);
}

static bool needs_refresh(const ptx2spv_image *image)
{
    return image->native && image->texels && image->has_other_writers;
}

bool vulkan_has_mirrors_to_refresh(const vulkan_device *gpu)
{
    if (!has_textures_in_memory(gpu->common))
        return false;
    array_for_each (&gpu->common->images->images, entry) {
        if (needs_refresh(*entry))
            return true;
    }
    return false;
}

void vulkan_refresh_mirrors(const vulkan_device *gpu, VkCommandBuffer commands)
{
    if (!has_textures_in_memory(gpu->common))
        return;
    array_for_each (&gpu->common->images->images, entry) {
        const ptx2spv_image *image = *entry;
        if (!needs_refresh(image))
            continue;
        separate(gpu, commands);
        for (uint32_t level = 0; level < image->level_count; level++) {
            image_box box = image_level(image, level);
            record_copy(commands, image, &box, image_level_address(image, level), box.size, false);
        }
        separate(gpu, commands);
    }
}

const image_backend vulkan_images = {
    create, destroy, transfer, vulkan_take_slot, vulkan_release_slot, vulkan_close_descriptors};
