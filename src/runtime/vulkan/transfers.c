/* Records copies and fills. A copy to or from ordinary host memory goes through the batches' staging buffers. It is cut
 * into pieces, so that the host copies one piece while the device copies another. host_transfers.c is asked first. */
#include "runtime/vulkan/state.h"
#include "support/bits.h"

#include <string.h>

enum {
    MAX_REGIONS = 256,
    PIECES_IN_FLIGHT = 3, /* Enough to keep the device busy, and few enough to stay in the host's cache. */
    FILL_ALIGNMENT = 4,
    STAGING_ALIGNMENT = 16
};

/* The part of a copy that one command does. Its offsets count from the start of the two sides. */
typedef struct piece {
    VkBufferCopy regions[MAX_REGIONS];
    uint32_t count;
    uint64_t bytes;
    VkCommandBuffer commands;
    const staging_buffer *staging;
    uint64_t staged_at;
} piece;

/* Takes the next piece, of at most `max_bytes`. `done` counts the bytes of earlier ones. False after the last. */
static bool next_piece(row_layout rows, uint64_t *done, uint64_t max_bytes, piece *next)
{
    next->count = 0;
    next->bytes = 0;
    while (*done < rows.size * rows.count && next->count < MAX_REGIONS && next->bytes < max_bytes) {
        uint64_t row = *done / rows.size;
        uint64_t column = *done % rows.size;
        uint64_t size = min_u64(rows.size - column, max_bytes - next->bytes);
        next->regions[next->count++] =
            (VkBufferCopy){row * rows.from_pitch + column, row * rows.to_pitch + column, size};
        next->bytes += size;
        *done += size;
    }
    return next->count;
}

static void reserve_staging(ptx2spv_stream *stream, piece *next)
{
    command_batch *batch = vulkan_transfer_command(stream, next->bytes);
    next->commands = batch->commands;
    next->staging = batch->staging;
    next->staged_at = 0;
    if (next->bytes) {
        next->staged_at = batch->staging->used_bytes;
        batch->staging->used_bytes += align_up(next->bytes, STAGING_ALIGNMENT);
    }
}

void vulkan_write(ptx2spv_stream *stream, device_range to, const void *from, row_layout rows)
{
    if (vulkan_write_on_host(stream, to, from, rows))
        return;
    vulkan_device *gpu = vulkan_of(stream->device);
    vulkan_stream *self = vulkan_stream_of(stream);
    piece next;
    for (uint64_t done = 0; next_piece(rows, &done, STAGING_BYTES, &next);) {
        if (done > PIECES_IN_FLIGHT * (uint64_t)STAGING_BYTES)
            vulkan_wait_in_copy(stream, (stream_point){self, self->queued + 1 - PIECES_IN_FLIGHT});
        reserve_staging(stream, &next);
        const vulkan_buffer *staging = &next.staging->buffer;
        uint64_t at = next.staged_at;
        for (VkBufferCopy *region = next.regions; region < next.regions + next.count; at += region++->size) {
            memcpy(staging->mapped + at, (const uint8_t *)from + region->srcOffset, region->size);
            region->srcOffset = at;
            region->dstOffset += offset_of(to);
        }
        gpu->vk.CmdCopyBuffer(next.commands, staging->buffer, buffer_of(to)->buffer, next.count, next.regions);
    }
}

static void request(ptx2spv_stream *stream, device_range from, piece *next)
{
    vulkan_device *gpu = vulkan_of(stream->device);
    reserve_staging(stream, next);
    VkBufferCopy regions[MAX_REGIONS];
    uint64_t at = next->staged_at;
    for (uint32_t i = 0; i < next->count; at += regions[i++].size)
        regions[i] = (VkBufferCopy){offset_of(from) + next->regions[i].srcOffset, at, next->regions[i].size};
    gpu->vk.CmdCopyBuffer(next->commands, buffer_of(from)->buffer, next->staging->buffer.buffer, next->count, regions);
    vulkan_submit(gpu, vulkan_stream_of(stream));
}

static void receive(vulkan_device *gpu, uint8_t *to, const piece *requested)
{
    const staging_buffer *staging = requested->staging;
    vulkan_wait(gpu, staging->busy_until);
    VkMappedMemoryRange range = {VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, NULL, staging->buffer.memory, 0,
                                 align_up(staging->used_bytes, gpu->properties.core.limits.nonCoherentAtomSize)};
    vulkan_check_queue(gpu, gpu->vk.InvalidateMappedMemoryRanges(gpu->device, 1, &range));
    const uint8_t *staged = staging->buffer.mapped + requested->staged_at;
    for (uint32_t i = 0; i < requested->count; staged += requested->regions[i++].size)
        memcpy(to + requested->regions[i].dstOffset, staged, requested->regions[i].size);
}

/* The device copies each piece while the host takes the one before. */
void vulkan_read(ptx2spv_stream *stream, void *to, device_range from, row_layout rows)
{
    if (vulkan_read_on_host(stream, to, from, rows))
        return;
    vulkan_device *gpu = vulkan_of(stream->device);
    piece pieces[2];
    piece *next = &pieces[0];
    const piece *previous = NULL;
    uint64_t done = 0;
    do {
        if (next_piece(rows, &done, STAGING_BYTES, next))
            request(stream, from, next);
        if (previous)
            receive(gpu, to, previous);
        previous = next->count ? next : NULL;
        gpu->queue.unread = previous ? previous->staging : NULL;
        next = &pieces[next == &pieces[0]];
    } while (previous);
}

void vulkan_copy(ptx2spv_stream *stream, device_range to, device_range from, row_layout rows)
{
    if (vulkan_copy_on_host(stream, to, from, rows))
        return;
    piece next;
    for (uint64_t done = 0; next_piece(rows, &done, UINT64_MAX, &next);) {
        for (VkBufferCopy *region = next.regions; region < next.regions + next.count; region++) {
            region->srcOffset += offset_of(from);
            region->dstOffset += offset_of(to);
        }
        vulkan_of(stream->device)
            ->vk.CmdCopyBuffer(vulkan_transfer_command(stream, 0)->commands, buffer_of(from)->buffer,
                               buffer_of(to)->buffer, next.count, next.regions);
    }
}

/* vkCmdFillBuffer writes only aligned words. So the unaligned bytes at each end of a row are copied from the word that
 * the piece has staged. */
static void fill_row(const vulkan_device *gpu, const piece *part, VkBuffer buffer, VkBufferCopy row, uint32_t word)
{
    uint64_t pattern = part->staged_at;
    uint64_t head = min_u64(row.size, align_up(row.dstOffset, FILL_ALIGNMENT) - row.dstOffset);
    uint64_t tail = (row.size - head) % FILL_ALIGNMENT;
    const VkBufferCopy ends[] = {{pattern + row.dstOffset % FILL_ALIGNMENT, row.dstOffset, head},
                                 {pattern, row.dstOffset + row.size - tail, tail}};
    if (head || tail)
        gpu->vk.CmdCopyBuffer(part->commands, part->staging->buffer.buffer, buffer, (head != 0) + (tail != 0),
                              ends + !head);
    if (head + tail < row.size)
        gpu->vk.CmdFillBuffer(part->commands, buffer, row.dstOffset + head, row.size - head - tail, word);
}

void vulkan_fill(ptx2spv_stream *stream, device_range to, uint32_t word, row_layout rows)
{
    if (vulkan_fill_on_host(stream, to, word, rows))
        return;
    uint8_t bytes[FILL_ALIGNMENT];
    for (unsigned i = 0; i < FILL_ALIGNMENT; i++)
        bytes[i] = fill_byte(word, buffer_of(to)->address + i);
    memcpy(&word, bytes, sizeof word);
    bool is_ragged = (offset_of(to) | rows.size | rows.to_pitch) % FILL_ALIGNMENT;
    piece next;
    for (uint64_t done = 0; next_piece(rows, &done, UINT64_MAX, &next);) {
        next.bytes = is_ragged ? sizeof word : 0;
        reserve_staging(stream, &next);
        if (is_ragged)
            memcpy(next.staging->buffer.mapped + next.staged_at, &word, sizeof word);
        for (VkBufferCopy *row = next.regions; row < next.regions + next.count; row++) {
            row->dstOffset += offset_of(to);
            fill_row(vulkan_of(stream->device), &next, buffer_of(to)->buffer, *row, word);
        }
    }
}
