/* A named AMD target agrees with what RADV reports for that processor.
 *
 * With "compile-only", RADV stands for each processor of processors.def in turn, with no hardware. Otherwise the
 * argument names the processor that the first Vulkan device is. Only such a device, which runs the probes, can confirm
 * the arithmetic, the clock and the layout of matrices. */
#define _POSIX_C_SOURCE 200809L
#include "compiler/compile.h"

#include <ptx2spv/runtime.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

typedef struct processor_names {
    const char *name;
    const char *radv_name;
} processor_names;

static processor_names processors[] = {
#define PROCESSOR(name, radv_name, ...) {name, radv_name},
#include "target/processors.def"
#undef PROCESSOR
};

static target read_device(void)
{
    ptx2spv_context *context = ptx2spv_context_create();
    ptx2spv_device *device = NULL;
    ptx2spv_options options = default_options(context);
    if (ptx2spv_device_open(context, PTX2SPV_BACKEND_VULKAN, 0, &device) ||
        ptx2spv_options_set_device(&options, device))
        fail_msg("%s", ptx2spv_context_error(context));
    ptx2spv_device_destroy(device);
    ptx2spv_context_destroy(context);
    return options.target;
}

/* A module for the name must load on the device and be right there. So the name may promise less, but never more. */
static void compare(const target *named, const target *device)
{
    for (feature which = 0; which < FEATURE_COUNT; which++) {
        if (target_has(named, which) && !target_has(device, which))
            fail_msg("%s lacks %s", device->name, feature_table[which].name);
    }
    assert_int_equal(device->quirks & ~named->quirks, 0);
    assert_true(target_has_quirk(device, QUIRK_NARROW_PHIS));
    assert_int_equal(named->capabilities, device->capabilities);
    assert_int_equal(named->min_subgroup_size, device->min_subgroup_size);
    assert_int_equal(named->max_subgroup_size, device->max_subgroup_size);
    assert_int_equal(named->max_shared_bytes, device->max_shared_bytes);
    assert_int_equal(named->max_nesting, device->max_nesting);
    assert_in_range(named->max_push_constant_bytes, 1, device->max_push_constant_bytes);
    assert_in_range(named->vulkan_minor, 2, device->vulkan_minor);
    assert_int_equal(device->tied_denormals & ~named->tied_denormals, 0);
    assert_int_equal(device->tied_roundings & ~named->tied_roundings, 0);
    for (float_width width = 0; width < FLOAT_WIDTH_COUNT; width++) {
        const float_traits *own = &named->floats[width];
        const float_traits *reported = &device->floats[width];
        assert_int_equal(own->fuses_fma, reported->fuses_fma);
        assert_int_equal(own->keeps_denormals, reported->keeps_denormals);
        assert_int_equal(own->trusted_functions, reported->trusted_functions);
        assert_int_equal(own->flushes_on_request, reported->flushes_on_request);
    }
    if (named->coopmats.side)
        assert_memory_equal(&named->coopmats, &device->coopmats, sizeof named->coopmats);
}

static void agrees_without_hardware(void **state)
{
    const processor_names *row = *state;
    if (!*row->radv_name) {
        print_message("skipped: RADV does not drive %s\n", row->name);
        skip();
    }
    setenv("RADV_FORCE_FAMILY", row->radv_name, 1);
    target named;
    assert_true(target_find(row->name, &named));
    target device = read_device();
    assert_string_equal(target_radv_processor(device.name)->name, row->name);
    compare(&named, &device);
}

static void agrees_with_the_probes(void **state)
{
    target named;
    assert_true(target_find(*state, &named));
    named.features &= ~STORAGE_IMAGE_FEATURES; /* The virtual Radeon has no images. */
    target device = read_device();
    compare(&named, &device);
    /* On gfx9 the rate depends on the board, so the name gives only the default of a specialization constant. */
    if (named.min_subgroup_size == WARP_SIZE)
        assert_int_equal(named.clock.period, device.clock.period);
}

int main(int count, char **arguments)
{
    if (count != 2)
        return 2;
    if (strcmp(arguments[1], "compile-only") != 0) {
        const struct CMUnitTest tests[] = {cmocka_unit_test_prestate(agrees_with_the_probes, arguments[1])};
        return cmocka_run_group_tests(tests, NULL, NULL);
    }
    struct CMUnitTest tests[COUNT_OF(processors)];
    for (size_t i = 0; i < COUNT_OF(processors); i++)
        tests[i] = (struct CMUnitTest){processors[i].name, agrees_without_hardware, .initial_state = &processors[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
