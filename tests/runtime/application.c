#include "application.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_COUNT = 16
};

void require_vulkan(VkResult result)
{
    if (result < VK_SUCCESS) {
        fprintf(stderr, "error: Vulkan gave VkResult %d\n", result);
        exit(1);
    }
}

VkDeviceCreateInfo application_start(application *app, uint32_t api_version)
{
    static const float priority = 1;
    *app = (application){
        .queue_info = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &priority}};
    VkApplicationInfo about = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = api_version};
    VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &about};
    require_vulkan(vkCreateInstance(&info, NULL, &app->instance));
    VkPhysicalDevice devices[MAX_COUNT];
    uint32_t count = MAX_COUNT;
    require_vulkan(vkEnumeratePhysicalDevices(app->instance, &count, devices));
    require_vulkan(count ? VK_SUCCESS : VK_ERROR_INCOMPATIBLE_DRIVER);
    app->physical = devices[0];
    VkQueueFamilyProperties families[MAX_COUNT];
    count = MAX_COUNT;
    vkGetPhysicalDeviceQueueFamilyProperties(app->physical, &count, families);
    while (!(families[app->queue_info.queueFamilyIndex].queueFlags & VK_QUEUE_COMPUTE_BIT))
        app->queue_info.queueFamilyIndex++;
    return (VkDeviceCreateInfo){VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &app->queue_info};
}

void application_create_device(application *app, const VkDeviceCreateInfo *info)
{
    require_vulkan(vkCreateDevice(app->physical, info, NULL, &app->device));
    uint32_t family = app->queue_info.queueFamilyIndex;
    vkGetDeviceQueue(app->device, family, 0, &app->queue);
    VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = family};
    require_vulkan(vkCreateCommandPool(app->device, &pool, NULL, &app->pool));
    VkCommandBufferAllocateInfo commands = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = app->pool,
                                            .commandBufferCount = 1};
    require_vulkan(vkAllocateCommandBuffers(app->device, &commands, &app->commands));
}

void application_end(const application *app)
{
    if (app->device) {
        vkDestroyCommandPool(app->device, app->pool, NULL);
        vkDestroyDevice(app->device, NULL);
    }
    vkDestroyInstance(app->instance, NULL);
}

application_buffer application_create_buffer(const application *app, VkDeviceSize size, VkMemoryPropertyFlags wanted)
{
    application_buffer made = {0};
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size,
                               .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                                        VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
    require_vulkan(vkCreateBuffer(app->device, &info, NULL, &made.buffer));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(app->device, made.buffer, &needs);
    VkPhysicalDeviceMemoryProperties offer;
    vkGetPhysicalDeviceMemoryProperties(app->physical, &offer);
    uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1) || wanted & ~offer.memoryTypes[type].propertyFlags)
        require_vulkan(++type < offer.memoryTypeCount ? VK_SUCCESS : VK_ERROR_FEATURE_NOT_PRESENT);
    VkMemoryAllocateFlagsInfo flags = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                       .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkMemoryAllocateInfo memory = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size, type};
    require_vulkan(vkAllocateMemory(app->device, &memory, NULL, &made.memory));
    require_vulkan(vkBindBufferMemory(app->device, made.buffer, made.memory, 0));
    if (wanted & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT)
        require_vulkan(vkMapMemory(app->device, made.memory, 0, VK_WHOLE_SIZE, 0, &made.mapped));
    VkBufferDeviceAddressInfo address = {VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, NULL, made.buffer};
    made.address = vkGetBufferDeviceAddress(app->device, &address);
    return made;
}

void application_destroy_buffer(const application *app, const application_buffer *buffer)
{
    vkDestroyBuffer(app->device, buffer->buffer, NULL);
    vkFreeMemory(app->device, buffer->memory, NULL);
}

void application_begin(const application *app)
{
    require_vulkan(vkResetCommandPool(app->device, app->pool, 0));
    VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    require_vulkan(vkBeginCommandBuffer(app->commands, &info));
}

void application_barrier(const application *app, VkPipelineStageFlags stages)
{
    VkMemoryBarrier memory = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_MEMORY_WRITE_BIT,
                              VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    vkCmdPipelineBarrier(app->commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT, stages,
                         0, 1, &memory, 0, NULL, 0, NULL);
}

void application_run(const application *app)
{
    VkSubmitInfo submit = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &app->commands};
    require_vulkan(vkQueueSubmit(app->queue, 1, &submit, VK_NULL_HANDLE));
    require_vulkan(vkQueueWaitIdle(app->queue));
}
