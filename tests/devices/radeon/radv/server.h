/* What the files of the compile server share. */
#ifndef RADEON_RADV_SERVER_H
#define RADEON_RADV_SERVER_H

#include "radv/protocol.h"

#define DRIVER_FUNCTIONS(X)                            \
    X(AllocateCommandBuffers)                          \
    X(BeginCommandBuffer)                              \
    X(CmdBindPipeline)                                 \
    X(CmdDispatch)                                     \
    X(CmdPushConstants)                                \
    X(CreateCommandPool)                               \
    X(CreateComputePipelines)                          \
    X(CreateDevice)                                    \
    X(CreatePipelineLayout)                            \
    X(CreateShaderModule)                              \
    X(DestroyPipeline)                                 \
    X(DestroyPipelineLayout)                           \
    X(DestroyShaderModule)                             \
    X(EndCommandBuffer)                                \
    X(EnumerateDeviceExtensionProperties)              \
    X(EnumeratePhysicalDevices)                        \
    X(GetDeviceQueue)                                  \
    X(GetPhysicalDeviceFeatures)                       \
    X(GetPhysicalDeviceFeatures2)                      \
    X(GetPhysicalDeviceMemoryProperties)               \
    X(GetPhysicalDeviceProperties)                     \
    X(GetPhysicalDeviceProperties2)                    \
    X(GetPhysicalDeviceQueueFamilyProperties)          \
    X(GetPipelineExecutableInternalRepresentationsKHR) \
    X(GetPipelineExecutablePropertiesKHR)              \
    X(GetPipelineExecutableStatisticsKHR)              \
    X(QueueSubmit)                                     \
    X(QueueWaitIdle)

typedef struct driver {
#define MEMBER(name) PFN_vk##name name;
    DRIVER_FUNCTIONS(MEMBER)
#undef MEMBER
    VkResult (*list_matrices)(VkPhysicalDevice physical, uint32_t *count, matrix_properties *properties);
    VkPhysicalDevice physical;
    VkDevice device; /* Made at the first compile, with what follows. */
    VkQueue queue;
    VkCommandBuffer commands;
    VkPipeline first_pipeline;
} driver;

enum {
    CLIENT = 0, /* The socket is standard input. */
    /* The server records a dispatch with these as its push constants and its grid, and then looks for them in RADV's
     * command stream. That shows which user SGPR carries which. */
    PUSH_WORD_MARK = 0x5eed0000, /* Plus the word's index. */
    GROUP_COUNT_MARK = 0x5e01    /* Plus the axis. */
};

#define REQUIRE(call)                                         \
    do {                                                      \
        VkResult status = (call);                             \
        if (status < VK_SUCCESS)                              \
            give_up("RADV answered %d to %s", status, #call); \
    } while (0)

/* compile.c */
void serve_compile(driver *radv);

/* kernel_calls.c: the driver's memory at a GPU address, with the bytes that follow it there. NULL if it has none. */
const void *driver_memory(uint64_t address, size_t *size);

/* commands.c */

void forget_commands(void);
void read_commands(uint64_t address, size_t size);

/* Fills in the shader's registers and arguments from the commands that were read. Returns the address of its code. */
uint64_t describe_dispatch(compiled_shader *shader);

#endif
