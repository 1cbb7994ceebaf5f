/* The handle of a texture or surface is the address of a record. The runtime writes it, and the builtins in
 * shaders/builtins/ read it. */
#ifndef ABI_TEXTURE_RECORD_H
#define ABI_TEXTURE_RECORD_H

#include <stdint.h>

enum {
    TEXTURE_MAX_LEVELS = 18,
    TEXTURE_CUBE_FACES = 6,
    /* The arrays in descriptor set 0. */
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

/* As txq gives them. */
typedef enum texture_address_mode {
    TEXTURE_WRAP = 0,
    TEXTURE_MIRROR = 1,
    TEXTURE_CLAMP = 3,
    TEXTURE_BORDER = 4
} texture_address_mode;

typedef struct texture_record {
    uint32_t slot; /* In the array of its binding, or TEXTURE_IN_MEMORY. */
    uint32_t flags;
    uint32_t texel_shift; /* Log2 of a texel's bytes. */
    uint32_t sign_shift;  /* For signed integers, 32 less a channel's bits. Otherwise 0. */
    uint32_t size[3];     /* Of level 0, and at least 1. The last is the depth, or the number of layers. */
    uint32_t level_count;
    float scale[3]; /* Normalises a coordinate. */
    float level_bias;
    float min_level; /* These two lie among the levels that exist. */
    float max_level;
    uint32_t channel_bits;
    uint32_t channel_count;
    uint32_t address_modes[3];
    /* Only for queries. */
    uint32_t array_size;
    uint32_t mipmap_levels;
    uint32_t channel_data_type;
    uint32_t channel_order;
    /* Only in memory. The rows of later levels have no gaps, and nor have slices. */
    uint32_t row_pitch;
    uint32_t border[4]; /* Also gives the channels that a texel lacks. */
    uint64_t levels[TEXTURE_MAX_LEVELS];
} texture_record;

#endif
