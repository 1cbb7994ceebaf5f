/* Modules that a released ptx2spv made still load, and give the right values. format1/kernels.ptx says what each does.
 * With the argument "gfx1100" the device is the virtual Radeon, which has no images but can run that target's module.
 */
#include "../runtime/fixture.h"
#include "format1/warps.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_FILE_BYTES = 1 << 16,
    WARP_SIZE = 32
};

/* A NUL follows the bytes. The caller frees them. */
static char *read_stored(const char *name, const char *extension, size_t *size)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s.%s", STORED_DIRECTORY, name, extension);
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    char *bytes = calloc(MAX_FILE_BYTES + 1, 1);
    *size = fread(bytes, 1, MAX_FILE_BYTES, file);
    assert_true(feof(file));
    fclose(file);
    return bytes;
}

static ptx2spv_kernel *load_stored(fixture *self, const char *name)
{
    size_t size;
    char *json = read_stored(name, "json", &size);
    char *spirv = read_stored(name, "spv", &size);
    assert_ok(self, ptx2spv_module_load_spirv(self->device, spirv, size, json, &self->module));
    free(spirv);
    free(json);
    return kernel_named(self, NULL);
}

/* For a kernel whose one parameter is where it writes. */
static void run_into(const fixture *self, ptx2spv_kernel *kernel, ptx2spv_shape shape, void *results, size_t size)
{
    ptx2spv_address out = zeroed_buffer(self, size);
    assert_ok(self, ptx2spv_launch(kernel, &shape, (ptx2spv_argument[]){ARGUMENT(out)}, 1));
    assert_ok(self, ptx2spv_copy_to_host(self->device, results, out, size));
}

static void plain(void **state)
{
    fixture *self = *state;
    float results[3 * 5];
    uint8_t bias = 200;
    ptx2spv_address out = zeroed_buffer(self, sizeof results);
    float scale = 0.25F;
    const ptx2spv_argument arguments[] = {ARGUMENT(bias), ARGUMENT(out), ARGUMENT(scale)};
    ptx2spv_kernel *kernel = load_stored(self, "plain");
    assert_string_equal(ptx2spv_kernel_parameter_name(kernel, 2), "scale");
    assert_string_equal(ptx2spv_kernel_parameter_type(kernel, 2), "f32");
    assert_ok(self, ptx2spv_launch(kernel, &(ptx2spv_shape){{3, 1, 1}, {5, 1, 1}}, arguments, 3));
    assert_ok(self, ptx2spv_copy_to_host(self->device, results, out, sizeof results));
    for (unsigned i = 0; i < 3 * 5; i++)
        assert_float_equal(results[i], (float)i * scale + 203, 0);
}

static void variables(void **state)
{
    fixture *self = *state;
    ptx2spv_kernel *kernel = load_stored(self, "variables");
    ptx2spv_address total;
    ptx2spv_address addends;
    assert_ok(self, ptx2spv_launch(kernel, &(ptx2spv_shape){{1, 1, 1}, {4, 1, 1}}, NULL, 0));
    assert_ok(self, ptx2spv_module_find_variable(self->module, "total", &total, NULL));
    assert_int_equal(word_at(self, total), 2 + 3 + 5 + 7 + 4 * 200);
    assert_ok(self, ptx2spv_module_find_variable(self->module, "addends", &addends, NULL));
    assert_ok(self, ptx2spv_copy_to_device(self->device, addends, (uint32_t[]){0, 1000}, 2 * sizeof(uint32_t)));
    assert_ok(self, ptx2spv_launch(kernel, &one_thread, NULL, 0));
    assert_int_equal(word_at(self, total), 817 + 2 + 1000);
}

static void check_warps(const fixture *self, ptx2spv_kernel *kernel)
{
    static const uint32_t ballots[] = {0x49249249, 0x92492492};
    uint32_t results[2 * WARP_SIZE][2];
    run_into(self, kernel, (ptx2spv_shape){{1, 1, 1}, {2 * WARP_SIZE, 1, 1}}, results, sizeof results);
    for (unsigned i = 0; i < 2 * WARP_SIZE; i++) {
        assert_int_equal(results[i][0], i ^ (WARP_SIZE - 1));
        assert_int_equal(results[i][1], ballots[i / WARP_SIZE]);
    }
}

static void warps(void **state)
{
    check_warps(*state, load_stored(*state, "warps"));
}

static void warps_for_gfx1100(void **state)
{
    check_warps(*state, load_stored(*state, "gfx1100/warps"));
}

static void c_header(void **state)
{
    fixture *self = *state;
    assert_ok(self, ptx2spv_module_load_spirv(self->device, warps_spirv, sizeof warps_spirv, warps_reflection,
                                              &self->module));
    ptx2spv_kernel *kernel = kernel_named(self, "warps");
    assert_int_equal(ptx2spv_kernel_parameter_offset(kernel, 0), warps_offset_0);
    assert_int_equal(ptx2spv_kernel_parameter_size(kernel, 0), warps_size_0);
    check_warps(self, kernel);
    assert_fails(self, ptx2spv_kernel_prepare(kernel, &one_thread), USAGE, "needs a block of 64,1,1");
}

static ptx2spv_status run_services(const fixture *self, uint32_t number)
{
    assert_ok(self, ptx2spv_launch(kernel_named(self, NULL), &one_thread, (ptx2spv_argument[]){ARGUMENT(number)}, 1));
    return ptx2spv_wait(self->device);
}

static void services(void **state)
{
    fixture *self = *state;
    load_stored(self, "services");
    assert_ok(self, run_services(self, 42));
    assert_ok(self, run_services(self, 43));
    assert_string_equal(self->printed, "42 ok\n43 ok\n");
    assert_fails(self, run_services(self, 1), KERNEL, "the assertion `ok` at f.cu:12");
    assert_int_equal(ptx2spv_device_failure(self->device), PTX2SPV_FAILURE_ASSERTION);
    assert_fails(self, run_services(self, 2), KERNEL, "line 87");
    assert_int_equal(ptx2spv_device_failure(self->device), PTX2SPV_FAILURE_TRAP);
}

static void check_images(fixture *self, uint32_t flags)
{
    float texels[4] = {0, 8, 24, 56};
    const size_t size[3] = {sizeof texels, 1, 1};
    ptx2spv_image_description row = {{PTX2SPV_CHANNEL_F32, 1}, .width = 4, .flags = flags | PTX2SPV_IMAGE_SURFACE};
    ptx2spv_place host = {.host = texels};
    ptx2spv_place from = {0};
    ptx2spv_place to = {0};
    assert_ok(self, ptx2spv_image_create(self->device, &row, &from.image));
    assert_ok(self, ptx2spv_image_create(self->device, &row, &to.image));
    assert_ok(self, ptx2spv_copy_box(self->device, &from, &host, size));
    ptx2spv_texture_description sampling = {from.image, .flags = PTX2SPV_TEXTURE_LINEAR_FILTER};
    ptx2spv_handle texture;
    ptx2spv_handle surface;
    assert_ok(self, ptx2spv_texture_create(self->device, &sampling, &texture));
    assert_ok(self, ptx2spv_surface_create(to.image, 0, &surface));
    const ptx2spv_argument arguments[] = {ARGUMENT(texture), ARGUMENT(surface)};
    assert_ok(self, ptx2spv_launch(load_stored(self, "images"), &(ptx2spv_shape){{1, 1, 1}, {4, 1, 1}}, arguments, 2));
    assert_ok(self, ptx2spv_copy_box(self->device, &host, &to, size));
    assert_memory_equal(texels, ((float[]){4, 16, 40, 56}), sizeof texels);
}

static void images(void **state)
{
    check_images(*state, 0);
}

static void images_in_memory(void **state)
{
    check_images(*state, PTX2SPV_IMAGE_IN_MEMORY);
}

static void large_parameters(void **state)
{
    fixture *self = *state;
    ptx2spv_kernel *kernel = load_stored(self, "large_parameters");
    uint32_t words[100] = {[0] = 11, [99] = 22};
    uint32_t results[4];
    ptx2spv_address out = zeroed_buffer(self, sizeof results);
    uint32_t previous_launch = 0;
    for (; words[0] < 13; words[0]++) {
        assert_ok(self, ptx2spv_launch(kernel, &one_thread, (ptx2spv_argument[]){ARGUMENT(words), ARGUMENT(out)}, 2));
        assert_ok(self, ptx2spv_copy_to_host(self->device, results, out, sizeof results));
        assert_int_equal(results[0], words[0]);
        assert_int_equal(results[1], 22);
        assert_true(results[2] > previous_launch);
        previous_launch = results[2];
    }
}

static void dynamic_shared(void **state)
{
    fixture *self = *state;
    uint32_t results[48];
    ptx2spv_shape shape = {{1, 1, 1}, {48, 1, 1}, sizeof results};
    run_into(self, load_stored(self, "dynamic_shared"), shape, results, sizeof results);
    for (unsigned i = 0; i < 48; i++)
        assert_int_equal(results[i], 47 - i + sizeof results);
}

static void large_shared(void **state)
{
    fixture *self = *state;
    uint32_t results[3 * 4];
    run_into(self, load_stored(self, "large_shared"), (ptx2spv_shape){{3, 1, 1}, {4, 1, 1}}, results, sizeof results);
    for (unsigned i = 0; i < 3 * 4; i++)
        assert_int_equal(results[i], i ^ 1);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest everywhere[] = {
        ON_VULKAN(plain),    ON_VULKAN(variables),        ON_VULKAN(warps),          ON_VULKAN(c_header),
        ON_VULKAN(services), ON_VULKAN(large_parameters), ON_VULKAN(dynamic_shared), ON_VULKAN(large_shared),
    };
    const struct CMUnitTest with_images[] = {ON_VULKAN(images), ON_VULKAN(images_in_memory)};
    const struct CMUnitTest on_gfx1100[] = {ON_VULKAN(warps_for_gfx1100)};
    int failures = cmocka_run_group_tests(everywhere, NULL, NULL);
    if (argc > 1 && strcmp(argv[1], "gfx1100") == 0)
        return failures + cmocka_run_group_tests(on_gfx1100, NULL, NULL);
    return failures + cmocka_run_group_tests(with_images, NULL, NULL);
}
