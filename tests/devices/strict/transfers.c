/* Gives lavapipe a transfer in pieces, each of which is contiguous on the host. The pieces are found when a command is
 * recorded, so a submission is refused if any of them has been bound to other memory since. */
#include "driver.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct known_image {
    VkImage handle;
    VkFormat format;
} known_image;

static known_image *images;
static size_t image_count;

/* Shortens `size` to that of the piece. */
static window_place take_piece(used_memory *used, VkBuffer buffer, uint64_t offset, uint64_t *size)
{
    used->card = buffer->device->card;
    region piece = transfer_piece(used->card, buffer->address + offset, min_u64(*size, WINDOW_STEP));
    if (!piece.size)
        abort();
    *APPEND(used->pieces.items, used->pieces.count) = piece;
    *size = piece.size;
    return find_window(buffer->device->handle, piece.host);
}

void check_used_memory(const used_memory *used)
{
    for (size_t i = 0; i < used->pieces.count; i++) {
        region then = used->pieces.items[i];
        for (uint64_t done = 0; done < then.size;) {
            region now = transfer_piece(used->card, then.address + done, then.size - done);
            if (now.host != then.host + done)
                give_up("the memory at 0x%" PRIx64 " has changed since a transfer was recorded", then.address + done);
            done += now.size;
        }
    }
}

static uint8_t *last_piece(const used_memory *used)
{
    return used->pieces.items[used->pieces.count - 1].host;
}

void run_on_host(const used_memory *used)
{
    for (size_t i = 0; i < used->transfer_count; i++) {
        host_transfer each = used->transfers[i];
        if (each.from)
            memcpy(each.to, each.from, each.size);
        for (uint64_t at = 0; !each.from && at < each.size; at += sizeof each.word)
            memcpy(each.to + at, &each.word, sizeof each.word);
    }
}

void replay_copy(VkCommandBuffer commands, used_memory *used, VkBuffer from, VkBuffer to, VkBufferCopy whole)
{
    for (uint64_t done = 0, size; done < whole.size; done += size) {
        size = whole.size - done;
        window_place source = take_piece(used, from, whole.srcOffset + done, &size);
        const uint8_t *bytes = last_piece(used);
        window_place target = take_piece(used, to, whole.dstOffset + done, &size);
        *APPEND(used->transfers, used->transfer_count) = (host_transfer){last_piece(used), bytes, size};
        wrapped.CmdCopyBuffer(commands, source.buffer, target.buffer, 1,
                              &(VkBufferCopy){source.offset, target.offset, size});
    }
}

void replay_write(VkCommandBuffer commands, used_memory *used, VkBuffer to, uint64_t offset, uint64_t whole_size,
                  const void *bytes, uint32_t word)
{
    for (uint64_t done = 0, size; done < whole_size; done += size) {
        size = whole_size - done;
        window_place target = take_piece(used, to, offset + done, &size);
        *APPEND(used->transfers, used->transfer_count) = (host_transfer){last_piece(used), NULL, size, word};
        used->needs_lavapipe |= bytes != NULL;
        if (bytes)
            wrapped.CmdUpdateBuffer(commands, target.buffer, target.offset, size, (const uint8_t *)bytes + done);
        else
            wrapped.CmdFillBuffer(commands, target.buffer, target.offset, size, word);
    }
}

/* The lock is held. An entry outlasts its image, until the handle is used again. */
static known_image *entry_for(VkImage handle)
{
    for (size_t i = 0; i < image_count; i++) {
        if (images[i].handle == handle)
            return &images[i];
    }
    return APPEND(images, image_count);
}

VkResult strictCreateImage(VkDevice device, const VkImageCreateInfo *info, const VkAllocationCallbacks *callbacks,
                           VkImage *image)
{
    VkResult result = wrapped.CreateImage(device, info, callbacks, image);
    pthread_mutex_lock(&strict_lock);
    if (result == VK_SUCCESS)
        *entry_for(*image) = (known_image){*image, info->format};
    pthread_mutex_unlock(&strict_lock);
    return result;
}

static uint32_t texel_bytes(VkImage image)
{
    static const struct format_run {
        VkFormat first;
        VkFormat last;
        uint32_t bytes;
    } runs[] = {
        {VK_FORMAT_R8_UNORM, VK_FORMAT_R8_SRGB, 1},
        {VK_FORMAT_R8G8_UNORM, VK_FORMAT_R8G8_SRGB, 2},
        {VK_FORMAT_R8G8B8A8_UNORM, VK_FORMAT_A2B10G10R10_SINT_PACK32, 4},
        {VK_FORMAT_R16_UNORM, VK_FORMAT_R16_SFLOAT, 2},
        {VK_FORMAT_R16G16_UNORM, VK_FORMAT_R16G16_SFLOAT, 4},
        {VK_FORMAT_R16G16B16A16_UNORM, VK_FORMAT_R16G16B16A16_SFLOAT, 8},
        {VK_FORMAT_R32_UINT, VK_FORMAT_R32_SFLOAT, 4},
        {VK_FORMAT_R32G32_UINT, VK_FORMAT_R32G32_SFLOAT, 8},
        {VK_FORMAT_R32G32B32A32_UINT, VK_FORMAT_R32G32B32A32_SFLOAT, 16},
    };
    pthread_mutex_lock(&strict_lock);
    VkFormat format = entry_for(image)->format;
    pthread_mutex_unlock(&strict_lock);
    for (const struct format_run *run = runs; run < runs + COUNT_OF(runs); run++) {
        if (format >= run->first && format <= run->last)
            return run->bytes;
    }
    give_up("copies between buffers and images of format %d are not modelled", format);
}

/* A box that is not contiguous on the host is cut in two, along its slowest axis. */
static void replay_box(const image_copy *copy, VkBufferImageCopy box, uint64_t texel)
{
    uint64_t row = box.bufferRowLength * texel;
    uint64_t slice = box.bufferImageHeight * row;
    VkExtent3D extent = box.imageExtent;
    uint32_t layers = box.imageSubresource.layerCount;
    uint64_t span = (extent.depth * layers - 1) * slice + (extent.height - 1) * row + extent.width * texel;
    uint64_t size = span;
    transfer_address(copy->buffer, box.bufferOffset, span,
                     copy->to_image ? VK_BUFFER_USAGE_TRANSFER_SRC_BIT : VK_BUFFER_USAGE_TRANSFER_DST_BIT);
    window_place place = take_piece(copy->used, copy->buffer, box.bufferOffset, &size);
    if (size == span) {
        box.bufferOffset = place.offset;
        if (copy->to_image)
            wrapped.CmdCopyBufferToImage(copy->commands, place.buffer, copy->image, copy->layout, 1, &box);
        else
            wrapped.CmdCopyImageToBuffer(copy->commands, copy->image, copy->layout, place.buffer, 1, &box);
        return;
    }
    VkBufferImageCopy rest = box;
#define HALVE(count, first, stride) \
    (box.count /= 2, rest.count -= box.count, rest.first += box.count, rest.bufferOffset += box.count * (stride))
    if (layers > 1)
        HALVE(imageSubresource.layerCount, imageSubresource.baseArrayLayer, slice);
    else if (extent.depth > 1)
        HALVE(imageExtent.depth, imageOffset.z, slice);
    else if (extent.height > 1)
        HALVE(imageExtent.height, imageOffset.y, row);
    else
        HALVE(imageExtent.width, imageOffset.x, texel);
#undef HALVE
    replay_box(copy, box, texel);
    replay_box(copy, rest, texel);
}

void replay_image_copy(const image_copy *copy, uint32_t count, const VkBufferImageCopy *boxes)
{
    uint32_t texel = texel_bytes(copy->image);
    copy->used->needs_lavapipe = true;
    for (uint32_t i = 0; i < count; i++) {
        VkBufferImageCopy box = boxes[i];
        require(box.bufferOffset % texel == 0, "vkCmdCopyBufferToImage-dstImage-07975",
                "a copy of an image does not start at a whole texel of its buffer");
        box.bufferRowLength = box.bufferRowLength ? box.bufferRowLength : box.imageExtent.width;
        box.bufferImageHeight = box.bufferImageHeight ? box.bufferImageHeight : box.imageExtent.height;
        replay_box(copy, box, texel);
    }
}
