/* Images, and the handles through which kernels use them as textures and surfaces.
 *
 * Where possible an image is native: it is the back end's own kind of object, such as a VkImage. Otherwise it lies in
 * plain device memory, and kernels sample it in software. If a texture needs a kind of sampling that the back end
 * cannot do on a native image, it reads the image's mirror, which is a copy in plain memory. */
#ifndef RUNTIME_IMAGES_H
#define RUNTIME_IMAGES_H

#include "abi/texture_record.h"
#include "runtime/device.h"

#include <ptx2spv/textures.h>

struct ptx2spv_image {
    ptx2spv_device *device;
    arena *memory;
    ptx2spv_image_description description;
    uint32_t size[3]; /* As in a texture_record. */
    uint32_t level_count;
    uint32_t texel_bytes;
    uint64_t level_offsets[TEXTURE_MAX_LEVELS + 1]; /* Offsets in plain memory. The last gives the total size. */
    void *native;                                   /* The back end's image, or NULL. */
    ptx2spv_address texels;                         /* The plain memory. With `native`, the mirror or 0. */
    bool has_other_writers; /* Surfaces or the application may write it, so each launch must refresh its mirror. */
};

/* A box of one level, in texels. */
typedef struct image_box {
    uint32_t level;
    uint32_t origin[3];
    uint32_t size[3];
} image_box;

typedef struct handle_state {
    ptx2spv_handle address; /* The address of its texture_record. */
    ptx2spv_image *image;
    bool is_surface;
    uint32_t slot;
} handle_state;

/* A texture's or surface's view of an image. If it reads integers as normalised floats, `format` is UNORM or SNORM. */
typedef struct image_view {
    ptx2spv_image *image;
    ptx2spv_texel_format format;
    uint32_t first_level;
    uint32_t first_layer;
    texture_record record;
} image_view;

/* A back end's native images. `destroy`, `release_slot` and `close` are called on an idle device, and cannot fail. */
typedef struct image_backend {
    /* Sets `native`, unless the device cannot create such an image. Once that is set, `destroy` will be called, even if
     * this fails afterwards. */
    void (*create)(ptx2spv_image *image);
    void (*destroy)(ptx2spv_image *image);
    /* Copies a box between an image and a buffer, whose address is aligned to a texel. `pitches` holds the length of
     * the buffer's rows in texels, and of its slices in rows. */
    void (*transfer)(ptx2spv_stream *stream, ptx2spv_image *image, const image_box *box, ptx2spv_address buffer,
                     const uint32_t pitches[2], bool to_image);
    /* Writes a descriptor for the view and returns its slot, or TEXTURE_IN_MEMORY if the device cannot sample it. */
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

/* Checks the description, and calls `give_texels` to set `native` or `texels`. After a failure `*image` is NULL. */
ptx2spv_status image_create(ptx2spv_device *device, const ptx2spv_image_description *description,
                            void (*give_texels)(ptx2spv_image *image, void *data), void *data, ptx2spv_image **image);

/* Destroys the remaining images of an idle device that is being destroyed. */
void images_close(ptx2spv_device *device);

/* image_copy.c */

/* Where a level lies in plain memory. */
ptx2spv_address image_level_address(const ptx2spv_image *image, uint32_t level);
void image_refresh_mirror(ptx2spv_stream *stream, ptx2spv_image *image, uint32_t level);

/* handles.c */

/* Detaches a handle from its image, and frees its descriptor. The device must be idle. It cannot fail. */
void handle_release(ptx2spv_device *device, handle_state *handle);

static inline bool has_textures_in_memory(const ptx2spv_device *device)
{
    return device->images && device->images->handles_in_memory;
}

#endif
