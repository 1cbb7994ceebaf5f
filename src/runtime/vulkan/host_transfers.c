/* Copies and fills that the host does, in memory that it has mapped. They are used where that is faster than a staging
 * buffer, and where a command would be held up by another stream's kernel. */
#include "runtime/vulkan/state.h"
#include "support/bits.h"

#include <stdlib.h>
#include <string.h>

typedef struct host_transfer {
    uint8_t *to;
    const uint8_t *from; /* NULL for a fill. */
    row_layout rows;
    ptx2spv_address address; /* That of `to`, for fill_byte(). */
    uint32_t word;
} host_transfer;

typedef struct queuing {
    ptx2spv_stream *stream;
    host_transfer *transfer;
} queuing;

/* A host pointer to the range, or NULL if the device must do the copy. An adopted device always must, because only the
 * queue orders it after the application's own work. So must one with a queue to spare, if a running kernel may have
 * the memory in its cache. */
static uint8_t *mapped_bytes(const ptx2spv_stream *stream, device_range range)
{
    const vulkan_buffer *buffer = buffer_of(range);
    if (!buffer->mapped || stream->device->is_adopted)
        return NULL;
    bool can_cache = buffer->kind != BUFFER_COHERENT && vulkan_of(stream->device)->queue.queue_count > 1;
    return can_cache && vulkan_has_other_kernels(stream) ? NULL : buffer->mapped + offset_of(range);
}

static void fill_row(const host_transfer *job, uint64_t offset)
{
    uint8_t *row = job->to + offset;
    uint64_t size = job->rows.size;
    for (uint64_t i = 0; i < min_u64(size, sizeof job->word); i++)
        row[i] = fill_byte(job->word, job->address + offset + i);
    for (uint64_t done = sizeof job->word; done < size; done *= 2)
        memcpy(row + done, row, min_u64(done, size - done));
}

static void run(const host_transfer *job)
{
    if (job->from)
        copy_host_rows(job->to, job->from, job->rows);
    for (uint64_t row = 0; !job->from && row < job->rows.count; row++)
        fill_row(job, row * job->rows.to_pitch);
}

static void run_and_free(void *job)
{
    run(job);
    free(job);
}

static void add_call(void *data)
{
    const queuing *job = data;
    vulkan_device *gpu = vulkan_of(job->stream->device);
    bool is_common = vulkan_is_common_transfer(job->stream);
    vulkan_queue_call(gpu, vulkan_order(job->stream), run_and_free, job->transfer);
    if (is_common)
        gpu->queue.common_step = gpu->queue.own.queued;
}

/* With `takes_source`, the call keeps a copy of the source, which the caller may then reuse. */
static void queue_transfer(ptx2spv_stream *stream, host_transfer model, bool takes_source)
{
    host_transfer *job = malloc(sizeof *job + (takes_source ? model.rows.size * model.rows.count : 0));
    if (!job)
        device_fail(stream->device, PTX2SPV_ERROR_OUT_OF_MEMORY, "out of memory");
    *job = model;
    if (takes_source) {
        copy_host_rows(job + 1, model.from,
                       (row_layout){model.rows.size, model.rows.count, model.rows.size, model.rows.from_pitch});
        job->from = (const uint8_t *)(job + 1);
        job->rows.from_pitch = model.rows.size;
    }
    if (context_try(stream->device->context, add_call, &(queuing){stream, job})) {
        free(job);
        context_rethrow(stream->device->context);
    }
}

static void wait_for(ptx2spv_stream *stream)
{
    point_array points = vulkan_unfinished(stream);
    array_for_each (&points, point)
        vulkan_wait_in_copy(stream, *point);
}

bool vulkan_write_on_host(ptx2spv_stream *stream, device_range to, const void *from, row_layout rows)
{
    host_transfer job = {mapped_bytes(stream, to), from, rows};
    if (!job.to)
        return false;
    if (rows.size * rows.count > STAGING_BYTES)
        wait_for(stream);
    if (vulkan_has_caught_up(stream))
        run(&job);
    else if (vulkan_is_held_up(stream))
        queue_transfer(stream, job, true);
    else
        return false;
    return true;
}

bool vulkan_read_on_host(ptx2spv_stream *stream, void *to, device_range from, row_layout rows)
{
    const uint8_t *mapped = mapped_bytes(stream, from);
    if (!mapped)
        return false;
    wait_for(stream);
    copy_host_rows(to, mapped, rows);
    return true;
}

bool vulkan_copy_on_host(ptx2spv_stream *stream, device_range to, device_range from, row_layout rows)
{
    host_transfer job = {mapped_bytes(stream, to), mapped_bytes(stream, from), rows};
    if (!job.to || !job.from || !vulkan_is_held_up(stream))
        return false;
    queue_transfer(stream, job, false);
    return true;
}

bool vulkan_fill_on_host(ptx2spv_stream *stream, device_range to, uint32_t word, row_layout rows)
{
    host_transfer job = {mapped_bytes(stream, to), NULL, rows, to.address, word};
    if (!job.to || !vulkan_is_held_up(stream))
        return false;
    queue_transfer(stream, job, false);
    return true;
}
