/* The public API for copies and fills. It checks that a region of up to three dimensions stays inside its allocations,
 * merges rows and slices that are contiguous, and hands the back end one slice at a time. */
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

void device_write(ptx2spv_device *device, ptx2spv_address to, const void *from, uint64_t size)
{
    if (size)
        device->backend->write(&device->all_streams, device_find_range(device, to, size), from, one_row(size));
}

void device_read(ptx2spv_device *device, void *to, ptx2spv_address from, uint64_t size)
{
    if (size)
        device->backend->read(&device->all_streams, to, device_find_range(device, from, size), one_row(size));
}

static uint32_t repeat(uint32_t value, size_t value_bytes)
{
    uint32_t mask = (uint32_t)low_mask(8 * (unsigned)value_bytes);
    return (value & mask) * (UINT32_MAX / mask);
}

void device_fill(ptx2spv_device *device, ptx2spv_address to, uint8_t byte, uint64_t size)
{
    if (size)
        device->backend->fill(&device->all_streams, device_find_range(device, to, size), repeat(byte, 1),
                              one_row(size));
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

/* The range of one slice. It checks the whole side each time, so an invalid copy fails before any slice is copied. */
static device_range slice_of(const transfer *job, const side *one, uint64_t slice)
{
    device_range range = device_find_range(job->stream->device, one->address, one->span);
    range.address += slice * one->pitches[SLICES];
    range.size = (job->counts[ROWS] - 1) * one->pitches[ROWS] + job->row_bytes;
    return range;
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
    const allocation *owner = device_find_pointer(device, one->host);
    if (owner) {
        one->address = owner->address + (uint64_t)(one->host - owner->host);
        one->host = NULL;
    }
}

static void copy_slices(const transfer *job)
{
    ptx2spv_stream *stream = job->stream;
    const backend *runner = stream->device->backend;
    const side *to = &job->to;
    const side *from = &job->from;
    for (uint64_t slice = 0; slice < job->counts[SLICES]; slice++) {
        if (from->host) {
            runner->write(stream, slice_of(job, to, slice), from->host + slice * from->pitches[SLICES], rows_of(job));
        } else if (to->host) {
            runner->read(stream, to->host + slice * to->pitches[SLICES], slice_of(job, from, slice), rows_of(job));
        } else {
            device_range source = slice_of(job, from, slice);
            device_range destination = slice_of(job, to, slice);
            if (!slice)
                check_overlap(job);
            runner->copy(stream, destination, source, rows_of(job));
        }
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
    for (uint64_t slice = 0; slice < job->counts[SLICES]; slice++)
        job->stream->device->backend->fill(job->stream, slice_of(job, &job->to, slice),
                                           repeat(job->value, job->value_bytes), rows_of(job));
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
