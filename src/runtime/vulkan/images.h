/* Vulkan images, and the one descriptor set through which kernels reach them. An image is always in the general layout.
 */
#ifndef RUNTIME_VULKAN_IMAGES_H
#define RUNTIME_VULKAN_IMAGES_H

#include "runtime/images.h"
#include "runtime/vulkan/state.h"

typedef struct vulkan_image {
    VkImage image;
    VkDeviceMemory memory;
    bool is_adopted;
    VkImageUsageFlags usage;
    VkFormat only_format; /* Unless its views may have any format of its size. */
} vulkan_image;

/* images.c */

extern const image_backend vulkan_images;

/* The format of unsigned integers through which a surface sees texels of this size. */
VkFormat vulkan_surface_format(uint32_t texel_bytes);

/* Copies each image that may have changed to its mirror. */
void vulkan_refresh_mirrors(const vulkan_device *gpu, VkCommandBuffer commands);

/* descriptors.c */

/* With no channels for one that CUDA lacks. */
ptx2spv_texel_format vulkan_texel_format(VkFormat format);

/* The layout of set 0, for a module that has bindings. */
VkDescriptorSetLayout vulkan_descriptor_layout(vulkan_device *gpu);

/* Records what a dispatch of such a module needs before it. */
void vulkan_bind_images(const vulkan_device *gpu, VkCommandBuffer commands, VkPipelineLayout layout);

uint32_t vulkan_take_slot(const image_view *view);
void vulkan_release_slot(ptx2spv_device *device, const handle_state *handle);
void vulkan_close_descriptors(ptx2spv_device *device);

#endif
