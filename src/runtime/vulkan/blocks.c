/* The sub-allocator. A driver may allow only 4,096 calls of vkAllocateMemory to be live, and each is slow, so
 * allocations are cut from large blocks. It takes the smallest free segment that fits, and merges adjacent ones on
 * freeing. A large allocation gets a block to itself. */
#include "runtime/vulkan/state.h"
#include "support/bits.h"

#include <inttypes.h>
#include <stdio.h>

/* A block of POOL_PINNED is aligned to this size, so another device can tell its extent from a pointer into it. */
static const uint64_t block_bytes[POOL_COUNT] = {
    [POOL_DEVICE] = 64 << 20, [POOL_HOST] = 4 << 20, [POOL_PINNED] = 4 << 20, [POOL_COHERENT] = 4 << 20};

typedef struct memory_block {
    tree_node node;       /* In `borrowed`, if it is. */
    vulkan_buffer buffer; /* Only its `kind` is set if the block is placed. */
    placed_range placed;  /* Its `size` is 0 if the block is an ordinary buffer. */
    ptx2spv_address address;
    uint8_t *host;
    memory_pool *pool; /* NULL if it is not cut up. */
    uint64_t users;
    struct memory_segment *first;
    struct memory_block *next_unused;
} memory_block;

/* An allocation, whose `backing` it is, or a gap. The segments of a block that is cut up are linked in address order,
 * and no two gaps are adjacent. */
typedef struct memory_segment {
    tree_node node; /* The key is the size, and the tie is the address. A gap is in its pool's tree. */
    memory_block *block;
    bool is_gap;
    struct memory_segment *before;
    struct memory_segment *after; /* This also links the unused ones. */
} memory_segment;

static void recycle_segment(vulkan_device *gpu, memory_segment *segment)
{
    segment->after = gpu->memory.unused_segments;
    gpu->memory.unused_segments = segment;
}

/* Makes sure of a block and two segments, so that an allocation cannot fail once the driver has given its memory. */
static void make_room(vulkan_device *gpu)
{
    vulkan_memory *memory = &gpu->memory;
    if (!memory->unused_blocks)
        memory->unused_blocks = arena_new(gpu->common->memory, memory_block);
    while (!memory->unused_segments || !memory->unused_segments->after)
        recycle_segment(gpu, arena_new(gpu->common->memory, memory_segment));
}

static memory_segment *new_segment(vulkan_device *gpu, memory_block *block, ptx2spv_address address, uint64_t size)
{
    memory_segment *segment = gpu->memory.unused_segments;
    gpu->memory.unused_segments = segment->after;
    *segment = (memory_segment){{size, address}, block};
    return segment;
}

static memory_block *new_block(vulkan_device *gpu, memory_block contents)
{
    memory_block *block = gpu->memory.unused_blocks;
    gpu->memory.unused_blocks = block->next_unused;
    *block = contents;
    return block;
}

static void drop_block(vulkan_device *gpu, memory_block *block)
{
    if (block->placed.is_borrowed)
        tree_remove(&gpu->memory.borrowed, &block->node);
    if (block->placed.size)
        vulkan_unplace(gpu, &block->placed);
    else
        vulkan_destroy_buffer(gpu, &block->buffer);
    block->next_unused = gpu->memory.unused_blocks;
    gpu->memory.unused_blocks = block;
}

static void open_gap(memory_segment *segment)
{
    segment->is_gap = true;
    tree_insert(&segment->block->pool->gaps, &segment->node);
    segment->block->pool->gap_bytes += segment->node.key;
}

static void close_gap(memory_segment *segment)
{
    segment->is_gap = false;
    tree_remove(&segment->block->pool->gaps, &segment->node);
    segment->block->pool->gap_bytes -= segment->node.key;
}

static void drop_empty_block(vulkan_device *gpu, memory_block *block)
{
    close_gap(block->first);
    recycle_segment(gpu, block->first);
    drop_block(gpu, block);
}

void vulkan_drop_spare_blocks(vulkan_device *gpu)
{
    for (memory_pool *pool = gpu->memory.pools; pool < gpu->memory.pools + POOL_COUNT; pool++) {
        if (pool->spare)
            drop_empty_block(gpu, pool->spare);
        pool->spare = NULL;
    }
    vulkan_drop_empty_span(gpu);
}

noreturn void vulkan_fail_to_allocate(const vulkan_device *gpu, VkResult result, uint64_t size)
{
    const ptx2spv_device *device = gpu->common;
    char action[sizeof device->target.name + 160];
    snprintf(action, sizeof action,
             "allocate %" PRIu64 " bytes for %s, of whose %" PRIu64 " MiB this program has %" PRIu64, size,
             device->target.name, device->properties[PTX2SPV_PROPERTY_MEMORY_BYTES] >> 20,
             device->index.device_bytes >> 20);
    vulkan_fail(device->context, result, action);
}

/* An allocation is rounded up, and so is its buffer's address, since Vulkan promises less alignment than CUDA does. */
uint64_t vulkan_max_ordinary_bytes(const vulkan_device *gpu)
{
    uint64_t limit = min_u64(gpu->properties.core11.maxMemoryAllocationSize, gpu->memory.max_buffer_bytes);
    return limit - limit % ALLOCATION_ALIGNMENT - ALLOCATION_ALIGNMENT;
}

static bool must_be_placed(const vulkan_device *gpu, pool_kind pool, uint64_t size)
{
    if (size > vulkan_max_ordinary_bytes(gpu))
        return true;
    return gpu->common->is_unified && !gpu->memory.mirror_claim &&
           (pool == POOL_PINNED || (pool == POOL_DEVICE && !gpu->memory.has_host_addresses));
}

static VkResult create_block(vulkan_device *gpu, pool_kind pool, buffer_kind kind, uint64_t size, memory_block **block)
{
    memory_block made = {.buffer = {kind}};
    VkResult result;
    if (must_be_placed(gpu, pool, size)) {
        made.placed.size = align_up(size, GRANULE_BYTES);
        result = vulkan_place(gpu, pool == POOL_DEVICE ? kind : BUFFER_IMPORTED, &made.placed);
        made.address = made.placed.address;
        made.host = made.placed.host;
    } else {
        result = gpu->memory.mirror_claim && (pool == POOL_PINNED || pool == POOL_COHERENT)
                     ? vulkan_create_mirrored_buffer(gpu, &made.buffer, size)
                     : vulkan_create_buffer(gpu, &made.buffer, size + ALLOCATION_ALIGNMENT, NULL);
        made.address = align_up(made.buffer.address, ALLOCATION_ALIGNMENT);
        made.host = made.buffer.mapped ? made.buffer.mapped + (made.address - made.buffer.address) : NULL;
    }
    made.host = pool == POOL_DEVICE ? NULL : made.host;
    *block = result == VK_SUCCESS ? new_block(gpu, made) : NULL;
    return result;
}

/* Returns a gap that is large enough, or else a segment that is a whole block. When memory is short, small allocations
 * still share a granule. */
static memory_segment *add_block(vulkan_device *gpu, pool_kind pool, uint64_t size)
{
    buffer_kind kind = pool == POOL_DEVICE ? BUFFER_DEVICE : pool == POOL_COHERENT ? BUFFER_COHERENT : BUFFER_HOST;
    bool is_small = size <= block_bytes[pool] / 2;
    uint64_t taken = is_small ? block_bytes[pool] : size;
    memory_block *block;
    VkResult result = create_block(gpu, pool, kind, taken, &block);
    if (result != VK_SUCCESS) {
        vulkan_drop_spare_blocks(gpu);
        if (pool != POOL_PINNED)
            taken = max_u64(size, GRANULE_BYTES);
        result = create_block(gpu, pool, pool == POOL_DEVICE ? BUFFER_SPILLED : kind, taken, &block);
    }
    if (result != VK_SUCCESS)
        vulkan_fail_to_allocate(gpu, result, size);
    block->first = new_segment(gpu, block, block->address, taken);
    if (taken > size) {
        block->pool = &gpu->memory.pools[pool];
        open_gap(block->first);
    }
    return block->first;
}

/* Takes the start of a gap. */
static void cut(vulkan_device *gpu, memory_segment *taken, uint64_t size)
{
    memory_block *block = taken->block;
    close_gap(taken);
    if (block->pool->spare == block)
        block->pool->spare = NULL;
    if (taken->node.key == size)
        return;
    memory_segment *rest = new_segment(gpu, block, taken->node.tie + size, taken->node.key - size);
    rest->before = taken;
    rest->after = taken->after;
    if (rest->after)
        rest->after->before = rest;
    taken->after = rest;
    taken->node.key = size;
    open_gap(rest);
}

static noreturn void refuse_size(const vulkan_device *gpu, uint64_t size, const char *cause)
{
    device_fail(gpu->common, PTX2SPV_ERROR_OUT_OF_MEMORY,
                "cannot allocate %" PRIu64 " bytes: on %s one such allocation has at most %" PRIu64 ", since %s", size,
                gpu->common->target.name, vulkan_max_ordinary_bytes(gpu), cause);
}

static void check_size(vulkan_device *gpu, pool_kind pool, uint64_t size)
{
    ptx2spv_device *device = gpu->common;
    if (size <= vulkan_max_ordinary_bytes(gpu))
        return;
    device_check_size(device, size,
                      pool == POOL_DEVICE ? device->properties[PTX2SPV_PROPERTY_MEMORY_BYTES] : os_memory_bytes());
    vulkan_probe_addresses(device);
    if (pool == POOL_DEVICE ? !gpu->memory.placement : !gpu->memory.places_host_pages)
        refuse_size(gpu, size, vulkan_why_not_unified(device));
}

/* Rounding the size also keeps a kernel in bounds when it loads the whole word that holds an allocation's last byte. */
static allocation allocate_from(ptx2spv_device *device, pool_kind pool, uint64_t size)
{
    vulkan_device *gpu = vulkan_of(device);
    check_size(gpu, pool, size);
    make_room(gpu);
    uint64_t rounded = align_up(size, ALLOCATION_ALIGNMENT);
    bool may_share = pool != POOL_PINNED || rounded <= block_bytes[pool] / 2;
    memory_segment *taken = may_share ? (memory_segment *)tree_ceiling(&gpu->memory.pools[pool].gaps, rounded) : NULL;
    taken = taken ? taken : add_block(gpu, pool, rounded);
    memory_block *block = taken->block;
    if (block->pool)
        cut(gpu, taken, rounded);
    block->users++;
    ptx2spv_address address = taken->node.tie;
    return (allocation){address, size, taken, block->host ? block->host + (address - block->address) : NULL};
}

allocation vulkan_allocate(ptx2spv_device *device, uint64_t size)
{
    return allocate_from(device, POOL_DEVICE, size);
}

allocation vulkan_allocate_host(ptx2spv_device *device, uint64_t size, bool is_pinned)
{
    vulkan_device *gpu = vulkan_of(device);
    if (!is_pinned)
        return allocate_from(device, POOL_HOST, size);
    bool is_imported = device->is_unified && !gpu->memory.mirror_claim;
    if (!is_imported && vulkan_has_coherent_memory(gpu))
        return allocate_from(device, POOL_COHERENT, size);
    return allocate_from(device, device->is_unified ? POOL_PINNED : POOL_HOST, size);
}

static allocation use_part(vulkan_device *gpu, memory_block *block, ptx2spv_address address, uint64_t size, void *host)
{
    block->users++;
    return (allocation){address, size, new_segment(gpu, block, address, size), host};
}

/* Whole pages are imported, so two imports may share one. */
allocation vulkan_map_host(ptx2spv_device *device, void *host, uint64_t size)
{
    vulkan_device *gpu = vulkan_of(device);
    make_room(gpu);
    uint64_t lead = (uintptr_t)host % gpu->memory.import_alignment;
    uint64_t whole = align_up(lead + size, gpu->memory.import_alignment);
    if (max_u64(size, whole) > vulkan_max_ordinary_bytes(gpu))
        refuse_size(gpu, max_u64(size, whole), "the program's own memory is imported as one buffer");
    memory_block made = {.buffer = {BUFFER_IMPORTED}};
    vulkan_try(gpu, vulkan_create_buffer(gpu, &made.buffer, whole, (uint8_t *)host - lead), "map host memory");
    return use_part(gpu, new_block(gpu, made), made.buffer.address + lead, size, host);
}

/* The whole of the other device's block is imported, once for all the allocations in it. */
allocation vulkan_share_host(ptx2spv_device *device, void *host, uint64_t size)
{
    vulkan_device *gpu = vulkan_of(device);
    make_room(gpu);
    uint64_t usual = block_bytes[POOL_PINNED];
    memory_block made = {.placed = {.size = align_up(size, GRANULE_BYTES), .host = host, .is_borrowed = true}};
    if (size <= usual / 2) {
        made.placed.host -= (uintptr_t)host % usual;
        made.placed.size = usual;
    }
    made.node.key = (uintptr_t)made.placed.host;
    memory_block *block = (memory_block *)tree_floor(&gpu->memory.borrowed, made.node.key);
    if (!block || block->node.key != made.node.key) {
        vulkan_try(gpu, vulkan_place(gpu, BUFFER_IMPORTED, &made.placed), "reach another device's pinned memory");
        block = new_block(gpu, made);
        tree_insert(&gpu->memory.borrowed, &block->node);
    }
    return use_part(gpu, block, (uintptr_t)host, size, host);
}

allocation vulkan_adopt_buffer(ptx2spv_device *device, VkBuffer buffer, uint64_t offset, uint64_t size)
{
    vulkan_device *gpu = vulkan_of(device);
    make_room(gpu);
    memory_block made = {.buffer = {BUFFER_ADOPTED, buffer, .address = vulkan_buffer_address(gpu, buffer)}};
    return use_part(gpu, new_block(gpu, made), made.buffer.address + offset, size, NULL);
}

/* Neither segment is in the tree. */
static void absorb_next(vulkan_device *gpu, memory_segment *segment)
{
    memory_segment *next = segment->after;
    segment->node.key += next->node.key;
    segment->after = next->after;
    if (segment->after)
        segment->after->before = segment;
    recycle_segment(gpu, next);
}

static void give_back(vulkan_device *gpu, memory_segment *segment)
{
    if (segment->after && segment->after->is_gap) {
        close_gap(segment->after);
        absorb_next(gpu, segment);
    }
    if (segment->before && segment->before->is_gap) {
        segment = segment->before;
        close_gap(segment);
        absorb_next(gpu, segment);
    }
    open_gap(segment);
}

/* One empty block is kept, so that allocating and freeing in a loop does not reach the driver, but not a slow one. */
void vulkan_free(ptx2spv_device *device, const allocation *idle)
{
    vulkan_device *gpu = vulkan_of(device);
    memory_segment *segment = idle->backing;
    memory_block *block = segment->block;
    (block->pool ? give_back : recycle_segment)(gpu, segment);
    if (--block->users)
        return;
    if (!block->pool)
        drop_block(gpu, block);
    else if (block->pool->spare || block->buffer.kind == BUFFER_SPILLED)
        drop_empty_block(gpu, block);
    else
        block->pool->spare = block;
}

device_range vulkan_first_piece(const ptx2spv_device *device, device_range range)
{
    const memory_segment *segment = range.backing;
    if (segment && !segment->block->placed.size)
        return (device_range){range.address, range.size, &segment->block->buffer};
    placed_buffer *piece = vulkan_find_placed_buffer(vulkan_of(device), range.address);
    return (device_range){range.address, min_u64(range.size, piece->size - (range.address - piece->node.key)),
                          &piece->buffer};
}
