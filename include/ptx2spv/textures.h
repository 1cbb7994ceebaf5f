/* Images, textures and surfaces: what CUDA calls arrays, texture objects and surface objects. A zeroed member of a
 * description stands for its default. docs/textures.md gives the rules of sampling. */
#ifndef PTX2SPV_TEXTURES_H
#define PTX2SPV_TEXTURES_H

#include <ptx2spv/stream.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum ptx2spv_channel_type {
    PTX2SPV_CHANNEL_U8 = 0,
    PTX2SPV_CHANNEL_U16 = 1,
    PTX2SPV_CHANNEL_U32 = 2,
    PTX2SPV_CHANNEL_S8 = 3,
    PTX2SPV_CHANNEL_S16 = 4,
    PTX2SPV_CHANNEL_S32 = 5,
    PTX2SPV_CHANNEL_F16 = 6,
    PTX2SPV_CHANNEL_F32 = 7,
    /* Stored as the integers above, but sampled, and stored by sust.p, as floats from 0 or -1 to 1. */
    PTX2SPV_CHANNEL_UNORM8 = 8,
    PTX2SPV_CHANNEL_UNORM16 = 9,
    PTX2SPV_CHANNEL_SNORM8 = 10,
    PTX2SPV_CHANNEL_SNORM16 = 11
} ptx2spv_channel_type;

typedef struct ptx2spv_texel_format {
    ptx2spv_channel_type type;
    uint32_t channels; /* 1, 2 or 4. */
} ptx2spv_texel_format;

/* Returns 0 for a format that does not exist. */
PTX2SPV_API size_t ptx2spv_texel_bytes(ptx2spv_texel_format format);

/* The largest images, on every device. */
enum {
    PTX2SPV_MAX_IMAGE_SIDE = 131072,
    PTX2SPV_MAX_IMAGE_DEPTH = 16384, /* This also limits the number of layers. */
    PTX2SPV_MAX_LINEAR_TEXELS = 1 << 30
};

typedef enum ptx2spv_image_flag {
    PTX2SPV_IMAGE_CUBE = 1 << 0,     /* Each six layers are the faces +x, -x, +y, -y, +z and -z of a cube. */
    PTX2SPV_IMAGE_SURFACE = 1 << 1,  /* Surfaces may be made of it. */
    PTX2SPV_IMAGE_IN_MEMORY = 1 << 2 /* Keep it in plain memory, and sample it in software. */
} ptx2spv_image_flag;

typedef struct ptx2spv_image_description {
    ptx2spv_texel_format format;
    uint32_t width;
    uint32_t height; /* 0 for a 1-D image. */
    uint32_t depth;  /* 0 unless it is 3-D. */
    uint32_t layers; /* 0 unless it is layered or a cube. */
    uint32_t levels; /* 0 unless it is mipmapped. */
    uint32_t flags;  /* ptx2spv_image_flag */
} ptx2spv_image_description;

/* An image holds texels in the device's own layout. Its initial contents are undefined. */
typedef struct ptx2spv_image ptx2spv_image;

PTX2SPV_API ptx2spv_status ptx2spv_image_create(ptx2spv_device *device, const ptx2spv_image_description *description,
                                                ptx2spv_image **image);

/* Waits until the device is idle. The image's textures and surfaces can afterwards only be destroyed. Destroying a
 * device also destroys its images, textures and surfaces. */
PTX2SPV_API void ptx2spv_image_destroy(ptx2spv_image *image);

/* The source or destination of a copy. It is a level of `image` if that is set, or else `host` memory if that is set,
 * or else device memory at `address`. */
typedef struct ptx2spv_place {
    ptx2spv_image *image;
    uint32_t level;
    void *host;
    ptx2spv_address address;
    size_t row_pitch;   /* In memory, the bytes from one row to the next. 0 for the copy's own width. */
    size_t slice_pitch; /* Likewise, from one slice to the next. 0 for `row_pitch` times the copy's height. */
    size_t origin[3];   /* Where the box starts: a byte, a row, and a slice or layer. */
} ptx2spv_place;

/* Copies size[0] bytes of size[1] rows of size[2] slices or layers. In an image, those bytes must be whole texels. The
 * two boxes must not overlap. The host's memory may be reused, or read, when the call returns. */
PTX2SPV_API ptx2spv_status ptx2spv_copy_box(ptx2spv_device *device, const ptx2spv_place *to, const ptx2spv_place *from,
                                            const size_t size[3]);

/* The same on a stream. Host memory follows the rules of ptx2spv_stream_copy_to_device() and
 * ptx2spv_stream_copy_to_host(). */
PTX2SPV_API ptx2spv_status ptx2spv_stream_copy_box(ptx2spv_stream *stream, const ptx2spv_place *to,
                                                   const ptx2spv_place *from, const size_t size[3]);

/* The numbers are CUDA's. */
typedef enum ptx2spv_address_mode {
    PTX2SPV_ADDRESS_WRAP = 0, /* Wrapping and mirroring act as clamping unless coordinates are normalized. */
    PTX2SPV_ADDRESS_CLAMP = 1,
    PTX2SPV_ADDRESS_MIRROR = 2,
    PTX2SPV_ADDRESS_BORDER = 3
} ptx2spv_address_mode;

typedef enum ptx2spv_texture_flag {
    PTX2SPV_TEXTURE_NORMALIZED_COORDINATES = 1 << 0, /* Implied for a cube, and for several levels. */
    PTX2SPV_TEXTURE_READ_NORMALIZED = 1 << 1,        /* 8- and 16-bit integers are read as UNORM or SNORM. */
    PTX2SPV_TEXTURE_LINEAR_FILTER = 1 << 2,          /* Only for texels that are read as floats. */
    PTX2SPV_TEXTURE_LINEAR_LEVELS = 1 << 3,          /* Blends the two nearest levels, also only for floats. */
    PTX2SPV_TEXTURE_SRGB = 1 << 4,                   /* Decodes sRGB colours, for texels read as UNORM8. */
    PTX2SPV_TEXTURE_SEAMLESS_CUBE = 1 << 5
} ptx2spv_texture_flag;

typedef struct ptx2spv_texture_description {
    /* The texels are either some levels and layers of an image, where a count of 0 takes all the rest... */
    ptx2spv_image *image;
    uint32_t first_level;
    uint32_t level_count;
    uint32_t first_layer;
    uint32_t layer_count;

    /* ...or, with no image, device memory that is aligned to a texel. That is one row if `height` is 0. */
    ptx2spv_address address;
    uint32_t width;
    uint32_t height;
    size_t row_pitch; /* 0 for rows with no gap. */

    /* For an image the format may be left zero, or may reinterpret the texels as another format of the same size. */
    ptx2spv_texel_format format;

    uint32_t flags; /* ptx2spv_texture_flag */
    ptx2spv_address_mode address_modes[3];
    union {
        float floats[4];
        uint32_t integers[4];
    } border;
    /* The bias is added to the level of detail, which is then clamped. So a maximum of 0 samples only the first
     * level. */
    float level_bias;
    float min_level;
    float max_level;
} ptx2spv_texture_description;

/* What a kernel takes as a cudaTextureObject_t or cudaSurfaceObject_t, in a parameter or in memory. It is never 0. */
typedef uint64_t ptx2spv_handle;

PTX2SPV_API ptx2spv_status ptx2spv_texture_create(ptx2spv_device *device,
                                                  const ptx2spv_texture_description *description,
                                                  ptx2spv_handle *texture);

/* The image must have PTX2SPV_IMAGE_SURFACE. */
PTX2SPV_API ptx2spv_status ptx2spv_surface_create(ptx2spv_image *image, uint32_t level, ptx2spv_handle *surface);

/* Waits until the device is idle, then destroys a texture or a surface. Accepts 0. */
PTX2SPV_API ptx2spv_status ptx2spv_handle_destroy(ptx2spv_device *device, ptx2spv_handle handle);

#ifdef __cplusplus
}
#endif

#endif
