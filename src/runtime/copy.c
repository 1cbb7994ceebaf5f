/* The public API for copies and fills. It checks that a region of up to three dimensions stays inside its allocations,
 * merges rows and slices that are contiguous, and hands the back end one piece of one slice at a time. */
#include "runtime/device.h"
#include "support/bits.h"

#include <inttypes.h>
#include <string.h>

enum {
    ROWS,
    SLICES,
    LEVEL_COUNT
};

/* The source or the destination. */
typedef struct side {
    ptx2spv_address address;
    uint8_t *host; /* Takes the place of the address, for memory that the device cannot reach. */
    uint64_t pitches[LEVEL_COUNT];
    uint64_t span;
} side;

typedef struct transfer {
    ptx2spv_stream *stream;
    const ptx2spv_region *region;
    side to;
    side from;
    uint32_t value;
    size_t value_bytes;
    bool waits;
    uint64_t row_bytes;
    uint64_t counts[LEVEL_COUNT];
} transfer;

#define refuse(job, ...) device_fail((job)->stream->device, PTX2SPV_ERROR_USAGE, __VA_ARGS__)

void copy_host_rows(void *to, const void *from, row_layout rows)
{
    for (uint64_t row = 0; row < rows.count; row++)
        memcpy((uint8_t *)to + row * rows.to_pitch, (const uint8_t *)from + row * rows.from_pitch, rows.size);
}

/* The piece in which a side goes on from `part`. A side that is not on the device has all the room that it needs. */
static device_range piece_from(const ptx2spv_device *device, ptx2spv_address start, uint64_t pitch, row_layout rows,
                               const row_part *part)
{
    uint64_t offset = part->row * pitch + part->column;
    uint64_t left = (rows.count - 1) * pitch + rows.size - offset;
    return start ? device_first_piece(device, start + offset, left) : (device_range){0, left};
}

static uint64_t rows_within(device_range piece, uint64_t pitch, uint64_t row_bytes)
{
    return piece.size < row_bytes ? 0 : (piece.size - row_bytes) / pitch + 1;
}

bool next_row_part(const ptx2spv_device *device, ptx2spv_address to, ptx2spv_address from, row_layout rows,
                   row_part *part)
{
    part->column += part->rows.size;
    if (part->column == rows.size) {
        part->row += part->rows.count;
        part->column = 0;
    }
    if (part->row == rows.count)
        return false;
    part->to = piece_from(device, to, rows.to_pitch, rows, part);
    part->from = piece_from(device, from, rows.from_pitch, rows, part);
    part->rows = rows;
    part->rows.count = part->column ? 0
                                    : min_u64(rows_within(part->to, rows.to_pitch, rows.size),
                                              rows_within(part->from, rows.from_pitch, rows.size));
    if (part->rows.count <= 1)
        part->rows = one_row(min_u64(rows.size - part->column, min_u64(part->to.size, part->from.size)));
    part->to.size = (part->rows.count - 1) * part->rows.to_pitch + part->rows.size;
    part->from.size = (part->rows.count - 1) * part->rows.from_pitch + part->rows.size;
    return true;
}

static void write_rows(ptx2spv_stream *stream, ptx2spv_address to, const uint8_t *from, row_layout rows)
{
    for (row_part part = {0}; next_row_part(stream->device, to, 0, rows, &part);)
        stream->device->backend->write(stream, part.to, from + part.row * rows.from_pitch + part.column, part.rows);
}

static void read_rows(ptx2spv_stream *stream, uint8_t *to, ptx2spv_address from, row_layout rows)
{
    for (row_part part = {0}; next_row_part(stream->device, 0, from, rows, &part);)
        stream->device->backend->read(stream, to + part.row * rows.to_pitch + part.column, part.from, part.rows);
}

static void copy_rows(ptx2spv_stream *stream, ptx2spv_address to, ptx2spv_address from, row_layout rows)
{
    for (row_part part = {0}; next_row_part(stream->device, to, from, rows, &part);)
        stream->device->backend->copy(stream, part.to, part.from, part.rows);
}

static void fill_rows(ptx2spv_stream *stream, ptx2spv_address to, uint32_t word, row_layout rows)
{
    for (row_part part = {0}; next_row_part(stream->device, to, 0, rows, &part);)
        stream->device->backend->fill(stream, part.to, word, part.rows);
}

void device_write(ptx2spv_device *device, ptx2spv_address to, const void *from, uint64_t size)
{
    if (size)
        write_rows(&device->all_streams, to, from, one_row(size));
}

void device_read(ptx2spv_device *device, void *to, ptx2spv_address from, uint64_t size)
{
    if (size)
        read_rows(&device->all_streams, to, from, one_row(size));
}

static uint32_t repeat(uint32_t value, size_t value_bytes)
{
    uint32_t mask = (uint32_t)low_mask(8 * (unsigned)value_bytes);
    return (value & mask) * (UINT32_MAX / mask);
}

void device_fill(ptx2spv_device *device, ptx2spv_address to, uint8_t byte, uint64_t size)
{
    if (size)
        fill_rows(&device->all_streams, to, repeat(byte, 1), one_row(size));
}

static void measure_side(const transfer *job, side *one, uint64_t row_pitch, uint64_t slice_pitch)
{
    const uint64_t given[LEVEL_COUNT] = {row_pitch, slice_pitch};
    uint64_t gapless = one->span = job->row_bytes;
    for (unsigned level = 0; level < LEVEL_COUNT; level++) {
        uint64_t pitch = one->pitches[level] = given[level] ? given[level] : gapless;
        if (pitch < one->span && job->counts[level] > 1)
            refuse(job, "a pitch of %" PRIu64 " bytes is less than a %s's %" PRIu64, pitch,
                   level == ROWS ? "row" : "slice", one->span);
        if (__builtin_mul_overflow(max_u64(pitch, one->span), job->counts[level], &gapless))
            refuse(job, "the region is larger than any memory");
        one->span += pitch * (job->counts[level] - 1);
    }
}

static bool has_pitch(const transfer *job, unsigned level, uint64_t to, uint64_t from)
{
    return job->counts[level] == 1 || (job->to.pitches[level] == to && job->from.pitches[level] == from);
}

/* Computes the pitches, and merges rows or slices that are contiguous on both sides. Returns false for an empty
 * region. */
static bool measure(transfer *job)
{
    const ptx2spv_region *region = job->region;
    job->row_bytes = region->row_bytes;
    job->counts[ROWS] = max_u64(region->rows, 1);
    job->counts[SLICES] = max_u64(region->slices, 1);
    measure_side(job, &job->to, region->to_row_pitch, region->to_slice_pitch);
    measure_side(job, &job->from, region->from_row_pitch, region->from_slice_pitch);
    for (unsigned level = 0; level < LEVEL_COUNT && has_pitch(job, ROWS, job->row_bytes, job->row_bytes); level++) {
        job->row_bytes *= job->counts[ROWS];
        job->counts[ROWS] = job->counts[SLICES];
        job->counts[SLICES] = 1;
        job->to.pitches[ROWS] = job->to.pitches[SLICES];
        job->from.pitches[ROWS] = job->from.pitches[SLICES];
    }
    if (has_pitch(job, SLICES, job->to.pitches[ROWS] * job->counts[ROWS],
                  job->from.pitches[ROWS] * job->counts[ROWS])) {
        job->counts[ROWS] *= job->counts[SLICES];
        job->counts[SLICES] = 1;
    }
    return job->row_bytes;
}

static row_layout rows_of(const transfer *job)
{
    if (job->counts[ROWS] == 1)
        return one_row(job->row_bytes);
    return (row_layout){job->row_bytes, job->counts[ROWS], job->to.pitches[ROWS], job->from.pitches[ROWS]};
}

static void check_side(const transfer *job, const side *one)
{
    if (!one->host)
        device_check_range(job->stream->device, one->address, one->span);
}

static ptx2spv_address row_address(const transfer *job, const side *one, uint64_t row)
{
    return one->address + row / job->counts[ROWS] * one->pitches[SLICES] + row % job->counts[ROWS] * one->pitches[ROWS];
}

/* The rows of two regions may interleave without overlapping, so this walks both lists of rows in address order. */
static void check_overlap(const transfer *job)
{
    if (job->to.address >= job->from.address + job->from.span || job->from.address >= job->to.address + job->to.span)
        return;
    uint64_t count = job->counts[ROWS] * job->counts[SLICES];
    for (uint64_t to_row = 0, from_row = 0; to_row < count && from_row < count;) {
        ptx2spv_address to = row_address(job, &job->to, to_row);
        ptx2spv_address from = row_address(job, &job->from, from_row);
        if (to - from < job->row_bytes || from - to < job->row_bytes)
            refuse(job, "the source and the destination of a copy overlap");
        ++*(to < from ? &to_row : &from_row);
    }
}

static void use_address_if_pinned(const transfer *job, side *one)
{
    const ptx2spv_device *device = job->stream->device;
    if (!one->host && job->region->row_bytes)
        refuse(job, "the host's side of a copy is a null pointer");
    const allocation *owner = index_find_pointer(device, one->host, 1);
    if (owner) {
        one->address = owner->address + (uint64_t)(one->host - owner->host);
        one->host = NULL;
    }
}

static void copy_slices(const transfer *job)
{
    ptx2spv_stream *stream = job->stream;
    const side *to = &job->to;
    const side *from = &job->from;
    check_side(job, from);
    check_side(job, to);
    if (!to->host && !from->host)
        check_overlap(job);
    for (uint64_t slice = 0; slice < job->counts[SLICES]; slice++) {
        uint64_t to_offset = slice * to->pitches[SLICES];
        uint64_t from_offset = slice * from->pitches[SLICES];
        if (from->host)
            write_rows(stream, to->address + to_offset, from->host + from_offset, rows_of(job));
        else if (to->host)
            read_rows(stream, to->host + to_offset, from->address + from_offset, rows_of(job));
        else
            copy_rows(stream, to->address + to_offset, from->address + from_offset, rows_of(job));
    }
}

static void copy_on_device(void *data)
{
    if (measure(data))
        copy_slices(data);
}

static void copy_to_device(void *data)
{
    transfer *job = data;
    use_address_if_pinned(job, &job->from);
    copy_on_device(job);
    if (job->waits && !job->from.host)
        stream_drain(job->stream);
}

static void copy_to_host(void *data)
{
    transfer *job = data;
    use_address_if_pinned(job, &job->to);
    if (job->to.host)
        stream_wait(job->stream);
    copy_on_device(job);
    if (job->waits && !job->to.host)
        stream_wait(job->stream);
}

static void fill(void *data)
{
    transfer *job = data;
    const ptx2spv_region *region = job->region;
    if (job->value_bytes != 1 && job->value_bytes != 2 && job->value_bytes != 4)
        refuse(job, "a fill's value has 1, 2 or 4 bytes, not %zu", job->value_bytes);
    if ((job->to.address | region->row_bytes | region->to_row_pitch | region->to_slice_pitch) % job->value_bytes)
        refuse(job, "the address, rows and pitches of this fill must be multiples of %zu bytes", job->value_bytes);
    if (!measure(job))
        return;
    check_side(job, &job->to);
    for (uint64_t slice = 0; slice < job->counts[SLICES]; slice++)
        fill_rows(job->stream, job->to.address + slice * job->to.pitches[SLICES], repeat(job->value, job->value_bytes),
                  rows_of(job));
}

static ptx2spv_status run(void (*body)(void *data), transfer job)
{
    return device_call(job.stream->device, body, &job);
}

ptx2spv_status ptx2spv_stream_copy_to_device(ptx2spv_stream *stream, ptx2spv_address to, const void *from,
                                             const ptx2spv_region *region)
{
    return run(copy_to_device, (transfer){stream, region, {to}, {.host = (void *)from}});
}

ptx2spv_status ptx2spv_stream_copy_to_host(ptx2spv_stream *stream, void *to, ptx2spv_address from,
                                           const ptx2spv_region *region)
{
    return run(copy_to_host, (transfer){stream, region, {.host = to}, {from}});
}

ptx2spv_status ptx2spv_stream_copy_on_device(ptx2spv_stream *stream, ptx2spv_address to, ptx2spv_address from,
                                             const ptx2spv_region *region)
{
    return run(copy_on_device, (transfer){stream, region, {to}, {from}});
}

ptx2spv_status ptx2spv_stream_fill(ptx2spv_stream *stream, ptx2spv_address to, uint32_t value, size_t value_bytes,
                                   const ptx2spv_region *region)
{
    ptx2spv_region own = *region;
    own.from_row_pitch = own.from_slice_pitch = 0;
    return run(fill, (transfer){stream, &own, {to}, .value = value, .value_bytes = value_bytes});
}

ptx2spv_status ptx2spv_copy_to_device(ptx2spv_device *device, ptx2spv_address to, const void *from, size_t size)
{
    return run(copy_to_device,
               (transfer){&device->stream, &(ptx2spv_region){size}, {to}, {.host = (void *)from}, .waits = true});
}

ptx2spv_status ptx2spv_copy_to_host(ptx2spv_device *device, void *to, ptx2spv_address from, size_t size)
{
    return run(copy_to_host, (transfer){&device->stream, &(ptx2spv_region){size}, {.host = to}, {from}, .waits = true});
}

ptx2spv_status ptx2spv_copy_on_device(ptx2spv_device *device, ptx2spv_address to, ptx2spv_address from, size_t size)
{
    return ptx2spv_stream_copy_on_device(&device->stream, to, from, &(ptx2spv_region){size});
}

ptx2spv_status ptx2spv_fill(ptx2spv_device *device, ptx2spv_address to, uint8_t byte, size_t size)
{
    return ptx2spv_stream_fill(&device->stream, to, byte, 1, &(ptx2spv_region){size});
}
