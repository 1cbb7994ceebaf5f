/* Vulkan buffers and their memory (buffers.c), and the sub-allocator that cuts allocations from them (blocks.c). */
#ifndef RUNTIME_VULKAN_BUFFERS_H
#define RUNTIME_VULKAN_BUFFERS_H

#include "runtime/device.h"
#include "runtime/vulkan/loader.h"

typedef struct vulkan_device vulkan_device;

typedef enum buffer_kind {
    BUFFER_DEVICE, /* Device-local. */
    BUFFER_HOST,   /* Host-coherent, and accessible to kernels. */
    POOLED_KIND_COUNT,
    BUFFER_SPILLED = POOLED_KIND_COUNT, /* Replaces BUFFER_DEVICE when that is full. Any memory will do. */
    BUFFER_STAGING,                     /* Host-visible, but perhaps not coherent. */
    BUFFER_IMPORTED,                    /* Over the user's host memory. */
    BUFFER_ADOPTED                      /* The application owns the buffer and its memory. */
} buffer_kind;

typedef struct vulkan_buffer {
    buffer_kind kind;
    VkBuffer buffer;
    VkDeviceMemory memory;
    VkDeviceAddress address;
    uint8_t *mapped; /* A device buffer is mapped only if its memory is host-coherent and host-cached. */
} vulkan_buffer;

typedef struct memory_gap {
    ptx2spv_address address;
    uint64_t size;
} memory_gap;

/* The `backing` of an allocation. */
typedef struct memory_block {
    vulkan_buffer buffer;
    uint64_t size; /* 0 for an imported or adopted buffer, which is not sub-allocated. */
    uint32_t allocation_count;
    ARRAY(memory_gap) gaps; /* The free ranges, sorted by address. No two are adjacent. */
    struct memory_block *next;
} memory_block;

typedef struct vulkan_memory {
    memory_block *pools[POOLED_KIND_COUNT];
    memory_block *unused; /* A free list of memory_block structures, which have no buffer. */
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

/* Creates a buffer of the `kind` that the caller has set, and binds memory to it. After a failure there is nothing to
 * destroy. `host` is the memory that a BUFFER_IMPORTED imports. */
VkResult vulkan_create_buffer(vulkan_device *gpu, vulkan_buffer *buffer, uint64_t size, void *host);
void vulkan_destroy_buffer(vulkan_device *gpu, vulkan_buffer *buffer);
VkDeviceAddress vulkan_buffer_address(const vulkan_device *gpu, VkBuffer buffer);

/* Memory for an image, device-local if there is room. */
VkDeviceMemory vulkan_choose_memory(vulkan_device *gpu, VkMemoryRequirements needs);

/* Accepts VK_NULL_HANDLE. */
void vulkan_free_memory(vulkan_device *gpu, VkDeviceMemory memory);

/* blocks.c */

allocation vulkan_allocate(ptx2spv_device *device, uint64_t size);
allocation vulkan_allocate_host(ptx2spv_device *device, uint64_t size);
allocation vulkan_map_host(ptx2spv_device *device, void *host, uint64_t size);
allocation vulkan_adopt_buffer(ptx2spv_device *device, VkBuffer buffer, uint64_t offset, uint64_t size);
void vulkan_free(ptx2spv_device *device, const allocation *idle);

/* The free bytes in the blocks of device memory. */
uint64_t vulkan_unused_bytes(const vulkan_device *gpu);
void vulkan_destroy_blocks(vulkan_device *gpu);

#endif
