/* usage: test-textures-sampling [--all]
 * Every geometry, form of lookup, address mode, filter and kind of coordinate against the host sampler, with the other
 * settings drawn at random. A driver compiles code for each, so Vulkan gets a sample unless --all is given. */
#include "host_sampler.h"
#include "tests/harness/random.h"
#include "tests/runtime/fixture.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    LOOKUPS = 64,
    MODES = 16, /* Four address modes, two filters, and two kinds of coordinate. */
    VULKAN_STRIDE = 11,
    TYPE_COUNT = PTX2SPV_CHANNEL_SNORM16 + 1,
    PITCH_GAP = 32,
    TEXT_BYTES = 2048
};

static const struct geometry {
    const char *name;
    const char *coordinates;
    unsigned axes;
    uint32_t layers;
    bool is_cube;
    bool is_plain_memory;
} geometries[] = {
    {"1d", "x", 1},
    {"2d", "x, y", 2},
    {"3d", "x, y, z, z", 3},
    {"a1d", "layer, x", 1, 3},
    {"a2d", "layer, x, y, y", 2, 3},
    {"cube", "x, y, z, z", 2, 6, true},
    {"acube", "layer, x, y, z", 2, 12, true},
    {"1d", "x", 1, .is_plain_memory = true},
    {"2d", "x, y", 2, .is_plain_memory = true},
};

typedef struct trial {
    fixture *self;
    unsigned number;
    uint64_t seed;
    const struct geometry *geometry;
    lookup_form form;
    unsigned channel;
    bool has_offsets;
    host_texture host;
    ptx2spv_handle handle;
    char instruction[TEXT_BYTES / 8];
} trial;

static bool runs_all;

static uint32_t pick(trial *test, uint32_t count)
{
    return random_below(&test->seed, count);
}

static float pick_between(trial *test, double low, double high)
{
    return (float)(low + (high - low) * pick(test, 1 << 20) / (1 << 20));
}

static void choose_image(trial *test)
{
    const struct geometry *geometry = test->geometry;
    ptx2spv_image_description *image = &test->host.image;
    image->format.type = pick(test, TYPE_COUNT);
    image->format.channels = 1U << pick(test, 3);
    image->width = 8 + pick(test, 14);
    image->height = geometry->is_cube ? image->width : geometry->axes > 1 ? 1 + pick(test, 12) : 0;
    image->depth = geometry->axes > 2 ? 1 + pick(test, 6) : 0;
    image->layers = geometry->layers;
    image->flags = geometry->is_cube ? PTX2SPV_IMAGE_CUBE : 0;
    bool has_levels = test->form == LEVEL || test->form == GRADIENT || !pick(test, 4);
    image->levels = has_levels && !geometry->is_plain_memory ? HOST_MAX_LEVELS : 0;
    test->host.axes = geometry->axes;
}

static void choose_sampler(trial *test, unsigned mode)
{
    ptx2spv_texture_description *texture = &test->host.texture;
    bool blends = mode & 4 && !(test->geometry->is_plain_memory && test->geometry->axes == 1);
    texture->flags =
        pick(test, 2 * PTX2SPV_TEXTURE_SEAMLESS_CUBE) & (PTX2SPV_TEXTURE_READ_NORMALIZED | PTX2SPV_TEXTURE_SRGB);
    texture->flags |= mode & 8 ? PTX2SPV_TEXTURE_NORMALIZED_COORDINATES : 0;
    texture->flags |= pick(test, 3) ? 0 : PTX2SPV_TEXTURE_SEAMLESS_CUBE;
    if (blends && !host_gives_floats(&test->host))
        test->host.image.format.type = PTX2SPV_CHANNEL_F16 + pick(test, TYPE_COUNT - PTX2SPV_CHANNEL_F16);
    texture->flags |= blends ? PTX2SPV_TEXTURE_LINEAR_FILTER : 0;
    texture->flags |= host_gives_floats(&test->host) && pick(test, 2) ? PTX2SPV_TEXTURE_LINEAR_LEVELS : 0;
    for (unsigned axis = 0; axis < 3; axis++)
        texture->address_modes[axis] = (mode + axis) % 4;
    for (unsigned channel = pick(test, 4) ? 4 : 0; channel < 4; channel++) {
        texture->border.integers[channel] = pick(test, 100);
        if (host_gives_floats(&test->host))
            texture->border.floats[channel] = pick_between(test, 0, 1);
    }
    texture->level_bias = pick_between(test, -0.5, 0.5);
    texture->min_level = pick(test, 2) ? 0 : 0.75F;
    texture->max_level = pick(test, 2) ? HOST_MAX_LEVELS : 2.25F;
}

/* Floats stay finite, and halves include subnormals. */
static uint8_t *random_texels(trial *test, size_t size)
{
    uint8_t *bytes = malloc(size);
    ptx2spv_channel_type type = test->host.image.format.type;
    for (size_t i = 0; i < size; i++) {
        bytes[i] = (uint8_t)pick(test, UINT8_MAX + 1);
        if (type == PTX2SPV_CHANNEL_F16 && i % 2)
            bytes[i] &= 0xbf;
        if (type == PTX2SPV_CHANNEL_F32 && i % 4 == 3)
            bytes[i] = (bytes[i] & 0x80) | 0x3f;
    }
    return bytes;
}

static void create_texture(trial *test)
{
    fixture *self = test->self;
    const ptx2spv_image_description *image = &test->host.image;
    ptx2spv_texture_description *texture = &test->host.texture;
    if (test->geometry->is_plain_memory) {
        texture->format = image->format;
        texture->width = image->width;
        texture->height = image->height;
        texture->row_pitch = image->width * ptx2spv_texel_bytes(image->format) + PITCH_GAP;
        texture->address = zeroed_buffer(self, texture->row_pitch * (image->height + 1));
    } else {
        assert_ok(self, ptx2spv_image_create(self->device, image, &texture->image));
    }
    for (unsigned level = 0; !level || level < image->levels; level++) {
        size_t size[3];
        host_level_size(&test->host, level, size);
        size[0] *= ptx2spv_texel_bytes(image->format);
        test->host.levels[level] = random_texels(test, size[0] * size[1] * size[2]);
        ptx2spv_place to = {texture->image, level, NULL, texture->address, texture->row_pitch};
        assert_ok(self, ptx2spv_copy_box(self->device, &to, &(ptx2spv_place){.host = test->host.levels[level]}, size));
    }
    assert_ok(self, ptx2spv_texture_create(self->device, texture, &test->handle));
}

static void load_kernel(trial *test)
{
    static const char *const opcodes[] = {"tex", "tex.level", "tex.grad", "tld4.", "tex.level"};
    static const char *const levels[] = {"", ", level", ", {ax, ay, az, az}, {bx, by, bz, bz}", "", ", whole_level"};
    snprintf(test->instruction, sizeof test->instruction, "%s%.*s.%s.v4.%s.%s {r, g, b, a}, [handle, {%s}]%s%s;",
             opcodes[test->form], test->form == GATHER, &"rgba"[test->channel], test -> geometry -> name,
             host_gives_floats(&test->host) ? "f32" : "s32", test->form == FETCH ? "s32" : "f32",
             test->geometry->coordinates, levels[test->form], test->has_offsets ? ", {i, j, k, k}" : "");
    char ptx[TEXT_BYTES];
    size_t at = test->form == FETCH ? offsetof(lookup, whole) : offsetof(lookup, at);
    snprintf(ptx, sizeof ptx,
             PTX_HEADER
             ".entry look_up(.param .b64 texture, .param .b64 lookups, .param .b64 results) {\n"
             ".reg .b64 handle, in, out;\n"
             ".reg .b32 thread, x, y, z, layer, ax, ay, az, bx, by, bz, level, whole_level, i, j, k, r, g, b, a;\n"
             "ld.param.b64 handle, [texture]; ld.param.b64 in, [lookups]; ld.param.b64 out, [results];\n"
             "mov.b32 thread, %%tid.x; mad.wide.u32 in, thread, %zu, in; mad.wide.u32 out, thread, 16, out;\n"
             "ld.global.v2.b32 {x, y}, [in + %zu]; ld.global.b32 z, [in + %zu]; ld.global.b32 layer, [in + 12];\n"
             "ld.global.v2.b32 {ax, ay}, [in + 16]; ld.global.v2.b32 {az, bx}, [in + 24];\n"
             "ld.global.v2.b32 {by, bz}, [in + 32]; ld.global.v2.b32 {level, whole_level}, [in + 40];\n"
             "ld.global.b32 i, [in + 60]; ld.global.v2.b32 {j, k}, [in + 64];\n"
             "%s\n"
             "st.global.v4.b32 [out], {r, g, b, a}; }\n",
             sizeof(lookup), at, at + 2 * sizeof(uint32_t), test->instruction);
    load_ptx(test->self, ptx);
}

/* Every fourth lies exactly on the edges of texels, or at their centres. */
/* Where texels repeat, a float that is far away no longer says which is meant. */
static float extreme_coordinate(trial *test, unsigned axis)
{
    static const float coordinates[] = {-1e-9F, 1e-9F, 1e7F, -1e7F, 3e9F, -3e9F, 1e15F, -1e15F};
    ptx2spv_address_mode mode = test->host.texture.address_modes[axis];
    bool repeats = mode == PTX2SPV_ADDRESS_WRAP || mode == PTX2SPV_ADDRESS_MIRROR;
    return coordinates[pick(test, repeats || test->form == GRADIENT ? 2 : sizeof coordinates / sizeof *coordinates)];
}

static lookup random_lookup(trial *test, unsigned number)
{
    const host_texture *host = &test->host;
    size_t size[3];
    host_level_size(host, 0, size);
    bool is_normalized = host->texture.flags & PTX2SPV_TEXTURE_NORMALIZED_COORDINATES || host->image.levels;
    lookup asked = {.level = pick_between(test, -1, HOST_MAX_LEVELS), .whole_level = (int32_t)pick(test, 8) / 2 - 1};
    asked.layer = strstr(test->geometry->coordinates, "layer") ? pick(test, 4) : 0;
    double step = exp2f(asked.level) / (double)size[0];
    for (unsigned axis = 0; axis < 3; axis++) {
        double texels = (double)size[axis];
        asked.at[axis] = test->geometry->is_cube ? pick_between(test, -3, 3) : pick_between(test, -1.5, 2.5);
        if (!is_normalized && !test->geometry->is_cube)
            asked.at[axis] = number % 4 ? pick_between(test, -2, texels + 2) : (float)pick(test, 2 * size[axis]) / 2;
        if (number % 8 == 7 && !test->geometry->is_cube && pick(test, 2))
            asked.at[axis] = extreme_coordinate(test, axis);
        asked.steps[0][axis] = pick_between(test, -step, step);
        asked.steps[1][axis] = pick_between(test, -step, step);
        asked.whole[axis] = (int32_t)pick(test, (size[axis] >> pick(test, 3)) + 2) - 1;
        asked.offsets[axis] = test->has_offsets ? ((int32_t)pick(test, 16) - 8) / (int32_t)(1 + pick(test, 8)) : 0;
    }
    return asked;
}

/* A driver may filter narrow channels in their own precision, and approximate sRGB to theirs. */
static double format_tolerance(const host_texture *host, double value, bool is_blended)
{
    bool is_coarse = is_blended || host->texture.flags & PTX2SPV_TEXTURE_SRGB;
    bool has_bytes = ptx2spv_texel_bytes(host->image.format) == host->image.format.channels;
    return !host_gives_floats(host) ? 0 : is_coarse && has_bytes ? 1.0 / UINT8_MAX : fabs(value) * 0x1p-22;
}

static void compare(const trial *test, const lookup *asked, const expectation *expected, const uint32_t found[4])
{
    for (unsigned i = 0; i < 4; i++) {
        float number;
        memcpy(&number, &found[i], sizeof number);
        double want = expected->channels[i];
        double value = host_gives_floats(&test->host) ? (double)number
                       : want < 0                     ? (double)(int32_t)found[i]
                                                      : found[i];
        double tolerance = expected->tolerance + format_tolerance(&test->host, want, expected->tolerance > 0);
        if (expected->is_defined[i] && !(fabs(value - want) <= tolerance))
            fail_msg("case %u, %s of type %d with flags 0x%x at (%g, %g, %g): channel %u is %.9g, not %.9g within %g",
                     test->number, test->instruction, test->host.image.format.type, test->host.texture.flags,
                     asked->at[0], asked->at[1], asked->at[2], i, value, want, tolerance);
    }
}

static void check_lookups(trial *test)
{
    fixture *self = test->self;
    lookup asked[LOOKUPS];
    uint32_t found[LOOKUPS][4];
    for (unsigned i = 0; i < LOOKUPS; i++)
        asked[i] = random_lookup(test, i);
    ptx2spv_address in = zeroed_buffer(self, sizeof asked);
    ptx2spv_address out = zeroed_buffer(self, sizeof found);
    assert_ok(self, ptx2spv_copy_to_device(self->device, in, asked, sizeof asked));
    const ptx2spv_argument arguments[] = {ARGUMENT(test->handle), ARGUMENT(in), ARGUMENT(out)};
    assert_ok(self,
              ptx2spv_launch(kernel_named(self, NULL), &(ptx2spv_shape){{1, 1, 1}, {LOOKUPS, 1, 1}}, arguments, 3));
    assert_ok(self, ptx2spv_copy_to_host(self->device, found, out, sizeof found));
    unsigned compared = 0;
    for (unsigned i = 0; i < LOOKUPS; i++) {
        expectation expected = host_look_up(&test->host, test->form, test->channel, &asked[i]);
        compared += !expected.is_on_edge;
        if (!expected.is_on_edge)
            compare(test, &asked[i], &expected, found[i]);
    }
    assert_true(compared >= LOOKUPS / 4);
}

static void run_trial(trial *test, unsigned mode)
{
    fixture *self = test->self;
    choose_image(test);
    choose_sampler(test, mode);
    test->channel = pick(test, test->host.image.format.channels);
    test->has_offsets = !test->geometry->is_cube && !pick(test, 3);
    create_texture(test);
    load_kernel(test);
    check_lookups(test);
    assert_ok(self, ptx2spv_handle_destroy(self->device, test->handle));
    ptx2spv_image_destroy(test->host.texture.image);
    for (unsigned level = 0; level < HOST_MAX_LEVELS; level++)
        free(test->host.levels[level]);
    ptx2spv_module_destroy(self->module);
    ptx2spv_program_destroy(self->program);
    self->module = NULL;
    self->program = NULL;
}

static void run_trials(fixture *self, unsigned stride)
{
    for (unsigned number = 0; number < sizeof geometries / sizeof *geometries * FORM_COUNT * MODES; number += stride) {
        trial test = {self, number, number + 1, &geometries[number / MODES / FORM_COUNT], number / MODES % FORM_COUNT};
        if (test.form == GATHER ? test.geometry->axes == 2 : test.form != FETCH || !test.geometry->is_cube)
            run_trial(&test, number % MODES);
    }
}

static void in_software(void **state)
{
    run_trials(*state, 1);
}

static void on_vulkan(void **state)
{
    run_trials(*state, runs_all ? 1 : VULKAN_STRIDE);
}

int main(int argument_count, char **arguments)
{
    runs_all = argument_count > 1 && strcmp(arguments[1], "--all") == 0;
    const struct CMUnitTest tests[] = {cmocka_unit_test_setup_teardown(in_software, open_interpreter, close_fixture),
                                       cmocka_unit_test_setup_teardown(on_vulkan, open_vulkan, close_fixture)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
