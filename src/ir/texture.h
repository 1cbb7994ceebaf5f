/* The operands of the IR's texture and surface operations. The builtins in shaders/builtins/ compile this file too. */
#ifndef IR_TEXTURE_H
#define IR_TEXTURE_H

#include "abi/texture_record.h"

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

#endif
