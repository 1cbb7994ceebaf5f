/* The HIP device, through the public API, on the virtual Radeon. Kernel tests cover launches. */
#define _POSIX_C_SOURCE 200809L
#include "tests/runtime/fixture.h"

#include <pthread.h>
#include <stdlib.h>

/* Each block adds its number, and the grid's width, to a word. */
static const char count_blocks[] = PTX_HEADER ".entry count(.param .u64 out) {\n"
                                              "    .reg .u64 %out;\n"
                                              "    .reg .u32 %block, %width;\n"
                                              "    ld.param.u64 %out, [out];\n"
                                              "    mov.u32 %block, %ctaid.x;\n"
                                              "    mov.u32 %width, %nctaid.x;\n"
                                              "    add.u32 %block, %block, %width;\n"
                                              "    red.global.add.u32 [%out], %block;\n"
                                              "}\n";

static uint64_t property(const fixture *self, ptx2spv_property which)
{
    uint64_t value = 0;
    assert_ok(self, ptx2spv_device_get(self->device, which, &value));
    return value;
}

static void devices_are_described(void **state)
{
    fixture *self = *state;
    size_t count = 0;
    const char *description;
    assert_ok(self, ptx2spv_device_count(self->context, PTX2SPV_BACKEND_HIP, &count));
    assert_int_equal(count, 2);
    assert_string_equal(ptx2spv_device_name(self->device), "virtual Radeon, emulated (gfx90a)");
    assert_ok(self, ptx2spv_device_describe(self->device, &description));
    assert_non_null(strstr(description, "HIP 6.3\n  warps: half a wave of 64 lanes"));
    assert_int_equal(property(self, PTX2SPV_PROPERTY_SHARED_BYTES), 65536);
    assert_int_equal(property(self, PTX2SPV_PROPERTY_UUID_LOW) >> 32, 1);
    ptx2spv_device *absent;
    assert_fails(self, ptx2spv_device_open(self->context, PTX2SPV_BACKEND_HIP, 2, &absent), NO_DEVICE, "0 to 1");
}

static void exhausted_memory_is_an_error(void **state)
{
    fixture *self = *state;
    ptx2spv_address address;
    uint64_t total = property(self, PTX2SPV_PROPERTY_MEMORY_BYTES);
    assert_fails(self, ptx2spv_allocate(self->device, total + 1, &address), OUT_OF_MEMORY, "there are only");
    zeroed_buffer(self, 4096);
    assert_fails(self, ptx2spv_allocate(self->device, total, &address), OUT_OF_MEMORY, "are free");
    assert_int_equal(property(self, PTX2SPV_PROPERTY_FREE_MEMORY_BYTES), total - 4096);
}

static void rows_are_copied_and_filled(void **state)
{
    fixture *self = *state;
    ptx2spv_stream *stream = ptx2spv_device_stream(self->device);
    ptx2spv_address buffer = zeroed_buffer(self, 40);
    char found[41] = "";
    assert_ok(self, ptx2spv_fill(self->device, buffer, '.', 40));
    assert_ok(self, ptx2spv_stream_fill(stream, buffer + 1, 'x', 1, &(ptx2spv_region){1, 2, .to_row_pitch = 2}));
    assert_ok(self, ptx2spv_stream_fill(stream, buffer + 6, 0x6261, 2, &(ptx2spv_region){2, 2, .to_row_pitch = 4}));
    assert_ok(self,
              ptx2spv_stream_fill(stream, buffer + 12, 0x34333231, 4, &(ptx2spv_region){4, 2, .to_row_pitch = 8}));
    assert_ok(self, ptx2spv_stream_copy_to_device(stream, buffer + 25, "pq-rs",
                                                  &(ptx2spv_region){2, 2, .to_row_pitch = 4, .from_row_pitch = 3}));
    assert_ok(self, ptx2spv_stream_copy_on_device(stream, buffer + 33, buffer + 25,
                                                  &(ptx2spv_region){2, 2, .from_row_pitch = 4}));
    assert_ok(self, ptx2spv_copy_to_host(self->device, found, buffer, 40));
    assert_string_equal(found, ".x.x..ab..ab1234....1234.pq..rs..pqrs...");
}

static void launch_count(const fixture *self, ptx2spv_stream *stream, uint32_t blocks, ptx2spv_address out)
{
    const ptx2spv_argument arguments[] = {ARGUMENT(out)};
    assert_ok(self, ptx2spv_stream_launch(stream, kernel_named(self, "count"),
                                          &(ptx2spv_shape){{blocks, 1, 1}, {1, 1, 1}}, arguments, 1));
}

static void kernels_reach_host_memory(void **state)
{
    fixture *self = *state;
    load_ptx(self, count_blocks);
    uint32_t own = 100;
    void *pinned;
    ptx2spv_address addresses[2];
    assert_ok(self, ptx2spv_allocate_host(self->device, sizeof own, &pinned, &addresses[0]));
    assert_ok(self, ptx2spv_map_host(self->device, &own, sizeof own, &addresses[1]));
    *(uint32_t *)pinned = 200;
    for (int i = 0; i < 2; i++)
        launch_count(self, ptx2spv_device_stream(self->device), 2, addresses[i]);
    assert_ok(self, ptx2spv_wait(self->device));
    assert_int_equal(*(uint32_t *)pinned, 205);
    assert_int_equal(own, 105);
    assert_ok(self, ptx2spv_free(self->device, addresses[1]));
}

static ptx2spv_device *open_other(const fixture *self)
{
    ptx2spv_device *other;
    assert_ok(self, ptx2spv_device_open(self->context, PTX2SPV_BACKEND_HIP, 0, &other));
    return other;
}

static void two_devices_reach_the_same_host_memory(void **state)
{
    fixture *self = *state;
    ptx2spv_device *other = open_other(self);
    uint32_t own[3] = {100};
    uint32_t *pinned;
    ptx2spv_address addresses[2];
    assert_ok(self, ptx2spv_device_separate_addresses(self->device, 0));
    assert_ok(self, ptx2spv_device_separate_addresses(other, 1));
    assert_ok(self, ptx2spv_device_unify_addresses(other));
    assert_ok(self, ptx2spv_allocate_host(other, sizeof *pinned, (void **)&pinned, &addresses[0]));
    assert_ok(self, ptx2spv_map_host(other, own, 2 * sizeof *own, &addresses[1]));
    assert_fails(self, ptx2spv_map_host(self->device, own, sizeof *own, &addresses[1]), USAGE, "registered already");
    assert_ok(self, ptx2spv_device_unify_addresses(self->device));
    assert_fails(self, ptx2spv_map_host(self->device, own, sizeof own, &addresses[1]), USAGE, "registered already");
    assert_ok(self, ptx2spv_map_host(self->device, own, sizeof *own, &addresses[1]));
    assert_ok(self, ptx2spv_share(self->device, other, addresses[0]));
    *pinned = 200;
    load_ptx(self, count_blocks);
    for (int i = 0; i < 2; i++) {
        launch_count(self, ptx2spv_device_stream(self->device), 2, addresses[i]);
        assert_ok(self, ptx2spv_free(self->device, addresses[i]));
    }
    assert_int_equal(*pinned, 205);
    assert_int_equal(own[0], 105);
    ptx2spv_device_destroy(other);
}

static void memory_of_another_device_is_reached_by_copies_alone(void **state)
{
    fixture *self = *state;
    ptx2spv_device *other = open_other(self);
    ptx2spv_address own = zeroed_buffer(self, 4);
    ptx2spv_address foreign;
    assert_ok(self, create_buffer(other, &(uint32_t){7}, 4, &foreign));
    assert_ok(self, ptx2spv_copy_between_devices(self->device, own, other, foreign, 4));
    assert_int_equal(word_at(self, own), 7);
    load_ptx(self, count_blocks);
    launch_count(self, ptx2spv_device_stream(self->device), 1, foreign);
    assert_fails(self, ptx2spv_wait(self->device), DEVICE, "lie in no allocation");
    ptx2spv_device_destroy(other);
}

static void what_hip_lacks_is_refused_with_the_cause(void **state)
{
    static const struct {
        const char *fault;
        const char *not_unified;
        const char *no_virtual_memory;
    } cases[] = {
        {"pinned_elsewhere", "at another address"},
        {"unreserved", "the host may use its addresses"},
        {"no_virtual_memory", NULL, "does not offer it"},
        {"lost_mappings", NULL, "a trial"},
        {"access_from_start"},
    };
    fixture *self = *state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        setenv("MOCK_HIP_FAULTS", cases[i].fault, 1);
        ptx2spv_device *device = open_other(self);
        uint64_t is_unified;
        ptx2spv_address start;
        assert_ok(self, ptx2spv_device_get(device, PTX2SPV_PROPERTY_UNIFIED_ADDRESSES, &is_unified));
        assert_int_equal(is_unified, !cases[i].not_unified);
        if (cases[i].not_unified)
            assert_fails(self, ptx2spv_device_unify_addresses(device), MISSING_FEATURE, cases[i].not_unified);
        ptx2spv_status status = ptx2spv_reserve(device, 2 << 20, 0, 0, &start);
        if (cases[i].no_virtual_memory)
            assert_fails(self, status, MISSING_FEATURE, cases[i].no_virtual_memory);
        else
            assert_ok(self, status);
        ptx2spv_device_destroy(device);
    }
    unsetenv("MOCK_HIP_FAULTS");
}

static void a_grid_past_the_limit_is_split(void **state)
{
    fixture *self = *state;
    load_ptx(self, count_blocks);
    ptx2spv_address out = zeroed_buffer(self, 4);
    launch_count(self, ptx2spv_device_stream(self->device), 10, out);
    assert_int_equal(word_at(self, out), 45 + 10 * 10);
}

static void count_call(void *calls, ptx2spv_failure failure)
{
    (void)failure;
    ++*(int *)calls;
}

static void *use_streams(void *state)
{
    fixture *self = state;
    ptx2spv_stream *streams[2];
    ptx2spv_event *events[2];
    ptx2spv_address out = zeroed_buffer(self, 4);
    for (int i = 0; i < 2; i++) {
        assert_ok(self, ptx2spv_stream_create(self->device, &streams[i]));
        assert_ok(self, ptx2spv_event_create(self->device, &events[i]));
    }
    int calls = 0;
    int is_done = 0;
    double seconds = 0;
    assert_ok(self, ptx2spv_event_record(events[0], streams[0]));
    assert_ok(self, ptx2spv_stream_follow(streams[1], events[0]));
    launch_count(self, streams[1], 3, out);
    assert_ok(self, ptx2spv_stream_call(streams[1], count_call, &calls));
    assert_ok(self, ptx2spv_event_record(events[1], streams[1]));
    assert_ok(self, ptx2spv_event_elapsed(events[0], events[1], &seconds));
    assert_true(seconds > 0);
    assert_ok(self, ptx2spv_event_query(events[1], &is_done));
    assert_true(is_done);
    assert_ok(self, ptx2spv_stream_wait(streams[1]));
    assert_int_equal(calls, 1);
    assert_int_equal(word_at(self, out), 12);
    for (int i = 0; i < 2; i++) {
        ptx2spv_event_destroy(events[i]);
        ptx2spv_stream_destroy(streams[i]);
    }
    return NULL;
}

/* A new thread starts with device 0 as its current one. */
static void streams_and_events_work_from_another_thread(void **state)
{
    load_ptx(*state, count_blocks);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, use_streams, *state), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
}

static void a_fault_on_the_device_is_an_error(void **state)
{
    fixture *self = *state;
    load_ptx(self, count_blocks);
    launch_count(self, ptx2spv_device_stream(self->device), 1, 0);
    assert_fails(self, ptx2spv_wait(self->device), DEVICE, "lie in no allocation");
}

static void a_kernel_can_be_inspected(void **state)
{
    fixture *self = *state;
    load_ptx(self, count_blocks);
    const ptx2spv_inspection *found;
    assert_ok(self, ptx2spv_kernel_inspect(kernel_named(self, "count"), &one_thread, &found));
    assert_int_equal(found->subgroup_size, 64);
    assert_string_equal(found->statistics[0].name, "VGPRs");
    assert_string_equal(found->statistics[1].name, "Scratch size");
    assert_true(found->statistics[0].value == 8 && found->statistics[1].value == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_HIP(devices_are_described),
        ON_HIP(exhausted_memory_is_an_error),
        ON_HIP(rows_are_copied_and_filled),
        ON_HIP(kernels_reach_host_memory),
        ON_HIP(two_devices_reach_the_same_host_memory),
        ON_HIP(memory_of_another_device_is_reached_by_copies_alone),
        ON_HIP(what_hip_lacks_is_refused_with_the_cause),
        ON_HIP(a_grid_past_the_limit_is_split),
        ON_HIP(streams_and_events_work_from_another_thread),
        ON_HIP(a_fault_on_the_device_is_an_error),
        ON_HIP(a_kernel_can_be_inspected),
    };
    setenv("MOCK_HIP_DEVICES", "2", 1);
    setenv("MOCK_HIP_GRID_WIDTH", "4", 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
