/* Virtual memory, allocations of several buffers, and unified addresses, through the public API. */
#include "tests/runtime/fixture.h"

static uint64_t property(const fixture *self, ptx2spv_property which)
{
    uint64_t value;
    assert_ok(self, ptx2spv_device_get(self->device, which, &value));
    return value;
}

static size_t granule_of(const fixture *self)
{
    size_t granule = property(self, PTX2SPV_PROPERTY_VIRTUAL_GRANULE_BYTES);
    assert_int_not_equal(granule, 0);
    return granule;
}

/* Two granules of addresses, each with a memory of its own. Closing the device frees it all. */
static ptx2spv_address two_mappings(const fixture *self)
{
    size_t granule = granule_of(self);
    ptx2spv_address start;
    assert_ok(self, ptx2spv_reserve(self->device, 3 * granule, 0, 0, &start));
    for (size_t i = 0; i < 2; i++) {
        ptx2spv_physical *physical;
        assert_ok(self, ptx2spv_physical_create(self->device, granule, &physical));
        assert_ok(self, ptx2spv_map(physical, start + i * granule, granule));
        ptx2spv_physical_destroy(physical);
    }
    return start;
}

enum {
    ROW_BYTES = 40,
    ROWS = 5,
    PITCH = 64,
    SPAN = ROWS * PITCH
};

static void expect_rows(const fixture *self, ptx2spv_address address, const uint8_t rows[ROWS][ROW_BYTES])
{
    uint8_t found[ROWS][PITCH];
    uint8_t expected[ROWS][PITCH] = {0};
    for (size_t row = 0; row < ROWS; row++)
        memcpy(expected[row], rows[row], ROW_BYTES);
    assert_ok(self, ptx2spv_copy_to_host(self->device, found, address, SPAN));
    assert_memory_equal(found, expected, SPAN);
}

/* The seam falls in turn before, inside and after each row. */
static void rows_cross_from_one_mapping_into_the_next(void **state)
{
    const fixture *self = *state;
    ptx2spv_stream *stream = ptx2spv_device_stream(self->device);
    ptx2spv_address seam = two_mappings(self) + granule_of(self);
    ptx2spv_address other_seam = two_mappings(self) + granule_of(self);
    uint8_t rows[ROWS][ROW_BYTES];
    uint8_t filled[ROWS][ROW_BYTES];
    uint8_t back[ROWS][ROW_BYTES];
    for (size_t i = 0; i < sizeof rows; i++)
        ((uint8_t *)rows)[i] = (uint8_t)(i + 1);
    memset(filled, 0xab, sizeof filled);
    for (size_t lead = 0; lead <= SPAN; lead += 20) {
        ptx2spv_address first = seam - lead;
        ptx2spv_address second = other_seam - (SPAN - lead) / 2;
        assert_ok(self, ptx2spv_fill(self->device, first, 0, SPAN));
        assert_ok(self, ptx2spv_fill(self->device, second, 0, SPAN));
        assert_ok(self,
                  ptx2spv_stream_copy_to_device(stream, first, rows, &(ptx2spv_region){ROW_BYTES, ROWS, 1, PITCH}));
        expect_rows(self, first, rows);
        ptx2spv_region both = {ROW_BYTES, ROWS, 1, PITCH, 0, PITCH};
        assert_ok(self, ptx2spv_stream_copy_on_device(stream, second, first, &both));
        assert_ok(self, ptx2spv_stream_copy_to_host(stream, back, second,
                                                    &(ptx2spv_region){ROW_BYTES, ROWS, .from_row_pitch = PITCH}));
        assert_memory_equal(back, rows, sizeof rows);
        assert_ok(self, ptx2spv_stream_fill(stream, second, 0xab, 1, &both));
        expect_rows(self, second, filled);
    }
}

static void an_image_is_copied_across_mappings(void **state)
{
    enum {
        SLICES = 3,
        BYTES = SLICES * SPAN
    };
    const fixture *self = *state;
    ptx2spv_address from = two_mappings(self) + granule_of(self) - SPAN - PITCH - 12;
    ptx2spv_address to = two_mappings(self) + granule_of(self) - PITCH - 20;
    ptx2spv_image *image;
    const ptx2spv_image_description description = {
        .width = ROW_BYTES / 4, .height = ROWS, .depth = SLICES, .format = {PTX2SPV_CHANNEL_U32, 1}};
    assert_ok(self, ptx2spv_image_create(self->device, &description, &image));
    uint8_t bytes[BYTES];
    uint8_t found[BYTES];
    for (size_t i = 0; i < BYTES; i++)
        bytes[i] = i % PITCH < ROW_BYTES ? (uint8_t)(i % 251) : 0;
    assert_ok(self, ptx2spv_copy_to_device(self->device, from, bytes, BYTES));
    assert_ok(self, ptx2spv_fill(self->device, to, 0, BYTES));
    const size_t size[] = {ROW_BYTES, ROWS, SLICES};
    assert_ok(self, ptx2spv_copy_box(self->device, &(ptx2spv_place){image},
                                     &(ptx2spv_place){.address = from, .row_pitch = PITCH}, size));
    assert_ok(self, ptx2spv_copy_box(self->device, &(ptx2spv_place){.address = to, .row_pitch = PITCH},
                                     &(ptx2spv_place){image}, size));
    assert_ok(self, ptx2spv_copy_to_host(self->device, found, to, BYTES));
    assert_memory_equal(found, bytes, BYTES);
    ptx2spv_image_destroy(image);
}

static void memory_keeps_its_bytes_from_mapping_to_mapping(void **state)
{
    fixture *self = *state;
    size_t granule = granule_of(self);
    uint64_t free_bytes = property(self, PTX2SPV_PROPERTY_FREE_MEMORY_BYTES);
    ptx2spv_address start;
    ptx2spv_physical *physical;
    assert_ok(self, ptx2spv_reserve(self->device, 3 * granule, 0, 0, &start));
    assert_ok(self, ptx2spv_physical_create(self->device, granule, &physical));
    assert_ok(self, ptx2spv_map(physical, start, granule));
    assert_ok(self, ptx2spv_copy_to_device(self->device, start + 8, &(uint32_t){5}, 4));
    assert_ok(self, ptx2spv_unmap(self->device, start, granule));
    assert_ok(self, ptx2spv_map(physical, start + granule, granule));
    assert_ok(self, ptx2spv_map(physical, start + 2 * granule, granule));
    ptx2spv_physical_destroy(physical);
    assert_true(property(self, PTX2SPV_PROPERTY_FREE_MEMORY_BYTES) <= free_bytes - granule);

    load_ptx(self, common_ptx);
    assert_ok(self, launch_mix(ptx2spv_device_stream(self->device), kernel_named(self, "mix"), start + granule + 8, 1));
    assert_int_equal(word_at(self, start + 2 * granule + 8), mixed(5, 1));

    ptx2spv_address_description place = {sizeof place};
    assert_ok(self, ptx2spv_describe_address(self->device, start + 4, &place));
    assert_true(place.kind == PTX2SPV_MEMORY_RESERVED && place.range.size == 3 * granule && place.offset == 4);
    assert_int_equal(ptx2spv_find_address(self->device, start, NULL), PTX2SPV_MEMORY_NONE);
    assert_int_equal(ptx2spv_find_address(self->device, start + granule, NULL), PTX2SPV_MEMORY_VIRTUAL);
    assert_ok(self, ptx2spv_unmap(self->device, start + granule, 2 * granule));
    assert_ok(self, ptx2spv_unreserve(self->device, start));
    ptx2spv_address again;
    assert_ok(self, ptx2spv_reserve(self->device, granule, 0, start + granule, &again));
    assert_int_equal(again, start + granule);
}

static void misuse_of_virtual_memory_is_refused(void **state)
{
    const fixture *self = *state;
    size_t granule = granule_of(self);
    ptx2spv_address start = two_mappings(self);
    ptx2spv_address unused;
    ptx2spv_physical *physical;
    assert_fails(self, ptx2spv_reserve(self->device, granule + 1, 0, 0, &unused), USAGE, "not whole granules");
    assert_fails(self, ptx2spv_reserve(self->device, granule, 3 * granule, 0, &unused), USAGE, "power of two");
    assert_fails(self, ptx2spv_reserve(self->device, (size_t)1 << 62, 0, 0, &unused), OUT_OF_MEMORY, "cannot reserve");
    assert_fails(self, ptx2spv_physical_create(self->device, (size_t)1 << 50, &physical), OUT_OF_MEMORY, "only");
    assert_ok(self, ptx2spv_physical_create(self->device, 2 * granule, &physical));
    assert_fails(self, ptx2spv_map(physical, start + granule, granule), USAGE, "mapped already");
    assert_fails(self, ptx2spv_map(physical, start + 2 * granule, 2 * granule), USAGE, "not reserved");
    assert_fails(self, ptx2spv_map(physical, start, 3 * granule), USAGE, "of a memory that has");
    assert_fails(self, ptx2spv_unmap(self->device, start, 3 * granule), USAGE, "no whole mapping");
    assert_fails(self, ptx2spv_unreserve(self->device, start), USAGE, "still has memory");
    assert_fails(self, ptx2spv_unreserve(self->device, start + granule), USAGE, "did not come from");
    assert_fails(self, ptx2spv_free(self->device, start), USAGE, "did not come from");
    assert_fails(self, ptx2spv_fill(self->device, start, 0, 2 * granule + 1), USAGE, "pass the end");
    assert_fails(self, ptx2spv_fill(self->device, start + 2 * granule, 0, 1), USAGE, "in no allocation");
}

static void need_memory(const fixture *self, uint64_t size)
{
    if (property(self, PTX2SPV_PROPERTY_MEMORY_BYTES) < size) {
        print_message("skipped: the device has less than %u GiB\n", (unsigned)(size >> 30));
        skip();
    }
}

/* The device is not unified, so the kernel runs as a stored module would. */
static void an_allocation_may_be_larger_than_a_buffer(void **state)
{
    fixture *self = *state;
    const uint64_t size = UINT64_C(5) << 30;
    need_memory(self, size);
    ptx2spv_address start;
    assert_true(property(self, PTX2SPV_PROPERTY_MAX_ALLOCATION_BYTES) >= size);
    assert_ok(self, ptx2spv_allocate(self->device, size, &start));
    load_ptx(self, common_ptx);
    const uint64_t offsets[] = {0, size / 2, size - 4};
    for (uint32_t i = 0; i < 3; i++) {
        assert_ok(self, ptx2spv_copy_to_device(self->device, start + offsets[i], &i, sizeof i));
        assert_ok(self,
                  launch_mix(ptx2spv_device_stream(self->device), kernel_named(self, "mix"), start + offsets[i], 7));
    }
    for (uint32_t i = 0; i < 3; i++)
        assert_int_equal(word_at(self, start + offsets[i]), mixed(i, 7));
    assert_ok(self, ptx2spv_free(self->device, start));
    assert_fails(self, ptx2spv_allocate(self->device, (size_t)1 << 50, &start), OUT_OF_MEMORY, "there are only");
}

/* Nothing has yet asked for the addresses to be tested, and these sizes round up to around the largest buffer. */
static void sizes_near_the_largest_buffer_can_be_allocated(void **state)
{
    const fixture *self = *state;
    const uint64_t limit = UINT64_C(4) << 30;
    need_memory(self, limit);
    for (uint64_t shortfall = 1024; shortfall; shortfall -= 128) {
        ptx2spv_address start;
        uint64_t size = limit - shortfall;
        assert_ok(self, ptx2spv_allocate(self->device, size, &start));
        assert_ok(self, ptx2spv_fill(self->device, start + size - 4, 1, 4));
        assert_int_equal(word_at(self, start + size - 4), 0x01010101);
        assert_ok(self, ptx2spv_free(self->device, start));
    }
}

static void unified_addresses_are_chosen_first(void **state)
{
    fixture *self = *state;
    ptx2spv_address early = zeroed_buffer(self, 4);
    assert_fails(self, ptx2spv_device_unify_addresses(self->device), USAGE, "only before");
    assert_ok(self, ptx2spv_free(self->device, early));
    assert_fails(self, ptx2spv_device_separate_addresses(self->device, 32), USAGE, "at most 31");
    assert_ok(self, ptx2spv_device_unify_addresses(self->device));
    assert_fails(self, ptx2spv_device_separate_addresses(self->device, 1), USAGE, "before unifying");
    assert_int_equal(property(self, PTX2SPV_PROPERTY_UNIFIED_ADDRESSES), 1);
    uint32_t *word;
    ptx2spv_address address;
    assert_ok(self, ptx2spv_allocate_host(self->device, sizeof *word, (void **)&word, &address));
    assert_int_equal(address, (uintptr_t)word);
    assert_int_equal(address % 256, 0);
    *word = 4;
    load_ptx(self, common_ptx);
    assert_ok(self, launch_mix(ptx2spv_device_stream(self->device), kernel_named(self, "mix"), address, 2));
    assert_ok(self, ptx2spv_wait(self->device));
    assert_int_equal(*word, mixed(4, 2));
    assert_fails(self, ptx2spv_share(self->device, self->device, address), USAGE, "separated and unified");
}

static void one_card_can_be_opened_twice(void **state)
{
    const fixture *self = *state;
    ptx2spv_device *devices[] = {self->device, NULL};
    ptx2spv_address words[2];
    assert_ok(self, ptx2spv_device_open(self->context, PTX2SPV_BACKEND_VULKAN, 0, &devices[1]));
    for (size_t i = 0; i < 2; i++) {
        assert_ok(self, ptx2spv_device_separate_addresses(devices[i], (unsigned)i));
        assert_ok(self, ptx2spv_device_unify_addresses(devices[i]));
        assert_ok(self, ptx2spv_allocate(devices[i], 4, &words[i]));
    }
    uint32_t *pinned;
    ptx2spv_address address;
    assert_ok(self, ptx2spv_allocate_host(devices[0], sizeof *pinned, (void **)&pinned, &address));
    assert_ok(self, ptx2spv_share(devices[1], devices[0], address));
    assert_fails(self, ptx2spv_share(devices[1], devices[0], address), USAGE, "already");
    assert_fails(self, ptx2spv_share(devices[1], devices[0], words[0]), USAGE, "did not come from");
    *pinned = 42;
    assert_ok(self, ptx2spv_copy_on_device(devices[1], words[1], address, sizeof *pinned));
    assert_fails(self, ptx2spv_copy_between_devices(devices[0], words[0], devices[1], words[1], 5), USAGE,
                 "pass the end");
    assert_ok(self, ptx2spv_copy_between_devices(devices[0], words[0], devices[1], words[1], sizeof *pinned));
    assert_int_equal(word_at(self, words[0]), 42);
    ptx2spv_device_destroy(devices[1]);
}

static const char managed_ptx[] = PTX_HEADER ".global .u32 own = 7;\n"
                                             ".global .attribute(.managed) .align 512 .u32 total[2] = {1, 30};\n"
                                             ".global .u64 second = total + 4;\n"
                                             ".entry add() { .reg .u64 %p; .reg .u32 %a, %b;\n"
                                             "  atom.global.add.u32 %a, [own], 1; red.global.add.u32 [total], %a;\n"
                                             "  ld.global.u64 %p, [second]; red.global.add.u32 [%p], 1; ret; }\n";

static void two_modules_share_their_managed_variables(void **state)
{
    fixture *self = *state;
    assert_ok(self, ptx2spv_device_unify_addresses(self->device));
    load_ptx(self, managed_ptx);
    ptx2spv_module *modules[] = {self->module, NULL};
    assert_ok(self, ptx2spv_module_load(self->device, self->program, NULL, &modules[1]));
    size_t size;
    void *pinned;
    ptx2spv_address address;
    assert_ok(self, ptx2spv_module_managed_size(self->module, &size));
    assert_ok(self, ptx2spv_allocate_host(self->device, size, &pinned, &address));
    assert_fails(self, ptx2spv_module_place_managed(self->module, &size, 1), USAGE, "need pinned memory");
    for (int i = 0; i < 2; i++) {
        ptx2spv_kernel *add;
        assert_ok(self, ptx2spv_module_place_managed(modules[i], pinned, i == 0));
        assert_ok(self, ptx2spv_module_find_kernel(modules[i], "add", &add));
        assert_ok(self, ptx2spv_launch(add, &one_thread, NULL, 0));
        assert_ok(self, ptx2spv_wait(self->device));
    }
    assert_fails(self, ptx2spv_module_place_managed(self->module, pinned, 0), USAGE, "already");
    assert_ok(self, ptx2spv_module_find_variable(modules[1], "own", &address, NULL));
    assert_int_equal(word_at(self, address), 8);
    assert_ok(self, ptx2spv_module_find_variable(modules[1], "total", &address, NULL));
    assert_int_equal(address % 512, 0);
    assert_memory_equal((void *)(uintptr_t)address, ((uint32_t[]){15, 32}), 8);
    ptx2spv_module_destroy(modules[1]);
}

static void stored_modules_are_kept_from_shifted_addresses(void **state)
{
    const fixture *self = *state;
    if (property(self, PTX2SPV_PROPERTY_UNIFIED_ADDRESSES)) {
        print_message("skipped: this device's own addresses are the host's\n");
        skip();
    }
    ptx2spv_options *options;
    ptx2spv_module *module;
    assert_ok(self, ptx2spv_device_unify_addresses(self->device));
    assert_ok(self, ptx2spv_options_create(self->context, &options));
    assert_fails(self, ptx2spv_options_set_device(options, self->device), USAGE, "stored modules use a device's own");
    ptx2spv_options_destroy(options);
    assert_fails(self, ptx2spv_module_load_spirv(self->device, "", 0, "{}", &module), USAGE, "cannot load SPIR-V");
}

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        ON_BOTH(rows_cross_from_one_mapping_into_the_next),
        ON_BOTH(an_image_is_copied_across_mappings),
        ON_BOTH(memory_keeps_its_bytes_from_mapping_to_mapping),
        ON_BOTH(misuse_of_virtual_memory_is_refused),
        ON_VULKAN(an_allocation_may_be_larger_than_a_buffer),
        ON_BOTH(unified_addresses_are_chosen_first),
        ON_BOTH(two_modules_share_their_managed_variables),
        ON_VULKAN(one_card_can_be_opened_twice),
        ON_VULKAN(stored_modules_are_kept_from_shifted_addresses),
        ON_VULKAN(sizes_near_the_largest_buffer_can_be_allocated),
    };
    const struct CMUnitTest hip_tests[] = {
        ON_HIP(rows_cross_from_one_mapping_into_the_next),      ON_HIP(an_image_is_copied_across_mappings),
        ON_HIP(memory_keeps_its_bytes_from_mapping_to_mapping), ON_HIP(misuse_of_virtual_memory_is_refused),
        ON_HIP(an_allocation_may_be_larger_than_a_buffer),      ON_HIP(unified_addresses_are_chosen_first),
    };
    if (count > 1 && strcmp(arguments[1], "hip") == 0)
        return cmocka_run_group_tests(hip_tests, NULL, NULL);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
