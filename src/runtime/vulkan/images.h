/* Vulkan images, and the one descriptor set through which kernels access them. Every image stays in
 * VK_IMAGE_LAYOUT_GENERAL. */
#ifndef RUNTIME_VULKAN_IMAGES_H
#define RUNTIME_VULKAN_IMAGES_H

#include "runtime/images.h"
#include "runtime/vulkan/state.h"

typedef struct vulkan_image {
    VkImage image;
    VkDeviceMemory memory;
    bool is_adopted;
    VkImageUsageFlags usage;
    VkFormat only_format; /* The format that views must have, or VK_FORMAT_UNDEFINED if the format is mutable. */
} vulkan_image;

/* images.c */

extern const image_backend vulkan_images;

/* The format of unsigned integers through which a surface sees texels of this size. */
VkFormat vulkan_surface_format(uint32_t texel_bytes);

/* The second copies each image that may have changed to its mirror. Two launches that do so must not overlap, or the
 * slower copy could put old texels under the other's kernel. */
bool vulkan_has_mirrors_to_refresh(const vulkan_device *gpu);
void vulkan_refresh_mirrors(const vulkan_device *gpu, VkCommandBuffer commands);

/* descriptors.c */

/* The result has zero channels if CUDA has no such format. */
ptx2spv_texel_format vulkan_texel_format(VkFormat format);

/* The layout of set 0, for a module that has bindings. */
VkDescriptorSetLayout vulkan_descriptor_layout(vulkan_device *gpu);

/* Records the commands that must precede a dispatch of such a module: it refreshes the mirrors and binds the set. */
void vulkan_bind_images(const vulkan_device *gpu, VkCommandBuffer commands, VkPipelineLayout layout);

uint32_t vulkan_take_slot(const image_view *view);
void vulkan_release_slot(ptx2spv_device *device, const handle_state *handle);
void vulkan_close_descriptors(ptx2spv_device *device);

#endif
