/* How the public API grows. Released structures keep their size, and one that starts with `struct_size` works for a
 * program whose headers are newer than the library. */
#include "../runtime/fixture.h"

#include <stddef.h>

/* Programs allocate these, and pass no size. The figures are for 64-bit hosts. */
#if SIZE_MAX == UINT64_MAX
_Static_assert(sizeof(ptx2spv_shape) == 28, "a released structure cannot grow");
_Static_assert(sizeof(ptx2spv_argument) == 16, "a released structure cannot grow");
_Static_assert(sizeof(ptx2spv_memory) == 24, "a released structure cannot grow");
_Static_assert(sizeof(ptx2spv_region) == 56, "a released structure cannot grow");
_Static_assert(sizeof(ptx2spv_statistic) == 16, "a released structure cannot grow");
_Static_assert(sizeof(ptx2spv_place) == 72, "a released structure cannot grow");
_Static_assert(sizeof(ptx2spv_image_description) == 32, "a released structure cannot grow");
_Static_assert(sizeof(ptx2spv_texture_description) == 104, "a released structure cannot grow");
#endif

static void statuses_have_their_released_numbers_and_names(void **state)
{
    static const char *const names[] = {
        "PTX2SPV_OK",
        "PTX2SPV_ERROR_INPUT",
        "PTX2SPV_ERROR_UNSUPPORTED",
        "PTX2SPV_ERROR_USAGE",
        "PTX2SPV_ERROR_NO_DEVICE",
        "PTX2SPV_ERROR_MISSING_FEATURE",
        "PTX2SPV_ERROR_DEVICE",
        "PTX2SPV_ERROR_KERNEL",
        "PTX2SPV_ERROR_OUT_OF_MEMORY",
        "PTX2SPV_ERROR_INTERNAL",
    };
    (void)state;
    for (unsigned status = 0; status < sizeof names / sizeof *names; status++)
        assert_string_equal(ptx2spv_status_name(status), names[status]);
    assert_string_equal(ptx2spv_status_name(1000), "unknown status");
}

static void launches_refuse_what_the_library_does_not_know(void **state)
{
    fixture *self = *state;
    load_ptx(self, common_ptx);
    ptx2spv_stream *stream = ptx2spv_device_stream(self->device);
    ptx2spv_kernel *mix = kernel_named(self, "mix");
    ptx2spv_address word = zeroed_buffer(self, 4);
    uint32_t term = 5;
    const ptx2spv_argument arguments[] = {ARGUMENT(word), ARGUMENT(term)};
    struct {
        ptx2spv_launch_description known;
        uint64_t later_member;
    } launch = {{sizeof launch.known, 0, one_thread, arguments, 2}, UINT64_MAX};
    assert_ok(self, ptx2spv_stream_launch_described(stream, mix, &launch.known));

    launch.known.struct_size = sizeof launch;
    assert_fails(self, ptx2spv_stream_launch_described(stream, mix, &launch.known), USAGE, "sets a member at byte");
    launch.later_member = 0;
    assert_ok(self, ptx2spv_stream_launch_described(stream, mix, &launch.known));

    launch.known.flags = PTX2SPV_LAUNCH_PACKED | 1U << 31;
    assert_fails(self, ptx2spv_stream_launch_described(stream, mix, &launch.known), USAGE, "the flags 0x80000000,");
    launch.known.flags = 0;
    launch.known.struct_size = offsetof(ptx2spv_launch_description, argument_count);
    assert_fails(self, ptx2spv_stream_launch_described(stream, mix, &launch.known), USAGE, "struct_size must be");
    assert_int_equal(word_at(self, word), mixed(mixed(0, term), term));
}

static void packed_launches_take_one_argument(void **state)
{
    fixture *self = *state;
    load_ptx(self, common_ptx);
    ptx2spv_stream *stream = ptx2spv_device_stream(self->device);
    ptx2spv_kernel *mix = kernel_named(self, "mix");
    const uint64_t packed[] = {zeroed_buffer(self, 4), 7};
    ptx2spv_argument argument = ARGUMENT(packed);
    ptx2spv_launch_description launch = {sizeof launch, PTX2SPV_LAUNCH_PACKED, one_thread, &argument, 0};
    assert_fails(self, ptx2spv_stream_launch_described(stream, mix, &launch), USAGE, "takes 1 argument, not 0");
    launch.argument_count = 1;
    assert_ok(self, ptx2spv_stream_launch_described(stream, mix, &launch));
    argument.size = 11;
    assert_fails(self, ptx2spv_stream_launch_described(stream, mix, &launch), USAGE, "have 12 bytes, not 11");
    assert_int_equal(word_at(self, packed[0]), 7);
}

static void addresses_and_pointers_are_described(void **state)
{
    fixture *self = *state;
    ptx2spv_address_description found = {sizeof found};
    ptx2spv_address buffer = zeroed_buffer(self, 100);
    assert_ok(self, ptx2spv_describe_address(self->device, buffer + 99, &found));
    assert_int_equal(found.kind, PTX2SPV_MEMORY_DEVICE);
    assert_true(found.range.address == buffer && found.range.size == 100 && found.offset == 99);

    void *host;
    ptx2spv_address pinned;
    assert_ok(self, ptx2spv_allocate_host(self->device, 64, &host, &pinned));
    assert_ok(self, ptx2spv_describe_pointer(self->device, (char *)host + 3, &found));
    assert_int_equal(found.kind, PTX2SPV_MEMORY_HOST);
    assert_true(found.range.address == pinned && found.range.host == host && found.offset == 3);

    assert_ok(self, ptx2spv_describe_address(self->device, buffer + 100, &found));
    assert_int_equal(found.kind, PTX2SPV_MEMORY_NONE);
    assert_true(!found.range.address && !found.range.host && !found.range.size && !found.offset);
}

static void descriptions_of_addresses_keep_to_their_size(void **state)
{
    fixture *self = *state;
    ptx2spv_address buffer = zeroed_buffer(self, 100);
    struct {
        ptx2spv_address_description known;
        uint64_t later_member;
    } found = {{sizeof found.known}, UINT64_MAX};
    assert_ok(self, ptx2spv_describe_address(self->device, buffer, &found.known));
    assert_int_equal(found.later_member, UINT64_MAX);

    found.known.struct_size = sizeof found;
    assert_ok(self, ptx2spv_describe_address(self->device, buffer + 1, &found.known));
    assert_int_equal(found.known.struct_size, sizeof found.known);
    assert_int_equal(found.later_member, 0);

    found.known.struct_size = offsetof(ptx2spv_address_description, offset);
    assert_fails(self, ptx2spv_describe_address(self->device, buffer, &found.known), USAGE, "struct_size must be");
    assert_int_equal(found.known.offset, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(statuses_have_their_released_numbers_and_names),
        ON_BOTH(launches_refuse_what_the_library_does_not_know),
        ON_BOTH(packed_launches_take_one_argument),
        ON_BOTH(addresses_and_pointers_are_described),
        ON_BOTH(descriptions_of_addresses_keep_to_their_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
