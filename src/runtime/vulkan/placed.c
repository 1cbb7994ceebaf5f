/* Places memory at a fixed distance from addresses that the host has reserved. The system thus allocates the addresses,
 * no two devices get the same, and memory of many driver allocations can be one array. Virtual memory takes the same
 * steps one by one. */
#include "runtime/vulkan/state.h"
#include "support/bits.h"
#include "support/pages.h"

/* What is added to a host address to give the program's. It is 0 on a unified device. */
static uint64_t bias_of(const vulkan_device *gpu)
{
    return gpu->memory.window - gpu->common->target.address_offset;
}

static uint8_t *host_of(const vulkan_device *gpu, ptx2spv_address address)
{
    return (uint8_t *)(uintptr_t)(address - bias_of(gpu));
}

static void remove_buffers(vulkan_device *gpu, ptx2spv_address address, uint64_t size)
{
    for (uint64_t done = 0; done < size; done += gpu->memory.piece_bytes)
        vulkan_drop_placed_buffer(gpu, vulkan_find_placed_buffer(gpu, address + done));
}

/* Covers a range with ordinary buffers. After a failure there are none. */
static VkResult add_buffers(vulkan_device *gpu, buffer_kind kind, ptx2spv_address address, uint64_t size)
{
    for (uint64_t done = 0; done < size; done += gpu->memory.piece_bytes) {
        placed_buffer *piece = vulkan_next_placed_buffer(gpu, kind, min_u64(size - done, gpu->memory.piece_bytes));
        VkResult result = kind == BUFFER_IMPORTED
                              ? vulkan_create_buffer(gpu, &piece->buffer, piece->size, host_of(gpu, address + done))
                              : vulkan_create_replayed_buffer(gpu, &piece->buffer, piece->size,
                                                              address + done + gpu->common->target.address_offset);
        if (result == VK_SUCCESS)
            result = vulkan_list_placed_buffer(gpu, address + done);
        if (result != VK_SUCCESS) {
            remove_buffers(gpu, address, done);
            return result;
        }
    }
    return VK_SUCCESS;
}

static physical_memory *new_physical(vulkan_device *gpu, uint64_t size)
{
    arena *memory = arena_create_child(gpu->common->memory);
    physical_memory *physical = arena_new(memory, physical_memory);
    physical->memory = memory;
    array_reserve(memory, &physical->pieces, size / gpu->memory.piece_bytes + 1);
    return physical;
}

static void destroy_physical(ptx2spv_device *device, void *backing, uint64_t size)
{
    physical_memory *physical = backing;
    array_for_each (&physical->pieces, piece)
        vulkan_free_memory(vulkan_of(device), *piece);
    pages_release(physical->shared, size);
    arena_destroy(physical->memory);
}

/* `host` is what a BUFFER_IMPORTED imports. */
static VkResult allocate_pieces(vulkan_device *gpu, physical_memory *physical, buffer_kind kind, uint64_t size,
                                uint8_t *host)
{
    VkMemoryRequirements needs = gpu->memory.sparse_needs;
    for (uint64_t done = 0; done < size; done += needs.size) {
        needs.size = min_u64(size - done, gpu->memory.piece_bytes);
        VkResult result = vulkan_allocate_memory(gpu, kind, needs, kind == BUFFER_IMPORTED ? host + done : NULL,
                                                 &physical->pieces.items[physical->pieces.count]);
        if (result != VK_SUCCESS)
            return result;
        physical->pieces.count++;
    }
    return VK_SUCCESS;
}

static VkResult give_memory(vulkan_device *gpu, buffer_kind kind, placed_range *range)
{
    if (gpu->memory.placement == PLACEMENT_HOST)
        kind = BUFFER_IMPORTED;
    if (kind == BUFFER_IMPORTED && !range->is_borrowed && !pages_commit(range->host, range->size))
        return VK_ERROR_MEMORY_MAP_FAILED;
    if (gpu->memory.placement != PLACEMENT_SPARSE)
        return add_buffers(gpu, kind, range->address, range->size);
    range->bound = new_physical(gpu, range->size);
    VkResult result = allocate_pieces(gpu, range->bound, kind, range->size, range->host);
    return result == VK_SUCCESS ? vulkan_bind(gpu, range->address, range->size, range->bound) : result;
}

static void release(vulkan_device *gpu, const placed_range *range)
{
    if (range->bound)
        destroy_physical(gpu->common, range->bound, range->size);
    if (!range->is_borrowed)
        pages_release(range->host, range->size);
}

VkResult vulkan_place(vulkan_device *gpu, buffer_kind kind, placed_range *range)
{
    uint64_t alignment = GRANULE_BYTES;
    while (alignment < min_u64(range->size, gpu->memory.piece_bytes))
        alignment *= 2;
    if (!range->is_borrowed)
        range->host = pages_reserve(range->size, alignment, 0);
    if (!range->host)
        return VK_ERROR_MEMORY_MAP_FAILED;
    range->address = (uintptr_t)range->host + bias_of(gpu);
    range->bound = NULL;
    VkResult result = give_memory(gpu, kind, range);
    if (result != VK_SUCCESS)
        release(gpu, range);
    return result;
}

void vulkan_unplace(vulkan_device *gpu, const placed_range *range)
{
    (range->bound ? vulkan_unbind : remove_buffers)(gpu, range->address, range->size);
    release(gpu, range);
}

static ptx2spv_address reserve(ptx2spv_device *device, uint64_t size, uint64_t alignment, ptx2spv_address hint)
{
    const vulkan_device *gpu = vulkan_of(device);
    uint64_t bias = bias_of(gpu);
    bool takes_hint = hint && vulkan_is_in_window(gpu, hint - bias);
    return virtual_reserve_on_host(device, size, alignment, takes_hint ? hint - bias : 0) + bias;
}

static void unreserve(ptx2spv_device *device, ptx2spv_address address, uint64_t size)
{
    pages_release(host_of(vulkan_of(device), address), size);
}

static void *create_physical(ptx2spv_device *device, uint64_t size)
{
    vulkan_device *gpu = vulkan_of(device);
    VkResult result = VK_SUCCESS;
    for (buffer_kind kind = BUFFER_DEVICE; kind <= BUFFER_SPILLED; kind++) {
        physical_memory *physical = new_physical(gpu, size);
        if (gpu->memory.placement == PLACEMENT_SPARSE)
            result = allocate_pieces(gpu, physical, kind, size, NULL);
        else
            result = (physical->shared = pages_create_shared(size)) ? VK_SUCCESS : VK_ERROR_MEMORY_MAP_FAILED;
        if (result == VK_SUCCESS)
            return physical;
        destroy_physical(device, physical, size);
        vulkan_drop_spare_blocks(gpu);
    }
    vulkan_fail_to_allocate(gpu, result, size);
}

static VkResult map_on_host(vulkan_device *gpu, ptx2spv_address address, uint64_t size, const physical_memory *physical)
{
    VkResult result = pages_alias(host_of(gpu, address), physical->shared, size)
                          ? add_buffers(gpu, BUFFER_IMPORTED, address, size)
                          : VK_ERROR_MEMORY_MAP_FAILED;
    if (result != VK_SUCCESS)
        pages_decommit(host_of(gpu, address), size);
    return result;
}

static void map_physical(ptx2spv_device *device, ptx2spv_address address, uint64_t size, void *physical)
{
    vulkan_device *gpu = vulkan_of(device);
    vulkan_try(gpu,
               (gpu->memory.placement == PLACEMENT_SPARSE ? vulkan_bind : map_on_host)(gpu, address, size, physical),
               "map memory");
}

static void unmap(ptx2spv_device *device, ptx2spv_address address, uint64_t size)
{
    vulkan_device *gpu = vulkan_of(device);
    if (gpu->memory.placement == PLACEMENT_SPARSE) {
        vulkan_unbind(gpu, address, size);
    } else {
        remove_buffers(gpu, address, size);
        pages_decommit(host_of(gpu, address), size);
    }
}

const address_backend vulkan_addresses = {
    .probe = vulkan_probe_addresses,
    .separate = vulkan_separate,
    .unify = vulkan_unify,
    .share_host = vulkan_share_host,
    .reserve = reserve,
    .unreserve = unreserve,
    .create = create_physical,
    .destroy = destroy_physical,
    .map = map_physical,
    .unmap = unmap,
};
