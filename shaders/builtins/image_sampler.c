/* Samples textures that are Vulkan images. The samplers always take normalised coordinates, because Vulkan allows
 * unnormalised ones for neither 3D nor layered images. Integer images are always viewed as unsigned, and sign-extended
 * here, so that one descriptor serves both .u32 and .s32 instructions. */
#include "texels.h"

static INLINE texel extend_signs(texture source, uint32_t form, texel value)
{
    uint32_t shift = form & FORM_INTEGERS ? source->sign_shift : 0;
    FOR_EACH_CHANNEL (channel)
        value.words[channel] = (uint32_t)((int32_t)(value.words[channel] << shift) >> shift);
    return value;
}

static INLINE float texel_width(texture source, unsigned axis, uint32_t level)
{
    return hardware_reciprocal((float)size_at(source, axis, level));
}

/* Samplers convert coordinates to fixed point, so one that is far outside the texture could overflow and land inside
 * it. Clamping does not change the result. In the clamp and border modes, no texel offset can bring a coordinate back
 * from 16. In the repeating modes, every float beyond 2^24 is a whole number of periods. */
static INLINE float limit_coordinate(texture source, unsigned axis, float normalized)
{
    float limit = source->address_modes[axis] > TEXTURE_MIRROR ? 16 : 0x1p24F;
    return clamp_float(normalized, -limit, limit);
}

/* Rounding in the scaling could move an integer coordinate into the previous texel, so a point sample is first moved to
 * the centre of its texel. */
static INLINE float normalize(texture source, unsigned axis, float coordinate)
{
    bool is_exact = !(source->flags & (RECORD_NORMALIZED_COORDINATES | RECORD_LINEAR_FILTER));
    return limit_coordinate(source, axis,
                            (is_exact ? __builtin_floorf(coordinate) + 0.5F : coordinate) * source->scale[axis]);
}

static INLINE float layer_of(float z)
{
    return (float)f32_bits(z);
}

/* Vulkan's texel offsets must be constants, and PTX's need not be, so they are added to the coordinates. A texel's
 * width depends on the mipmap level, so each level is sampled separately. */
static INLINE texel sample_with_offsets(texture source, uint32_t form, direction at, float level, uint32_t offsets)
{
    level_pair levels = choose_levels(source, level);
    texel sum = {{0}};
    KEEP_ROLLED
    for (uint32_t i = levels.first;; i++) {
        float x = at.x + (float)offset_on(offsets, 0) * texel_width(source, 0, i);
        float y = at.y + (float)offset_on(offsets, 1) * texel_width(source, 1, i);
        float z = at.z + (float)offset_on(offsets, 2) * texel_width(source, 2, i);
        texel value = IMAGE_ACCESS(IR_TEXEL_SAMPLE, form, source->slot, f32_bits(x), f32_bits(y), f32_bits(z),
                                   f32_bits((float)i), 0, 0, 0);
        if (levels.weight == 0)
            return value;
        float weight = i == levels.first ? 1 - levels.weight : levels.weight;
        FOR_EACH_CHANNEL (channel)
            sum.words[channel] = f32_bits(as_f32(sum.words[channel]) + weight * as_f32(value.words[channel]));
        if (i != levels.first)
            return sum;
    }
}

texel sample_image(texture source, uint32_t form, float x, float y, float z, float level, uint32_t offsets)
{
    direction at = {normalize(source, 0, x),
                    form & FORM_HAS_ROWS ? normalize(source, 1, y) : 0.5F * texel_width(source, 1, (uint32_t)level),
                    form & FORM_VOLUME ? normalize(source, 2, z) : layer_of(z)};
    if (offsets)
        return extend_signs(source, form, sample_with_offsets(source, form, at, level, offsets));
    return extend_signs(source, form,
                        IMAGE_ACCESS(IR_TEXEL_SAMPLE, form, source->slot, f32_bits(at.x), f32_bits(at.y),
                                     f32_bits(at.z), f32_bits(level), 0, 0, 0));
}

/* Returns the normalised coordinate of the boundary between the two texels that a linear filter would blend. */
static INLINE float nearest_corner(texture source, unsigned axis, float coordinate, uint32_t offsets)
{
    float texels = source->flags & RECORD_NORMALIZED_COORDINATES ? coordinate * (float)source->size[axis] : coordinate;
    float corner = __builtin_floorf(texels + (0.5F + 0.5F / FILTER_STEPS)) + (float)offset_on(offsets, axis);
    return limit_coordinate(source, axis, corner * texel_width(source, axis, 0));
}

texel gather_image(texture source, uint32_t form, float x, float y, float z, float level, uint32_t offsets)
{
    (void)level;
    return extend_signs(
        source, form,
        IMAGE_ACCESS(IR_TEXEL_GATHER, form, source->slot, f32_bits(nearest_corner(source, 0, x, offsets)),
                     f32_bits(nearest_corner(source, 1, y, offsets)), f32_bits(layer_of(z)), 0, 0, 0, 0));
}

texel fetch_image(texture source, uint32_t form, int32_t x, int32_t y, int32_t z, uint32_t level)
{
    if (level >= source->level_count || !is_inside(source, (position){x, y, z}, level))
        return (texel){{0}};
    return extend_signs(source, form, IMAGE_ACCESS(IR_TEXEL_FETCH, form, source->slot, x, y, z, level, 0, 0, 0));
}
