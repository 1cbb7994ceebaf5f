/* A software sampler for textures that are stored in plain memory. It implements the addressing, filtering and format
 * conversion of the CUDA Programming Guide, "Texture Fetching". */
#include "texels.h"

enum {
    OUTSIDE = -1
};

static INLINE uint32_t widen_half(uint32_t half)
{
    uint32_t magnitude = half & 0x7fff;
    uint32_t rebias = magnitude >= 0x7c00 ? 0x70000000 : 0x38000000;
    uint32_t bits = magnitude < 0x400 ? f32_bits((float)magnitude * 0x1p-24F) : (magnitude << 13) + rebias;
    return bits | (half & 0x8000) << 16;
}

/* Converts a UNORM or SNORM channel, by dividing it by the largest value of its type. The reciprocal is split into two
 * parts. The product with the first is exact, so the sum rounds as a true division would. */
static INLINE float to_fraction(texture source, int32_t value)
{
    bool is_byte = source->channel_bits == 8;
    float high = is_byte ? 0x1p-8F : 0x1p-16F;
    float low = is_byte ? (float)(1.0 / 255 - 0x1p-8) : (float)(1.0 / 65535 - 0x1p-16);
    if (source->flags & RECORD_SIGNED) {
        high = is_byte ? 0x1.02p-7F : 0x1p-15F;
        low = is_byte ? (float)(1.0 / 127 - 0x1.02p-7) : (float)(1.0 / 32767 - 0x1p-15);
    }
    return __builtin_fmaxf((float)value * high + (float)value * low, -1);
}

/* The sRGB transfer function of IEC 61966-2-1. */
static INLINE float from_srgb(float value)
{
    float curve = hardware_exp2(2.4F * __nvvm_lg2_approx_ftz_f((value + 0.055F) * (1 / 1.055F)));
    return value <= 0.04045F ? value * (1 / 12.92F) : value < 1 ? curve : 1;
}

static INLINE texel decode_narrow(texture source, texel raw)
{
    uint32_t bits = source->channel_bits;
    uint32_t flags = source->flags;
    texel value = {{0}};
    FOR_EACH_CHANNEL (channel) {
        uint32_t top = (channel * bits < 32 ? raw.words[0] : raw.words[1]) << (32 - bits - channel * bits % 32);
        value.words[channel] = flags & RECORD_SIGNED ? (uint32_t)((int32_t)top >> (32 - bits)) : top >> (32 - bits);
    }
    if (flags & RECORD_FLOAT) {
        FOR_EACH_CHANNEL (channel)
            value.words[channel] = widen_half(value.words[channel]);
    } else if (flags & RECORD_FRACTION) {
        FOR_EACH_CHANNEL (channel)
            value.words[channel] = f32_bits(to_fraction(source, (int32_t)value.words[channel]));
    }
    if (flags & RECORD_SRGB) {
        FOR_EACH_CHANNEL (channel) {
            if (channel < 3)
                value.words[channel] = f32_bits(from_srgb(as_f32(value.words[channel])));
        }
    }
    return value;
}

/* Returns the border colour if any coordinate is OUTSIDE. */
static INLINE texel read_texel(texture source, position at, uint32_t level)
{
    texel value = {{0}};
    uint32_t channels = 0;
    if ((at.x | at.y | at.z) >= 0) {
        uint32_t shift = source->texel_shift;
        uint64_t address = row_address(source, at, level) + ((uint64_t)(uint32_t)at.x << shift);
        value = LOAD_BYTES(const READ_ONLY, address, shift);
        if (source->channel_bits < 32)
            value = decode_narrow(source, value);
        channels = source->channel_count;
    }
    FOR_EACH_CHANNEL (channel) {
        uint32_t otherwise = source->border[channel];
        value.words[channel] = channel < channels ? value.words[channel] : otherwise;
    }
    return value;
}

/* Where a sample lies along one axis: between texel `first` and the next, which gets `weight` in a linear filter. */
typedef struct axis_sample {
    int32_t size;
    uint32_t mode;
    int32_t first; /* In the wrap and mirror modes, this is at most one period outside the texture. */
    float weight;
} axis_sample;

static INLINE int32_t period_of(axis_sample along)
{
    return along.mode == TEXTURE_MIRROR ? 2 * along.size : along.size;
}

static INLINE axis_sample locate(texture source, unsigned axis, uint32_t level, float coordinate, uint32_t offsets,
                                 bool blends)
{
    axis_sample along = {size_at(source, axis, level), source->address_modes[axis]};
    float size = (float)along.size;
    /* The wrap and mirror modes occur only with normalised coordinates, where both repeat with a period of 2. */
    if (along.mode <= TEXTURE_MIRROR) {
        coordinate = clamp_float(coordinate, -0x1p24F, 0x1p24F);
        coordinate -= 2 * __builtin_truncf(0.5F * coordinate);
    }
    float texels = source->flags & RECORD_NORMALIZED_COORDINATES ? coordinate * size : coordinate;
    texels = clamp_float(texels, -0x1p30F, 0x1p30F);
    float whole = __builtin_floorf(texels);
    int32_t steps = blends ? (int32_t)__builtin_floorf((texels - whole) * FILTER_STEPS + 0.5F) - FILTER_STEPS / 2 : 0;
    int32_t period = period_of(along);
    along.first = (int32_t)whole + offset_on(offsets, axis) + (steps >> FILTER_BITS);
    if (along.mode <= TEXTURE_MIRROR)
        along.first -= period * (int32_t)__builtin_floorf((float)along.first * hardware_reciprocal((float)period));
    along.weight = blends ? (float)(steps & (FILTER_STEPS - 1)) * (1.0F / FILTER_STEPS) : 0;
    return along;
}

static INLINE axis_sample whole_texel(texture source, unsigned axis, uint32_t index)
{
    uint32_t size = source->size[axis];
    return (axis_sample){(int32_t)size, TEXTURE_CLAMP, (int32_t)(index < size ? index : size - 1)};
}

/* Applies the address mode to a texel index. */
static INLINE int32_t resolve(axis_sample along, int32_t index)
{
    int32_t period = period_of(along);
    int32_t wrapped = index < 0 ? index + period : index >= period ? index - period : index;
    int32_t folded = wrapped < along.size ? wrapped : period - 1 - wrapped;
    int32_t inside = clamp(along.mode <= TEXTURE_MIRROR ? folded : index, 0, along.size - 1);
    return along.mode == TEXTURE_BORDER && inside != index ? OUTSIDE : inside;
}

/* For seamless cube maps: a texel just past the edge of a face belongs to the adjacent face. It is found by projecting
 * the direction to its centre, measured in half texels, onto that face. */
static INLINE position cross_edge(position at, int32_t size)
{
    uint32_t face = (uint32_t)at.z % TEXTURE_CUBE_FACES;
    direction toward =
        out_of_face(face, (direction){(float)(2 * at.x + 1 - size), (float)(2 * at.y + 1 - size), (float)size});
    uint32_t next = face_toward(toward);
    direction local = into_face(next, toward);
    return (position){((int32_t)local.x + size) >> 1, ((int32_t)local.y + size) >> 1, at.z + (int32_t)(next - face)};
}

/* Reads one of the texels around a sample. Bit n of `corner` selects the second texel along axis n. */
static INLINE texel read_corner(texture source, uint32_t level, axis_sample x, axis_sample y, axis_sample z,
                                uint32_t corner)
{
    position at = {x.first + (int32_t)(corner & 1), y.first + (int32_t)(corner >> 1 & 1),
                   z.first + (int32_t)(corner >> 2)};
    if (source->flags & RECORD_SEAMLESS)
        at = cross_edge(at, x.size);
    return read_texel(source, (position){resolve(x, at.x), resolve(y, at.y), resolve(z, at.z)}, level);
}

static INLINE float weigh(axis_sample along, bool is_second)
{
    return is_second ? along.weight : 1 - along.weight;
}

/* A texel whose weight is 1 is returned bit for bit, which integer formats need. One whose weight is 0 is not read. */
texel sample_memory(texture source, uint32_t form, float x, float y, float z, float level, uint32_t offsets)
{
    bool blends = source->flags & RECORD_LINEAR_FILTER;
    level_pair levels = choose_levels(source, level);
    uint32_t corners = !blends ? 1 : form & FORM_VOLUME ? 8 : form & FORM_HAS_ROWS ? 4 : 2;
    texel sum = {{0}};
    KEEP_ROLLED
    for (uint32_t i = levels.first; i <= levels.first + (levels.weight != 0); i++) {
        axis_sample across = locate(source, 0, i, x, offsets, blends);
        axis_sample down = form & FORM_HAS_ROWS ? locate(source, 1, i, y, offsets, blends) : whole_texel(source, 1, 0);
        axis_sample deep =
            form & FORM_VOLUME ? locate(source, 2, i, z, offsets, blends) : whole_texel(source, 2, f32_bits(z));
        float share = i == levels.first ? 1 - levels.weight : levels.weight;
        KEEP_ROLLED
        for (uint32_t corner = 0; corner < corners; corner++) {
            float weight = share * weigh(across, corner & 1) * weigh(down, corner & 2) * weigh(deep, corner & 4);
            if (weight == 0)
                continue;
            texel value = read_corner(source, i, across, down, deep, corner);
            FOR_EACH_CHANNEL (channel) {
                float more = as_f32(sum.words[channel]) + weight * as_f32(value.words[channel]);
                sum.words[channel] = weight == 1 ? value.words[channel] : f32_bits(more);
            }
        }
    }
    return sum;
}

texel gather_memory(texture source, uint32_t form, float x, float y, float z, float level, uint32_t offsets)
{
    (void)level;
    const uint32_t corners_in_order = 0x0132; /* One hex digit for each result, starting from the right. */
    axis_sample across = locate(source, 0, 0, x, offsets, true);
    axis_sample down = locate(source, 1, 0, y, offsets, true);
    axis_sample layer = whole_texel(source, 2, f32_bits(z));
    texel gathered = {{0}};
    KEEP_ROLLED
    for (uint32_t i = 0; i < 4; i++) {
        texel value = read_corner(source, 0, across, down, layer, corners_in_order >> 4 * i & 3);
        gathered =
            (texel){{gathered.words[1], gathered.words[2], gathered.words[3], word_at(value, form_number(form))}};
    }
    return gathered;
}

texel fetch_memory(texture source, uint32_t form, int32_t x, int32_t y, int32_t z, uint32_t level)
{
    (void)form;
    if (level >= source->level_count || !is_inside(source, (position){x, y, z}, level))
        return (texel){{0}};
    return read_texel(source, (position){x, y, z}, level);
}
