/* What the files of the strict driver share. */
#ifndef TESTS_STRICT_DRIVER_H
#define TESTS_STRICT_DRIVER_H

#include "strict.h"

#include <pthread.h>
#include <stdnoreturn.h>

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

/* The functions that it replaces. */
#define REPLACED(X)                           \
    X(AllocateMemory)                         \
    X(BeginCommandBuffer)                     \
    X(CmdBindDescriptorSets)                  \
    X(CmdBindPipeline)                        \
    X(CmdCopyBuffer)                          \
    X(CmdDispatch)                            \
    X(CmdDispatchBase)                        \
    X(CmdFillBuffer)                          \
    X(CmdPipelineBarrier)                     \
    X(CmdPushConstants)                       \
    X(CmdUpdateBuffer)                        \
    X(CmdWriteTimestamp)                      \
    X(EndCommandBuffer)                       \
    X(FlushMappedMemoryRanges)                \
    X(FreeMemory)                             \
    X(GetBufferMemoryRequirements)            \
    X(GetDeviceProcAddr)                      \
    X(GetImageMemoryRequirements)             \
    X(GetMemoryHostPointerPropertiesEXT)      \
    X(GetPhysicalDeviceMemoryProperties)      \
    X(GetPhysicalDeviceMemoryProperties2)     \
    X(GetPhysicalDeviceProperties)            \
    X(GetPhysicalDeviceProperties2)           \
    X(GetPhysicalDeviceQueueFamilyProperties) \
    X(GetQueryPoolResults)                    \
    X(InvalidateMappedMemoryRanges)           \
    X(MapMemory)                              \
    X(QueueSubmit)                            \
    X(UnmapMemory)                            \
    X(WaitSemaphores)

#define MEMBER(name) PFN_vk##name name;
typedef struct wrapped_functions {
    REPLACED(MEMBER)
} wrapped_functions;
#undef MEMBER

/* Lavapipe's, which are the same for every instance and device. */
extern wrapped_functions wrapped;

#define DECLARE(name) __typeof__(*(PFN_vk##name)0) strict##name;
REPLACED(DECLARE)
#undef DECLARE

enum {
    ATOM_BYTES = 256,
    PUSH_CONSTANT_BYTES = 128,
    TIMESTAMP_BITS = 36
};

extern strict_controls strict_driver_controls;
extern pthread_mutex_t strict_lock;

/* Ends the process, when the program does what the specification forbids. */
noreturn void strict_refuse(const char *cause);

/* Zeroed host memory, and never NULL. */
void *strict_allocate(size_t size);

#endif
