/* RADV with no hardware compiles a kernel and shows the result, but refuses to run it. */
#include "fixture.h"

static const char ptx[] = PTX_HEADER
    ".visible .entry square(.param .u64 data) {\n"
    "  .reg .f32 %f; .reg .b32 %r; .reg .b64 %at; ld.param.u64 %at, [data]; mov.u32 %r, %tid.x;\n"
    "  mad.wide.u32 %at, %r, 4, %at; ld.global.f32 %f, [%at]; fma.rn.f32 %f, %f, %f, %f; st.global.f32 [%at], %f; }\n";

static const ptx2spv_shape shape = {{1, 1, 1}, {64, 1, 1}};

static void shows_statistics_and_assembly(void **state)
{
    fixture *self = *state;
    load_ptx(self, ptx);
    const ptx2spv_inspection *inspection;
    assert_ok(self, ptx2spv_kernel_inspect(kernel_named(self, NULL), &shape, &inspection));
    double instructions = 0;
    for (size_t i = 0; i < inspection->statistic_count; i++) {
        if (strcmp(inspection->statistics[i].name, "Instructions") == 0)
            instructions = inspection->statistics[i].value;
    }
    assert_in_range((unsigned)instructions, 4, 30);
    assert_in_range(inspection->subgroup_size, 32, 64);
    assert_non_null(strstr(inspection->assembly, "v_fma"));
}

static void does_not_pretend_to_run(void **state)
{
    fixture *self = *state;
    load_ptx(self, ptx);
    ptx2spv_address data = 0;
    assert_fails(self, ptx2spv_launch(kernel_named(self, NULL), &shape, (ptx2spv_argument[]){ARGUMENT(data)}, 1),
                 DEVICE, "can only compile");
}

/* A probe that never ran would say that nothing fuses. */
static void knows_the_processor_without_running(void **state)
{
    fixture *self = *state;
    const char *description;
    assert_ok(self, ptx2spv_device_describe(self->device, &description));
    assert_non_null(strstr(description, "it can only compile"));
    assert_non_null(strstr(description, "f32: fuses fma, keeps denormals"));
    assert_non_null(strstr(description, "matrices: the device's own"));
}

/* A RADV with no GPU reports no compute units, except on Mesa's shim. */
static void a_cooperative_launch_needs_a_count_of_processors(void **state)
{
    fixture *self = *state;
    load_ptx(self, ptx);
    uint64_t processors;
    uint64_t blocks;
    assert_ok(self, ptx2spv_device_get(self->device, PTX2SPV_PROPERTY_PROCESSORS, &processors));
    ptx2spv_status status = ptx2spv_kernel_max_cooperative_blocks(kernel_named(self, NULL), &shape, &blocks);
    if (processors)
        assert_true(status == PTX2SPV_OK && blocks >= processors);
    else
        assert_fails(self, status, MISSING_FEATURE, "does not say how many blocks run at once");
}

int main(void)
{
    const struct CMUnitTest tests[] = {ON_VULKAN(shows_statistics_and_assembly), ON_VULKAN(does_not_pretend_to_run),
                                       ON_VULKAN(knows_the_processor_without_running),
                                       ON_VULKAN(a_cooperative_launch_needs_a_count_of_processors)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
