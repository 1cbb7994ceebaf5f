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

static uint32_t next_random(uint32_t *seed, uint32_t limit)
{
    *seed = *seed * 1664525 + 1013904223;
    return (*seed >> 8) % limit;
}

static void freed_memory_is_used_again_and_never_shared(void **state)
{
    const fixture *self = *state;
    enum {
        SLOTS = 64
    };
    ptx2spv_memory live[SLOTS] = {0};
    uint32_t seed = 1;
    ptx2spv_address first = zeroed_buffer(self, 30 << 20);
    assert_ok(self, ptx2spv_free(self->device, first));
    for (unsigned step = 0; step < 3000; step++) {
        ptx2spv_memory *slot = &live[next_random(&seed, SLOTS)];
        assert_ok(self, ptx2spv_free(self->device, slot->address));
        slot->size = 1 + next_random(&seed, 2U << next_random(&seed, 20));
        assert_ok(self, ptx2spv_allocate(self->device, slot->size, &slot->address));
        for (const ptx2spv_memory *other = live; other < live + SLOTS; other++)
            assert_true(other == slot || other->address + other->size <= slot->address ||
                        slot->address + slot->size <= other->address);
    }
    for (unsigned i = 0; i < SLOTS; i++)
        assert_ok(self, ptx2spv_free(self->device, live[i].address));
    assert_int_equal(zeroed_buffer(self, 30 << 20), first);
}

/* Each of the four calls, on a random region, beside plain loops. */
static void regions_move_their_bytes_alone(void **state)
{
    const fixture *self = *state;
    enum {
        SIZE = 1 << 15
    };
    static uint8_t source[SIZE], expected[SIZE], found[SIZE];
    uint32_t seed = 2;
    for (size_t i = 0; i < SIZE; i++)
        source[i] = (uint8_t)(1 + next_random(&seed, 255));
    ptx2spv_stream *stream = ptx2spv_device_stream(self->device);
    ptx2spv_address from = zeroed_buffer(self, SIZE);
    ptx2spv_address to = zeroed_buffer(self, SIZE);
    assert_ok(self, ptx2spv_copy_to_device(self->device, from, source, SIZE));
    for (unsigned trial = 0; trial < 120; trial++) {
        unsigned call = trial % 4;
        size_t unit = call == 3 ? 1U << next_random(&seed, 3) : 1;
        ptx2spv_region box = {unit * (1 + next_random(&seed, 5)), trial % 11 ? 1 + next_random(&seed, 3) : 300,
                              1 + next_random(&seed, 3)};
        box.to_row_pitch = box.row_bytes + unit * next_random(&seed, 2);
        box.from_row_pitch = box.row_bytes + next_random(&seed, 2);
        box.to_slice_pitch = box.to_row_pitch * box.rows + unit * next_random(&seed, 2);
        box.from_slice_pitch = box.from_row_pitch * box.rows + next_random(&seed, 2);
        size_t start = unit * next_random(&seed, 4);
        memset(expected, 0, SIZE);
        memset(found, 0, SIZE);
        for (size_t i = 0; i < box.row_bytes * box.rows * box.slices; i++) {
            size_t x = i % box.row_bytes, y = i / box.row_bytes % box.rows, z = i / box.row_bytes / box.rows;
            expected[start + x + y * box.to_row_pitch + z * box.to_slice_pitch] =
                call == 3 ? (uint8_t)(1 + x % unit) : source[1 + x + y * box.from_row_pitch + z * box.from_slice_pitch];
        }
        assert_ok(self, ptx2spv_fill(self->device, to, 0, SIZE));
        assert_ok(self, call == 0   ? ptx2spv_stream_copy_to_host(stream, found + start, from + 1, &box)
                        : call == 1 ? ptx2spv_stream_copy_to_device(stream, to + start, source + 1, &box)
                        : call == 2 ? ptx2spv_stream_copy_on_device(stream, to + start, from + 1, &box)
                                    : ptx2spv_stream_fill(stream, to + start, 0x04030201, unit, &box));
        if (call)
            assert_ok(self, ptx2spv_copy_to_host(self->device, found, to, SIZE));
        assert_int_equal(memcmp(found, expected, SIZE), 0);
    }
}

static void bad_regions_are_refused(void **state)
{
    const fixture *self = *state;
    ptx2spv_stream *stream = ptx2spv_device_stream(self->device);
    ptx2spv_address buffer = zeroed_buffer(self, 64);
    const ptx2spv_region halves = {4, 8, .to_row_pitch = 8, .from_row_pitch = 8};
    assert_ok(self, ptx2spv_stream_copy_on_device(stream, buffer + 4, buffer, &halves));
    assert_fails(self, ptx2spv_stream_copy_on_device(stream, buffer + 3, buffer, &halves), USAGE, "overlap");
    assert_fails(self, ptx2spv_stream_copy_on_device(stream, buffer + 5, buffer, &halves), USAGE, "pass the end");
    assert_fails(self, ptx2spv_stream_fill(stream, buffer, 0, 1, &(ptx2spv_region){4, 2, 1, 3}), USAGE, "pitch");
    assert_fails(self, ptx2spv_stream_fill(stream, buffer, 0, 1, &(ptx2spv_region){4, SIZE_MAX / 2}), USAGE, "larger");
    assert_fails(self, ptx2spv_stream_fill(stream, buffer + 2, 0, 4, &halves), USAGE, "multiples of 4");
    assert_fails(self, ptx2spv_stream_fill(stream, buffer, 0, 3, &halves), USAGE, "1, 2 or 4");
    assert_fails(self, ptx2spv_copy_to_host(self->device, NULL, buffer, 4), USAGE, "null");
}

static void check_host_memory(fixture *self, uint32_t *words, ptx2spv_address address, ptx2spv_memory_kind kind)
{
    ptx2spv_memory found;
    assert_int_equal(ptx2spv_find_pointer(self->device, &words[1], &found), kind);
    assert_true(found.address == address && found.host == words && found.size == 8);
    assert_int_equal(ptx2spv_find_address(self->device, address + 7, NULL), kind);
    assert_int_equal(ptx2spv_find_pointer(self->device, &words[2], NULL), PTX2SPV_MEMORY_NONE);

    load_ptx(self, common_ptx);
    ptx2spv_stream *stream = ptx2spv_device_stream(self->device);
    ptx2spv_address copy = zeroed_buffer(self, 4);
    words[0] = 5;
    assert_ok(self, launch_mix(stream, kernel_named(self, "mix"), address, 1));
    assert_ok(self, ptx2spv_stream_copy_to_device(stream, copy, &words[0], &(ptx2spv_region){4}));
    assert_ok(self, launch_mix(stream, kernel_named(self, "mix"), copy, 2));
    assert_ok(self, ptx2spv_copy_to_host(self->device, &words[1], copy, 4));
    assert_int_equal(words[0], mixed(5, 1));
    assert_int_equal(words[1], mixed(mixed(5, 1), 2));
    assert_ok(self, ptx2spv_free(self->device, address));
    assert_int_equal(ptx2spv_find_pointer(self->device, words, NULL), PTX2SPV_MEMORY_NONE);
}

static void kernels_and_copies_reach_pinned_memory(void **state)
{
    fixture *self = *state;
    void *host;
    ptx2spv_address address;
    uint64_t is_unified;
    assert_ok(self, ptx2spv_allocate_host(self->device, 8, &host, &address));
    assert_ok(self, ptx2spv_device_get(self->device, PTX2SPV_PROPERTY_UNIFIED_ADDRESSES, &is_unified));
    assert_int_equal(address == (uintptr_t)host, is_unified);
    check_host_memory(self, host, address, PTX2SPV_MEMORY_HOST);
}

static void kernels_and_copies_reach_mapped_memory(void **state)
{
    fixture *self = *state;
    static uint32_t words[3];
    ptx2spv_address address;
    ptx2spv_address again;
    uint64_t can_map;
    assert_ok(self, ptx2spv_device_get(self->device, PTX2SPV_PROPERTY_MAPS_HOST_MEMORY, &can_map));
    if (!can_map) {
        assert_fails(self, ptx2spv_map_host(self->device, words, 8, &address), MISSING_FEATURE, "allocate_host");
        return;
    }
    assert_ok(self, ptx2spv_map_host(self->device, words, 8, &address));
    assert_fails(self, ptx2spv_map_host(self->device, &words[1], 8, &again), USAGE, "already");
    check_host_memory(self, words, address, PTX2SPV_MEMORY_MAPPED);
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
        ON_BOTH(copies_of_many_pieces_arrive_whole),
        ON_BOTH(a_fill_covers_its_bytes_alone),
        ON_BOTH(allocations_are_aligned_and_apart),
        ON_BOTH(misuse_is_refused),
        ON_BOTH(regions_move_their_bytes_alone),
        ON_BOTH(bad_regions_are_refused),
        ON_BOTH(kernels_and_copies_reach_pinned_memory),
        ON_BOTH(kernels_and_copies_reach_mapped_memory),
        ON_VULKAN(freed_memory_is_used_again_and_never_shared),
        ON_VULKAN(absent_devices_are_named),
        ON_VULKAN(the_probe_knows_lavapipe),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
