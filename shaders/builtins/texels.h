/* Types and helpers that the texture and surface builtins share. src/lower/textures.c inserts the calls to those
 * builtins. Their `form` argument is a constant that encodes the instruction's geometry and modifiers (the FORM_*
 * bits), so the tests of it fold away. */
#ifndef BUILTINS_TEXELS_H
#define BUILTINS_TEXELS_H

#include "floats.h"
#include "ir/texture.h"
#include "kernel_services.h"

#define READ_ONLY __attribute__((address_space(4)))

typedef const READ_ONLY texture_record *texture;

typedef struct texel {
    uint32_t words[4];
    uint32_t unused; /* At this size, clang passes the structure to a call as 32-bit words instead of 64-bit pairs. */
} texel;

typedef struct position {
    int32_t x;
    int32_t y;
    int32_t z;
} position;

typedef uint32_t two_words __attribute__((ext_vector_type(2)));
typedef uint32_t four_words __attribute__((ext_vector_type(4)));

#define FOR_EACH_CHANNEL(channel) _Pragma("unroll") for (uint32_t channel = 0; (channel) < 4; (channel)++)

/* Loads 1 << shift bytes from an address in the address space `space`. */
#define LOAD_BYTES(space, address, shift)                         \
    ((shift) == 0   ? (texel){{*(space uint8_t *)(address)}}      \
     : (shift) == 1 ? (texel){{*(space uint16_t *)(address)}}     \
     : (shift) == 2 ? (texel){{*(space uint32_t *)(address)}}     \
     : (shift) == 3 ? of_two_words(*(space two_words *)(address)) \
                    : of_four_words(*(space four_words *)(address)))

static INLINE texel of_two_words(two_words words)
{
    return (texel){{words.x, words.y}};
}

static INLINE texel of_four_words(four_words words)
{
    return (texel){{words.x, words.y, words.z, words.w}};
}

/* Returns value.words[index] by selects, since a variable index would force the array into local memory. */
static INLINE uint32_t word_at(texel value, uint32_t index)
{
    uint32_t a = value.words[0];
    uint32_t b = value.words[1];
    uint32_t c = value.words[2];
    uint32_t d = value.words[3];
    return index & 2 ? (index & 1 ? d : c) : (index & 1 ? b : a);
}

/* Emits an IR_SAMPLED_IMAGE or IR_STORAGE_IMAGE operation. `tex.image` is not real PTX, and only builtins may use
 * it. */
#define IMAGE_ACCESS(kind, form, slot, x, y, z, a, b, c, d)                                                           \
    __extension__({                                                                                                   \
        texel result = {{0}};                                                                                         \
        __asm__ volatile("tex.image {%0, %1, %2, %3}, %4, {%5, %6, %7, %8, %9, %10, %11, %12, %13};"                  \
                         : "=r"(result.words[0]), "=r"(result.words[1]), "=r"(result.words[2]), "=r"(result.words[3]) \
                         : "n"(kind), "r"(form), "r"(slot), "r"(x), "r"(y), "r"(z), "r"(a), "r"(b), "r"(c), "r"(d));  \
        result;                                                                                                       \
    })

static INLINE uint32_t form_number(uint32_t form)
{
    return form >> FORM_NUMBER_SHIFT;
}

static INLINE int32_t clamp(int32_t value, int32_t low, int32_t high)
{
    value = value < high ? value : high;
    return value > low ? value : low;
}

/* A NaN gives `low`. */
static INLINE float clamp_float(float value, float low, float high)
{
    return __builtin_fminf(__builtin_fmaxf(value, low), high);
}

static INLINE int32_t size_at(texture source, unsigned axis, uint32_t level)
{
    uint32_t size = source->size[axis] >> (axis < 2 || source->flags & RECORD_VOLUME ? level : 0);
    return size ? (int32_t)size : 1;
}

static INLINE bool lies_in(position at, position size)
{
    return (uint32_t)at.x < (uint32_t)size.x && (uint32_t)at.y < (uint32_t)size.y && (uint32_t)at.z < (uint32_t)size.z;
}

static INLINE bool is_inside(texture source, position at, uint32_t level)
{
    return lies_in(at, (position){size_at(source, 0, level), size_at(source, 1, level), size_at(source, 2, level)});
}

static INLINE uint64_t row_address(texture source, position at, uint32_t level)
{
    uint32_t pitch = level ? (uint32_t)size_at(source, 0, level) << source->texel_shift : source->row_pitch;
    return source->levels[level] + (uint64_t)pitch * (uint32_t)(at.z * size_at(source, 1, level) + at.y);
}

static INLINE int32_t offset_on(uint32_t offsets, unsigned axis)
{
    return (int8_t)(offsets >> axis * OFFSET_BITS);
}

/* The first mipmap level that a sample reads, and the weight of the next level. */
typedef struct level_pair {
    uint32_t first;
    float weight;
} level_pair;

static INLINE level_pair choose_levels(texture source, float level)
{
    if (!(source->flags & RECORD_LINEAR_LEVELS))
        return (level_pair){(uint32_t)(int32_t)__builtin_ceilf(level - 0.5F)};
    return (level_pair){(uint32_t)level, level - __builtin_floorf(level)};
}

/* Linear filtering resolves 256 steps between two texels (CUDA Programming Guide, "Texture Fetching"). */
enum {
    FILTER_BITS = 8,
    FILTER_STEPS = 1 << FILTER_BITS
};

/* A direction from the centre of a cube map. into_face() converts it to the frame of one face, whose z axis points at
 * that face. */
typedef struct direction {
    float x;
    float y;
    float z;
} direction;

static INLINE uint32_t face_toward(direction d)
{
    float x = __builtin_fabsf(d.x);
    float y = __builtin_fabsf(d.y);
    float z = __builtin_fabsf(d.z);
    return x > y && x > z ? d.x < 0 : y > z ? 2 + (d.y < 0) : 4 + (d.z < 0);
}

static INLINE direction into_face(uint32_t face, direction d)
{
    float sign = face & 1 ? -1 : 1;
    if (face < 2)
        return (direction){-sign * d.z, -d.y, sign * d.x};
    return face < 4 ? (direction){d.x, sign * d.z, sign * d.y} : (direction){sign * d.x, -d.y, sign * d.z};
}

static INLINE direction out_of_face(uint32_t face, direction d)
{
    float sign = face & 1 ? -1 : 1;
    if (face < 2)
        return (direction){sign * d.z, -d.y, -sign * d.x};
    return face < 4 ? (direction){d.x, sign * d.z, sign * d.y} : (direction){sign * d.x, -d.y, sign * d.z};
}

#endif
