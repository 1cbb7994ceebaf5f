/* Copies a box of texels between images, device memory and host memory. Where neither end is a native image, this is an
 * ordinary copy. The back end can transfer between a native image and suitably aligned device memory. Every other case
 * goes through a temporary buffer. */
#include "runtime/images.h"

#include <inttypes.h>

/* One end of a copy, once it has been checked. Its address or host pointer already includes the box's origin. */
typedef struct end {
    ptx2spv_image *native;
    image_box box;
    uint8_t *host;
    ptx2spv_address address;
    size_t row_pitch;
    size_t slice_pitch;
} end;

typedef struct box_copy {
    ptx2spv_stream *stream;
    const size_t *size;
    const ptx2spv_place *places[2];
    end to;
    end from;
} box_copy;

ptx2spv_address image_level_address(const ptx2spv_image *image, uint32_t level)
{
    return image->texels + image->level_offsets[level];
}

void image_refresh_mirror(ptx2spv_stream *stream, ptx2spv_image *image, uint32_t level)
{
    image_box box = image_level(image, level);
    image->device->backend->images->transfer(stream, image, &box, image_level_address(image, level), box.size, false);
}

static image_box check_box(const box_copy *job, const ptx2spv_place *place)
{
    const ptx2spv_device *device = job->stream->device;
    const ptx2spv_image *image = place->image;
    if (image->device != device)
        refuse_image(device, "the image is another device's");
    if (place->level >= image->level_count)
        refuse_image(device, "the image has no level %" PRIu32, place->level);
    if ((place->origin[0] | job->size[0]) % image->texel_bytes)
        refuse_image(device, "a copy must take whole texels, of %" PRIu32 " bytes", image->texel_bytes);
    image_box box = image_level(image, place->level);
    for (unsigned axis = 0; axis < 3; axis++) {
        size_t scale = axis ? 1 : image->texel_bytes;
        size_t first = place->origin[axis] / scale;
        size_t count = job->size[axis] / scale;
        if (first > box.size[axis] || count > box.size[axis] - first)
            refuse_image(device, "%zu texels from %zu pass the end of an image that has %" PRIu32 " in %c", count,
                         first, box.size[axis], "xyz"[axis]);
        box.origin[axis] = (uint32_t)first;
        box.size[axis] = (uint32_t)count;
    }
    return box;
}

static end resolve(const box_copy *job, const ptx2spv_place *place)
{
    end found = {.host = place->host, .address = place->address};
    found.row_pitch = place->row_pitch ? place->row_pitch : job->size[0];
    found.slice_pitch = place->slice_pitch ? place->slice_pitch : found.row_pitch * job->size[1];
    ptx2spv_image *image = place->image;
    if (image) {
        found = (end){image->native ? image : NULL, check_box(job, place)};
        image_box level = image_level(image, place->level);
        found.address = image_level_address(image, place->level);
        found.row_pitch = (size_t)level.size[0] * image->texel_bytes;
        found.slice_pitch = found.row_pitch * level.size[1];
    }
    size_t offset = place->origin[0] + place->origin[1] * found.row_pitch + place->origin[2] * found.slice_pitch;
    found.address += offset;
    found.host = found.host ? found.host + offset : NULL;
    return found;
}

static void resolve_both(void *data)
{
    box_copy *job = data;
    job->to = resolve(job, job->places[0]);
    job->from = resolve(job, job->places[1]);
}

static bool can_transfer(const box_copy *job, const end *image, const end *memory)
{
    size_t alignment = image->native->texel_bytes < sizeof(uint32_t) ? sizeof(uint32_t) : image->native->texel_bytes;
    return !memory->native && !memory->host && memory->address % alignment == 0 && memory->row_pitch >= job->size[0] &&
           memory->row_pitch % image->native->texel_bytes == 0 && memory->row_pitch <= INT32_MAX &&
           memory->slice_pitch % memory->row_pitch == 0 && memory->slice_pitch / memory->row_pitch >= job->size[1] &&
           memory->slice_pitch / memory->row_pitch <= INT32_MAX;
}

static void transfer(void *data)
{
    const box_copy *job = data;
    ptx2spv_device *device = job->stream->device;
    bool to_image = job->to.native;
    const end *image = to_image ? &job->to : &job->from;
    const end *memory = to_image ? &job->from : &job->to;
    uint64_t span;
    if (__builtin_mul_overflow(memory->slice_pitch, job->size[2], &span))
        refuse_image(device, "the box is larger than any memory");
    span = memory->slice_pitch * (job->size[2] - 1) + memory->row_pitch * (job->size[1] - 1) + job->size[0];
    const uint32_t pitches[] = {(uint32_t)(memory->row_pitch / image->native->texel_bytes),
                                (uint32_t)(memory->slice_pitch / memory->row_pitch)};
    device_check_range(device, memory->address, span);
    device->backend->images->transfer(job->stream, image->native, &image->box, memory->address, pitches, to_image);
    if (to_image && image->native->texels && !image->native->has_other_writers)
        image_refresh_mirror(job->stream, image->native, image->box.level);
}

static ptx2spv_status copy_memory(const box_copy *job)
{
    const end *to = &job->to;
    const end *from = &job->from;
    const ptx2spv_region region = {job->size[0],    job->size[1],    job->size[2],     to->row_pitch,
                                   to->slice_pitch, from->row_pitch, from->slice_pitch};
    if (!to->host)
        return from->host ? ptx2spv_stream_copy_to_device(job->stream, to->address, from->host, &region)
                          : ptx2spv_stream_copy_on_device(job->stream, to->address, from->address, &region);
    if (!from->host)
        return ptx2spv_stream_copy_to_host(job->stream, to->host, from->address, &region);
    ptx2spv_status status = ptx2spv_stream_wait(job->stream);
    for (size_t slice = 0; !status && slice < region.slices; slice++)
        copy_host_rows(to->host + slice * to->slice_pitch, from->host + slice * from->slice_pitch,
                       (row_layout){region.row_bytes, region.rows, to->row_pitch, from->row_pitch});
    return status;
}

static ptx2spv_status copy_directly(box_copy job)
{
    return job.to.native || job.from.native ? device_call(job.stream->device, transfer, &job) : copy_memory(&job);
}

static ptx2spv_status copy_through_buffer(const box_copy *job)
{
    ptx2spv_device *device = job->stream->device;
    end buffer = {.row_pitch = job->size[0], .slice_pitch = job->size[0] * job->size[1]};
    ptx2spv_status status = ptx2spv_allocate(device, buffer.slice_pitch * job->size[2], &buffer.address);
    if (!status)
        status = copy_directly((box_copy){job->stream, job->size, .to = buffer, .from = job->from});
    if (!status)
        status = copy_directly((box_copy){job->stream, job->size, .to = job->to, .from = buffer});
    ptx2spv_status freed = ptx2spv_free(device, buffer.address);
    return status ? status : freed;
}

ptx2spv_status ptx2spv_stream_copy_box(ptx2spv_stream *stream, const ptx2spv_place *to, const ptx2spv_place *from,
                                       const size_t size[3])
{
    box_copy job = {stream, size, {to, from}};
    ptx2spv_status status = device_call(stream->device, resolve_both, &job);
    if (status || !size[0] || !size[1] || !size[2])
        return status;
    bool is_direct = job.to.native ? can_transfer(&job, &job.to, &job.from)
                                   : !job.from.native || can_transfer(&job, &job.from, &job.to);
    return is_direct ? copy_directly(job) : copy_through_buffer(&job);
}

static void drain(void *stream)
{
    stream_drain(stream);
}

ptx2spv_status ptx2spv_copy_box(ptx2spv_device *device, const ptx2spv_place *to, const ptx2spv_place *from,
                                const size_t size[3])
{
    ptx2spv_status status = ptx2spv_stream_copy_box(&device->stream, to, from, size);
    bool has_host = (to->host && !to->image) || (from->host && !from->image);
    return status || !has_host ? status : device_call(device, drain, &device->stream);
}
