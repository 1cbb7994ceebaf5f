/* Surface loads, stores and reductions, for surfaces in plain memory and for those that are Vulkan images. An image is
 * viewed as unsigned integers of the size of its texels. An access of that size is one image instruction, and an access
 * of any other size is assembled from accesses to whole texels. */
#include "texels.h"

enum {
    WORD_SHIFT = 2,
    WIDE_SHIFT = 3
};

typedef struct surface_access {
    texture surface;
    uint32_t form;
    bool in_memory;
    uint32_t line;
    uint32_t shift; /* Log2 of the access's size in bytes. */
    position at;
} surface_access;

#define ACCESS_PARAMETERS \
    texture surface, uint32_t form, uint32_t in_memory, uint32_t line, int32_t x, int32_t y, int32_t z
#define ACCESS_OF_PARAMETERS                               \
    {                                                      \
        surface, form, in_memory, line, form_number(form), \
        {                                                  \
            x, y, z                                        \
        }                                                  \
    }

/* Reports a failure but lets the thread continue, so that barriers need not allow for a thread that has exited. */
static INLINE void fail(const surface_access *access, trap_code cause)
{
    if (claim_failure(cause))
        services()->line = access->line;
}

/* Converts x from bytes to elements and applies the out-of-range mode. Returns whether the access is in bounds. PTX
 * allows a misaligned address to be rounded down. */
static INLINE bool apply_bounds(surface_access *access)
{
    texture surface = access->surface;
    position *at = &access->at;
    position size = {(int32_t)(surface->size[0] << surface->texel_shift >> access->shift), (int32_t)surface->size[1],
                     (int32_t)surface->size[2]};
    at->x >>= access->shift;
    if (access->form & FORM_CLAMPS)
        *at = (position){clamp(at->x, 0, size.x - 1), clamp(at->y, 0, size.y - 1), clamp(at->z, 0, size.z - 1)};
    bool fits = lies_in(*at, size);
    if (!fits && access->form & FORM_TRAPS)
        fail(access, TRAP_OUTSIDE_SURFACE);
    return fits;
}

static INLINE uint64_t address_of(const surface_access *access)
{
    return row_address(access->surface, access->at, 0) + ((uint32_t)access->at.x << access->shift);
}

#define ACCESS_TEXEL(kind, access, x, ...) \
    IMAGE_ACCESS(kind, (access)->form, (access)->surface->slot, x, (access)->at.y, (access)->at.z, __VA_ARGS__)

static INLINE texel read_image(const surface_access *access, uint32_t x)
{
    return ACCESS_TEXEL(IR_TEXEL_LOAD, access, x, 0, 0, 0, 0);
}

static INLINE void write_image(const surface_access *access, uint32_t x, texel value)
{
    ACCESS_TEXEL(IR_TEXEL_STORE, access, x, value.words[0], value.words[1], value.words[2], value.words[3]);
}

/* A compare-and-swap on the texel at `x`, which expects `*seen`. On failure, `*seen` is updated to the texel's
 * value. */
static INLINE bool swap_in_image(const surface_access *access, uint32_t x, uint32_t *seen, uint32_t desired)
{
    uint32_t expected = *seen;
    *seen = ACCESS_TEXEL(IR_TEXEL_SWAP, access, x, expected, desired, 0, 0).words[0];
    return *seen == expected;
}

static INLINE uint32_t mask_of_bytes(uint32_t shift)
{
    return shift < WORD_SHIFT ? (1U << (8 << shift)) - 1 : UINT32_MAX;
}

/* Shifts the bytes from `offset` on to the start of a texel. The first word of the result is always valid, and the
 * second is valid if `offset` is a multiple of 8. */
static INLINE texel bytes_from(texel value, uint32_t offset)
{
    return (texel){
        {word_at(value, offset >> WORD_SHIFT) >> 8 * (offset & 3), word_at(value, offset >> WORD_SHIFT | 1)}};
}

static INLINE texel load_from_several(const surface_access *access)
{
    uint32_t shift = access->surface->texel_shift;
    uint32_t piece_shift = shift < WORD_SHIFT ? shift : WORD_SHIFT;
    texel value = {{0}};
    KEEP_ROLLED
    for (uint32_t done = 0; done < 1U << access->shift; done += 1U << piece_shift) {
        uint32_t byte = ((uint32_t)access->at.x << access->shift) + done;
        uint32_t piece = bytes_from(read_image(access, byte >> shift), byte & ((1U << shift) - 1)).words[0];
        FOR_EACH_CHANNEL (word)
            value.words[word] |= word == done >> WORD_SHIFT ? piece << 8 * (done & 3) : 0;
    }
    return value;
}

texel load_surface(ACCESS_PARAMETERS)
{
    surface_access access = ACCESS_OF_PARAMETERS;
    if (!apply_bounds(&access))
        return (texel){{0}};
    if (access.in_memory)
        return LOAD_BYTES(GLOBAL, address_of(&access), access.shift);
    return access.shift == surface->texel_shift ? read_image(&access, (uint32_t)access.at.x)
                                                : load_from_several(&access);
}

static INLINE void store_in_memory(uint64_t address, uint32_t shift, texel value)
{
    if (shift == 0)
        *(GLOBAL uint8_t *)address = (uint8_t)value.words[0];
    else if (shift == 1)
        *(GLOBAL uint16_t *)address = (uint16_t)value.words[0];
    else if (shift == WORD_SHIFT)
        *(GLOBAL uint32_t *)address = value.words[0];
    else if (shift == WIDE_SHIFT)
        *(GLOBAL two_words *)address = (two_words){value.words[0], value.words[1]};
    else
        *(GLOBAL four_words *)address = (four_words){value.words[0], value.words[1], value.words[2], value.words[3]};
}

static INLINE void store_in_several(const surface_access *access, texel value)
{
    uint32_t shift = access->surface->texel_shift;
    KEEP_ROLLED
    for (uint32_t done = 0; done < 1U << access->shift; done += 1U << shift) {
        texel piece = bytes_from(value, done);
        piece.words[0] &= mask_of_bytes(shift);
        write_image(access, (((uint32_t)access->at.x << access->shift) + done) >> shift, piece);
    }
}

/* Stores part of a 32-bit texel by compare-and-swap, because other threads may be writing the rest of it. Vulkan has
 * image atomics only for texels of that size. */
static INLINE void store_in_part(const surface_access *access, uint32_t value)
{
    uint32_t byte = (uint32_t)access->at.x << access->shift;
    uint32_t first_bit = 8 * (byte & 3);
    uint32_t seen = 0;
    KEEP_ROLLED
    while (!swap_in_image(access, byte >> WORD_SHIFT, &seen,
                          (seen & ~(mask_of_bytes(access->shift) << first_bit)) | value << first_bit))
        ;
}

static INLINE void store(surface_access *access, texel value)
{
    uint32_t texel_shift = access->surface->texel_shift;
    if (!apply_bounds(access))
        return;
    if (access->in_memory)
        store_in_memory(address_of(access), access->shift, value);
    else if (access->shift == texel_shift)
        write_image(access, (uint32_t)access->at.x, value);
    else if (access->shift > texel_shift)
        store_in_several(access, value);
    else if (access->shift < WORD_SHIFT && texel_shift == WORD_SHIFT)
        store_in_part(access, value.words[0]);
    else
        fail(access, TRAP_PART_OF_TEXEL);
}

void store_surface(ACCESS_PARAMETERS, uint32_t a, uint32_t b, uint32_t c, uint32_t d)
{
    surface_access access = ACCESS_OF_PARAMETERS;
    store(&access, (texel){{a, b, c, d}});
}

/* Converts an f32 to f16, rounding to nearest. */
static INLINE uint32_t narrow_to_half(uint32_t bits)
{
    uint32_t magnitude = bits & 0x7fffffff;
    uint32_t subnormal = (uint32_t)__builtin_rintf(clamp_float(as_f32(magnitude), 0, 1) * 0x1p24F);
    uint32_t normal = (magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13;
    uint32_t half = magnitude < 0x38800000 ? subnormal : normal < 0x7c00 ? normal : 0x7c00;
    return magnitude > 0x7f800000 ? 0x7fff : half | (bits >> 16 & 0x8000);
}

static INLINE texel encode_narrow(texture surface, texel value)
{
    uint32_t bits = surface->channel_bits;
    uint32_t mask = (1U << bits) - 1;
    bool is_signed = surface->flags & RECORD_SIGNED;
    int32_t most = (int32_t)(mask >> is_signed);
    if (surface->flags & RECORD_FLOAT) {
        FOR_EACH_CHANNEL (channel)
            value.words[channel] = narrow_to_half(value.words[channel]);
    } else if (surface->flags & RECORD_FRACTION) {
        FOR_EACH_CHANNEL (channel) {
            float fraction = as_f32(value.words[channel]);
            fraction = __builtin_isnan(fraction) ? 0 : clamp_float(fraction, is_signed ? -1 : 0, 1);
            value.words[channel] = (uint32_t)(int32_t)__builtin_rintf(fraction * (float)most);
        }
    } else {
        FOR_EACH_CHANNEL (channel) {
            uint32_t word = value.words[channel];
            value.words[channel] = is_signed     ? (uint32_t)clamp((int32_t)word, -most - 1, most)
                                   : word < mask ? word
                                                 : mask;
        }
    }
    FOR_EACH_CHANNEL (channel)
        value.words[channel] &= channel < surface->channel_count ? mask : 0;
    uint32_t low = value.words[0] | value.words[1] << bits;
    uint32_t high = value.words[2] | value.words[3] << bits;
    return bits == 8 ? (texel){{low | high << 16}} : (texel){{low, high}};
}

void encode_surface(ACCESS_PARAMETERS, uint32_t r, uint32_t g, uint32_t b, uint32_t a)
{
    surface_access access = ACCESS_OF_PARAMETERS;
    access.shift = surface->texel_shift;
    access.at.x = (int32_t)((uint32_t)clamp(x, -1, (int32_t)surface->size[0]) << access.shift);
    texel value = {{r, g, b, a}};
    store(&access, surface->channel_bits < 32 ? encode_narrow(surface, value) : value);
}

static INLINE uint64_t combine(const surface_access *access, ir_atomic operation, uint64_t a, uint64_t b)
{
    if (operation == IR_ATOMIC_ADD || operation == IR_ATOMIC_AND || operation == IR_ATOMIC_OR)
        return operation == IR_ATOMIC_ADD ? a + b : operation == IR_ATOMIC_AND ? a & b : a | b;
    bool is_signed = access->form & FORM_SIGN_OF_TEXEL ? access->surface->flags & RECORD_SIGNED
                                                       : operation == IR_ATOMIC_SMIN || operation == IR_ATOMIC_SMAX;
    uint64_t flip = is_signed ? UINT64_C(1) << ((8 << access->shift) - 1) : 0;
    return ((a ^ flip) < (b ^ flip)) == (operation == IR_ATOMIC_SMIN || operation == IR_ATOMIC_UMIN) ? a : b;
}

#define REDUCE_IN_MEMORY(type, access, operation, value)                                       \
    KEEP_ROLLED                                                                                \
    for (type seen = 0, expected = 1; seen != expected;) {                                     \
        expected = seen;                                                                       \
        seen = __sync_val_compare_and_swap((GLOBAL type *)address_of(access), expected,        \
                                           (type)combine(access, operation, expected, value)); \
    }

void reduce_surface(ACCESS_PARAMETERS, ir_atomic operation, uint32_t value)
{
    surface_access access = ACCESS_OF_PARAMETERS;
    if (!apply_bounds(&access))
        return;
    if (access.in_memory) {
        REDUCE_IN_MEMORY(uint32_t, &access, operation, value)
    } else if (surface->texel_shift == WORD_SHIFT) {
        uint32_t seen = 0;
        KEEP_ROLLED
        while (
            !swap_in_image(&access, (uint32_t)access.at.x, &seen, (uint32_t)combine(&access, operation, seen, value)))
            ;
    } else {
        fail(&access, TRAP_PART_OF_TEXEL);
    }
}

void reduce_wide_surface(ACCESS_PARAMETERS, ir_atomic operation, uint32_t low, uint32_t high)
{
    surface_access access = ACCESS_OF_PARAMETERS;
    if (!apply_bounds(&access))
        return;
    if (access.in_memory) {
        REDUCE_IN_MEMORY(uint64_t, &access, operation, (uint64_t)high << 32 | low)
    } else {
        fail(&access, TRAP_PART_OF_TEXEL);
    }
}
