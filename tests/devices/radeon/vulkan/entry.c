/* What the Vulkan loader calls first. */
#include "vulkan/driver.h"

enum {
    LOADER_INTERFACE = 5
};

#define UNMODELLED_FUNCTIONS(X)   \
    X(AllocateDescriptorSets)     \
    X(BindImageMemory)            \
    X(CmdBindDescriptorSets)      \
    X(CmdCopyBufferToImage)       \
    X(CmdCopyImageToBuffer)       \
    X(CmdDispatchIndirect)        \
    X(CreateDescriptorPool)       \
    X(CreateDescriptorSetLayout)  \
    X(CreateImage)                \
    X(CreateImageView)            \
    X(CreateSampler)              \
    X(GetImageMemoryRequirements) \
    X(UpdateDescriptorSets)

#define DEFINE(name)                                                                                     \
    static void refuse_##name(void)                                                                      \
    {                                                                                                    \
        give_up("vk" #name " is not modelled: there are no images, descriptors or indirect dispatches"); \
    }
UNMODELLED_FUNCTIONS(DEFINE)

/* Where an object has nothing to it or cannot exist. */
static VkResult succeed(void)
{
    return VK_SUCCESS;
}

#define REFUSED(name) {"vk" #name, refuse_##name},
#define EMPTY(name)                             \
    {                                           \
        "vk" #name, (PFN_vkVoidFunction)succeed \
    }

static PFN_vkVoidFunction find_function(const char *name);

static PFN_vkVoidFunction find_device_function(VkDevice device, const char *name)
{
    return find_function(name);
}

static const offered_function own_functions[] = {
    UNMODELLED_FUNCTIONS(REFUSED) OFFER(GetDeviceProcAddr, find_device_function),
    EMPTY(CmdPipelineBarrier),
    EMPTY(DestroyDescriptorPool),
    EMPTY(DestroyDescriptorSetLayout),
    EMPTY(DestroyImage),
    EMPTY(DestroyImageView),
    EMPTY(DestroySampler),
    {NULL},
};

static PFN_vkVoidFunction find_function(const char *name)
{
    static const offered_function *const tables[] = {own_functions,      physical_functions, memory_functions,
                                                     pipeline_functions, command_functions,  device_functions,
                                                     query_functions};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        for (const offered_function *offered = tables[i]; offered->name; offered++) {
            if (!strcmp(name, offered->name))
                return offered->function;
        }
    }
    return NULL;
}

EXPORTED PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance instance, const char *name)
{
    return find_function(name);
}

/* For the functions that are newer than the loader. */
EXPORTED PFN_vkVoidFunction vk_icdGetPhysicalDeviceProcAddr(VkInstance instance, const char *name)
{
    return strstr(name, "vkGetPhysicalDevice") == name ? find_function(name) : NULL;
}

EXPORTED VkResult vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *version)
{
    *version = (uint32_t)min_u64(*version, LOADER_INTERFACE);
    return VK_SUCCESS;
}

VkResult give_list(uint32_t *count, void *to, const void *items, size_t item_count, size_t item_size,
                   bool keeps_headers)
{
    size_t start = keeps_headers ? sizeof(VkBaseOutStructure) : 0;
    *count = (uint32_t)(to ? min_u64(*count, item_count) : item_count);
    for (size_t i = 0; to && i < *count; i++)
        memcpy((char *)to + i * item_size + start, (const char *)items + i * item_size + start, item_size - start);
    return *count < item_count ? VK_INCOMPLETE : VK_SUCCESS;
}
