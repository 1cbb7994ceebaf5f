/* Vulkan's buffers and memory, and the blocks that allocations are cut from. */
#ifndef RUNTIME_VULKAN_BUFFERS_H
#define RUNTIME_VULKAN_BUFFERS_H

#include "runtime/device.h"
#include "runtime/vulkan/loader.h"

typedef struct vulkan_device vulkan_device;

typedef enum buffer_kind {
    BUFFER_DEVICE, /* Device-local. */
    BUFFER_HOST,   /* Coherent, and kernels can reach it. */
    POOLED_KIND_COUNT,
    BUFFER_SPILLED = POOLED_KIND_COUNT, /* For kernels, in any memory. */
    BUFFER_STAGING,                     /* Perhaps not coherent. */
    BUFFER_IMPORTED,
    BUFFER_ADOPTED /* Neither it nor its memory is ours. */
} buffer_kind;

typedef struct vulkan_buffer {
    buffer_kind kind;
    VkBuffer buffer;
    VkDeviceMemory memory;
    VkDeviceAddress address;
    uint8_t *mapped; /* In a device buffer, only where the host reaches it at full speed. */
} vulkan_buffer;

typedef struct memory_gap {
    ptx2spv_address address;
    uint64_t size;
} memory_gap;

/* The `backing` of an allocation. */
typedef struct memory_block {
    vulkan_buffer buffer;
    uint64_t size; /* 0 in one that is not cut up. */
    uint32_t allocation_count;
    ARRAY(memory_gap) gaps; /* By address. No two touch. */
    struct memory_block *next;
} memory_block;

typedef struct vulkan_memory {
    memory_block *pools[POOLED_KIND_COUNT];
    memory_block *unused; /* Structures with no buffer. */
    uint32_t driver_allocation_count;
    uint64_t import_alignment;
} vulkan_memory;

static inline const vulkan_buffer *buffer_of(device_range range)
{
    return range.backing;
}

static inline uint64_t offset_of(device_range range)
{
    return range.address - buffer_of(range)->address;
}

/* buffers.c */

/* A buffer whose `kind` is set. After a failure it holds nothing. `host` is what BUFFER_IMPORTED imports. */
VkResult vulkan_create_buffer(vulkan_device *gpu, vulkan_buffer *buffer, uint64_t size, void *host);
void vulkan_destroy_buffer(vulkan_device *gpu, vulkan_buffer *buffer);
VkDeviceAddress vulkan_buffer_address(const vulkan_device *gpu, VkBuffer buffer);

/* Memory for an image, device-local if there is room. */
VkDeviceMemory vulkan_choose_memory(vulkan_device *gpu, VkMemoryRequirements needs);

/* Accepts no memory. */
void vulkan_free_memory(vulkan_device *gpu, VkDeviceMemory memory);

/* blocks.c */

allocation vulkan_allocate(ptx2spv_device *device, uint64_t size);
allocation vulkan_allocate_host(ptx2spv_device *device, uint64_t size);
allocation vulkan_map_host(ptx2spv_device *device, void *host, uint64_t size);
allocation vulkan_adopt_buffer(ptx2spv_device *device, VkBuffer buffer, uint64_t offset, uint64_t size);
void vulkan_free(ptx2spv_device *device, const allocation *idle);

/* The bytes of the device's blocks that no allocation has. */
uint64_t vulkan_unused_bytes(const vulkan_device *gpu);
void vulkan_destroy_blocks(vulkan_device *gpu);

#endif
