/* The sub-allocator. A driver may allow only 4,096 calls of vkAllocateMemory to be live, and each is slow, so
 * allocations are cut from large blocks. It takes the first free range that fits, and merges adjacent ranges on
 * freeing. A large allocation gets a block to itself. */
#include "runtime/vulkan/state.h"
#include "support/bits.h"

#include <inttypes.h>
#include <string.h>

static const uint64_t block_bytes[POOLED_KIND_COUNT] = {[BUFFER_DEVICE] = 64 << 20, [BUFFER_HOST] = 4 << 20};

/* Rounding also keeps a kernel in bounds when it loads the whole word that holds an allocation's last byte. */
static uint64_t rounded(uint64_t size)
{
    return align_up(size, ALLOCATION_ALIGNMENT);
}

/* Returns a memory_block to fill in. It stays in the list of unused ones until it has a buffer, so a failure leaks
 * nothing. */
static memory_block *next_block(vulkan_device *gpu, buffer_kind kind)
{
    if (!gpu->memory.unused)
        gpu->memory.unused = arena_new(gpu->common->memory, memory_block);
    memory_block *block = gpu->memory.unused;
    array_reserve(gpu->common->memory, &block->gaps, 1);
    block->buffer.kind = kind;
    block->size = block->gaps.count = 0;
    return block;
}

static void move_block(memory_block **from, memory_block **to)
{
    memory_block *block = *from;
    *from = block->next;
    block->next = *to;
    *to = block;
}

static void drop_block(vulkan_device *gpu, memory_block **link)
{
    vulkan_destroy_buffer(gpu, &(*link)->buffer);
    move_block(link, &gpu->memory.unused);
}

static void drop_empty_blocks(vulkan_device *gpu, memory_block **pool, const memory_block *kept)
{
    while (*pool) {
        if (!(*pool)->allocation_count && *pool != kept)
            drop_block(gpu, pool);
        else
            pool = &(*pool)->next;
    }
}

/* Vulkan promises less alignment than CUDA does, so the buffer is longer than the block. */
static VkResult add_block(vulkan_device *gpu, memory_block **pool, buffer_kind kind, uint64_t size)
{
    memory_block *block = next_block(gpu, kind);
    VkResult result = vulkan_create_buffer(gpu, &block->buffer, size + ALLOCATION_ALIGNMENT, NULL);
    if (result != VK_SUCCESS)
        return result;
    block->size = size;
    block->gaps.items[block->gaps.count++] = (memory_gap){rounded(block->buffer.address), size};
    move_block(&gpu->memory.unused, pool);
    return VK_SUCCESS;
}

static void grow_pool(vulkan_device *gpu, buffer_kind kind, uint64_t size)
{
    memory_block **pool = &gpu->memory.pools[kind];
    if (size <= block_bytes[kind] / 2 && add_block(gpu, pool, kind, block_bytes[kind]) == VK_SUCCESS)
        return;
    VkResult result = add_block(gpu, pool, kind, size);
    if (result != VK_SUCCESS) {
        for (unsigned each = 0; each < POOLED_KIND_COUNT; each++)
            drop_empty_blocks(gpu, &gpu->memory.pools[each], NULL);
        result = add_block(gpu, pool, kind == BUFFER_DEVICE ? BUFFER_SPILLED : kind, size);
    }
    vulkan_try(gpu, result, "allocate a buffer");
}

static void remove_gap(memory_block *block, memory_gap *gap)
{
    const memory_gap *last = &array_pop(&block->gaps);
    memmove(gap, gap + 1, (size_t)(last - gap) * sizeof *gap);
}

/* Allocates from one block. The result's address is 0 if no free range is large enough. */
static allocation cut(vulkan_device *gpu, memory_block *block, uint64_t size)
{
    /* Reserving this room now means that freeing cannot fail. */
    array_reserve(gpu->common->memory, &block->gaps, block->allocation_count + 2);
    array_for_each (&block->gaps, gap) {
        if (gap->size < rounded(size))
            continue;
        allocation taken = {gap->address, size, block};
        if (block->buffer.kind == BUFFER_HOST)
            taken.host = block->buffer.mapped + (gap->address - block->buffer.address);
        gap->address += rounded(size);
        gap->size -= rounded(size);
        if (!gap->size)
            remove_gap(block, gap);
        block->allocation_count++;
        return taken;
    }
    return (allocation){0};
}

static void check_size(const ptx2spv_device *device, uint64_t size)
{
    uint64_t limit = device->properties[PTX2SPV_PROPERTY_MAX_ALLOCATION_BYTES];
    if (size > limit)
        device_fail(device, PTX2SPV_ERROR_OUT_OF_MEMORY,
                    "cannot allocate %" PRIu64 " bytes: on %s one allocation has at most %" PRIu64, size,
                    device->target.name, limit);
}

static allocation allocate_from(ptx2spv_device *device, buffer_kind kind, uint64_t size)
{
    vulkan_device *gpu = vulkan_of(device);
    check_size(device, size);
    for (memory_block *block = gpu->memory.pools[kind]; block; block = block->next) {
        allocation taken = cut(gpu, block, size);
        if (taken.address)
            return taken;
    }
    grow_pool(gpu, kind, rounded(size));
    return cut(gpu, gpu->memory.pools[kind], size);
}

allocation vulkan_allocate(ptx2spv_device *device, uint64_t size)
{
    return allocate_from(device, BUFFER_DEVICE, size);
}

allocation vulkan_allocate_host(ptx2spv_device *device, uint64_t size)
{
    return allocate_from(device, BUFFER_HOST, size);
}

/* Whole pages are imported, so two imports may share one. */
allocation vulkan_map_host(ptx2spv_device *device, void *host, uint64_t size)
{
    vulkan_device *gpu = vulkan_of(device);
    check_size(device, size);
    uint64_t lead = (uintptr_t)host % gpu->memory.import_alignment;
    memory_block *block = next_block(gpu, BUFFER_IMPORTED);
    uint64_t whole = align_up(lead + size, gpu->memory.import_alignment);
    vulkan_try(gpu, vulkan_create_buffer(gpu, &block->buffer, whole, (uint8_t *)host - lead), "map host memory");
    gpu->memory.unused = block->next;
    return (allocation){block->buffer.address + lead, size, block, host};
}

allocation vulkan_adopt_buffer(ptx2spv_device *device, VkBuffer buffer, uint64_t offset, uint64_t size)
{
    vulkan_device *gpu = vulkan_of(device);
    memory_block *block = next_block(gpu, BUFFER_ADOPTED);
    block->buffer = (vulkan_buffer){BUFFER_ADOPTED, buffer, .address = vulkan_buffer_address(gpu, buffer)};
    gpu->memory.unused = block->next;
    return (allocation){block->buffer.address + offset, size, block};
}

static void add_gap(memory_block *block, memory_gap added)
{
    memory_gap *end = block->gaps.items + block->gaps.count;
    memory_gap *gap = end;
    while (gap > block->gaps.items && gap[-1].address > added.address)
        gap--;
    if (gap > block->gaps.items && gap[-1].address + gap[-1].size == added.address) {
        (--gap)->size += added.size;
    } else {
        memmove(gap + 1, gap, (size_t)(end - gap) * sizeof *gap);
        *gap = added;
        block->gaps.count++;
    }
    if (gap != &array_last(&block->gaps) && gap->address + gap->size == gap[1].address) {
        gap->size += gap[1].size;
        remove_gap(block, gap + 1);
    }
}

/* One empty block of the usual size is kept, so that allocating and freeing in a loop does not reach the driver. */
void vulkan_free(ptx2spv_device *device, const allocation *idle)
{
    vulkan_device *gpu = vulkan_of(device);
    memory_block *block = idle->backing;
    if (!block->size) {
        drop_block(gpu, &(memory_block *){block});
        return;
    }
    add_gap(block, (memory_gap){idle->address, rounded(idle->size)});
    if (--block->allocation_count)
        return;
    buffer_kind kind = block->buffer.kind == BUFFER_HOST ? BUFFER_HOST : BUFFER_DEVICE;
    bool is_usual = block->buffer.kind == kind && block->size == block_bytes[kind];
    drop_empty_blocks(gpu, &gpu->memory.pools[kind], is_usual ? block : NULL);
}

uint64_t vulkan_unused_bytes(const vulkan_device *gpu)
{
    uint64_t bytes = 0;
    for (const memory_block *block = gpu->memory.pools[BUFFER_DEVICE]; block; block = block->next) {
        array_for_each (&block->gaps, gap)
            bytes += gap->size;
    }
    return bytes;
}

void vulkan_destroy_blocks(vulkan_device *gpu)
{
    for (unsigned kind = 0; kind < POOLED_KIND_COUNT; kind++)
        drop_empty_blocks(gpu, &gpu->memory.pools[kind], NULL);
}
