/* Creates and destroys textures and surfaces. It checks the user's description, turns it into the texture_record that
 * kernels read, and copies that to the device. The handle is the record's address. */
#include "runtime/images.h"
#include "support/bits.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    KNOWN_FLAGS = 2 * PTX2SPV_TEXTURE_SEAMLESS_CUBE - 1,
    FILTER_FLAGS = RECORD_LINEAR_FILTER | RECORD_LINEAR_LEVELS,
    FLOAT_ONE = 0x3f800000
};

/* The queries answer with OpenCL's numbers (PTX ISA, "Channel Data Type and Channel Order Fields"). */
static const struct {
    uint32_t flags;
    uint32_t data_type;
    ptx2spv_channel_type normalized; /* The type when it is read as normalised, or 0 if it cannot be. */
} channel_types[] = {
    [PTX2SPV_CHANNEL_U8] = {0, 0x10da, PTX2SPV_CHANNEL_UNORM8},
    [PTX2SPV_CHANNEL_U16] = {0, 0x10db, PTX2SPV_CHANNEL_UNORM16},
    [PTX2SPV_CHANNEL_U32] = {0, 0x10dc},
    [PTX2SPV_CHANNEL_S8] = {RECORD_SIGNED, 0x10d7, PTX2SPV_CHANNEL_SNORM8},
    [PTX2SPV_CHANNEL_S16] = {RECORD_SIGNED, 0x10d8, PTX2SPV_CHANNEL_SNORM16},
    [PTX2SPV_CHANNEL_S32] = {RECORD_SIGNED, 0x10d9},
    [PTX2SPV_CHANNEL_F16] = {RECORD_FLOAT, 0x10dd},
    [PTX2SPV_CHANNEL_F32] = {RECORD_FLOAT, 0x10de},
    [PTX2SPV_CHANNEL_UNORM8] = {RECORD_FRACTION, 0x10d2},
    [PTX2SPV_CHANNEL_UNORM16] = {RECORD_FRACTION, 0x10d3},
    [PTX2SPV_CHANNEL_SNORM8] = {RECORD_FRACTION | RECORD_SIGNED, 0x10d0},
    [PTX2SPV_CHANNEL_SNORM16] = {RECORD_FRACTION | RECORD_SIGNED, 0x10d1},
};

static const uint32_t channel_orders[] = {[1] = 0x10b0, [2] = 0x10b2, [4] = 0x10b5};

/* The arguments and results of the public calls here. */
typedef struct call {
    ptx2spv_device *device;
    const ptx2spv_texture_description *description;
    bool is_surface;
    handle_state handle;
} call;

static bool gives_floats(const texture_record *record)
{
    return record->flags & (RECORD_FLOAT | RECORD_FRACTION);
}

static void describe_format(const ptx2spv_device *device, const ptx2spv_texture_description *asked, image_view *view)
{
    ptx2spv_texel_format *format = &view->format;
    *format = asked->format.channels || !asked->image ? asked->format : asked->image->description.format;
    check_texel_format(device, *format);
    size_t bytes = ptx2spv_texel_bytes(*format);
    if (asked->image && bytes != asked->image->texel_bytes)
        refuse_image(device, "the texture's texels have %zu bytes, and the image's %" PRIu32, bytes,
                     asked->image->texel_bytes);
    if (asked->flags & PTX2SPV_TEXTURE_READ_NORMALIZED && channel_types[format->type].normalized)
        format->type = channel_types[format->type].normalized;
    texture_record *record = &view->record;
    record->flags |= channel_types[format->type].flags;
    if (asked->flags & PTX2SPV_TEXTURE_SRGB && format->type == PTX2SPV_CHANNEL_UNORM8)
        record->flags |= RECORD_SRGB;
    record->texel_shift = (uint32_t)__builtin_ctzll(bytes);
    record->channel_bits = 8 * channel_bytes(format->type);
    record->channel_count = format->channels;
    record->sign_shift = record->flags & RECORD_SIGNED && !gives_floats(record) ? 32 - record->channel_bits : 0;
    record->channel_data_type = channel_types[format->type].data_type;
    record->channel_order = channel_orders[format->channels];
    record->border[IR_MAX_LANES - 1] = gives_floats(record) ? FLOAT_ONE : 1;
    memcpy(record->border, asked->border.integers, format->channels * sizeof(uint32_t));
}

static void describe_memory(const ptx2spv_device *device, const ptx2spv_texture_description *asked,
                            texture_record *record)
{
    uint32_t limit = asked->height ? PTX2SPV_MAX_IMAGE_SIDE : PTX2SPV_MAX_LINEAR_TEXELS;
    if (!asked->width || asked->width > limit || asked->height > limit)
        refuse_image(device,
                     "a texture in memory has from 1 to %" PRIu32 " texels on a side, not %" PRIu32 " by %" PRIu32,
                     limit, asked->width, asked->height);
    uint64_t row_bytes = (uint64_t)asked->width << record->texel_shift;
    uint64_t pitch = !asked->height ? 0 : asked->row_pitch ? asked->row_pitch : row_bytes;
    if ((asked->address | pitch) & low_mask(record->texel_shift))
        refuse_image(device, "a texture's address and pitch must be multiples of its texel's %u bytes",
                     1U << record->texel_shift);
    if (asked->height && (pitch < row_bytes || pitch > UINT32_MAX))
        refuse_image(device, "a pitch of %" PRIu64 " bytes does not suit rows of %" PRIu64, pitch, row_bytes);
    record->size[0] = asked->width;
    record->size[1] = (uint32_t)max_u64(asked->height, 1);
    record->size[2] = record->level_count = 1;
    record->row_pitch = (uint32_t)pitch;
    device_check_range(device, asked->address, pitch * (record->size[1] - 1) + row_bytes);
    record->levels[0] = asked->address;
}

static uint32_t take_range(const ptx2spv_device *device, const char *what, uint32_t first, uint32_t count,
                           uint32_t total)
{
    if (first >= total || count > total - first)
        refuse_image(device, "the image's last %s is %" PRIu32 ", so it lacks %" PRIu64, what, total - 1,
                     first + max_u64(count, 1) - 1);
    return count ? count : total - first;
}

static void describe_image(const ptx2spv_device *device, const ptx2spv_texture_description *asked, image_view *view)
{
    const ptx2spv_image *image = view->image;
    const ptx2spv_image_description *whole = &image->description;
    texture_record *record = &view->record;
    if (image->device != device)
        refuse_image(device, "the image is another device's");
    record->level_count = take_range(device, "level", asked->first_level, asked->level_count, image->level_count);
    record->mipmap_levels = whole->levels ? record->level_count : 0;
    memcpy(record->size, image_level(image, asked->first_level).size, sizeof record->size);
    uint32_t layers =
        take_range(device, "layer", asked->first_layer, asked->layer_count, whole->depth ? 1 : image->size[2]);
    if (whole->depth)
        record->flags |= RECORD_VOLUME;
    else
        record->size[2] = layers;
    record->array_size = whole->layers ? layers : 0;
    record->row_pitch = record->size[0] * image->texel_bytes;
    if (record->level_count > 1)
        record->flags |= RECORD_NORMALIZED_COORDINATES;
    if (!(whole->flags & PTX2SPV_IMAGE_CUBE) || record->flags & RECORD_SURFACE)
        return;
    if (layers % TEXTURE_CUBE_FACES)
        refuse_image(device, "a texture takes whole cubes, of %d layers", TEXTURE_CUBE_FACES);
    record->array_size = whole->layers > TEXTURE_CUBE_FACES ? layers / TEXTURE_CUBE_FACES : 0;
    record->flags |=
        RECORD_NORMALIZED_COORDINATES | (asked->flags & PTX2SPV_TEXTURE_SEAMLESS_CUBE ? RECORD_SEAMLESS : 0);
}

static texture_address_mode choose_address_mode(const ptx2spv_device *device, const texture_record *record,
                                                ptx2spv_address_mode asked)
{
    static const texture_address_mode modes[] = {[PTX2SPV_ADDRESS_WRAP] = TEXTURE_WRAP,
                                                 [PTX2SPV_ADDRESS_CLAMP] = TEXTURE_CLAMP,
                                                 [PTX2SPV_ADDRESS_MIRROR] = TEXTURE_MIRROR,
                                                 [PTX2SPV_ADDRESS_BORDER] = TEXTURE_BORDER};
    if ((size_t)asked >= COUNT_OF(modes))
        refuse_image(device, "there is no address mode %d", (int)asked);
    bool repeats = modes[asked] <= TEXTURE_MIRROR;
    bool clamps = record->flags & RECORD_SEAMLESS || (repeats && !(record->flags & RECORD_NORMALIZED_COORDINATES));
    return clamps ? TEXTURE_CLAMP : modes[asked];
}

static void describe_sampling(const ptx2spv_device *device, const ptx2spv_texture_description *asked,
                              texture_record *record)
{
    if (asked->flags & ~KNOWN_FLAGS)
        refuse_image(device, "0x%" PRIx32 " is no set of texture flags", asked->flags);
    if (asked->flags & PTX2SPV_TEXTURE_NORMALIZED_COORDINATES)
        record->flags |= RECORD_NORMALIZED_COORDINATES;
    if (asked->flags & PTX2SPV_TEXTURE_LINEAR_FILTER && (asked->image || asked->height))
        record->flags |= RECORD_LINEAR_FILTER;
    if (asked->flags & PTX2SPV_TEXTURE_LINEAR_LEVELS && record->level_count > 1)
        record->flags |= RECORD_LINEAR_LEVELS;
    if (record->flags & FILTER_FLAGS && !gives_floats(record))
        refuse_image(device, "integers cannot be filtered; read them normalised, or turn the linear filter off");
    for (unsigned axis = 0; axis < 3; axis++) {
        record->address_modes[axis] = choose_address_mode(device, record, asked->address_modes[axis]);
        record->scale[axis] = record->flags & RECORD_NORMALIZED_COORDINATES ? 1 : 1 / (float)record->size[axis];
    }
    record->level_bias = asked->level_bias;
    record->max_level = fminf(fmaxf(asked->max_level, 0), (float)(record->level_count - 1));
    record->min_level = fminf(fmaxf(asked->min_level, 0), record->max_level);
}

/* An image with other writers is not copied now. Each launch refreshes its mirror anyway, and an adopted image may not
 * be in the general layout yet. */
static void create_mirror(ptx2spv_image *image)
{
    image->texels = device_allocate(image->device, image->level_offsets[image->level_count]);
    for (uint32_t level = 0; !image->has_other_writers && level < image->level_count; level++)
        image_refresh_mirror(&image->device->all_streams, image, level);
}

static void read_from_memory(image_view *view)
{
    ptx2spv_image *image = view->image;
    if (!image->texels)
        create_mirror(image);
    for (uint32_t i = 0; i < view->record.level_count; i++) {
        uint32_t level = view->first_level + i;
        image_box box = image_level(image, level);
        uint64_t slice_bytes = (uint64_t)image->texel_bytes * box.size[0] * box.size[1];
        view->record.levels[i] = image_level_address(image, level) + slice_bytes * view->first_layer;
    }
}

static void enter(void *data)
{
    call *job = data;
    ptx2spv_device *device = job->device;
    const ptx2spv_texture_description *asked = job->description;
    ptx2spv_image *image = asked->image;
    image_view view = {image, .first_level = asked->first_level, .first_layer = asked->first_layer,
                       .record = {TEXTURE_IN_MEMORY, job->is_surface ? RECORD_SURFACE : 0}};
    describe_format(device, asked, &view);
    if (image)
        describe_image(device, asked, &view);
    else
        describe_memory(device, asked, &view.record);
    describe_sampling(device, asked, &view.record);

    image_set *set = device_images(device);
    array_reserve(device->memory, &set->handles, set->handles.count + 1);
    job->handle.address = device_allocate(device, sizeof view.record);
    if (image && image->native)
        job->handle.slot = view.record.slot = device->backend->images->take_slot(&view);
    if (image && job->handle.slot == TEXTURE_IN_MEMORY)
        read_from_memory(&view);
    device_write(device, job->handle.address, &view.record, sizeof view.record);
    if (device->is_adopted)
        device_synchronize(device);
    if (image)
        image->has_other_writers |= job->is_surface;
    set->handles_in_memory += job->handle.slot == TEXTURE_IN_MEMORY;
    array_push(device->memory, &set->handles, job->handle);
}

void handle_release(ptx2spv_device *device, handle_state *handle)
{
    if (handle->image && handle->slot != TEXTURE_IN_MEMORY)
        device->backend->images->release_slot(device, handle);
    handle->image = NULL;
}

static void create(void *data)
{
    call *job = data;
    ptx2spv_image *image = job->description->image;
    if (job->is_surface && !(image->description.flags & PTX2SPV_IMAGE_SURFACE))
        refuse_image(job->device, "a surface needs an image that was created with PTX2SPV_IMAGE_SURFACE");
    job->handle = (handle_state){0, image, job->is_surface, TEXTURE_IN_MEMORY};
    if (!context_try(job->device->context, enter, job))
        return;
    handle_release(job->device, &job->handle);
    device_free(job->device, job->handle.address);
    context_rethrow(job->device->context);
}

static ptx2spv_status create_handle(call job, ptx2spv_handle *handle)
{
    ptx2spv_status status = device_call(job.device, create, &job);
    *handle = status ? 0 : job.handle.address;
    return status;
}

ptx2spv_status ptx2spv_texture_create(ptx2spv_device *device, const ptx2spv_texture_description *description,
                                      ptx2spv_handle *texture)
{
    return create_handle((call){device, description}, texture);
}

ptx2spv_status ptx2spv_surface_create(ptx2spv_image *image, uint32_t level, ptx2spv_handle *surface)
{
    return create_handle((call){image->device, &(ptx2spv_texture_description){image, level, 1}, true}, surface);
}

static void destroy(void *data)
{
    call *job = data;
    image_set *set = device_images(job->device);
    device_synchronize_unlocked(job->device);
    array_for_each (&set->handles, handle) {
        if (handle->address != job->handle.address)
            continue;
        set->handles_in_memory -= handle->slot == TEXTURE_IN_MEMORY;
        handle_release(job->device, handle);
        device_free(job->device, handle->address);
        *handle = array_pop(&set->handles);
        return;
    }
    refuse_image(job->device, "0x%" PRIx64 " is no texture or surface of this device, or is destroyed already",
                 job->handle.address);
}

ptx2spv_status ptx2spv_handle_destroy(ptx2spv_device *device, ptx2spv_handle handle)
{
    return handle ? device_call(device, destroy, &(call){device, .handle.address = handle}) : PTX2SPV_OK;
}
