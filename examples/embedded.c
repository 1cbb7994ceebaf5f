/* A CUDA kernel inside an application's own Vulkan frame. The numbered steps are all that ptx2spv adds. */
#include <ptx2spv/vulkan.h>
#include <stdio.h>
#include <stdlib.h>

/* __global__ void scale(unsigned *data, unsigned factor) { data[threadIdx.x] *= factor; } */
static const char ptx[] = ".version 7.0\n"
                          ".target sm_75\n"
                          ".address_size 64\n"
                          ".visible .entry scale(.param .u64 data, .param .u32 factor)\n"
                          "{\n"
                          "    .reg .b32 %thread, %factor, %value;\n"
                          "    .reg .b64 %address;\n"
                          "    ld.param.u64 %address, [data];\n"
                          "    ld.param.u32 %factor, [factor];\n"
                          "    mov.u32 %thread, %tid.x;\n"
                          "    mad.wide.u32 %address, %thread, 4, %address;\n"
                          "    ld.global.u32 %value, [%address];\n"
                          "    mul.lo.u32 %value, %value, %factor;\n"
                          "    st.global.u32 [%address], %value;\n"
                          "    ret;\n"
                          "}\n";

enum {
    COUNT = 4,
    BYTES = COUNT * sizeof(uint32_t),
    MAX_QUEUE_FAMILIES = 16
};

static struct {
    VkInstance instance;
    VkPhysicalDevice physical;
    uint32_t family;
    VkDevice device;
    VkQueue queue;
    VkBuffer buffer;
    VkDeviceMemory memory;
    uint32_t *numbers;
    VkCommandPool pool;
} app;

static ptx2spv_context *context;

static void check_vulkan(VkResult result)
{
    if (result < VK_SUCCESS) {
        fprintf(stderr, "error: Vulkan gave VkResult %d\n", result);
        exit(1);
    }
}

static void check(ptx2spv_status status)
{
    if (status) {
        fputs(ptx2spv_context_error(context), stderr);
        exit(1);
    }
}

static void choose_device(void)
{
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2};
    VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
    check_vulkan(vkCreateInstance(&info, NULL, &app.instance));
    uint32_t count = 1;
    check_vulkan(vkEnumeratePhysicalDevices(app.instance, &count, &app.physical));
    check_vulkan(count ? VK_SUCCESS : VK_ERROR_INCOMPATIBLE_DRIVER);
    VkQueueFamilyProperties families[MAX_QUEUE_FAMILIES];
    count = MAX_QUEUE_FAMILIES;
    vkGetPhysicalDeviceQueueFamilyProperties(app.physical, &count, families);
    while (app.family + 1 < count && !(families[app.family].queueFlags & VK_QUEUE_COMPUTE_BIT))
        app.family++;
}

static ptx2spv_device *create_device(void)
{
    VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueFamilyIndex = app.family,
                                     .queueCount = 1, .pQueuePriorities = &(const float){1}};
    VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queue};

    /* 1. Add what kernels use to what the application asks for. */
    ptx2spv_vulkan_setup *setup;
    check(ptx2spv_vulkan_setup_create(context, vkGetInstanceProcAddr, app.instance, VK_API_VERSION_1_2, app.physical,
                                      &setup));
    check(ptx2spv_vulkan_setup_fill(setup, &info));

    check_vulkan(vkCreateDevice(app.physical, &info, NULL, &app.device));
    vkGetDeviceQueue(app.device, app.family, 0, &app.queue);

    /* 2. Adopt the device. */
    ptx2spv_device *device;
    check(ptx2spv_vulkan_adopt(setup, &info, app.device, app.family, app.queue, &device));
    ptx2spv_vulkan_setup_destroy(setup);
    return device;
}

static void create_buffer(void)
{
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = BYTES,
                               .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
    check_vulkan(vkCreateBuffer(app.device, &info, NULL, &app.buffer));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(app.device, app.buffer, &needs);
    VkPhysicalDeviceMemoryProperties offer;
    vkGetPhysicalDeviceMemoryProperties(app.physical, &offer);
    uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1) ||
           !(offer.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT))
        type++;
    VkMemoryAllocateFlagsInfo flags = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                       .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkMemoryAllocateInfo memory = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size, type};
    check_vulkan(vkAllocateMemory(app.device, &memory, NULL, &app.memory));
    check_vulkan(vkBindBufferMemory(app.device, app.buffer, app.memory, 0));
    void *mapped;
    check_vulkan(vkMapMemory(app.device, app.memory, 0, BYTES, 0, &mapped));
    app.numbers = mapped;
}

static VkCommandBuffer begin_frame(void)
{
    VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = app.family};
    check_vulkan(vkCreateCommandPool(app.device, &pool, NULL, &app.pool));
    VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = app.pool,
                                        .commandBufferCount = 1};
    VkCommandBuffer commands;
    check_vulkan(vkAllocateCommandBuffers(app.device, &info, &commands));
    VkCommandBufferBeginInfo begin = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    check_vulkan(vkBeginCommandBuffer(commands, &begin));
    return commands;
}

static void barrier(VkCommandBuffer commands, VkPipelineStageFlags from, VkPipelineStageFlags to)
{
    VkMemoryBarrier memory = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_MEMORY_WRITE_BIT,
                              VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    vkCmdPipelineBarrier(commands, from, to, 0, 1, &memory, 0, NULL, 0, NULL);
}

static void run_frame(ptx2spv_kernel *kernel, ptx2spv_address data)
{
    VkCommandBuffer commands = begin_frame();
    vkCmdUpdateBuffer(commands, app.buffer, 0, BYTES, (const uint32_t[COUNT]){1, 2, 3, 4});
    barrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT);

    /* 5. Record the launch, as if it were a vkCmdDispatch. */
    const uint32_t factor = 10;
    const ptx2spv_shape shape = {.grid = {1, 1, 1}, .block = {COUNT, 1, 1}};
    const ptx2spv_argument arguments[] = {{&data, sizeof data}, {&factor, sizeof factor}};
    check(ptx2spv_vulkan_record(commands, kernel, &shape, arguments, 2));

    barrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_HOST_BIT);
    check_vulkan(vkEndCommandBuffer(commands));
    VkSubmitInfo submit = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
    check_vulkan(vkQueueSubmit(app.queue, 1, &submit, VK_NULL_HANDLE));
    check_vulkan(vkQueueWaitIdle(app.queue));
}

int main(void)
{
    context = ptx2spv_context_create();
    if (!context)
        return 1;
    choose_device();
    ptx2spv_device *device = create_device();
    create_buffer();

    /* 3. Load the kernel. */
    ptx2spv_program *program;
    ptx2spv_module *module;
    ptx2spv_kernel *kernel;
    check(ptx2spv_program_create(context, &program));
    check(ptx2spv_program_add(program, "scale.ptx", ptx, sizeof ptx - 1));
    check(ptx2spv_module_load(device, program, NULL, &module));
    check(ptx2spv_module_find_kernel(module, "scale", &kernel));

    /* 4. Get the buffer's address. */
    ptx2spv_address data;
    check(ptx2spv_vulkan_adopt_buffer(device, app.buffer, 0, BYTES, &data));

    run_frame(kernel, data);
    printf("scaled: %u %u %u %u\n", app.numbers[0], app.numbers[1], app.numbers[2], app.numbers[3]);

    ptx2spv_module_destroy(module);
    ptx2spv_device_destroy(device);
    ptx2spv_program_destroy(program);
    ptx2spv_context_destroy(context);
    vkDestroyCommandPool(app.device, app.pool, NULL);
    vkDestroyBuffer(app.device, app.buffer, NULL);
    vkFreeMemory(app.device, app.memory, NULL);
    vkDestroyDevice(app.device, NULL);
    vkDestroyInstance(app.instance, NULL);
    return 0;
}
