/* What the compiler, the runtime and the builtins in shaders/builtins/ agree on about textures and surfaces. A handle
 * is the address of a record, whose layout is part of the module ABI. */
#ifndef IR_TEXTURE_H
#define IR_TEXTURE_H

#include <stdint.h>

/* The kind of an access to a texture, a surface or an image, and the operands that follow its x, y and z. Each is a
 * word, even a float. Except in a volume, z is the number of a layer. */
typedef enum ir_texel_access {
    IR_TEXEL_SAMPLE,      /* The level of detail, and offsets. Coordinates and level are floats. */
    IR_TEXEL_GATHER,      /* Likewise, at level 0. */
    IR_TEXEL_FETCH,       /* The level. All are integers, and a texel outside the texture is zero. */
    IR_TEXEL_LOAD,        /* On a surface x counts bytes. */
    IR_TEXEL_STORE,       /* Four words of bytes. */
    IR_TEXEL_ENCODE,      /* Four channels, to convert and store. Here x counts texels. */
    IR_TEXEL_REDUCE,      /* An ir_atomic, and a word. */
    IR_TEXEL_REDUCE_WIDE, /* An ir_atomic, and two words. */
    IR_TEXEL_SWAP,        /* Only of an image of words: the expected one, and the desired one. */
    IR_TEXEL_ACCESS_COUNT
} ir_texel_access;

/* What an instruction says besides its operands. */
enum {
    FORM_HAS_ROWS = 1 << 0,
    FORM_VOLUME = 1 << 1,
    FORM_INTEGERS = 1 << 2,      /* Texels are wanted as integers. */
    FORM_CLAMPS = 1 << 3,        /* An access outside a surface moves inside it, */
    FORM_TRAPS = 1 << 4,         /* or fails the launch, or else does nothing. */
    FORM_SIGN_OF_TEXEL = 1 << 5, /* A minimum or maximum is signed if the surface is. */
    FORM_NUMBER_SHIFT = 8,       /* Above the flags: the channel to gather, or log2 of the bytes to move. */
    OFFSET_BITS = 8              /* Each axis has a signed byte of a sample's offsets. */
};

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
