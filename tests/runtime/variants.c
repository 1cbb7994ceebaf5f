/* usage: test-runtime-variants [hip]
 * Launches share a translation unless the kernel depends on what differs between them. Each kernel here is recursive,
 * which gives one remark for each translation that is used, on any target. */
#include "fixture.h"

#define RECURSION                                                               \
    ".func down(.reg .b32 %n) { .reg .pred %p; setp.eq.u32 %p, %n, 0; @%p ret;" \
    "  sub.u32 %n, %n, 1; call down, (%n); ret; }\n"
#define START " .reg .b32 %r, %size; .reg .b64 %out; ld.param.u64 %out, [out]; mov.u32 %r, %tid.x; call down, (%r);\n"

/* Each stores the size of its dynamic shared memory, the second by way of the last word of that. */
static const char ptx[] =
    PTX_HEADER RECURSION ".extern .shared .align 4 .b8 words[];\n"
                         ".visible .entry unshared(.param .u64 out) {" START
                         "  mov.u32 %size, %dynamic_smem_size; st.global.u32 [%out], %size; ret; }\n"
                         ".visible .entry sharing(.param .u64 out) {" START
                         "  mov.u32 %size, %dynamic_smem_size; mov.u32 %r, words; add.u32 %r, %r, %size;\n"
                         "  st.volatile.shared.u32 [%r+-4], %size; ld.volatile.shared.u32 %size, [%r+-4];\n"
                         "  st.global.u32 [%out], %size; ret; }\n";

static void count_translation(void *count, ptx2spv_message_kind kind, const char *message, size_t size)
{
    (void)kind, (void)size;
    *(unsigned *)count += strstr(message, "dispatch loop") != NULL;
}

static unsigned translations;

static ptx2spv_kernel *load(fixture *self, const char *name)
{
    ptx2spv_options *options;
    load_ptx(self, ptx);
    assert_ok(self, ptx2spv_options_create(self->context, &options));
    assert_ok(self, ptx2spv_options_set(options, PTX2SPV_OPTION_REMARKS, 1));
    /* With a larger stack, lavapipe gets all shared memory in global. */
    assert_ok(self, ptx2spv_options_set(options, PTX2SPV_OPTION_STACK_BYTES, 256));
    assert_ok(self, ptx2spv_module_set_options(self->module, options));
    ptx2spv_options_destroy(options);
    translations = 0;
    ptx2spv_context_set_message_handler(self->context, count_translation, &translations);
    return kernel_named(self, name);
}

static void launch_with(const fixture *self, ptx2spv_kernel *kernel, uint32_t shared_bytes)
{
    ptx2spv_address out = zeroed_buffer(self, sizeof shared_bytes);
    const ptx2spv_shape shape = {{1, 1, 1}, {1, 1, 1}, shared_bytes};
    assert_ok(self, ptx2spv_launch(kernel, &shape, &(ptx2spv_argument)ARGUMENT(out), 1));
    assert_int_equal(word_at(self, out), shared_bytes);
}

static void without_shared_memory_there_is_one(void **state)
{
    ptx2spv_kernel *kernel = load(*state, "unshared");
    static const uint32_t sizes[] = {100000, 0, 4, 200000, 1024};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        launch_with(*state, kernel, sizes[i]);
    assert_int_equal(translations, 1);
}

static void another_is_made_only_past_the_limit(void **state)
{
    fixture *self = *state;
    ptx2spv_kernel *kernel = load(self, "sharing");
    uint64_t limit;
    assert_ok(self, ptx2spv_device_get(self->device, PTX2SPV_PROPERTY_SHARED_BYTES, &limit));
    launch_with(self, kernel, 4);
    launch_with(self, kernel, (uint32_t)limit / 2);
    assert_int_equal(translations, 1);
    launch_with(self, kernel, (uint32_t)limit + 4);
    launch_with(self, kernel, 2 * (uint32_t)limit);
    launch_with(self, kernel, (uint32_t)limit);
    launch_with(self, kernel, 8);
    assert_int_equal(translations, 2);
}

/* The first translation only tells where the limit is, and is made again when a launch needs it. */
static void the_large_launch_may_come_first(void **state)
{
    ptx2spv_kernel *kernel = load(*state, "sharing");
    launch_with(*state, kernel, 200000);
    launch_with(*state, kernel, 100000);
    assert_int_equal(translations, 1);
    launch_with(*state, kernel, 4);
    launch_with(*state, kernel, 8);
    assert_int_equal(translations, 2);
}

int main(int count, char **arguments)
{
    CMFixtureFunction open = count > 1 && strcmp(arguments[1], "hip") == 0 ? open_hip : open_vulkan;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(without_shared_memory_there_is_one, open, close_fixture),
        cmocka_unit_test_setup_teardown(another_is_made_only_past_the_limit, open, close_fixture),
        cmocka_unit_test_setup_teardown(the_large_launch_may_come_first, open, close_fixture),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
