/* Buffers, and the rules of the commands that name them. A buffer is only a range of its card's addresses. */
#include "card.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    BUFFER_ALIGNMENT = 16,
    WORD_BYTES = 4
};

static bool is_sparse(VkBuffer buffer)
{
    return buffer->flags & VK_BUFFER_CREATE_SPARSE_BINDING_BIT;
}

static bool is_replayable(VkBuffer buffer)
{
    return buffer->flags & VK_BUFFER_CREATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT;
}

VkMemoryRequirements requirements_of(VkBuffer buffer)
{
    uint64_t alignment = is_sparse(buffer) ? DEVICE_PAGE_BYTES : BUFFER_ALIGNMENT;
    return (VkMemoryRequirements){align_up(buffer->size, alignment), alignment, design()->buffer_types};
}

static void check_creation(VkBuffer buffer, uint64_t chosen)
{
    const opened_device *device = buffer->device;
    bool is_resident = buffer->flags & VK_BUFFER_CREATE_SPARSE_RESIDENCY_BIT;
    bool is_aliased = buffer->flags & VK_BUFFER_CREATE_SPARSE_ALIASED_BIT;
    require(buffer->size, "VkBufferCreateInfo-size-00912", "a buffer is empty");
    require(buffer->size <= RADV_MAX_BYTES, "VkBufferCreateInfo-size-06409", "a buffer is larger than maxBufferSize");
    require(device->features.sparseBinding || !is_sparse(buffer), "VkBufferCreateInfo-flags-00915",
            "sparseBinding is not enabled");
    require(device->features.sparseResidencyBuffer || !is_resident, "VkBufferCreateInfo-flags-00916",
            "sparseResidencyBuffer is not enabled");
    require(device->features.sparseResidencyAliased || !is_aliased, "VkBufferCreateInfo-flags-00917",
            "sparseResidencyAliased is not enabled");
    require(is_sparse(buffer) || !(is_resident || is_aliased), "VkBufferCreateInfo-flags-00918",
            "a buffer has sparse residency or aliasing, but no sparse binding");
    require(device->has_capture_replay || !is_replayable(buffer), "VkBufferCreateInfo-flags-03338",
            "bufferDeviceAddressCaptureReplay is not enabled");
    require(is_replayable(buffer) || !chosen, "VkBufferCreateInfo-opaqueCaptureAddress-03337",
            "an address is chosen for a buffer that is not replayable");
    require(!buffer->handle_types || (buffer->handle_types == HOST_HANDLE && device->has_imports),
            "VkBufferCreateInfo-pNext-00920", "a buffer names a type of handle that is not enabled or not compatible");
}

/* Only a sparse buffer gets the address that is chosen for it. On RADV, any other has that of its memory. */
VkResult modelCreateBuffer(VkDevice device, const VkBufferCreateInfo *info, const VkAllocationCallbacks *callbacks,
                           VkBuffer *created)
{
    const VkExternalMemoryBufferCreateInfo *external =
        find_structure(info, VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO);
    const VkBufferOpaqueCaptureAddressCreateInfo *replay =
        find_structure(info, VK_STRUCTURE_TYPE_BUFFER_OPAQUE_CAPTURE_ADDRESS_CREATE_INFO);
    uint64_t chosen = replay ? replay->opaqueCaptureAddress : 0;
    opened_device *owner = device_of(device);
    VkBuffer buffer = allocate(sizeof *buffer);
    *buffer = (struct VkBuffer_T){owner, 0, info->size, info->flags, info->usage, external ? external->handleTypes : 0};
    check_creation(buffer, chosen);
    if (is_sparse(buffer)) {
        uint64_t size = requirements_of(buffer).size;
        require(owner->sparse_bytes + size <= sparse_address_space(), "vkCreateBuffer-flags-00911",
                "sparse buffers take more than sparseAddressSpaceSize");
        buffer->address = place(owner->card, size, is_replayable(buffer), chosen, buffer);
        if (!buffer->address) {
            free(buffer);
            return VK_ERROR_INVALID_OPAQUE_CAPTURE_ADDRESS;
        }
        owner->sparse_bytes += size;
    }
    *created = buffer;
    return VK_SUCCESS;
}

void modelDestroyBuffer(VkDevice device, VkBuffer buffer, const VkAllocationCallbacks *callbacks)
{
    if (!buffer)
        return;
    require(buffer->device->handle == device, "vkDestroyBuffer-buffer-parent",
            "a buffer is destroyed on another device");
    require(!buffer->pending_binds || buffer->device->is_lost, "vkDestroyBuffer-buffer-00922",
            "a buffer is destroyed while a sparse binding waits");
    if (is_sparse(buffer)) {
        unplace(buffer->device->card, buffer->address);
        buffer->device->sparse_bytes -= requirements_of(buffer).size;
    }
    free(buffer);
}

void modelGetBufferMemoryRequirements(VkDevice device, VkBuffer buffer, VkMemoryRequirements *requirements)
{
    *requirements = requirements_of(buffer);
}

/* Newer validation layers call this themselves. */
void modelGetBufferMemoryRequirements2(VkDevice device, const VkBufferMemoryRequirementsInfo2 *info,
                                       VkMemoryRequirements2 *requirements)
{
    VkMemoryDedicatedRequirements *dedicated =
        find_structure(requirements, VK_STRUCTURE_TYPE_MEMORY_DEDICATED_REQUIREMENTS);
    requirements->memoryRequirements = requirements_of(info->buffer);
    if (dedicated)
        dedicated->prefersDedicatedAllocation = dedicated->requiresDedicatedAllocation = VK_FALSE;
}

void check_binding(VkBuffer buffer, VkDeviceMemory memory, uint64_t offset, uint64_t size)
{
    VkMemoryRequirements needs = requirements_of(buffer);
    bool sparse = is_sparse(buffer);
    require(memory->device == buffer->device, "vkBindBufferMemory-memory-parent",
            "a buffer is bound to another device's memory");
    require(needs.memoryTypeBits >> memory->type & 1,
            sparse ? "VkSparseMemoryBind-memory-01096" : "vkBindBufferMemory-memory-01035",
            "a buffer is bound to a type of memory that it cannot have");
    require(offset % needs.alignment == 0,
            sparse ? "VkSparseMemoryBind-resourceOffset-09491" : "vkBindBufferMemory-memoryOffset-01036",
            "a binding's offset in its memory is not aligned");
    require(offset < memory->pages.size && size <= memory->pages.size - offset,
            sparse ? "VkSparseMemoryBind-size-01102" : "vkBindBufferMemory-size-01037",
            "a buffer is bound past the end of its memory");
    require(!memory->is_imported || buffer->handle_types & HOST_HANDLE,
            sparse ? "VkSparseMemoryBind-memory-02731" : "vkBindBufferMemory-memory-02985",
            "imported memory is bound to a buffer that does not name its type of handle");
    require(memory->flags & VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT ||
                !(buffer->usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT),
            sparse ? "VkMemoryAllocateFlagBits" : "vkBindBufferMemory-bufferDeviceAddress-03339",
            "a buffer with a device address is bound to memory that was allocated with none");
}

VkResult modelBindBufferMemory(VkDevice device, VkBuffer buffer, VkDeviceMemory memory, VkDeviceSize offset)
{
    require(!is_sparse(buffer), "vkBindBufferMemory-buffer-01030", "a sparse buffer is bound as an ordinary one");
    require(!buffer->address, "vkBindBufferMemory-buffer-07459", "a buffer is bound twice");
    require(!is_replayable(buffer) || memory->flags & VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT,
            "vkBindBufferMemory-bufferDeviceAddressCaptureReplay-09200",
            "a replayable buffer is bound to memory that is not replayable");
    check_binding(buffer, memory, offset, requirements_of(buffer).size);
    buffer->address = memory->pages.address + offset;
    return VK_SUCCESS;
}

VkDeviceAddress modelGetBufferDeviceAddress(VkDevice device, const VkBufferDeviceAddressInfo *info)
{
    require(info->buffer->device->has_addresses, "vkGetBufferDeviceAddress-bufferDeviceAddress-03324",
            "bufferDeviceAddress is not enabled");
    require(info->buffer->usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT, "VkBufferDeviceAddressInfo-buffer-02601",
            "a buffer's address is asked for, which its usage lacks");
    require(info->buffer->address, "vkGetBufferDeviceAddress", "a buffer's address is asked for before it is bound");
    return info->buffer->address;
}

uint64_t modelGetBufferOpaqueCaptureAddress(VkDevice device, const VkBufferDeviceAddressInfo *info)
{
    require(info->buffer->device->has_capture_replay, "vkGetBufferOpaqueCaptureAddress-None-03326",
            "bufferDeviceAddressCaptureReplay is not enabled");
    require(is_replayable(info->buffer), "vkGetBufferOpaqueCaptureAddress-pInfo-10725",
            "a buffer's opaque address is asked for, but it is not replayable");
    return info->buffer->address;
}

uint64_t transfer_address(VkBuffer buffer, uint64_t offset, uint64_t size, VkBufferUsageFlags usage)
{
    require(buffer->address, "vkCmdCopyBuffer-srcBuffer-00119", "a command names a buffer that is not bound");
    require(buffer->usage & usage, "vkCmdCopyBuffer-srcBuffer-00118", "a buffer's usage lacks the transfer");
    require(size, "VkBufferCopy-size-01988", "a transfer is empty");
    require(offset < buffer->size && size <= buffer->size - offset, "vkCmdCopyBuffer-size-00115",
            "a command reaches past the end of a buffer");
    return buffer->address + offset;
}

void check_copy(VkBuffer from, VkBuffer to, uint32_t count, const VkBufferCopy *pieces)
{
    require(from->device == to->device, "vkCmdCopyBuffer-commonparent", "a copy names buffers of two devices");
    for (const VkBufferCopy *piece = pieces; piece < pieces + count; piece++) {
        uint64_t source = transfer_address(from, piece->srcOffset, piece->size, VK_BUFFER_USAGE_TRANSFER_SRC_BIT);
        transfer_address(to, piece->dstOffset, piece->size, VK_BUFFER_USAGE_TRANSFER_DST_BIT);
        for (const VkBufferCopy *other = pieces; other < pieces + count; other++) {
            uint64_t target = to->address + other->dstOffset;
            require(source - target >= other->size && target - source >= piece->size, "vkCmdCopyBuffer-pRegions-00117",
                    "the two sides of a copy overlap");
        }
    }
}

uint64_t check_words(VkBuffer to, uint64_t offset, uint64_t size)
{
    if (size == VK_WHOLE_SIZE)
        size = (to->size - offset) / WORD_BYTES * WORD_BYTES;
    require((offset | size) % WORD_BYTES == 0, "vkCmdFillBuffer-size-00028", "a fill or update is not of whole words");
    transfer_address(to, offset, size, VK_BUFFER_USAGE_TRANSFER_DST_BIT);
    return size;
}

region transfer_piece(const card *owner, uint64_t address, uint64_t size)
{
    region mapping = find_mapping(&owner->addresses, address);
    if (!mapping.size) {
        report("a transfer's bytes at 0x%" PRIx64 " lie in no allocation%s", address,
               explain_address(&owner->addresses, address));
        return mapping;
    }
    uint64_t offset = address - mapping.address;
    return (region){address, min_u64(size, mapping.size - offset), mapping.host + offset, mapping.owner};
}
