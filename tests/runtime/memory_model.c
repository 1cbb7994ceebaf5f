/* The optional features of Vulkan's memory model: each is used where the device has it, and done without elsewhere. */
#define _POSIX_C_SOURCE 200809L
#include "fixture.h"
#include "runtime/vulkan/state.h"
#include "spirv/words.h"

#include <stdlib.h>

#define KERNEL(name, fence)                                                                                        \
    ".entry " name "(.param .u64 out) { .reg .u64 %a; .reg .u32 %t; ld.param.u64 %a, [out]; mov.u32 %t, %tid.x;\n" \
    "  st.global.u32 [%a], %t; bar.sync 0; " fence " st.relaxed.gpu.global.u32 [%a + 4], 1; }\n"

static const char ptx[] = PTX_HEADER KERNEL("publishes", "fence.acq_rel.gpu;") KERNEL("keeps", "fence.acq_rel.cta;");

static SpvScope scope_of_first_barrier(const uint32_t *words, size_t count)
{
    enum {
        HEADER_WORDS = 5
    };
    const uint32_t *barrier = words + HEADER_WORDS;
    while ((*barrier & SpvOpCodeMask) != SpvOpControlBarrier) {
        barrier += *barrier >> SpvWordCountShift;
        assert_true(barrier < words + count);
    }
    const uint32_t *constant = words + HEADER_WORDS;
    while ((*constant & SpvOpCodeMask) != SpvOpConstant || constant[2] != barrier[2])
        constant += *constant >> SpvWordCountShift;
    return constant[3];
}

/* For the named target, or with none for the fixture's device. */
static SpvScope barrier_scope(const fixture *self, const char *kernel_name, const char *target_name)
{
    ptx2spv_options *options;
    ptx2spv_translation *translation;
    size_t kernel;
    const void *spirv;
    size_t size;
    assert_ok(self, ptx2spv_options_create(self->context, &options));
    assert_ok(self, target_name ? ptx2spv_options_set_target(options, target_name)
                                : ptx2spv_options_set_device(options, self->device));
    assert_ok(self, ptx2spv_program_find_kernel(self->program, kernel_name, &kernel));
    assert_ok(self, ptx2spv_translate(self->program, kernel, options, &translation));
    assert_ok(self, ptx2spv_translation_output(translation, PTX2SPV_OUTPUT_SPIRV, &spirv, &size));
    SpvScope scope = scope_of_first_barrier(spirv, size / sizeof(uint32_t));
    ptx2spv_translation_destroy(translation);
    ptx2spv_options_destroy(options);
    return scope;
}

static bool is_radeon(const fixture *self)
{
    return strstr(ptx2spv_device_name(self->device), "Radeon");
}

static void reopen_without(void **state, const char *feature_name)
{
    close_fixture(state);
    setenv("PTX2SPV_HIDE_FEATURES", feature_name, true);
    open_vulkan(state);
    unsetenv("PTX2SPV_HIDE_FEATURES");
}

static void a_barrier_is_widened_only_where_a_fence_cannot_pass_writes_on(void **state)
{
    load_ptx(*state, ptx);
    assert_int_equal(barrier_scope(*state, "publishes", "vulkan1.2"), SpvScopeQueueFamily);
    assert_int_equal(barrier_scope(*state, "keeps", "vulkan1.2"), SpvScopeWorkgroup);
    assert_int_equal(barrier_scope(*state, "publishes", "gfx1100"), SpvScopeQueueFamily);
    assert_int_equal(barrier_scope(*state, "keeps", "gfx1100"), SpvScopeWorkgroup);
    assert_int_equal(barrier_scope(*state, "publishes", NULL),
                     is_radeon(*state) ? SpvScopeQueueFamily : SpvScopeWorkgroup);
    reopen_without(state, "vulkanMemoryModelAvailabilityVisibilityChains");
    load_ptx(*state, ptx);
    assert_int_equal(barrier_scope(*state, "publishes", NULL), SpvScopeQueueFamily);
}

static buffer_kind kind_of_pinned(fixture *self)
{
    void *host;
    ptx2spv_address address;
    load_ptx(self, common_ptx);
    assert_ok(self, ptx2spv_allocate_host(self->device, sizeof(uint32_t), &host, &address));
    *(uint32_t *)host = 5;
    assert_ok(self, launch_mix(ptx2spv_device_stream(self->device), kernel_named(self, "mix"), address, 1));
    assert_ok(self, ptx2spv_wait(self->device));
    assert_int_equal(*(uint32_t *)host, mixed(5, 1));
    return buffer_of(device_first_piece(self->device, address, sizeof(uint32_t)))->kind;
}

static void pinned_memory_is_coherent_where_the_device_has_that(void **state)
{
    assert_int_equal(kind_of_pinned(*state), is_radeon(*state) ? BUFFER_COHERENT : BUFFER_HOST);
    reopen_without(state, "deviceCoherentMemory");
    assert_int_equal(kind_of_pinned(*state), BUFFER_HOST);
}

static void unified_pinned_memory_is_coherent_too(void **state)
{
    fixture *self = *state;
    assert_ok(self, ptx2spv_device_unify_addresses(self->device));
    assert_int_equal(kind_of_pinned(self) == BUFFER_COHERENT, is_radeon(self));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_VULKAN(a_barrier_is_widened_only_where_a_fence_cannot_pass_writes_on),
        ON_VULKAN(pinned_memory_is_coherent_where_the_device_has_that),
        ON_VULKAN(unified_pinned_memory_is_coherent_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
