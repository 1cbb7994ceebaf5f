/* Images and handles through the API: copies, views, lifetimes, and what is refused. */
#include "tests/runtime/fixture.h"

#include <stdbool.h>
#include <stdlib.h>

static const char ptx[] = PTX_HEADER
    ".entry sample(.param .b64 texture, .param .f32 x, .param .u32 layer, .param .b64 out) {\n"
    "    .reg .b64 handle, to; .reg .b32 r, at, number;\n"
    "    ld.param.b64 handle, [texture]; ld.param.f32 at, [x]; ld.param.u32 number, [layer]; ld.param.b64 to, [out];\n"
    "    tex.a1d.v4.u32.f32 {r, _, _, _}, [handle, {number, at}]; st.global.b32 [to], r; }\n"
    ".entry store(.param .b64 surface, .param .u32 word) {\n"
    "    .reg .b64 handle; .reg .b32 r; ld.param.b64 handle, [surface]; ld.param.u32 r, [word];\n"
    "    sust.b.1d.b32.trap [handle, {0}], r; }\n"
    ".entry widen(.param .b64 texture, .param .b64 out) {\n"
    "    .reg .b64 handle, to; .reg .b32 r, i; ld.param.b64 handle, [texture]; ld.param.b64 to, [out];\n"
    "    mov.b32 i, %ctaid.x; mad.lo.u32 i, i, 256, %tid.x; mad.wide.u32 to, i, 4, to;\n"
    "    tex.1d.v4.f32.s32 {r, _, _, _}, [handle, {i}]; st.global.b32 [to], r; }\n";

static const ptx2spv_texel_format words = {PTX2SPV_CHANNEL_U32, 1};

static ptx2spv_image *create_image(const fixture *self, ptx2spv_image_description description)
{
    ptx2spv_image *image;
    assert_ok(self, ptx2spv_image_create(self->device, &description, &image));
    return image;
}

static ptx2spv_handle create_texture(const fixture *self, ptx2spv_texture_description description)
{
    ptx2spv_handle texture;
    assert_ok(self, ptx2spv_texture_create(self->device, &description, &texture));
    return texture;
}

static void copy(const fixture *self, ptx2spv_place to, ptx2spv_place from, size_t x, size_t y, size_t z)
{
    assert_ok(self, ptx2spv_copy_box(self->device, &to, &from, (size_t[]){x, y, z}));
}

static uint32_t sample(const fixture *self, ptx2spv_handle texture, float x, uint32_t layer)
{
    ptx2spv_address out = zeroed_buffer(self, sizeof(uint32_t));
    const ptx2spv_argument arguments[] = {ARGUMENT(texture), ARGUMENT(x), ARGUMENT(layer), ARGUMENT(out)};
    assert_ok(self, ptx2spv_launch(kernel_named(self, "sample"), &one_thread, arguments, 4));
    return word_at(self, out);
}

/* From the host to an image, to another of the other kind, to odd and even device memory, and back. */
static void copies_boxes(void **state)
{
    const fixture *self = *state;
    uint8_t source[3][4][5];
    for (size_t i = 0; i < sizeof source; i++)
        ((uint8_t *)source)[i] = (uint8_t)(i + 1);
    const ptx2spv_texel_format bytes = {PTX2SPV_CHANNEL_U8, 1};
    ptx2spv_image *volume = create_image(self, (ptx2spv_image_description){bytes, 10, 8, 6, .levels = 2});
    ptx2spv_address memory = zeroed_buffer(self, 256);
    copy(self, (ptx2spv_place){volume, 1}, (ptx2spv_place){.host = source}, 5, 4, 3);
    for (uint32_t odd = 0; odd < 2; odd++) {
        ptx2spv_image *layers = create_image(
            self, (ptx2spv_image_description){bytes, 4, 4, .layers = 4, .flags = odd * PTX2SPV_IMAGE_IN_MEMORY});
        const ptx2spv_place pitched = {
            .address = memory, .row_pitch = 8, .slice_pitch = 32 + odd, .origin = {odd, 1, 1}};
        copy(self, (ptx2spv_place){layers, .origin = {1, 0, 2}}, (ptx2spv_place){volume, 1, .origin = {2, 1, 1}}, 3, 2,
             2);
        copy(self, pitched, (ptx2spv_place){layers, .origin = {1, 0, 2}}, 3, 2, 2);
        copy(self, (ptx2spv_place){volume, 0, .origin = {7, 6, 4}}, pitched, 3, 2, 2);
        uint8_t found[2][2][4] = {0};
        copy(self, (ptx2spv_place){.host = found, .row_pitch = 4}, (ptx2spv_place){volume, 0, .origin = {7, 6, 4}}, 3,
             2, 2);
        assert_memory_equal(found, ((uint8_t[]){28, 29, 30, 0, 33, 34, 35, 0, 48, 49, 50, 0, 53, 54, 55, 0}),
                            sizeof found);
        copy(self, (ptx2spv_place){volume, 0, .origin = {7, 6, 4}}, (ptx2spv_place){.host = source}, 3, 2, 2);
        ptx2spv_image_destroy(layers);
    }
}

static void views_part_of_an_image(void **state)
{
    fixture *self = *state;
    load_ptx(self, ptx);
    ptx2spv_image *image = create_image(self, (ptx2spv_image_description){words, 4, .layers = 3, .levels = 2});
    copy(self, (ptx2spv_place){image, 1}, (ptx2spv_place){.host = (uint32_t[]){1, 2, 3, 0x50004, 5, 6}}, 8, 1, 3);
    ptx2spv_texture_description view = {image, .first_level = 1, .first_layer = 1, .layer_count = 1};
    assert_int_equal(sample(self, create_texture(self, view), 1, 2), 0x50004);
    view.format = (ptx2spv_texel_format){PTX2SPV_CHANNEL_U16, 2};
    assert_int_equal(sample(self, create_texture(self, view), 1, 0), 4);
}

/* Vulkan has no such border, so this texture reads a mirror. */
static void sees_later_writes(void **state)
{
    fixture *self = *state;
    load_ptx(self, ptx);
    ptx2spv_image *image = create_image(self, (ptx2spv_image_description){words, 1, .flags = PTX2SPV_IMAGE_SURFACE});
    copy(self, (ptx2spv_place){image}, (ptx2spv_place){.host = &(uint32_t){1}}, 4, 1, 1);
    ptx2spv_handle plain = create_texture(self, (ptx2spv_texture_description){image});
    assert_int_equal(sample(self, plain, 0, 0), 1);
    ptx2spv_handle bordered = create_texture(
        self, (ptx2spv_texture_description){image, .address_modes = {PTX2SPV_ADDRESS_BORDER}, .border.integers = {9}});
    assert_int_equal(sample(self, bordered, -1, 0), 9);
    assert_int_equal(sample(self, bordered, 0, 0), 1);
    copy(self, (ptx2spv_place){image}, (ptx2spv_place){.host = &(uint32_t){2}}, 4, 1, 1);
    assert_int_equal(sample(self, bordered, 0, 0), 2);
    ptx2spv_handle surface;
    uint32_t word = 3;
    assert_ok(self, ptx2spv_surface_create(image, 0, &surface));
    assert_ok(self, ptx2spv_launch(kernel_named(self, "store"), &one_thread,
                                   (ptx2spv_argument[]){ARGUMENT(surface), ARGUMENT(word)}, 2));
    assert_int_equal(sample(self, bordered, 0, 0), 3);
    assert_int_equal(sample(self, plain, 0, 0), 3);
    ptx2spv_image_destroy(image);
    assert_ok(self, ptx2spv_handle_destroy(self->device, plain));
    assert_fails(self, ptx2spv_handle_destroy(self->device, plain), USAGE, "is destroyed already");
}

static void has_images_wider_than_the_device(void **state)
{
    fixture *self = *state;
    load_ptx(self, ptx);
    ptx2spv_image *image = create_image(self, (ptx2spv_image_description){words, PTX2SPV_MAX_IMAGE_SIDE});
    const size_t last = PTX2SPV_MAX_IMAGE_SIDE - 1;
    copy(self, (ptx2spv_place){image, .origin = {4 * last}}, (ptx2spv_place){.host = &(uint32_t){7}}, 4, 1, 1);
    assert_int_equal(sample(self, create_texture(self, (ptx2spv_texture_description){image}), (float)last, 0), 7);
}

static void rounds_every_fraction_as_a_division(void **state)
{
    fixture *self = *state;
    load_ptx(self, ptx);
    enum {
        COUNT = UINT16_MAX + 1
    };
    uint16_t *integers = malloc(COUNT * sizeof *integers);
    float *found = malloc(COUNT * sizeof *found);
    ptx2spv_address in = zeroed_buffer(self, COUNT * sizeof *integers);
    ptx2spv_address out = zeroed_buffer(self, COUNT * sizeof *found);
    for (ptx2spv_channel_type type = PTX2SPV_CHANNEL_UNORM8; type <= PTX2SPV_CHANNEL_SNORM16; type++) {
        bool is_signed = type >= PTX2SPV_CHANNEL_SNORM8;
        bool is_byte = ptx2spv_texel_bytes((ptx2spv_texel_format){type, 1}) == 1;
        int32_t count = is_byte ? UINT8_MAX + 1 : COUNT;
        for (int32_t i = 0; i < count; i++)
            integers[i] = (uint16_t)i;
        assert_ok(self, ptx2spv_copy_to_device(self->device, in, integers, COUNT * sizeof *integers));
        ptx2spv_handle texture = create_texture(
            self, (ptx2spv_texture_description){.address = in, .width = COUNT, .format = {type, 1 + is_byte}});
        assert_ok(self, ptx2spv_launch(kernel_named(self, "widen"), &(ptx2spv_shape){{count / 256, 1, 1}, {256, 1, 1}},
                                       (ptx2spv_argument[]){ARGUMENT(texture), ARGUMENT(out)}, 2));
        assert_ok(self, ptx2spv_copy_to_host(self->device, found, out, COUNT * sizeof *found));
        int32_t most = (count >> is_signed) - 1;
        for (int32_t i = 0; i < count; i++) {
            int32_t value = i <= most ? i : i == most + 1 ? -most : i - count;
            if (found[i] != (float)value / (float)most)
                fail_msg("%d / %d gave %a", value, most, found[i]);
        }
    }
    free(integers);
    free(found);
}

static void refuses_bad_images(void **state)
{
    const fixture *self = *state;
    const struct {
        ptx2spv_image_description description;
        const char *words;
    } cases[] = {
        {{{PTX2SPV_CHANNEL_U8, 3}, 1}, "1, 2 or 4 channels"},
        {{{(ptx2spv_channel_type)12, 1}, 1}, "no channel type"},
        {{words, 0}, "texels on a side"},
        {{words, 1, PTX2SPV_MAX_IMAGE_SIDE + 1}, "texels on a side"},
        {{words, 1, 1, PTX2SPV_MAX_IMAGE_DEPTH + 1}, "slices or layers"},
        {{words, 1, 1, 1, 1}, "has no layers"},
        {{words, 2, 1, .layers = 6, .flags = PTX2SPV_IMAGE_CUBE}, "square"},
        {{words, 7, 4, .levels = 4}, "at most 3 levels"},
        {{words, 1, .flags = 8}, "image flags"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        ptx2spv_image *image;
        assert_fails(self, ptx2spv_image_create(self->device, &cases[i].description, &image), USAGE, cases[i].words);
        assert_null(image);
    }
}

static void refuses_bad_textures_and_copies(void **state)
{
    const fixture *self = *state;
    ptx2spv_image *image = create_image(self, (ptx2spv_image_description){words, 2, 2});
    ptx2spv_address memory = zeroed_buffer(self, 16);
    const struct {
        ptx2spv_texture_description description;
        const char *words;
    } cases[] = {
        {{image, .first_level = 1}, "last level is 0"},
        {{image, .layer_count = 2}, "last layer is 0"},
        {{image, .format = {PTX2SPV_CHANNEL_U8, 1}}, "and the image's 4"},
        {{image, .flags = PTX2SPV_TEXTURE_LINEAR_FILTER}, "integers cannot be filtered"},
        {{image, .address_modes = {4}}, "no address mode"},
        {{.address = memory + 2, .width = 1, .format = words}, "multiples of"},
        {{.address = memory, .width = 5, .format = words}, "pass the end"},
        {{.address = memory, .width = 2, .height = 2, .row_pitch = 4, .format = words}, "does not suit"},
    };
    ptx2spv_handle handle;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_fails(self, ptx2spv_texture_create(self->device, &cases[i].description, &handle), USAGE, cases[i].words);
    assert_fails(self, ptx2spv_surface_create(image, 0, &handle), USAGE, "PTX2SPV_IMAGE_SURFACE");
    const ptx2spv_place whole = {image};
    const ptx2spv_place buffer = {.address = memory + 4};
    assert_fails(self, ptx2spv_copy_box(self->device, &whole, &buffer, (size_t[]){6, 1, 1}), USAGE, "whole texels");
    assert_fails(self, ptx2spv_copy_box(self->device, &whole, &buffer, (size_t[]){4, 3, 1}), USAGE, "has 2 in y");
    assert_fails(self, ptx2spv_copy_box(self->device, &buffer, &whole, (size_t[]){8, 2, 1}), USAGE,
                 "end of an allocation");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_BOTH(copies_boxes),
        ON_BOTH(views_part_of_an_image),
        ON_BOTH(sees_later_writes),
        ON_VULKAN(has_images_wider_than_the_device),
        ON_VULKAN(rounds_every_fraction_as_a_division),
        ON_VULKAN(refuses_bad_images),
        ON_BOTH(refuses_bad_textures_and_copies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
