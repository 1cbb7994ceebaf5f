#include "host_sampler.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define WEIGHT_STEP (1.0 / 256) /* CUDA's. */
#define LEVEL_STEP (1.0 / 16)   /* The least that Vulkan allows. */

typedef struct sampling {
    const host_texture *source;
    const lookup *asked;
    double at[3];
    long layer;
    expectation result;
    double least;
    double most;
} sampling;

/* For each face, the directions in which s, t and the face itself lie, as signed axes counted from 1. */
static const int faces[6][3] = {{-3, -2, 1}, {3, -2, -1}, {1, 3, 2}, {1, -3, -2}, {1, -2, 3}, {-1, -2, -3}};

static bool has_flag(const host_texture *source, ptx2spv_texture_flag flag)
{
    return source->texture.flags & flag;
}

static bool is_cube(const host_texture *source)
{
    return source->image.flags & PTX2SPV_IMAGE_CUBE;
}

static bool is_normalized(const host_texture *source)
{
    return has_flag(source, PTX2SPV_TEXTURE_NORMALIZED_COORDINATES) || is_cube(source) || source->image.levels > 1;
}

static size_t channel_size(const host_texture *source)
{
    return ptx2spv_texel_bytes(source->image.format) / source->image.format.channels;
}

bool host_gives_floats(const host_texture *source)
{
    return source->image.format.type >= PTX2SPV_CHANNEL_F16 ||
           (has_flag(source, PTX2SPV_TEXTURE_READ_NORMALIZED) && channel_size(source) < 4);
}

void host_level_size(const host_texture *source, unsigned level, size_t size[3])
{
    const ptx2spv_image_description *image = &source->image;
    const size_t whole[] = {image->width >> level, image->height >> level, (image->depth >> level) + image->layers};
    for (unsigned axis = 0; axis < 3; axis++)
        size[axis] = whole[axis] ? whole[axis] : 1;
}

static double decode(const host_texture *source, const uint8_t *bytes, unsigned channel)
{
    ptx2spv_channel_type type = source->image.format.type;
    uint32_t bits = 0;
    memcpy(&bits, bytes, channel_size(source));
    if (type == PTX2SPV_CHANNEL_F32) {
        float value;
        memcpy(&value, &bits, sizeof value);
        return value;
    }
    if (type == PTX2SPV_CHANNEL_F16) {
        int exponent = (int)(bits >> 10 & 31);
        return (bits >> 15 ? -1 : 1) * ldexp((bits & 1023) + (exponent ? 1024 : 0), (exponent ? exponent : 1) - 25);
    }
    bool is_signed = (type >= PTX2SPV_CHANNEL_S8 && type <= PTX2SPV_CHANNEL_S32) || type >= PTX2SPV_CHANNEL_SNORM8;
    double range = ldexp(1, 8 * (int)channel_size(source));
    double value = is_signed && bits >= range / 2 ? bits - range : bits;
    if (!host_gives_floats(source))
        return value;
    value = fmax(value / ((is_signed ? range / 2 : range) - 1), -1);
    if (!has_flag(source, PTX2SPV_TEXTURE_SRGB) || is_signed || range > 256 || channel == 3)
        return value;
    return value <= 0.04045 ? value / 12.92 : pow((value + 0.055) / 1.055, 2.4);
}

static double along(const double vector[3], int axis)
{
    double length = abs(axis) == 1 ? vector[0] : abs(axis) == 2 ? vector[1] : vector[2];
    return axis < 0 ? -length : length;
}

/* Leaves the point on the face in `at`, from 0 to 1. */
static void project_on(int face, const double toward[3], double at[3])
{
    for (int axis = 0; axis < 2; axis++)
        at[axis] = (along(toward, faces[face][axis]) / along(toward, faces[face][2]) + 1) / 2;
}

static int project(const double toward[3], double at[3])
{
    int face = 0;
    for (int other = 1; other < 6; other++)
        face = along(toward, faces[other][2]) > along(toward, faces[face][2]) ? other : face;
    project_on(face, toward, at);
    return face;
}

static void cross_edge(sampling *state, long size, long index[3])
{
    bool outside[2];
    double toward[3] = {0};
    const int *frame = faces[index[2] % 6];
    for (int axis = 0; axis < 3; axis++) {
        double part = axis < 2 ? (2 * (double)index[axis] + 1) / (double)size - 1 : 1;
        toward[abs(frame[axis]) - 1] = frame[axis] < 0 ? -part : part;
        if (axis < 2)
            outside[axis] = index[axis] < 0 || index[axis] >= size;
    }
    state->result.is_on_edge |= outside[0] && outside[1];
    double at[3];
    index[2] += project(toward, at) - index[2] % 6;
    for (int axis = 0; axis < 2; axis++)
        index[axis] = (long)fmin(floor(at[axis] * (double)size), (double)size - 1);
}

/* -1 for the border. */
static long address(const host_texture *source, unsigned axis, long index, long size)
{
    ptx2spv_address_mode mode = source->texture.address_modes[axis];
    if (mode == PTX2SPV_ADDRESS_BORDER)
        return index < size && index >= 0 ? index : -1;
    if (mode == PTX2SPV_ADDRESS_CLAMP || !is_normalized(source))
        return index < 0 ? 0 : index < size ? index : size - 1;
    long turns = (long)floor((double)index / (double)size);
    index -= turns * size;
    return mode == PTX2SPV_ADDRESS_MIRROR && turns % 2 ? size - 1 - index : index;
}

static double read_channel(sampling *state, unsigned level, const long at[3], unsigned channel)
{
    const host_texture *source = state->source;
    size_t size[3];
    host_level_size(source, level, size);
    long index[3] = {at[0], at[1], source->axes < 3 ? state->layer : at[2]};
    if (is_cube(source) && has_flag(source, PTX2SPV_TEXTURE_SEAMLESS_CUBE))
        cross_edge(state, (long)size[0], index);
    bool is_border = false;
    for (unsigned axis = 0; axis < source->axes; axis++) {
        index[axis] = address(source, axis, index[axis], (long)size[axis]);
        is_border |= index[axis] < 0;
    }
    if (channel >= source->image.format.channels)
        return channel == 3;
    if (is_border)
        return host_gives_floats(source) ? (double)source->texture.border.floats[channel]
                                         : (double)source->texture.border.integers[channel];
    size_t texel = ((size_t)index[2] * size[1] + (size_t)index[1]) * size[0] + (size_t)index[0];
    size_t offset = (texel * source->image.format.channels + channel) * channel_size(source);
    return decode(source, source->levels[level] + offset, channel);
}

static bool is_near_whole(double value, double margin)
{
    return fabs(value - round(value)) < margin;
}

/* The first texel on each axis, and the weight of the second. */
static void find_footprint(sampling *state, unsigned level, bool blends, long first[3], double weights[3])
{
    size_t size[3];
    host_level_size(state->source, level, size);
    bool scales = is_normalized(state->source);
    for (unsigned axis = 0; axis < state->source->axes; axis++) {
        double texels =
            state->at[axis] * (scales ? (double)size[axis] : 1) + state->asked->offsets[axis] - blends * 0.5;
        first[axis] = (long)floor(texels);
        weights[axis] = blends ? texels - floor(texels) : 0;
        state->result.is_on_edge |= !blends && scales && is_near_whole(texels, WEIGHT_STEP);
    }
}

static void add_level(sampling *state, unsigned level, double share)
{
    bool blends = has_flag(state->source, PTX2SPV_TEXTURE_LINEAR_FILTER);
    long first[3] = {0};
    double weights[3] = {0};
    find_footprint(state, level, blends, first, weights);
    for (unsigned corner = 0; corner < (blends ? 1U << state->source->axes : 1); corner++) {
        long at[3];
        double weight = share;
        for (unsigned axis = 0; axis < 3; axis++) {
            at[axis] = first[axis] + (corner >> axis & 1);
            weight *= corner >> axis & 1 ? weights[axis] : 1 - weights[axis];
        }
        for (unsigned channel = 0; channel < 4; channel++) {
            double value = read_channel(state, level, at, channel);
            state->result.channels[channel] += weight * value;
            state->least = fmin(state->least, value);
            state->most = fmax(state->most, value);
        }
    }
}

/* On a cube, by a finite difference. */
static double texels_in_step(const sampling *state, const float step[3])
{
    const double small = 1e-6;
    size_t size[3];
    host_level_size(state->source, 0, size);
    double moved[3];
    for (unsigned axis = 0; axis < 3; axis++)
        moved[axis] = state->asked->at[axis] + small * step[axis];
    double at[3] = {moved[0], moved[1], moved[2]};
    if (is_cube(state->source))
        project_on((int)(state->layer % 6), moved, at);
    double length = 0;
    for (unsigned axis = 0; axis < state->source->axes; axis++)
        length = hypot(length, (at[axis] - state->at[axis]) / small * (double)size[axis]);
    return length;
}

static void sample(sampling *state, lookup_form form)
{
    const host_texture *source = state->source;
    const ptx2spv_texture_description *texture = &source->texture;
    double level = state->asked->level;
    if (form == GRADIENT)
        level =
            log2(fmax(texels_in_step(state, state->asked->steps[0]), texels_in_step(state, state->asked->steps[1])));
    level = fmin(fmax(level + texture->level_bias, texture->min_level), texture->max_level);
    level = form == BASE || !source->image.levels ? 0 : fmin(level, source->image.levels - 1);
    bool blends_levels = has_flag(source, PTX2SPV_TEXTURE_LINEAR_LEVELS) && level != floor(level);
    if (blends_levels) {
        add_level(state, (unsigned)level, ceil(level) - level);
        add_level(state, (unsigned)level + 1, level - floor(level));
    } else {
        state->result.is_on_edge |= is_near_whole(level + 0.5, LEVEL_STEP);
        add_level(state, (unsigned)round(level), 1);
    }
    double steps = has_flag(source, PTX2SPV_TEXTURE_LINEAR_FILTER) * WEIGHT_STEP * source->axes;
    state->result.tolerance = (steps + blends_levels * LEVEL_STEP) * (state->most - state->least);
}

static void gather(sampling *state, unsigned channel)
{
    static const int corners[4][2] = {{0, 1}, {1, 1}, {1, 0}, {0, 0}};
    long first[3] = {0};
    double weights[3] = {0};
    find_footprint(state, 0, true, first, weights);
    state->result.is_on_edge |= weights[0] > 1 - WEIGHT_STEP || weights[1] > 1 - WEIGHT_STEP;
    for (unsigned i = 0; i < 4; i++)
        state->result.channels[i] =
            read_channel(state, 0, (long[3]){first[0] + corners[i][0], first[1] + corners[i][1]}, channel);
}

static void fetch(sampling *state)
{
    const lookup *asked = state->asked;
    const host_texture *source = state->source;
    if (asked->whole_level < 0 || asked->whole_level >= (source->image.levels ? (int32_t)source->image.levels : 1))
        return;
    size_t size[3];
    host_level_size(source, (unsigned)asked->whole_level, size);
    long at[3] = {0};
    for (unsigned axis = 0; axis < source->axes; axis++) {
        at[axis] = asked->whole[axis] + asked->offsets[axis];
        if (at[axis] < 0 || at[axis] >= (long)size[axis])
            return;
    }
    for (unsigned channel = 0; channel < 4 && asked->layer == state->layer; channel++)
        state->result.channels[channel] = read_channel(state, (unsigned)asked->whole_level, at, channel);
}

expectation host_look_up(const host_texture *source, lookup_form form, unsigned channel, const lookup *asked)
{
    sampling state = {source, asked, {asked->at[0], asked->at[1], asked->at[2]}, .least = INFINITY, .most = -INFINITY};
    uint32_t layers = source->image.layers / (is_cube(source) ? 6 : 1);
    state.layer = asked->layer < layers ? asked->layer : layers ? layers - 1 : 0;
    if (is_cube(source))
        state.layer = state.layer * 6 + project((double[]){asked->at[0], asked->at[1], asked->at[2]}, state.at);
    if (form == GATHER)
        gather(&state, channel);
    else if (form == FETCH)
        fetch(&state);
    else
        sample(&state, form);
    for (unsigned i = 0; i < 4; i++)
        state.result.is_defined[i] = (form == GATHER ? channel : i) < source->image.format.channels;
    return state.result;
}
