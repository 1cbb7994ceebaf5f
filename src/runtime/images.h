/* Images, and the handles of textures and surfaces. An image is a back end's own where it can be, and otherwise lies in
 * plain memory. A texture that the back end cannot sample reads a mirror of its image, which is laid out likewise. */
#ifndef RUNTIME_IMAGES_H
#define RUNTIME_IMAGES_H

#include "abi/texture_record.h"
#include "runtime/device.h"

#include <ptx2spv/textures.h>

struct ptx2spv_image {
    ptx2spv_device *device;
    arena *memory;
    ptx2spv_image_description description;
    uint32_t size[3]; /* As in a record. */
    uint32_t level_count;
    uint32_t texel_bytes;
    uint64_t level_offsets[TEXTURE_MAX_LEVELS + 1]; /* In plain memory. One more gives the whole size. */
    void *native;                                   /* The back end's, or NULL. */
    ptx2spv_address texels;                         /* With `native`, the mirror or 0. */
    bool has_other_writers; /* Surfaces or the application, so that a mirror can be out of date at any launch. */
};

/* A box of one level, in texels. */
typedef struct image_box {
    uint32_t level;
    uint32_t origin[3];
    uint32_t size[3];
} image_box;

typedef struct handle_state {
    ptx2spv_handle address; /* Of its record. */
    ptx2spv_image *image;
    bool is_surface;
    uint32_t slot;
} handle_state;

/* What a record is made from. The format has been made UNORM or SNORM where it is read so. */
typedef struct image_view {
    ptx2spv_image *image;
    ptx2spv_texel_format format;
    uint32_t first_level;
    uint32_t first_layer;
    texture_record record;
} image_view;

/* `destroy`, `release_slot` and `close` get an idle device, and cannot fail. */
typedef struct image_backend {
    /* Sets `native`, unless the device has no such image. `destroy` follows once that is set, even after a failure. */
    void (*create)(ptx2spv_image *image);
    void (*destroy)(ptx2spv_image *image);
    /* The buffer's address and pitches are whole texels, and the latter are given in texels and in rows. */
    void (*transfer)(ptx2spv_stream *stream, ptx2spv_image *image, const image_box *box, device_range buffer,
                     const uint32_t pitches[2], bool to_image);
    /* TEXTURE_IN_MEMORY if the device cannot sample so. */
    uint32_t (*take_slot)(const image_view *view);
    void (*release_slot)(ptx2spv_device *device, const handle_state *handle);
    void (*close)(ptx2spv_device *device);
} image_backend;

typedef struct image_set {
    ARRAY(ptx2spv_image *) images;
    ARRAY(handle_state) handles;
    uint32_t handles_in_memory;
} image_set;

#define refuse_image(device, ...) device_fail(device, PTX2SPV_ERROR_USAGE, __VA_ARGS__)

/* images.c */

image_set *device_images(ptx2spv_device *device);
void check_texel_format(const ptx2spv_device *device, ptx2spv_texel_format format);
uint32_t channel_bytes(ptx2spv_channel_type type);
image_box image_level(const ptx2spv_image *image, uint32_t level);

/* Checks the description, and has `give_texels` set `native` or `texels`. After a failure `*image` is NULL. */
ptx2spv_status image_create(ptx2spv_device *device, const ptx2spv_image_description *description,
                            void (*give_texels)(ptx2spv_image *image, void *data), void *data, ptx2spv_image **image);

/* On an idle device that is being destroyed. */
void images_close(ptx2spv_device *device);

/* image_copy.c */

/* Where a level lies in plain memory. */
device_range image_level_range(const ptx2spv_image *image, uint32_t level);
void image_refresh_mirror(ptx2spv_stream *stream, ptx2spv_image *image, uint32_t level);

/* handles.c */

/* Parts a handle from its image, on an idle device. It cannot fail. */
void handle_release(ptx2spv_device *device, handle_state *handle);

static inline bool has_textures_in_memory(const ptx2spv_device *device)
{
    return device->images && device->images->handles_in_memory;
}

#endif
