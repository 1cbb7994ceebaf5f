/* The record that describes a texture or a surface to a kernel. The 64-bit handle that PTX passes around is the address
 * of such a record. The runtime writes it, and the builtins in shaders/builtins/ read it. */
#ifndef ABI_TEXTURE_RECORD_H
#define ABI_TEXTURE_RECORD_H

#include <stdint.h>

enum {
    TEXTURE_MAX_LEVELS = 18,
    TEXTURE_CUBE_FACES = 6,
    /* The bindings of the two arrays of descriptors in set 0. */
    TEXTURE_BINDING = 0,
    SURFACE_BINDING = 1
};

#define TEXTURE_IN_MEMORY UINT32_MAX

enum {
    RECORD_SURFACE = 1 << 0,
    RECORD_VOLUME = 1 << 1,
    RECORD_NORMALIZED_COORDINATES = 1 << 2,
    RECORD_LINEAR_FILTER = 1 << 3,
    RECORD_LINEAR_LEVELS = 1 << 4,
    RECORD_SEAMLESS = 1 << 5,
    RECORD_SIGNED = 1 << 6,
    RECORD_FRACTION = 1 << 7, /* UNORM or SNORM. */
    RECORD_FLOAT = 1 << 8,
    RECORD_SRGB = 1 << 9
};

/* These have the values that PTX's txq returns. */
typedef enum texture_address_mode {
    TEXTURE_WRAP = 0,
    TEXTURE_MIRROR = 1,
    TEXTURE_CLAMP = 3,
    TEXTURE_BORDER = 4
} texture_address_mode;

typedef struct texture_record {
    uint32_t slot; /* The index in its binding's array of descriptors, or TEXTURE_IN_MEMORY. */
    uint32_t flags;
    uint32_t texel_shift; /* Log2 of a texel's bytes. */
    uint32_t sign_shift;  /* For signed integers, 32 less a channel's bits. Otherwise 0. */
    uint32_t size[3];     /* The size of level 0, at least 1 on each axis. The last is the depth or the layer count. */
    uint32_t level_count;
    float scale[3]; /* Multiplying a coordinate by this normalises it. */
    float level_bias;
    float min_level; /* These two are already clamped to the levels that exist. */
    float max_level;
    uint32_t channel_bits;
    uint32_t channel_count;
    uint32_t address_modes[3];
    /* These are read only by the queries txq and suq. */
    uint32_t array_size;
    uint32_t mipmap_levels;
    uint32_t channel_data_type;
    uint32_t channel_order;
    /* These are used only for TEXTURE_IN_MEMORY. The pitch is that of level 0. The rows of later levels have no
     * padding, and there is none between slices. */
    uint32_t row_pitch;
    uint32_t border[4]; /* The border colour. It also supplies the channels that the format lacks. */
    uint64_t levels[TEXTURE_MAX_LEVELS];
} texture_record;

#endif
