#define _DEFAULT_SOURCE
#include "rig.h"

#include "tests/devices/strict/strict.h"

#include <spirv/unified1/spirv.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#define HOST_HANDLE VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT
#define DO(call) CHECK((call) == VK_SUCCESS)

enum {
    MAX_FAMILIES = 8
};

void check(bool holds, const char *condition, int line)
{
    if (holds)
        return;
    fprintf(stderr, "line %d: this does not hold: %s\n", line, condition);
    _Exit(EXIT_FAILURE);
}

bool is_strict(void)
{
    return getenv(STRICT_LIBRARY);
}

/* The last family that can, as RADV has its graphics family first. 0 if none can. */
static uint32_t find_family(VkPhysicalDevice physical, VkQueueFlags needed)
{
    VkQueueFamilyProperties families[MAX_FAMILIES];
    uint32_t count = MAX_FAMILIES;
    vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
    while (--count && !(families[count].queueFlags & needed))
        continue;
    return count;
}

static VkPhysicalDevice find_card(uint32_t number)
{
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
    VkInstance instance;
    VkPhysicalDevice all[2];
    uint32_t count = 2;
    DO(vkCreateInstance(&info, NULL, &instance));
    DO(vkEnumeratePhysicalDevices(instance, &count, all));
    CHECK(number < count);
    return all[number];
}

static void create_device(rig *card, bool enables_features)
{
    VkPhysicalDeviceVulkan12Features core12 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                               .timelineSemaphore = VK_TRUE, .bufferDeviceAddress = VK_TRUE,
                                               .bufferDeviceAddressCaptureReplay =
                                                   enables_features && card->has_capture_replay};
    VkBool32 is_sparse = enables_features && card->features.sparseBinding;
    VkPhysicalDeviceFeatures features = {.shaderInt64 = VK_TRUE,
                                         .sparseBinding = is_sparse,
                                         .sparseResidencyBuffer = is_sparse,
                                         .sparseResidencyAliased = is_sparse};
    uint32_t compute = find_family(card->physical, VK_QUEUE_COMPUTE_BIT);
    uint32_t sparse = find_family(card->physical, VK_QUEUE_SPARSE_BINDING_BIT);
    const float priority = 1;
    const VkDeviceQueueCreateInfo queues[] = {
        {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, NULL, 0, compute, 1, &priority},
        {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, NULL, 0, sparse, 1, &priority}};
    const char *extension = VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME;
    VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               &core12,
                               0,
                               compute == sparse ? 1 : 2,
                               queues,
                               0,
                               NULL,
                               1,
                               &extension,
                               &features};
    DO(vkCreateDevice(card->physical, &info, NULL, &card->device));
    vkGetDeviceQueue(card->device, compute, 0, &card->queue);
    vkGetDeviceQueue(card->device, sparse, 0, &card->sparse_queue);
    VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, NULL,
                                    VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, compute};
    VkCommandBufferAllocateInfo commands = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandBufferCount = 1};
    DO(vkCreateCommandPool(card->device, &pool, NULL, &commands.commandPool));
    DO(vkAllocateCommandBuffers(card->device, &commands, &card->commands));
}

rig open_card(uint32_t number, bool enables_features)
{
    VkPhysicalDevice physical = find_card(number);
    VkPhysicalDeviceVulkan12Features core12 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
    VkPhysicalDeviceFeatures2 features = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &core12};
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceFeatures2(physical, &features);
    vkGetPhysicalDeviceProperties(physical, &properties);
    rig card = {physical, features.features, properties.limits, core12.bufferDeviceAddressCaptureReplay};
    create_device(&card, enables_features);
    return card;
}

VkResult try_buffer(const rig *card, buffer_request request, VkBuffer *buffer)
{
    VkExternalMemoryBufferCreateInfo external = {VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, NULL,
                                                 request.refuses_imports ? 0 : HOST_HANDLE};
    VkBufferOpaqueCaptureAddressCreateInfo chosen = {VK_STRUCTURE_TYPE_BUFFER_OPAQUE_CAPTURE_ADDRESS_CREATE_INFO,
                                                     &external, request.chosen};
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, &chosen, request.flags, request.size,
                               VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                                   VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
    return vkCreateBuffer(card->device, &info, NULL, buffer);
}

/* The first type of both drivers is the device's own memory. */
VkResult try_memory(const rig *card, memory_request request, VkDeviceMemory *memory)
{
    VkMemoryHostPointerPropertiesEXT types = {VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT, NULL, 1};
    if (request.imported)
        DO(((PFN_vkGetMemoryHostPointerPropertiesEXT)vkGetDeviceProcAddr(
            card->device, "vkGetMemoryHostPointerPropertiesEXT"))(card->device, HOST_HANDLE, request.imported, &types));
    VkImportMemoryHostPointerInfoEXT import = {VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT, NULL, HOST_HANDLE,
                                               request.imported};
    VkMemoryOpaqueCaptureAddressAllocateInfo chosen = {VK_STRUCTURE_TYPE_MEMORY_OPAQUE_CAPTURE_ADDRESS_ALLOCATE_INFO,
                                                       request.imported ? &import : NULL, request.chosen};
    VkMemoryAllocateFlagsInfo flags = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, &chosen, request.flags};
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, request.size,
                                 (uint32_t)__builtin_ctz(types.memoryTypeBits)};
    return vkAllocateMemory(card->device, &info, NULL, memory);
}

VkBuffer new_buffer(const rig *card, buffer_request request)
{
    VkBuffer buffer;
    DO(try_buffer(card, request, &buffer));
    return buffer;
}

VkDeviceMemory new_memory(const rig *card, memory_request request)
{
    VkDeviceMemory memory;
    DO(try_memory(card, request, &memory));
    return memory;
}

uint64_t address_of(const rig *card, VkBuffer buffer)
{
    return vkGetBufferDeviceAddress(
        card->device, &(VkBufferDeviceAddressInfo){VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, NULL, buffer});
}

uint32_t *host_pages(uint64_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED);
    return pages;
}

shared_page share_page(const rig *card, uint32_t *words)
{
    VkBuffer buffer = new_buffer(card, (buffer_request){PAGE});
    DO(vkBindBufferMemory(card->device, buffer, new_memory(card, (memory_request){PAGE, ADDRESSED_MEMORY, 0, words}),
                          0));
    return (shared_page){words, buffer, address_of(card, buffer)};
}

void bind_sparse(const rig *card, VkBuffer buffer, uint32_t count, const VkSparseMemoryBind *ranges)
{
    VkFence fence;
    VkBindSparseInfo info = {VK_STRUCTURE_TYPE_BIND_SPARSE_INFO, .bufferBindCount = 1,
                             &(VkSparseBufferMemoryBindInfo){buffer, count, ranges}};
    DO(vkCreateFence(card->device, &(VkFenceCreateInfo){VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, NULL, &fence));
    DO(vkQueueBindSparse(card->sparse_queue, 1, &info, fence));
    DO(vkWaitForFences(card->device, 1, &fence, VK_TRUE, UINT64_MAX));
    vkDestroyFence(card->device, fence, NULL);
}

void begin_commands(const rig *card)
{
    DO(vkBeginCommandBuffer(card->commands, &(VkCommandBufferBeginInfo){VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO}));
}

void run_commands(const rig *card)
{
    VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, &card->commands};
    DO(vkQueueSubmit(card->queue, 1, &info, VK_NULL_HANDLE));
    DO(vkQueueWaitIdle(card->queue));
}

static void finish(const rig *card)
{
    DO(vkEndCommandBuffer(card->commands));
    run_commands(card);
}

void run_copy(const rig *card, VkBuffer to, VkBuffer from, VkBufferCopy piece)
{
    begin_commands(card);
    vkCmdCopyBuffer(card->commands, from, to, 1, &piece);
    finish(card);
}

void run_fill(const rig *card, VkBuffer to, uint64_t offset, uint64_t size, uint32_t word)
{
    begin_commands(card);
    vkCmdFillBuffer(card->commands, to, offset, size, word);
    finish(card);
}

enum {
    ID_MAIN = 1,
    ID_VOID,
    ID_FUNCTION,
    ID_WORD,
    ID_WORD_POINTER,
    ID_ARGUMENTS,
    ID_ARGUMENTS_POINTER,
    ID_VARIABLE,
    ID_LABEL,
    ID_LOADED,
    ID_TO,
    ID_FROM,
    ID_INDEX,
    ID_SOURCE = ID_INDEX + KERNEL_WORDS,
    ID_VALUE = ID_SOURCE + KERNEL_WORDS,
    ID_TARGET = ID_VALUE + KERNEL_WORDS,
    ID_BOUND = ID_TARGET + KERNEL_WORDS,
    NAME_MAIN = 'm' | 'a' << 8 | 'i' << 16 | 'n' << 24
};

#define OP(name, ...) (1 + sizeof((uint32_t[]){__VA_ARGS__}) / 4) << SpvWordCountShift | SpvOp##name, __VA_ARGS__
#define FOR_WORDS(X) X(0), X(1), X(2), X(3)
#define INDEX(i) OP(Constant, ID_WORD, ID_INDEX + i, i)
#define LOAD(i)                                                                \
    OP(PtrAccessChain, ID_WORD_POINTER, ID_SOURCE + i, ID_FROM, ID_INDEX + i), \
        OP(Load, ID_WORD, ID_VALUE + i, ID_SOURCE + i, SpvMemoryAccessAlignedMask, 4)
#define STORE(i)                                                             \
    OP(PtrAccessChain, ID_WORD_POINTER, ID_TARGET + i, ID_TO, ID_INDEX + i), \
        OP(Store, ID_TARGET + i, ID_VALUE + i, SpvMemoryAccessAlignedMask, 4)

/* RADV merges these loads into one, and the stores too, which can then lie across two bindings. */
// clang-format off
static const uint32_t kernel[] = {
    SpvMagicNumber, 0x10500, 0, ID_BOUND, 0,
    OP(Capability, SpvCapabilityShader),
    OP(Capability, SpvCapabilityPhysicalStorageBufferAddresses),
    OP(MemoryModel, SpvAddressingModelPhysicalStorageBuffer64, SpvMemoryModelGLSL450),
    OP(EntryPoint, SpvExecutionModelGLCompute, ID_MAIN, NAME_MAIN, 0, ID_VARIABLE),
    OP(ExecutionMode, ID_MAIN, SpvExecutionModeLocalSize, 1, 1, 1),
    OP(Decorate, ID_WORD_POINTER, SpvDecorationArrayStride, 4),
    OP(Decorate, ID_ARGUMENTS, SpvDecorationBlock),
    OP(MemberDecorate, ID_ARGUMENTS, 0, SpvDecorationOffset, 0),
    OP(MemberDecorate, ID_ARGUMENTS, 1, SpvDecorationOffset, 8),
    OP(TypeVoid, ID_VOID),
    OP(TypeFunction, ID_FUNCTION, ID_VOID),
    OP(TypeInt, ID_WORD, 32, 0),
    OP(TypePointer, ID_WORD_POINTER, SpvStorageClassPhysicalStorageBuffer, ID_WORD),
    OP(TypeStruct, ID_ARGUMENTS, ID_WORD_POINTER, ID_WORD_POINTER),
    OP(TypePointer, ID_ARGUMENTS_POINTER, SpvStorageClassPushConstant, ID_ARGUMENTS),
    OP(Variable, ID_ARGUMENTS_POINTER, ID_VARIABLE, SpvStorageClassPushConstant),
    FOR_WORDS(INDEX),
    OP(Function, ID_VOID, ID_MAIN, 0, ID_FUNCTION),
    OP(Label, ID_LABEL),
    OP(Load, ID_ARGUMENTS, ID_LOADED, ID_VARIABLE),
    OP(CompositeExtract, ID_WORD_POINTER, ID_TO, ID_LOADED, 0),
    OP(CompositeExtract, ID_WORD_POINTER, ID_FROM, ID_LOADED, 1),
    FOR_WORDS(LOAD),
    FOR_WORDS(STORE),
    1 << SpvWordCountShift | SpvOpReturn,
    1 << SpvWordCountShift | SpvOpFunctionEnd,
};
// clang-format on

static void create_pipeline(rig *card)
{
    VkShaderModuleCreateInfo code = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = sizeof kernel, kernel};
    VkPipelineLayoutCreateInfo layout = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, .pushConstantRangeCount = 1,
                                         &(VkPushConstantRange){VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(uint64_t[2])}};
    VkComputePipelineCreateInfo info = {VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                  .stage = VK_SHADER_STAGE_COMPUTE_BIT, .pName = "main"}};
    DO(vkCreateShaderModule(card->device, &code, NULL, &info.stage.module));
    DO(vkCreatePipelineLayout(card->device, &layout, NULL, &card->layout));
    info.layout = card->layout;
    DO(vkCreateComputePipelines(card->device, VK_NULL_HANDLE, 1, &info, NULL, &card->pipeline));
}

void run_kernel(rig *card, uint64_t to, uint64_t from)
{
    if (!card->pipeline)
        create_pipeline(card);
    const uint64_t arguments[] = {to, from};
    begin_commands(card);
    vkCmdBindPipeline(card->commands, VK_PIPELINE_BIND_POINT_COMPUTE, card->pipeline);
    vkCmdPushConstants(card->commands, card->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof arguments, arguments);
    vkCmdDispatch(card->commands, 1, 1, 1);
    finish(card);
}
