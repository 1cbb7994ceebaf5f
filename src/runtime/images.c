/* Creates and destroys images. It checks a description, lays out the mipmap levels, and gives the image either a native
 * object of the back end or plain memory. */
#include "runtime/images.h"

#include "support/bits.h"

#include <inttypes.h>

enum {
    KNOWN_FLAGS = PTX2SPV_IMAGE_CUBE | PTX2SPV_IMAGE_SURFACE | PTX2SPV_IMAGE_IN_MEMORY,
    LEVEL_ALIGNMENT = 16
};

typedef struct creation {
    ptx2spv_device *device;
    const ptx2spv_image_description *description;
    void (*give_texels)(ptx2spv_image *image, void *data);
    void *data;
    ptx2spv_image *image;
} creation;

uint32_t channel_bytes(ptx2spv_channel_type type)
{
    static const uint8_t bytes[] = {
        [PTX2SPV_CHANNEL_U8] = 1,      [PTX2SPV_CHANNEL_U16] = 2,    [PTX2SPV_CHANNEL_U32] = 4,
        [PTX2SPV_CHANNEL_S8] = 1,      [PTX2SPV_CHANNEL_S16] = 2,    [PTX2SPV_CHANNEL_S32] = 4,
        [PTX2SPV_CHANNEL_F16] = 2,     [PTX2SPV_CHANNEL_F32] = 4,    [PTX2SPV_CHANNEL_UNORM8] = 1,
        [PTX2SPV_CHANNEL_UNORM16] = 2, [PTX2SPV_CHANNEL_SNORM8] = 1, [PTX2SPV_CHANNEL_SNORM16] = 2};
    return (size_t)type < COUNT_OF(bytes) ? bytes[type] : 0;
}

size_t ptx2spv_texel_bytes(ptx2spv_texel_format format)
{
    bool exists = is_power_of_two(format.channels) && format.channels <= IR_MAX_LANES;
    return exists ? channel_bytes(format.type) * format.channels : 0;
}

void check_texel_format(const ptx2spv_device *device, ptx2spv_texel_format format)
{
    if (!channel_bytes(format.type))
        refuse_image(device, "there is no channel type %d", (int)format.type);
    if (!ptx2spv_texel_bytes(format))
        refuse_image(device, "a texel has 1, 2 or 4 channels, not %" PRIu32, format.channels);
}

image_set *device_images(ptx2spv_device *device)
{
    if (!device->images)
        device->images = arena_new(device->memory, image_set);
    return device->images;
}

image_box image_level(const ptx2spv_image *image, uint32_t level)
{
    image_box box = {level};
    for (unsigned axis = 0; axis < 3; axis++)
        box.size[axis] = (uint32_t)max_u64(image->size[axis] >> (axis < 2 || image->description.depth ? level : 0), 1);
    return box;
}

static void check_description(const ptx2spv_device *device, const ptx2spv_image_description *asked)
{
    check_texel_format(device, asked->format);
    if (asked->flags & ~KNOWN_FLAGS)
        refuse_image(device, "0x%" PRIx32 " is no set of image flags", asked->flags);
    if (!asked->width || asked->width > PTX2SPV_MAX_IMAGE_SIDE || asked->height > PTX2SPV_MAX_IMAGE_SIDE)
        refuse_image(device, "an image has from 1 to %d texels on a side, not %" PRIu32 " by %" PRIu32,
                     PTX2SPV_MAX_IMAGE_SIDE, asked->width, asked->height);
    if (asked->depth > PTX2SPV_MAX_IMAGE_DEPTH || asked->layers > PTX2SPV_MAX_IMAGE_DEPTH)
        refuse_image(device, "an image has at most %d slices or layers", PTX2SPV_MAX_IMAGE_DEPTH);
    if (asked->depth && (!asked->height || asked->layers))
        refuse_image(device, "an image with a depth needs a height, and has no layers");
    bool is_cube = asked->width == asked->height && asked->layers && asked->layers % TEXTURE_CUBE_FACES == 0;
    if (asked->flags & PTX2SPV_IMAGE_CUBE && !is_cube)
        refuse_image(device, "a cube's faces are square, and its layers a multiple of %d", TEXTURE_CUBE_FACES);
    uint32_t most_levels = 32 - (uint32_t)__builtin_clz(asked->width | asked->height | asked->depth);
    if (asked->levels > most_levels)
        refuse_image(device, "an image of this size has at most %" PRIu32 " levels, not %" PRIu32, most_levels,
                     asked->levels);
}

static void lay_out(ptx2spv_image *image)
{
    const ptx2spv_image_description *asked = &image->description;
    image->size[0] = asked->width;
    image->size[1] = (uint32_t)max_u64(asked->height, 1);
    image->size[2] = (uint32_t)max_u64(asked->depth + asked->layers, 1);
    image->level_count = (uint32_t)max_u64(asked->levels, 1);
    image->texel_bytes = (uint32_t)ptx2spv_texel_bytes(asked->format);
    for (uint32_t level = 0; level < image->level_count; level++) {
        image_box box = image_level(image, level);
        uint64_t bytes = (uint64_t)image->texel_bytes * box.size[0] * box.size[1] * box.size[2];
        image->level_offsets[level + 1] = image->level_offsets[level] + align_up(bytes, LEVEL_ALIGNMENT);
    }
}

static void create(void *data)
{
    creation *job = data;
    ptx2spv_device *device = job->device;
    check_description(device, job->description);
    image_set *set = device_images(device);
    array_reserve(device->memory, &set->images, set->images.count + 1);
    arena *memory = arena_create_child(device->memory);
    job->image = arena_copy(memory, &(ptx2spv_image){device, memory, *job->description}, sizeof *job->image);
    array_push(device->memory, &set->images, job->image);
    lay_out(job->image);
    job->give_texels(job->image, job->data);
}

ptx2spv_status image_create(ptx2spv_device *device, const ptx2spv_image_description *description,
                            void (*give_texels)(ptx2spv_image *image, void *data), void *data, ptx2spv_image **image)
{
    creation job = {device, description, give_texels, data};
    ptx2spv_status status = device_call(device, create, &job);
    if (status)
        ptx2spv_image_destroy(job.image);
    *image = status ? NULL : job.image;
    return status;
}

static void allocate_texels(ptx2spv_image *image, void *data)
{
    (void)data;
    const image_backend *native = image->device->backend->images;
    if (native && !(image->description.flags & PTX2SPV_IMAGE_IN_MEMORY))
        native->create(image);
    if (!image->native)
        image->texels = device_allocate(image->device, image->level_offsets[image->level_count]);
}

ptx2spv_status ptx2spv_image_create(ptx2spv_device *device, const ptx2spv_image_description *description,
                                    ptx2spv_image **image)
{
    return image_create(device, description, allocate_texels, NULL, image);
}

static void release(void *data)
{
    ptx2spv_image *image = data;
    ptx2spv_device *device = image->device;
    array_for_each (&device->images->handles, handle) {
        if (handle->image == image)
            handle_release(device, handle);
    }
    if (image->native)
        device->backend->images->destroy(image);
    device_free(device, image->texels);
    ptx2spv_image **entry = &array_last(&device->images->images);
    while (*entry != image)
        entry--;
    *entry = array_pop(&device->images->images);
    arena_destroy(image->memory);
}

static void synchronize(void *device)
{
    device_synchronize_unlocked(device);
}

/* The image is released even if waiting fails, because a lost device is not running anything either. */
void ptx2spv_image_destroy(ptx2spv_image *image)
{
    if (!image)
        return;
    device_call(image->device, synchronize, image->device);
    device_call(image->device, release, image);
}

void images_close(ptx2spv_device *device)
{
    while (device->images && device->images->images.count)
        release(array_last(&device->images->images));
    if (device->backend->images)
        device->backend->images->close(device);
}
