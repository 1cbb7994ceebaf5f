/* Launches through the API: their checks, their order, module variables, and what a wait reports. */
#include "fixture.h"

static const char ptx[] = PTX_HEADER /* Lines 1 to 3. */
    ".visible .entry fails() { trap; }\n"
    ".visible .entry spared(.param .u32 doomed) {\n"
    "  .reg .pred %p; .reg .b32 %r; ld.param.u32 %r, [doomed]; setp.ne.u32 %p, %r, 0; @%p trap; ret; }\n"
    ".visible .entry exact() .reqntid 4, 2 { ret; }\n"
    ".visible .entry bounded() .maxntid 8, 8 { ret; }\n"
    ".global .u32 state[2] = {7, 5};\n"
    ".global .u64 pointer = generic(state) + 4;\n"
    ".visible .entry step(.param .align 4 .b8 large[5000]) {\n"
    "  .reg .b32 %r, %term; .reg .b64 %at; ld.global.u64 %at, [pointer]; ld.param.u32 %term, [large+4996];\n"
    "  ld.u32 %r, [%at]; mad.lo.u32 %r, %r, 3, %term; st.u32 [%at], %r; ret; }\n"
    ".extern .func (.param .b32 count) vprintf(.param .b64 format, .param .b64 arguments);\n"
    ".global .b8 greeting[4] = {104, 105, 10, 0};\n"
    ".visible .entry greets() {\n"
    "  .reg .b64 %text; .param .b64 format, arguments; .param .b32 count; cvta.global.u64 %text, greeting;\n"
    "  st.param.b64 [format], %text; st.param.b64 [arguments], 0; call (count), vprintf, (format, arguments); ret; }\n";

static void shapes_are_checked_as_cuda_does(void **state)
{
    static const struct {
        const char *kernel;
        ptx2spv_shape shape;
        const char *refusal;
    } cases[] = {
        {"fails", {{0, 1, 1}, {1, 1, 1}}, "grid's size in x must be from 1"},
        {"fails", {{1U << 31, 1, 1}, {1, 1, 1}}, "grid's size in x"},
        {"fails", {{1, 65536, 1}, {1, 1, 1}}, "grid's size in y"},
        {"fails", {{1, 1, 1}, {1, 0, 1}}, "block's size in y"},
        {"fails", {{1, 1, 1}, {1, 1, 65}}, "block's size in z"},
        {"fails", {{1, 1, 1}, {33, 32, 1}}, "at most 1024 threads, not 1056"},
        {"fails", {{1, 1, 1}, {1, 1, 1}, 1 << 20}, "dynamic shared memory"},
        {"exact", {{1, 1, 1}, {8, 1, 1}}, "needs a block of 4,2,1 (its .reqntid)"},
        {"exact", {{1, 1, 1}, {4, 2, 1}}},
        {"bounded", {{1, 1, 1}, {65, 1, 1}}, "at most 64 threads (its .maxntid)"},
        {"bounded", {{1, 1, 1}, {64, 1, 1}}},
    };
    fixture *self = *state;
    load_ptx(self, ptx);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        ptx2spv_status status = ptx2spv_launch(kernel_named(self, cases[i].kernel), &cases[i].shape, NULL, 0);
        if (cases[i].refusal)
            assert_fails(self, status, USAGE, cases[i].refusal);
        else
            assert_ok(self, status);
    }
    assert_ok(self, ptx2spv_wait(self->device));
}

static void names_and_arguments_are_checked(void **state)
{
    fixture *self = *state;
    load_ptx(self, ptx);
    ptx2spv_kernel *kernel = kernel_named(self, "spared");
    uint64_t wide = 0;
    ptx2spv_address address;
    assert_fails(self, ptx2spv_launch(kernel, &one_thread, NULL, 0), USAGE, "takes 1 argument, not 0");
    assert_fails(self, ptx2spv_launch(kernel, &one_thread, (ptx2spv_argument[]){ARGUMENT(wide)}, 1), USAGE,
                 "argument 1 of 'spared' has 8 bytes");
    assert_fails(self, ptx2spv_module_find_kernel(self->module, "absent", &kernel), INPUT, "absent");
    assert_fails(self, ptx2spv_module_find_variable(self->module, "stat", &address, NULL), INPUT, "no variable 'stat'");
    assert_ok(self, ptx2spv_module_find_variable(self->module, "state", &address, NULL));
    assert_fails(self, ptx2spv_free(self->device, address), USAGE, "did not come from");
}

/* Enough launches for several submissions, each with parameters too large for push constants. */
static void queued_launches_keep_their_order_and_arguments(void **state)
{
    fixture *self = *state;
    load_ptx(self, ptx);
    ptx2spv_address variable;
    size_t size;
    assert_ok(self, ptx2spv_module_find_variable(self->module, "state", &variable, &size));
    assert_int_equal(size, 8);
    uint32_t large[1250] = {0};
    uint32_t expected = 5;
    for (uint32_t i = 0; i < 400; i++) {
        large[1249] = i;
        expected = expected * 3 + i;
        assert_ok(self,
                  ptx2spv_launch(kernel_named(self, "step"), &one_thread, (ptx2spv_argument[]){ARGUMENT(large)}, 1));
    }
    assert_int_equal(word_at(self, variable), 7);
    assert_int_equal(word_at(self, variable + 4), expected);
}

static void a_failure_is_reported_once_with_its_place(void **state)
{
    fixture *self = *state;
    load_ptx(self, ptx);
    uint32_t doomed = 0;
    const ptx2spv_argument arguments[] = {ARGUMENT(doomed)};
    ptx2spv_address buffer = zeroed_buffer(self, 4);
    assert_ok(self, ptx2spv_launch(kernel_named(self, "spared"), &one_thread, arguments, 1));
    assert_ok(self, ptx2spv_launch(kernel_named(self, "fails"), &one_thread, NULL, 0));
    assert_ok(self, ptx2spv_launch(kernel_named(self, "greets"), &one_thread, NULL, 0));
    assert_ok(self, ptx2spv_free(self->device, buffer));
    assert_fails(self, ptx2spv_wait(self->device), KERNEL, "test.ptx:4:");
    assert_string_equal(self->printed, "hi\n");
    assert_ok(self, ptx2spv_wait(self->device));
    doomed = 1;
    assert_ok(self, ptx2spv_launch(kernel_named(self, "spared"), &one_thread, arguments, 1));
    assert_fails(self, ptx2spv_copy_to_host(self->device, &doomed, zeroed_buffer(self, 4), 4), KERNEL, "test.ptx:6:");
}

/* Each record takes 8 bytes. */
static void a_full_printf_buffer_is_reported_and_emptied(void **state)
{
    fixture *self = *state;
    load_ptx(self, ptx);
    assert_ok(self, ptx2spv_device_set_limit(self->device, PTX2SPV_LIMIT_PRINTF_BYTES, 28));
    assert_ok(self, ptx2spv_launch(kernel_named(self, "greets"), &(ptx2spv_shape){{2, 1, 1}, {50, 1, 1}}, NULL, 0));
    assert_ok(self, ptx2spv_wait(self->device));
    assert_string_equal(self->printed, "hi\nhi\nhi\n");
    assert_non_null(strstr(self->warned, "the output of 97 printf calls was lost"));
    self->printed[0] = self->warned[0] = '\0';
    assert_ok(self, ptx2spv_launch(kernel_named(self, "greets"), &one_thread, NULL, 0));
    assert_ok(self, ptx2spv_wait(self->device));
    assert_string_equal(self->printed, "hi\n");
    assert_string_equal(self->warned, "");
    assert_fails(self, ptx2spv_device_set_limit(self->device, PTX2SPV_LIMIT_PRINTF_BYTES, 64), USAGE, "in use");
}

static void kernels_tell_their_attributes(void **state)
{
    fixture *self = *state;
    load_ptx(self, PTX_HEADER ".const .u32 table[5];\n"
                              ".visible .entry k(.param .u8 index, .param .u64 out) .maxntid 8, 4 {\n"
                              "  .shared .align 4 .b8 tile[200]; .reg .b32 %r, %i; .reg .b64 %at;\n"
                              "  ld.param.u8 %i, [index]; ld.param.u64 %at, [out]; mov.u32 %r, tile;\n"
                              "  add.u32 %r, %r, %i; st.volatile.shared.u8 [%r], %i; ld.volatile.shared.u8 %r, [%r];\n"
                              "  st.global.u32 [%at], %r; ret; }\n");
    ptx2spv_kernel *kernel;
    assert_int_equal(ptx2spv_module_kernel_count(self->module), 1);
    assert_fails(self, ptx2spv_module_get_kernel(self->module, 1, &kernel), USAGE, "no kernel number 1");
    assert_ok(self, ptx2spv_module_get_kernel(self->module, 0, &kernel));
    assert_string_equal(ptx2spv_kernel_name(kernel), "k");
    const uint64_t expected[] = {2, 16, 32, 75, 20, 200, 0};
    uint64_t value;
    for (unsigned attribute = 0; attribute <= PTX2SPV_ATTRIBUTE_LOCAL_BYTES; attribute++) {
        assert_ok(self, ptx2spv_kernel_get(kernel, attribute, &value));
        assert_int_equal(value, expected[attribute]);
    }
    assert_fails(self, ptx2spv_kernel_get(kernel, 99, &value), USAGE, "no attribute");
    assert_fails(self, ptx2spv_device_get(self->device, 99, &value), USAGE, "no property");

    assert_int_equal(ptx2spv_kernel_parameter_offset(kernel, 1), 8);
    assert_int_equal(ptx2spv_kernel_parameter_size(kernel, 0), 1);
    const uint64_t packed[] = {77, zeroed_buffer(self, 4)};
    ptx2spv_stream *stream = ptx2spv_device_stream(self->device);
    assert_fails(self, ptx2spv_stream_launch_packed(stream, kernel, &one_thread, packed, 15), USAGE, "16 bytes");
    assert_ok(self, ptx2spv_stream_launch_packed(stream, kernel, &one_thread, packed, sizeof packed));
    assert_int_equal(word_at(self, packed[1]), 77);
}

static void programs_and_kernels_tell_their_parameters(void **state)
{
    static const char *const expected[][2] = {{"count", "s16"}, {"pair", "b8"}, {"scale", "f64"}};
    fixture *self = *state;
    load_ptx(self,
             PTX_HEADER ".entry first() { ret; }\n"
                        ".entry second(.param .s16 count, .param .align 4 .b8 pair[8], .param .f64 scale) { ret; }\n");
    const ptx2spv_kernel *kernel = kernel_named(self, "second");
    for (size_t i = 0; i < 3; i++) {
        assert_string_equal(ptx2spv_program_parameter_name(self->program, 1, i), expected[i][0]);
        assert_string_equal(ptx2spv_program_parameter_type(self->program, 1, i), expected[i][1]);
        assert_string_equal(ptx2spv_kernel_parameter_name(kernel, i), expected[i][0]);
        assert_string_equal(ptx2spv_kernel_parameter_type(kernel, i), expected[i][1]);
    }
    assert_null(ptx2spv_program_parameter_name(self->program, 0, 0));
    assert_null(ptx2spv_program_parameter_type(self->program, 2, 0));
    assert_null(ptx2spv_kernel_parameter_name(kernel, 3));
    assert_null(ptx2spv_kernel_parameter_type(kernel, 3));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_BOTH(kernels_tell_their_attributes),
        ON_BOTH(programs_and_kernels_tell_their_parameters),
        ON_BOTH(shapes_are_checked_as_cuda_does),
        ON_BOTH(names_and_arguments_are_checked),
        ON_BOTH(queued_launches_keep_their_order_and_arguments),
        ON_BOTH(a_failure_is_reported_once_with_its_place),
        ON_BOTH(a_full_printf_buffer_is_reported_and_emptied),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
