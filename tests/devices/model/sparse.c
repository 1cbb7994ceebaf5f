/* Sparse binding (the Vulkan specification, "Sparse Resources"). */
#include "card.h"

#include <stdlib.h>

typedef struct binding {
    VkBuffer buffer;
    VkSparseMemoryBind range;
} binding;

struct sparse_batch {
    address_map *addresses;
    binding *bindings;
    size_t count;
};

static uint64_t address_of(const binding *bound)
{
    return bound->buffer->address + bound->range.resourceOffset;
}

static int compare_addresses(const void *first, const void *second)
{
    return (address_of(first) > address_of(second)) - (address_of(first) < address_of(second));
}

static void check_range(VkDevice device, VkBuffer buffer, VkSparseMemoryBind range)
{
    VkMemoryRequirements needs = requirements_of(buffer);
    require(buffer->device->handle == device, "vkQueueBindSparse-commonparent", "another device's buffer is bound");
    require(buffer->flags & VK_BUFFER_CREATE_SPARSE_BINDING_BIT, "VkSparseBufferMemoryBindInfo",
            "an ordinary buffer is bound as a sparse one");
    require(range.size, "VkSparseMemoryBind-size-01098", "a sparse binding is empty");
    require((range.resourceOffset | range.size) % needs.alignment == 0, "VkSparseMemoryBind-resourceOffset-09491",
            "a sparse binding's offset or size is not aligned");
    require(range.resourceOffset < needs.size && range.size <= needs.size - range.resourceOffset,
            "VkSparseMemoryBind-size-01100", "a sparse binding reaches past the end of its buffer");
    if (range.memory)
        check_binding(buffer, range.memory, range.memoryOffset, range.size);
}

static void count_pending(const sparse_batch *batch, int change)
{
    for (size_t i = 0; i < batch->count; i++) {
        batch->bindings[i].buffer->pending_binds += (uint32_t)change;
        if (batch->bindings[i].range.memory)
            batch->bindings[i].range.memory->pending_binds += (uint32_t)change;
    }
}

sparse_batch *check_sparse_batch(VkDevice device, VkQueueFlags family, const VkBindSparseInfo *info)
{
    require(family & VK_QUEUE_SPARSE_BINDING_BIT, "vkQueueBindSparse-queuetype",
            "a sparse binding is submitted to a queue whose family has none");
    if (info->imageBindCount || info->imageOpaqueBindCount)
        give_up("sparse images are not modelled");
    sparse_batch *batch = allocate(sizeof *batch);
    batch->addresses = &device_of(device)->card->addresses;
    for (uint32_t i = 0; i < info->bufferBindCount; i++) {
        const VkSparseBufferMemoryBindInfo *binds = &info->pBufferBinds[i];
        for (uint32_t range = 0; range < binds->bindCount; range++) {
            check_range(device, binds->buffer, binds->pBinds[range]);
            *APPEND(batch->bindings, batch->count) = (binding){binds->buffer, binds->pBinds[range]};
        }
    }
    if (batch->count)
        qsort(batch->bindings, batch->count, sizeof *batch->bindings, compare_addresses);
    for (size_t i = 1; i < batch->count; i++)
        require(address_of(&batch->bindings[i - 1]) + batch->bindings[i - 1].range.size <=
                    address_of(&batch->bindings[i]),
                "vkQueueBindSparse", "one batch binds a range twice");
    count_pending(batch, 1);
    return batch;
}

static region mapping_for(const binding *bound)
{
    VkDeviceMemory memory = bound->range.memory;
    if (!memory)
        return (region){address_of(bound), bound->range.size};
    if (memory->is_imported && !memory->decoy && has_switch(SWITCH_UNSEEN_IMPORTS))
        memory->decoy = allocate_pages(memory->pages.size);
    uint8_t *host = memory->decoy ? memory->decoy : memory->pages.host;
    return (region){address_of(bound), bound->range.size, host + bound->range.memoryOffset, memory};
}

/* Without the flag, the specification does not promise that the two places show the same bytes. */
static void check_aliases(const address_map *addresses, const binding *bound)
{
    region own = mapping_for(bound);
    for (region other = {0}; (other = next_mapping_of(addresses, own.owner, other.address + other.size)).size;) {
        if (other.address == own.address || other.host >= own.host + own.size || own.host >= other.host + other.size)
            continue;
        VkBuffer buffer = find_reservation(addresses, other.address).owner;
        require(!buffer || buffer->flags & bound->buffer->flags & VK_BUFFER_CREATE_SPARSE_ALIASED_BIT,
                "Sparse Memory Aliasing", "memory is bound at two places without VK_BUFFER_CREATE_SPARSE_ALIASED_BIT");
    }
}

void apply_sparse_batch(sparse_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        map_addresses(batch->addresses, mapping_for(&batch->bindings[i]));
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->bindings[i].range.memory)
            check_aliases(batch->addresses, &batch->bindings[i]);
    }
    count_pending(batch, -1);
    free(batch->bindings);
    free(batch);
}
