/* The float controls that a module declares, on devices that tie widths together or lack a type. No driver here reports
 * most of those, so their properties are made up. */
#include "runtime/vulkan/state.h"
#include "spirv/validate.h"
#include "spirv/words.h"
#include "tests/harness/launch.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum {
    F16 = WIDTH_BIT(FLOAT_16),
    F32 = WIDTH_BIT(FLOAT_32),
    F64 = WIDTH_BIT(FLOAT_64)
};

#define UNTIED VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL
#define ENDS_TIED VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_32_BIT_ONLY
#define ALL_TIED VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE
#define HAS(which) FEATURE_BIT(FEATURE_##which)
#define ALL_OF_F64 (HAS(FLOAT64) | HAS(DENORM_PRESERVE64) | HAS(NAN_PRESERVE64) | HAS(ROUND_NEAREST64))

static const char source[] =
    ".version 7.0\n.target sm_75\n.address_size 64\n"
    ".visible .entry single(.param .u64 p) { .reg .b64 %a; .reg .f32 %x; ld.param.u64 %a, [p];\n"
    "  ld.global.f32 %x, [%a]; add.f32 %x, %x, %x; st.global.f32 [%a], %x; }\n"
    ".visible .entry wide(.param .u64 p) { .reg .b64 %a; .reg .f64 %x; ld.param.u64 %a, [p];\n"
    "  ld.global.f64 %x, [%a]; add.f64 %x, %x, %x; st.global.f64 [%a], %x; }\n";

static const struct trial {
    const char *kernel;
    feature_set lacking;
    VkShaderFloatControlsIndependence independence;
    width_set rounded;   /* The widths that must have RoundingModeRTE, */
    width_set preserved; /* and DenormPreserve in a module for the device. */
} trials[] = {
    {"single", 0, UNTIED, F32, F32},
    {"single", 0, ENDS_TIED, F32, F32},
    {"single", 0, ALL_TIED, F16 | F32 | F64, F16 | F32 | F64},
    {"single", ALL_OF_F64, ALL_TIED, F16 | F32, F16 | F32},
    {"single", HAS(DENORM_PRESERVE16), ALL_TIED, F16 | F32 | F64, 0},
    {"wide", 0, UNTIED, F64, F64},
    {"wide", 0, ENDS_TIED, F16 | F64, F16 | F64},
    {"wide", HAS(FLOAT16) | HAS(DENORM_PRESERVE16) | HAS(ROUND_NEAREST16), ENDS_TIED, F64, F64},
};

static target make_device(const struct trial *trial)
{
    static vulkan_device gpu;
    gpu.properties.core.limits.maxPushConstantsSize = 128;
    gpu.properties.core12.denormBehaviorIndependence = trial->independence;
    gpu.properties.core12.roundingModeIndependence = trial->independence;
    target device;
    vulkan_fill_target(&gpu, (FEATURE_BIT(FEATURE_COUNT) - 1) & ~trial->lacking, &device);
    return device;
}

static width_set widths_with(const u32_array *spirv, SpvExecutionMode mode)
{
    width_set widths = 0;
    for (uint32_t at = SPIRV_HEADER_WORDS; at < spirv->count; at += spirv->items[at] >> SpvWordCountShift) {
        const uint32_t *words = &spirv->items[at];
        if ((*words & SpvOpCodeMask) != SpvOpExecutionMode || words[2] != mode)
            continue;
        assert_false(widths & words[3] / 16);
        widths |= words[3] / 16;
    }
    return widths;
}

/* With no device, the module is a portable one. */
static u32_array translate(const ptx2spv_program *program, const char *name, const target *device)
{
    ptx2spv_context *context = program->context;
    ptx2spv_options options = default_options(context);
    if (device)
        options.target = *device;
    size_t kernel;
    assert_int_equal(ptx2spv_program_find_kernel(program, name, &kernel), PTX2SPV_OK);
    compilation *job = compile_lift(context->arena, program, kernel, &options);
    compile_lower(job);
    compile_emit(job);
    return job->spirv;
}

static void run_trials(void *program)
{
    ptx2spv_context *context = program_context(program);
    for (const struct trial *trial = trials; trial < trials + COUNT_OF(trials); trial++) {
        target device = make_device(trial);
        u32_array own = translate(program, trial->kernel, &device);
        width_set used = strcmp(trial->kernel, "single") == 0 ? F32 : F64;
        assert_int_equal(widths_with(&own, SpvExecutionModeSignedZeroInfNanPreserve), used);
        assert_int_equal(widths_with(&own, SpvExecutionModeRoundingModeRTE), trial->rounded);
        assert_int_equal(widths_with(&own, SpvExecutionModeDenormPreserve), trial->preserved);

        u32_array stored = translate(program, trial->kernel, NULL);
        assert_int_equal(widths_with(&stored, SpvExecutionModeRoundingModeRTE), used);
        u32_array loaded = vulkan_complete_float_modes(context->arena, &device, &stored);
        spirv_validate(context, loaded.items, loaded.count, device.vulkan_minor);
        assert_int_equal(widths_with(&loaded, SpvExecutionModeRoundingModeRTE), trial->rounded);
        assert_int_equal(widths_with(&loaded, SpvExecutionModeDenormPreserve),
                         trial->preserved ? widths_of_features(device.features) : 0);
    }
}

static void tied_widths_get_the_same_modes(void **state)
{
    (void)state;
    ptx2spv_context *context = ptx2spv_context_create();
    ptx2spv_program *program;
    assert_int_equal(create_program(context, "test.ptx", source, &program), PTX2SPV_OK);
    if (context_try(context, run_trials, program))
        fail_msg("%s", ptx2spv_context_error(context));
    ptx2spv_program_destroy(program);
    ptx2spv_context_destroy(context);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(tied_widths_get_the_same_modes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
