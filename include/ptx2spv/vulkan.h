/* Kernels in an application's own Vulkan device and command buffers. docs/embedding.md shows the steps. */
#ifndef PTX2SPV_VULKAN_H
#define PTX2SPV_VULKAN_H

#include <ptx2spv/textures.h>
#include <vulkan/vulkan_core.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A setup lists the features and extensions that ptx2spv can use, and that one physical device offers. */
typedef struct ptx2spv_vulkan_setup ptx2spv_vulkan_setup;

/* `api_version` is that of the instance's VkApplicationInfo, and at least 1.2. A device that can run no kernel gives
 * PTX2SPV_ERROR_MISSING_FEATURE. */
PTX2SPV_API ptx2spv_status ptx2spv_vulkan_setup_create(ptx2spv_context *context, PFN_vkGetInstanceProcAddr loader,
                                                       VkInstance instance, uint32_t api_version,
                                                       VkPhysicalDevice physical, ptx2spv_vulkan_setup **setup);
PTX2SPV_API void ptx2spv_vulkan_setup_destroy(ptx2spv_vulkan_setup *setup);

/* Return Vulkan's names for the setup's extensions and features. They are numbered from 0, and an index past the last
 * gives NULL. */
PTX2SPV_API const char *ptx2spv_vulkan_setup_extension(const ptx2spv_vulkan_setup *setup, size_t index);
PTX2SPV_API const char *ptx2spv_vulkan_setup_feature(const ptx2spv_vulkan_setup *setup, size_t index);

/* Adds the setup's extensions and features to those that the application asks for in `info`. If its pNext chain already
 * has the structure for a feature, the feature is set there, so the chain must be writable. Afterwards `info` also
 * points into the setup. */
PTX2SPV_API ptx2spv_status ptx2spv_vulkan_setup_fill(ptx2spv_vulkan_setup *setup, VkDeviceCreateInfo *info);

/* Makes a ptx2spv device on the application's VkDevice, which must outlast it. `created` is the structure that the
 * VkDevice was created with, whether or not ptx2spv_vulkan_setup_fill() was used. Only what it enables is used, and a
 * kernel that needs more fails with the name of the feature. The setup may be destroyed after this call.
 *
 * The queue must support compute. It is used only during calls on the device or its objects, so queued work starts at a
 * wait, a query or an event. No other thread may submit to that queue during such a call. */
PTX2SPV_API ptx2spv_status ptx2spv_vulkan_adopt(const ptx2spv_vulkan_setup *setup, const VkDeviceCreateInfo *created,
                                                VkDevice logical, uint32_t queue_family, VkQueue queue,
                                                ptx2spv_device **device);

/* Gives the address of a range of the application's buffer, which copies and fills then accept until ptx2spv_free().
 * The buffer needs VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT, and the transfer usages for copies and fills. A buffer
 * that only kernels use need not be adopted, since they take any buffer device address. */
PTX2SPV_API ptx2spv_status ptx2spv_vulkan_adopt_buffer(ptx2spv_device *device, VkBuffer buffer, VkDeviceSize offset,
                                                       VkDeviceSize size, ptx2spv_address *address);

/* Wraps the application's image for textures, surfaces and copies, until ptx2spv_image_destroy(). `created` is the
 * structure that it was created with. It must be in VK_IMAGE_LAYOUT_GENERAL whenever those use it. A surface needs the
 * storage usage and VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT. A texture needs the sampled usage or, if it is sampled in
 * software, VK_IMAGE_USAGE_TRANSFER_SRC_BIT. */
PTX2SPV_API ptx2spv_status ptx2spv_vulkan_adopt_image(ptx2spv_device *device, VkImage adopted,
                                                      const VkImageCreateInfo *created, ptx2spv_image **image);

/* Like ptx2spv_launch(), but records into a command buffer, outside a render pass. It never submits, waits or uses the
 * queue. Treat it like vkCmdDispatch: the application provides the barriers around it, and it changes the compute
 * pipeline, its descriptor set 0 and the push constants. The commands may be submitted many times, for as long as the
 * module exists. */
PTX2SPV_API ptx2spv_status ptx2spv_vulkan_record(VkCommandBuffer commands, ptx2spv_kernel *kernel,
                                                 const ptx2spv_shape *shape, const ptx2spv_argument *arguments,
                                                 size_t argument_count);

/* The general form of ptx2spv_vulkan_record(), which also takes flags. */
PTX2SPV_API ptx2spv_status ptx2spv_vulkan_record_described(VkCommandBuffer commands, ptx2spv_kernel *kernel,
                                                           const ptx2spv_launch_description *description);

#ifdef __cplusplus
}
#endif

#endif
