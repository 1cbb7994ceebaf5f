/* What the files of the strict driver share. */
#ifndef TESTS_STRICT_DRIVER_H
#define TESTS_STRICT_DRIVER_H

#include "queues.h"
#include "strict.h"

#include <pthread.h>

/* The functions that it replaces. */
#define REPLACED(X)                 \
    X(AllocateCommandBuffers)       \
    X(BeginCommandBuffer)           \
    X(BindImageMemory)              \
    X(CmdBindDescriptorSets)        \
    X(CmdBindPipeline)              \
    X(CmdCopyBuffer)                \
    X(CmdCopyBufferToImage)         \
    X(CmdCopyImageToBuffer)         \
    X(CmdDispatch)                  \
    X(CmdDispatchBase)              \
    X(CmdFillBuffer)                \
    X(CmdPipelineBarrier)           \
    X(CmdPushConstants)             \
    X(CmdUpdateBuffer)              \
    X(CmdWriteTimestamp)            \
    X(CreateCommandPool)            \
    X(CreateDevice)                 \
    X(CreateImage)                  \
    X(CreateInstance)               \
    X(CreateShaderModule)           \
    X(DestroyDevice)                \
    X(DestroyInstance)              \
    X(EndCommandBuffer)             \
    X(EnumeratePhysicalDevices)     \
    X(GetDeviceProcAddr)            \
    X(GetImageMemoryRequirements)   \
    X(GetPhysicalDeviceFeatures)    \
    X(GetPhysicalDeviceFeatures2)   \
    X(GetPhysicalDeviceProperties)  \
    X(GetPhysicalDeviceProperties2) \
    X(GetQueryPoolResults)          \
    X(QueueSubmit)                  \
    X(WaitSemaphores)

/* Those that it only calls. */
#define CALLED(X) X(GetDeviceQueue) X(QueueWaitIdle)

#define MEMBER(name) PFN_vk##name name;
typedef struct wrapped_functions {
    REPLACED(MEMBER)
    MEMORY_FUNCTIONS(MEMBER)
    CALLED(MEMBER)
} wrapped_functions;
#undef MEMBER

/* Lavapipe's, which are the same for every instance and device. */
extern wrapped_functions wrapped;
void find_wrapped_functions(VkInstance instance);

#define DECLARE(name) __typeof__(*(PFN_vk##name)0) strict##name;
REPLACED(DECLARE)
#undef DECLARE

enum {
    PUSH_CONSTANT_BYTES = 128
};

extern strict_controls strict_driver_controls;
extern pthread_mutex_t strict_lock;

/* memory.c */

/* A window starts at each multiple of this in the host's addresses, and is twice as long. */
#define WINDOW_STEP (UINT64_C(1) << 29)

typedef struct window_place {
    VkDeviceMemory memory; /* Lavapipe's, as is the buffer. */
    VkBuffer buffer;
    uint64_t offset;
} window_place;

window_place find_window(VkDevice device, const uint8_t *host);
void close_windows(VkDevice device);

/* transfers.c */

/* A copy or, with no source, a fill. */
typedef struct host_transfer {
    uint8_t *to;
    const uint8_t *from;
    uint64_t size;
    uint32_t word;
} host_transfer;

/* What the transfers of one command buffer reach. */
typedef struct used_memory {
    const card *card;
    region_list pieces;
    host_transfer *transfers;
    size_t transfer_count;
    bool needs_lavapipe; /* It has commands besides those. */
} used_memory;

typedef struct image_copy {
    VkCommandBuffer commands;
    used_memory *used;
    VkBuffer buffer;
    VkImage image;
    VkImageLayout layout;
    bool to_image;
} image_copy;

void check_used_memory(const used_memory *used);
void run_on_host(const used_memory *used);
void replay_copy(VkCommandBuffer commands, used_memory *used, VkBuffer from, VkBuffer to, VkBufferCopy whole);
void replay_image_copy(const image_copy *copy, uint32_t count, const VkBufferImageCopy *boxes);

/* An update, or with no `bytes` a fill. */
void replay_write(VkCommandBuffer commands, used_memory *used, VkBuffer to, uint64_t offset, uint64_t whole_size,
                  const void *bytes, uint32_t word);

/* commands.c */

const used_memory *memory_used_by(VkCommandBuffer commands);
void set_family(VkCommandBuffer commands, uint32_t family);

/* queues.c */
void open_real_queue(VkDevice device);

/* page_table.c */

/* The host's address of it. The first call must come before the card has any memory. */
uint64_t page_table_of(card *owner);
void watch_for_faults(void);

#endif
