/* Wraps an application's VkImage as a ptx2spv_image, so that kernels can use it as a texture or a surface. The image's
 * description is derived from its VkImageCreateInfo. */
#include "runtime/vulkan/images.h"

#include <ptx2spv/vulkan.h>

typedef struct adoption {
    ptx2spv_device *device;
    VkImage image;
    const VkImageCreateInfo *created;
    ptx2spv_image_description description;
} adoption;

static void describe(void *data)
{
    adoption *job = data;
    const ptx2spv_device *device = job->device;
    const VkImageCreateInfo *info = job->created;
    if (!device->is_adopted)
        refuse_image(device, "this call needs a device from ptx2spv_vulkan_adopt()");
    if (info->imageType == VK_IMAGE_TYPE_1D || info->samples != VK_SAMPLE_COUNT_1_BIT ||
        info->tiling != VK_IMAGE_TILING_OPTIMAL)
        refuse_image(device, "an adopted image is 2-D or 3-D, with one sample and optimal tiling");
    ptx2spv_texel_format format = vulkan_texel_format(info->format);
    if (!format.channels)
        device_fail(device, PTX2SPV_ERROR_UNSUPPORTED,
                    "CUDA has no texels like those of VkFormat %d; use R, RG or RGBA of 8, 16 or 32 bits",
                    (int)info->format);
    bool is_volume = info->imageType == VK_IMAGE_TYPE_3D;
    bool is_cube = info->flags & VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT && info->arrayLayers % TEXTURE_CUBE_FACES == 0;
    job->description = (ptx2spv_image_description){
        format,
        info->extent.width,
        info->extent.height,
        is_volume ? info->extent.depth : 0,
        info->arrayLayers > 1 ? info->arrayLayers : 0,
        info->mipLevels > 1 ? info->mipLevels : 0,
        PTX2SPV_IMAGE_SURFACE | (is_cube ? PTX2SPV_IMAGE_CUBE : 0),
    };
}

static void wrap(ptx2spv_image *image, void *data)
{
    const adoption *job = data;
    bool is_mutable = job->created->flags & VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT;
    vulkan_image own = {job->image, .is_adopted = true, .usage = job->created->usage,
                        .only_format = is_mutable ? VK_FORMAT_UNDEFINED : job->created->format};
    image->native = arena_copy(image->memory, &own, sizeof own);
    image->has_other_writers = true;
}

ptx2spv_status ptx2spv_vulkan_adopt_image(ptx2spv_device *device, VkImage adopted, const VkImageCreateInfo *created,
                                          ptx2spv_image **image)
{
    adoption job = {device, adopted, created};
    *image = NULL;
    ptx2spv_status status = device_call(device, describe, &job);
    return status ? status : image_create(device, &job.description, wrap, &job, image);
}
