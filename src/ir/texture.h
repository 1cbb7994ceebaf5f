/* The operands of the IR's texture and surface operations. The builtins in shaders/builtins/ compile this file too. */
#ifndef IR_TEXTURE_H
#define IR_TEXTURE_H

#include "abi/texture_record.h"

/* The kind of an access to a texture, a surface or an image. Each comment lists the operands that follow x, y and z.
 * All are passed as i32, even those that are floats. Except in a 3D texture, z is the index of a layer. */
typedef enum ir_texel_access {
    IR_TEXEL_SAMPLE,      /* The level of detail, and offsets. Coordinates and level are floats. */
    IR_TEXEL_GATHER,      /* The same operands, but it always reads level 0. */
    IR_TEXEL_FETCH,       /* The level. All are integers, and a texel outside the texture is zero. */
    IR_TEXEL_LOAD,        /* None. On a surface, x counts bytes. */
    IR_TEXEL_STORE,       /* Four words that hold the raw bytes to store. */
    IR_TEXEL_ENCODE,      /* Four channels, to convert and store. Here x counts texels. */
    IR_TEXEL_REDUCE,      /* An ir_atomic, and a word. */
    IR_TEXEL_REDUCE_WIDE, /* An ir_atomic, and two words. */
    IR_TEXEL_SWAP,        /* The expected word and the desired word. Only for an image with 32-bit texels. */
    IR_TEXEL_ACCESS_COUNT
} ir_texel_access;

/* The form of an access: the modifiers of its PTX instruction, packed into one number. */
enum {
    FORM_HAS_ROWS = 1 << 0, /* The access has a y coordinate. */
    FORM_VOLUME = 1 << 1,
    FORM_INTEGERS = 1 << 2,      /* Texels are wanted as integers. */
    FORM_CLAMPS = 1 << 3,        /* Coordinates outside a surface are clamped to its edge. */
    FORM_TRAPS = 1 << 4,         /* They fail the launch. With neither flag, such an access does nothing. */
    FORM_SIGN_OF_TEXEL = 1 << 5, /* A minimum or maximum is signed if the surface is. */
    FORM_NUMBER_SHIFT = 8,       /* The bits from here up hold the channel to gather, or log2 of the bytes to move. */
    OFFSET_BITS = 8              /* A sample's offsets are packed as one signed byte for each axis. */
};

#endif
