/* Dispatches a CUDA kernel with Vulkan alone. The build translates scale.cu to scale.h, and the numbered steps are
 * those of docs/module-abi.md. */
#include "scale.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

#if scale_abi != 1 || scale_hidden_count != 0 || scale_bindings != 0 || scale_subgroup_size != 0
#error "the module needs more of its host than this program does"
#endif

enum {
    COUNT = 100,
    BLOCK = 64,
    MAX_QUEUE_FAMILIES = 16
};

#define CHECK(call) require((call) >= VK_SUCCESS, #call)

static void require(int holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "this failed: %s\n", what);
    exit(1);
}

static VkInstance instance;
static VkPhysicalDevice physical;
static uint32_t family;
static VkDevice device;

static void choose_device(void)
{
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2};
    VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
    CHECK(vkCreateInstance(&info, NULL, &instance));
    CHECK(vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &physical));
    require(physical != VK_NULL_HANDLE, "finding a device");
    VkQueueFamilyProperties families[MAX_QUEUE_FAMILIES];
    uint32_t count = MAX_QUEUE_FAMILIES;
    vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
    while (family < count && !(families[family].queueFlags & VK_QUEUE_COMPUTE_BIT))
        family++;
    require(family < count, "finding a compute queue");
}

/* 1. The features that scale_features lists. Those of float controls are properties, and need no enabling. */
static void create_device(void)
{
    VkPhysicalDeviceVulkan12Features features12 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                                   .bufferDeviceAddress = VK_TRUE, .vulkanMemoryModel = VK_TRUE};
    VkPhysicalDeviceFeatures features = {.shaderInt64 = VK_TRUE};
    VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueFamilyIndex = family,
                                     .queueCount = 1, .pQueuePriorities = &(const float){1}};
    VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &features12, .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queue, .pEnabledFeatures = &features};
    CHECK(vkCreateDevice(physical, &info, NULL, &device));
}

static float *create_buffer(VkBuffer *buffer, VkDeviceMemory *memory)
{
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = COUNT * sizeof(float),
                               .usage = VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
    CHECK(vkCreateBuffer(device, &info, NULL, buffer));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device, *buffer, &needs);
    VkPhysicalDeviceMemoryProperties offered;
    vkGetPhysicalDeviceMemoryProperties(physical, &offered);
    const VkMemoryPropertyFlags wanted = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    uint32_t type = 0; /* Vulkan promises that there is one. */
    while (!(needs.memoryTypeBits >> type & 1) || wanted & ~offered.memoryTypes[type].propertyFlags)
        type++;
    VkMemoryAllocateFlagsInfo flags = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                       .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkMemoryAllocateInfo allocation = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size, type};
    CHECK(vkAllocateMemory(device, &allocation, NULL, memory));
    CHECK(vkBindBufferMemory(device, *buffer, *memory, 0));
    void *mapped;
    CHECK(vkMapMemory(device, *memory, 0, VK_WHOLE_SIZE, 0, &mapped));
    return mapped;
}

/* 2. One range of push constants, and the block's size in specialization constants 0 to 2, which default to 1. */
static VkPipeline create_pipeline(VkPipelineLayout *layout)
{
    VkPushConstantRange range = {VK_SHADER_STAGE_COMPUTE_BIT, 0, scale_push_constant_bytes};
    VkPipelineLayoutCreateInfo layout_info = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                              .pushConstantRangeCount = 1, .pPushConstantRanges = &range};
    CHECK(vkCreatePipelineLayout(device, &layout_info, NULL, layout));
    VkShaderModule module;
    VkShaderModuleCreateInfo code = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = sizeof scale_spirv,
                                     .pCode = scale_spirv};
    CHECK(vkCreateShaderModule(device, &code, NULL, &module));
    const uint32_t width = BLOCK;
    VkSpecializationInfo constants = {1, &(VkSpecializationMapEntry){0, 0, sizeof width}, sizeof width, &width};
    VkComputePipelineCreateInfo info = {
        VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = module, .pName = "main", .pSpecializationInfo = &constants},
        .layout = *layout,
    };
    VkPipeline pipeline;
    CHECK(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    vkDestroyShaderModule(device, module, NULL);
    return pipeline;
}

static void record(VkCommandBuffer commands, VkPipeline pipeline, VkPipelineLayout layout, VkBuffer buffer)
{
    /* 3. The parameters at their offsets. A pointer is a buffer device address. */
    VkBufferDeviceAddressInfo which = {VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, .buffer = buffer};
    VkDeviceAddress numbers = vkGetBufferDeviceAddress(device, &which);
    uint8_t constants[scale_push_constant_bytes] = {0};
    memcpy(constants + scale_offset_0, &numbers, scale_size_0);
    memcpy(constants + scale_offset_1, &(float){2.5F}, scale_size_1);
    memcpy(constants + scale_offset_2, &(uint32_t){COUNT}, scale_size_2);

    /* 4. A workgroup for each block. */
    CHECK(vkBeginCommandBuffer(commands, &(VkCommandBufferBeginInfo){VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO}));
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof constants, constants);
    vkCmdDispatch(commands, (COUNT + BLOCK - 1) / BLOCK, 1, 1);
    VkMemoryBarrier to_host = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_SHADER_WRITE_BIT,
                               VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &to_host, 0,
                         NULL, 0, NULL);
    CHECK(vkEndCommandBuffer(commands));
}

static void run(VkPipeline pipeline, VkPipelineLayout layout, VkBuffer buffer)
{
    VkCommandPool pool;
    VkCommandPoolCreateInfo pool_info = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = family};
    CHECK(vkCreateCommandPool(device, &pool_info, NULL, &pool));
    VkCommandBuffer commands;
    VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL, pool,
                                        VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    CHECK(vkAllocateCommandBuffers(device, &info, &commands));
    record(commands, pipeline, layout, buffer);
    VkQueue queue;
    vkGetDeviceQueue(device, family, 0, &queue);
    VkSubmitInfo work = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
    CHECK(vkQueueSubmit(queue, 1, &work, VK_NULL_HANDLE));
    CHECK(vkQueueWaitIdle(queue));
    vkDestroyCommandPool(device, pool, NULL);
}

int main(void)
{
    choose_device();
    create_device();
    VkBuffer buffer;
    VkDeviceMemory memory;
    float *numbers = create_buffer(&buffer, &memory);
    for (int i = 0; i < COUNT; i++)
        numbers[i] = (float)i;
    VkPipelineLayout layout;
    VkPipeline pipeline = create_pipeline(&layout);
    run(pipeline, layout, buffer);
    printf("scaled: %g %g ... %g\n", numbers[1], numbers[2], numbers[COUNT - 1]);

    vkDestroyPipeline(device, pipeline, NULL);
    vkDestroyPipelineLayout(device, layout, NULL);
    vkDestroyBuffer(device, buffer, NULL);
    vkFreeMemory(device, memory, NULL);
    vkDestroyDevice(device, NULL);
    vkDestroyInstance(instance, NULL);
    return 0;
}
