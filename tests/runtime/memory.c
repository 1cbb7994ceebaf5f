/* Devices, and their memory. */
#include "fixture.h"

static void copies_of_many_pieces_arrive_whole(void **state)
{
    const fixture *self = *state;
    enum {
        SIZE = (7 << 19) + 13
    };
    uint8_t *sent = test_malloc(SIZE);
    uint8_t *received = test_calloc(SIZE, 1);
    for (uint32_t i = 0; i < SIZE; i++)
        sent[i] = (uint8_t)(i * 2654435761U >> 24);
    ptx2spv_address first = zeroed_buffer(self, SIZE + 3);
    ptx2spv_address second = zeroed_buffer(self, SIZE + 1);
    assert_ok(self, ptx2spv_copy_to_device(self->device, first + 3, sent, SIZE));
    assert_ok(self, ptx2spv_copy_on_device(self->device, second + 1, first + 3, SIZE));
    assert_ok(self, ptx2spv_fill(self->device, first, 0, SIZE));
    assert_ok(self, ptx2spv_copy_to_host(self->device, received, second + 1, SIZE));
    assert_int_equal(memcmp(sent, received, SIZE), 0);
    test_free(sent);
    test_free(received);
}

static void a_fill_covers_its_bytes_alone(void **state)
{
    const fixture *self = *state;
    enum {
        SIZE = 16
    };
    ptx2spv_address buffer = zeroed_buffer(self, SIZE);
    uint8_t expected[SIZE] = {0};
    uint8_t byte = 0;
    for (size_t start = 0; start < 5; start++) {
        for (size_t size = 0; size < 11; size++) {
            uint8_t found[SIZE];
            memset(expected + start, ++byte, size);
            assert_ok(self, ptx2spv_fill(self->device, buffer + start, byte, size));
            assert_ok(self, ptx2spv_copy_to_host(self->device, found, buffer, SIZE));
            assert_memory_equal(found, expected, SIZE);
        }
    }
}

static void allocations_are_aligned_and_apart(void **state)
{
    const fixture *self = *state;
    ptx2spv_address buffers[40];
    for (uint32_t i = 0; i < 40; i++) {
        buffers[i] = zeroed_buffer(self, 4 + i * 100);
        assert_int_equal(buffers[i] % 256, 0);
        assert_ok(self, ptx2spv_copy_to_device(self->device, buffers[i] + i * 100, &i, sizeof i));
        if (i % 3 == 2)
            assert_ok(self, ptx2spv_free(self->device, buffers[i - 1]));
    }
    for (uint32_t i = 0; i < 40; i++) {
        if (i % 3 != 1)
            assert_int_equal(word_at(self, buffers[i] + i * 100), i);
    }
}

static void misuse_is_refused(void **state)
{
    const fixture *self = *state;
    ptx2spv_device *device = self->device;
    ptx2spv_address buffer = zeroed_buffer(self, 16);
    char bytes[32] = {0};
    assert_fails(self, ptx2spv_copy_to_device(device, buffer + 1, bytes, 16), USAGE, "pass the end");
    assert_fails(self, ptx2spv_copy_to_host(device, bytes, buffer + 16, 1), USAGE, "in no allocation");
    assert_fails(self, ptx2spv_fill(device, buffer + 8, 0, SIZE_MAX), USAGE, "pass the end");
    assert_fails(self, ptx2spv_fill(device, 0, 0, 1), USAGE, "in no allocation");
    assert_fails(self, ptx2spv_copy_on_device(device, buffer, buffer + 7, 8), USAGE, "overlap");
    assert_ok(self, ptx2spv_copy_on_device(device, buffer, buffer + 8, 8));
    assert_fails(self, ptx2spv_free(device, buffer + 4), USAGE, "did not come from");
    assert_ok(self, ptx2spv_free(device, buffer));
    assert_fails(self, ptx2spv_free(device, buffer), USAGE, "free already");
    assert_fails(self, ptx2spv_allocate(device, SIZE_MAX - 1, &buffer), OUT_OF_MEMORY, "");
    assert_ok(self, ptx2spv_allocate(device, 0, &buffer));
    assert_int_equal(buffer, 0);
    assert_ok(self, ptx2spv_free(device, 0));
}

static void absent_devices_are_named(void **state)
{
    const fixture *self = *state;
    size_t count;
    ptx2spv_device *device;
    assert_ok(self, ptx2spv_device_count(self->context, PTX2SPV_BACKEND_VULKAN, &count));
    assert_fails(self, ptx2spv_device_open(self->context, PTX2SPV_BACKEND_VULKAN, count, &device), NO_DEVICE,
                 "there is no Vulkan device");
    assert_null(device);
}

/* The two test drivers are opposites in both respects, so a probe that gives a constant fails on one. */
static void the_probe_knows_lavapipe(void **state)
{
    const fixture *self = *state;
    const char *description;
    assert_ok(self, ptx2spv_device_describe(self->device, &description));
    if (strstr(description, "llvmpipe, Mesa 25.0")) {
        assert_non_null(strstr(description, "f32: does not fuse fma (done in software), keeps denormals"));
    } else if (strstr(description, "llvmpipe, Mesa 26.2")) {
        assert_non_null(strstr(description, "f32: fuses fma, flushes denormals"));
    } else {
        print_message("skipped: this driver's arithmetic is not known beforehand\n");
        skip();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_BOTH(copies_of_many_pieces_arrive_whole), ON_BOTH(a_fill_covers_its_bytes_alone),
        ON_BOTH(allocations_are_aligned_and_apart),  ON_BOTH(misuse_is_refused),
        ON_VULKAN(absent_devices_are_named),         ON_VULKAN(the_probe_knows_lavapipe),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
