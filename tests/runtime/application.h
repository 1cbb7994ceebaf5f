/* An application's own Vulkan objects, in plain Vulkan, for the tests of embedding and the benchmarks' baselines. A
 * failure ends the program. */
#ifndef TESTS_RUNTIME_APPLICATION_H
#define TESTS_RUNTIME_APPLICATION_H

#include <vulkan/vulkan_core.h>

typedef struct application {
    VkInstance instance;
    VkPhysicalDevice physical;
    VkDeviceQueueCreateInfo queue_info;
    VkDevice device;
    VkQueue queue;
    VkCommandPool pool;
    VkCommandBuffer commands;
} application;

typedef struct application_buffer {
    VkBuffer buffer;
    VkDeviceMemory memory;
    VkDeviceAddress address;
    void *mapped; /* If it was asked to be visible. */
} application_buffer;

void require_vulkan(VkResult result);

/* Creates the instance, and gives what would create a bare device. */
VkDeviceCreateInfo application_start(application *app, uint32_t api_version);
void application_create_device(application *app, const VkDeviceCreateInfo *info);
void application_end(const application *app);

application_buffer application_create_buffer(const application *app, VkDeviceSize size, VkMemoryPropertyFlags wanted);
void application_destroy_buffer(const application *app, const application_buffer *buffer);

void application_begin(const application *app);

/* After the device's writes, and before anything in these stages. */
void application_barrier(const application *app, VkPipelineStageFlags stages);

/* Submits the commands, which have been ended, and waits. */
void application_run(const application *app);

#endif
