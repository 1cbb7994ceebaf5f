/* Appends SPIR-V instructions to a growable array of words. */
#ifndef SPIRV_WORDS_H
#define SPIRV_WORDS_H

#include "support/array.h"

#include <spirv/unified1/spirv.h>

enum {
    SPIRV_HEADER_WORDS = 5,
    SPIRV_MAX_BOUND = 4194303 /* The greatest id bound (SPIR-V, "Universal Limits"). */
};

/* Expands to the two arguments `const uint32_t *words, size_t count`. */
#define SPIRV_WORDS(...) (const uint32_t[]){__VA_ARGS__}, sizeof((const uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t)

void spirv_append(arena *memory, u32_array *out, const uint32_t *words, size_t count);
void spirv_append_string(arena *memory, u32_array *out, const char *string);

/* Appends a whole instruction. */
void spirv_write(arena *memory, u32_array *out, SpvOp op, const uint32_t *operands, size_t count);

/* To append an instruction in pieces, call spirv_begin(), append the operands, and pass the position that it returned
 * to spirv_end(), which fills in the word count. */
uint32_t spirv_begin(arena *memory, u32_array *out, SpvOp op);
void spirv_end(arena *memory, u32_array *out, uint32_t position);

#endif
