/* Records copies and fills. A copy to or from ordinary host memory goes through the batches' staging buffers. It is cut
 * into pieces, so that the host copies one piece while the device copies another. Where the device's memory is mapped,
 * the host copies directly instead. */
#include "runtime/vulkan/state.h"
#include "support/bits.h"

#include <string.h>

enum {
    MAX_REGIONS = 256,
    PIECES_IN_FLIGHT = 3, /* Enough to keep the device busy, and few enough to stay in the host's cache. */
    FILL_ALIGNMENT = 4
};

/* The part of a copy that one command does. Its offsets count from the start of the two sides. */
typedef struct piece {
    VkBufferCopy regions[MAX_REGIONS];
    uint32_t count;
    uint64_t bytes;
    command_batch *batch;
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
    next->batch = vulkan_stream_command(stream, next->bytes);
    next->staged_at = vulkan_take_staging(next->batch, next->bytes);
}

/* A host pointer to the range, or NULL if the copy must be queued. On an adopted device it always must, because only
 * the queue orders it after the application's own work. */
static uint8_t *mapped_bytes(const ptx2spv_stream *stream, device_range range)
{
    return buffer_of(range)->mapped && !stream->device->is_adopted ? buffer_of(range)->mapped + offset_of(range) : NULL;
}

void vulkan_write(ptx2spv_stream *stream, device_range to, const void *from, row_layout rows)
{
    vulkan_device *gpu = vulkan_of(stream->device);
    uint8_t *mapped = mapped_bytes(stream, to);
    if (mapped && (vulkan_stream_end(stream) <= gpu->queue.completed || rows.size * rows.count > STAGING_BYTES)) {
        vulkan_wait(gpu, vulkan_stream_end(stream));
        copy_host_rows(mapped, from, rows);
        return;
    }
    piece next;
    for (uint64_t done = 0; next_piece(rows, &done, STAGING_BYTES, &next);) {
        if (done > PIECES_IN_FLIGHT * (uint64_t)STAGING_BYTES)
            vulkan_wait(gpu, gpu->queue.latest.batch + 1 - PIECES_IN_FLIGHT);
        reserve_staging(stream, &next);
        const vulkan_buffer *staging = &next.batch->staging;
        uint64_t at = next.staged_at;
        for (VkBufferCopy *region = next.regions; region < next.regions + next.count; at += region++->size) {
            memcpy(staging->mapped + at, (const uint8_t *)from + region->srcOffset, region->size);
            region->srcOffset = at;
            region->dstOffset += offset_of(to);
        }
        gpu->vk.CmdCopyBuffer(next.batch->commands, staging->buffer, buffer_of(to)->buffer, next.count, next.regions);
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
    gpu->vk.CmdCopyBuffer(next->batch->commands, buffer_of(from)->buffer, next->batch->staging.buffer, next->count,
                          regions);
    vulkan_submit(gpu);
}

static void receive(vulkan_device *gpu, uint8_t *to, const piece *requested)
{
    const command_batch *batch = requested->batch;
    vulkan_wait(gpu, batch->number);
    VkMappedMemoryRange range = {VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, NULL, batch->staging.memory, 0,
                                 align_up(batch->staged_bytes, gpu->properties.core.limits.nonCoherentAtomSize)};
    vulkan_check_queue(gpu, gpu->vk.InvalidateMappedMemoryRanges(gpu->device, 1, &range));
    const uint8_t *staged = batch->staging.mapped + requested->staged_at;
    for (uint32_t i = 0; i < requested->count; staged += requested->regions[i++].size)
        memcpy(to + requested->regions[i].dstOffset, staged, requested->regions[i].size);
}

/* The device copies each piece while the host takes the one before. */
void vulkan_read(ptx2spv_stream *stream, void *to, device_range from, row_layout rows)
{
    vulkan_device *gpu = vulkan_of(stream->device);
    const uint8_t *mapped = mapped_bytes(stream, from);
    if (mapped) {
        vulkan_wait(gpu, vulkan_stream_end(stream));
        copy_host_rows(to, mapped, rows);
        return;
    }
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
        gpu->queue.unread = previous ? previous->batch : NULL;
        next = &pieces[next == &pieces[0]];
    } while (previous);
}

void vulkan_copy(ptx2spv_stream *stream, device_range to, device_range from, row_layout rows)
{
    piece next;
    for (uint64_t done = 0; next_piece(rows, &done, UINT64_MAX, &next);) {
        for (VkBufferCopy *region = next.regions; region < next.regions + next.count; region++) {
            region->srcOffset += offset_of(from);
            region->dstOffset += offset_of(to);
        }
        vulkan_of(stream->device)
            ->vk.CmdCopyBuffer(vulkan_stream_command(stream, 0)->commands, buffer_of(from)->buffer,
                               buffer_of(to)->buffer, next.count, next.regions);
    }
}

/* vkCmdFillBuffer writes only aligned words. So the unaligned bytes at each end of a row are copied from the word at
 * offset `pattern` in the staging buffer. */
static void fill_row(const vulkan_device *gpu, const command_batch *batch, VkBuffer buffer, VkBufferCopy row,
                     uint32_t word, uint64_t pattern)
{
    uint64_t head = min_u64(row.size, align_up(row.dstOffset, FILL_ALIGNMENT) - row.dstOffset);
    uint64_t tail = (row.size - head) % FILL_ALIGNMENT;
    const VkBufferCopy ends[] = {{pattern + row.dstOffset % FILL_ALIGNMENT, row.dstOffset, head},
                                 {pattern, row.dstOffset + row.size - tail, tail}};
    if (head || tail)
        gpu->vk.CmdCopyBuffer(batch->commands, batch->staging.buffer, buffer, (head != 0) + (tail != 0), ends + !head);
    if (head + tail < row.size)
        gpu->vk.CmdFillBuffer(batch->commands, buffer, row.dstOffset + head, row.size - head - tail, word);
}

void vulkan_fill(ptx2spv_stream *stream, device_range to, uint32_t word, row_layout rows)
{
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
            memcpy(next.batch->staging.mapped + next.staged_at, &word, sizeof word);
        for (VkBufferCopy *row = next.regions; row < next.regions + next.count; row++) {
            row->dstOffset += offset_of(to);
            fill_row(vulkan_of(stream->device), next.batch, buffer_of(to)->buffer, *row, word, next.staged_at);
        }
    }
}
