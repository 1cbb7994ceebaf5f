/* What only the strict driver can bring about: its watchdog, a lost device, and memory running out. */
#define _POSIX_C_SOURCE 200809L
#include "fixture.h"

#include <stdlib.h>

static strict_controls *driver;

static int open_device(void **state)
{
    driver->is_lost = false;
    driver->group_nanoseconds = 1;
    return open_vulkan(state);
}

static int close_device(void **state)
{
    close_fixture(state);
    return driver->allocations != 0;
}

static void check_counts(const fixture *self, ptx2spv_shape shape, uint32_t launches)
{
    uint32_t blocks = shape.grid[0] * shape.grid[1] * shape.grid[2];
    ptx2spv_address words = zeroed_buffer(self, blocks * sizeof(uint32_t));
    for (uint32_t i = 0; i < launches; i++)
        assert_ok(self, ptx2spv_launch(kernel_named(self, "count"), &shape, &(ptx2spv_argument)ARGUMENT(words), 1));
    uint32_t *found = test_calloc(blocks, sizeof *found);
    assert_ok(self, ptx2spv_copy_to_host(self->device, found, words, blocks * sizeof *found));
    for (uint32_t block = 0; block < blocks; block++)
        assert_int_equal(found[block], launches * (block + blocks));
    test_free(found);
}

static void a_long_grid_is_spread_over_submissions(void **state)
{
    fixture *self = *state;
    load_ptx(self, common_ptx);
    driver->group_nanoseconds = STRICT_WATCHDOG_NANOSECONDS / 2000;
    static const ptx2spv_shape shapes[] = {{{5000, 1, 1}, {1024, 1, 1}},
                                           {{700, 3, 2}, {1024, 1, 1}},
                                           {{30, 50, 3}, {1024, 1, 1}},
                                           {{7, 9, 70}, {1024, 1, 1}}};
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
        check_counts(self, shapes[i], 1);
}

static void a_stored_module_is_spread_unless_it_would_notice(void **state)
{
    fixture *self = *state;
    load_ptx(self, common_ptx);
    const ptx2spv_shape shape = {{2000, 1, 1}, {1024, 1, 1}};
    reload_portable(self, "count");
    check_counts(self, shape, 1);
    reload_portable(self, "mix");
    driver->group_nanoseconds = STRICT_WATCHDOG_NANOSECONDS / 1000;
    ptx2spv_address words = zeroed_buffer(self, 4096);
    uint32_t term = 0;
    assert_ok(self, ptx2spv_launch(kernel_named(self, "mix"), &shape,
                                   (ptx2spv_argument[]){ARGUMENT(words), ARGUMENT(term)}, 2));
    assert_ok(self, ptx2spv_wait(self->device));
}

static void slow_launches_do_not_share_a_submission(void **state)
{
    fixture *self = *state;
    load_ptx(self, common_ptx);
    driver->group_nanoseconds = STRICT_WATCHDOG_NANOSECONDS / 10;
    check_counts(self, one_thread, 600);
}

static void a_quick_kernel_soon_needs_few_submissions(void **state)
{
    fixture *self = *state;
    load_ptx(self, common_ptx);
    const ptx2spv_shape shape = {{5000, 1, 1}, {1024, 1, 1}};
    check_counts(self, shape, 1);
    uint32_t before = driver->submissions;
    check_counts(self, shape, 1);
    assert_in_range(driver->submissions - before, 1, 3);
}

static void set_flag(void *flag, ptx2spv_failure failure)
{
    (void)failure;
    *(bool *)flag = true;
}

static void a_lost_device_is_an_error_from_then_on(void **state)
{
    fixture *self = *state;
    load_ptx(self, common_ptx);
    ptx2spv_stream *stream = ptx2spv_device_stream(self->device);
    ptx2spv_kernel *mix = kernel_named(self, "mix");
    ptx2spv_address word = zeroed_buffer(self, 4);
    ptx2spv_event *event;
    bool was_called = false;
    assert_ok(self, ptx2spv_event_create(self->device, &event));
    assert_ok(self, ptx2spv_stream_call(stream, set_flag, &was_called));
    driver->group_nanoseconds = 2 * (uint64_t)STRICT_WATCHDOG_NANOSECONDS;
    assert_ok(self, launch_mix(stream, mix, word, 1));
    assert_fails(self, ptx2spv_wait(self->device), DEVICE, "the device was lost");
    assert_fails(self, launch_mix(stream, mix, word, 1), DEVICE, "the device was lost");
    assert_fails(self, ptx2spv_copy_to_host(self->device, &(uint32_t){0}, word, 4), DEVICE, "the device was lost");
    assert_fails(self, ptx2spv_event_record(event, stream), DEVICE, "the device was lost");
    assert_fails(self, ptx2spv_free(self->device, word), DEVICE, "the device was lost");
    assert_int_equal(ptx2spv_find_address(self->device, word, NULL), PTX2SPV_MEMORY_NONE);
    ptx2spv_event_destroy(event);
    close_fixture(state);
    assert_true(was_called);
    open_device(state);
    zeroed_buffer(*state, 4);
    assert_ok(*state, ptx2spv_wait(((fixture *)*state)->device));
}

static void small_allocations_share_the_drivers(void **state)
{
    const fixture *self = *state;
    ptx2spv_address address;
    for (unsigned i = 0; i < 100 * STRICT_MAX_ALLOCATIONS; i++) {
        assert_ok(self, ptx2spv_allocate(self->device, 10000, &address));
        assert_int_equal(address % 256, 0);
    }
    assert_int_equal(driver->allocations, 2);
}

static void exhausted_memory_is_an_error_that_passes(void **state)
{
    const fixture *self = *state;
    enum {
        SIZE = STRICT_HEAP_BYTES / 4 - 4096,
        COUNT = 8 /* Four in each heap. */
    };
    ptx2spv_address buffers[COUNT + 1];
    uint64_t free_bytes;
    assert_fails(self, ptx2spv_allocate(self->device, STRICT_HEAP_BYTES + 1, buffers), OUT_OF_MEMORY, "there are only");
    assert_ok(self, ptx2spv_free(self->device, zeroed_buffer(self, 4)));
    assert_ok(self, ptx2spv_device_get(self->device, PTX2SPV_PROPERTY_FREE_MEMORY_BYTES, &free_bytes));
    assert_in_range(free_bytes, STRICT_HEAP_BYTES - 4096, STRICT_HEAP_BYTES);
    for (unsigned i = 0; i < COUNT; i++)
        assert_ok(self, ptx2spv_allocate(self->device, SIZE, &buffers[i]));
    assert_fails(self, ptx2spv_allocate(self->device, SIZE, &buffers[COUNT]), OUT_OF_MEMORY, "out of device memory");
    assert_fails(self, ptx2spv_copy_to_device(self->device, buffers[0], "word", 4), OUT_OF_MEMORY, "staging");
    assert_ok(self, ptx2spv_device_get(self->device, PTX2SPV_PROPERTY_FREE_MEMORY_BYTES, &free_bytes));
    assert_in_range(free_bytes, 0, 1 << 20);
    assert_ok(self, ptx2spv_free(self->device, buffers[COUNT - 1]));
    assert_ok(self, ptx2spv_copy_to_device(self->device, buffers[0], &(uint32_t){7}, 4));
    assert_int_equal(word_at(self, buffers[0]), 7);
}

static void small_allocations_share_the_drivers_on_a_full_device(void **state)
{
    const fixture *self = *state;
    ptx2spv_address address;
    assert_ok(self, ptx2spv_device_unify_addresses(self->device));
    for (unsigned i = 0; i < 4; i++)
        assert_ok(self, ptx2spv_allocate(self->device, STRICT_HEAP_BYTES / 4 - (1 << 20), &address));
    for (unsigned i = 0; i < 10 * STRICT_MAX_ALLOCATIONS; i++)
        assert_ok(self, ptx2spv_allocate(self->device, 10000, &address));
    assert_ok(self, ptx2spv_fill(self->device, address, 1, 4));
    assert_int_equal(word_at(self, address), 0x01010101);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, open_device, close_device)

int main(void)
{
    setenv(STRICT_SMALL, "1", 1);
    driver = find_strict_controls();
    if (!driver) {
        print_error("error: run this under build/tests/strict/run\n");
        return 1;
    }
    const struct CMUnitTest tests[] = {
        TEST(a_stored_module_is_spread_unless_it_would_notice),
        TEST(a_long_grid_is_spread_over_submissions),
        TEST(slow_launches_do_not_share_a_submission),
        TEST(a_quick_kernel_soon_needs_few_submissions),
        TEST(a_lost_device_is_an_error_from_then_on),
        TEST(small_allocations_share_the_drivers),
        TEST(exhausted_memory_is_an_error_that_passes),
        TEST(small_allocations_share_the_drivers_on_a_full_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
