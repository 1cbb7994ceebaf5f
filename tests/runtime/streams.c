/* Streams, events and callbacks. The strict driver reverses whatever has no barrier between it. */
#include "fixture.h"

#include <stdatomic.h>
#include <threads.h>

static ptx2spv_stream *new_stream(const fixture *self)
{
    ptx2spv_stream *stream;
    assert_ok(self, ptx2spv_stream_create(self->device, &stream));
    return stream;
}

static ptx2spv_event *new_event(const fixture *self)
{
    ptx2spv_event *event;
    assert_ok(self, ptx2spv_event_create(self->device, &event));
    return event;
}

static uint32_t *pinned_word(const fixture *self, ptx2spv_address *address)
{
    void *host;
    assert_ok(self, ptx2spv_allocate_host(self->device, sizeof(uint32_t), &host, address));
    uint32_t *word = host;
    *word = 0;
    return word;
}

static ptx2spv_kernel *load_mix(fixture *self)
{
    load_ptx(self, common_ptx);
    assert_ok(self, ptx2spv_kernel_prepare(kernel_named(self, "mix"), &one_thread));
    return kernel_named(self, "mix");
}

static void pause_briefly(void)
{
    thrd_sleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

static void each_stream_keeps_its_order_and_that_of_the_devices_own(void **state)
{
    fixture *self = *state;
    ptx2spv_kernel *mix = load_mix(self);
    ptx2spv_stream *streams[] = {new_stream(self), new_stream(self), new_stream(self)};
    ptx2spv_address words = zeroed_buffer(self, 12);
    uint32_t expected[3] = {0};
    for (uint32_t step = 1; step < 700; step++) {
        size_t which = step * step / 7 % 3;
        ptx2spv_stream *stream = step % 5 ? streams[which] : ptx2spv_device_stream(self->device);
        assert_ok(self, launch_mix(stream, mix, words + 4 * which, step));
        expected[which] = mixed(expected[which], step);
    }
    for (size_t which = 0; which < 3; which++) {
        ptx2spv_stream_destroy(streams[which]);
        assert_int_equal(word_at(self, words + 4 * which), expected[which]);
    }
}

static void an_event_orders_two_streams(void **state)
{
    fixture *self = *state;
    ptx2spv_kernel *mix = load_mix(self);
    ptx2spv_stream *streams[] = {new_stream(self), new_stream(self)};
    ptx2spv_event *event = new_event(self);
    ptx2spv_address address;
    const uint32_t *word = pinned_word(self, &address);
    uint32_t expected = 0;
    for (uint32_t step = 1; step <= 40; step++) {
        assert_ok(self, ptx2spv_stream_follow(streams[step % 2], event));
        assert_ok(self, launch_mix(streams[step % 2], mix, address, step));
        assert_ok(self, ptx2spv_event_record(event, streams[step % 2]));
        expected = mixed(expected, step);
    }
    assert_ok(self, ptx2spv_stream_follow(streams[1], event));
    ptx2spv_event_destroy(event);
    assert_ok(self, ptx2spv_stream_wait(streams[1]));
    assert_int_equal(*word, expected);
    ptx2spv_stream_destroy(streams[0]);
    ptx2spv_stream_destroy(streams[1]);
}

static void mix_on_host(void *word, ptx2spv_failure failure)
{
    (void)failure;
    *(uint32_t *)word = mixed(*(uint32_t *)word, 1000);
}

static void callbacks_run_between_launches(void **state)
{
    fixture *self = *state;
    ptx2spv_kernel *mix = load_mix(self);
    ptx2spv_stream *stream = new_stream(self);
    ptx2spv_address address;
    uint32_t *word = pinned_word(self, &address);
    uint32_t expected = 0;
    for (uint32_t step = 0; step < 60; step++) {
        assert_ok(self,
                  step % 3 ? ptx2spv_stream_call(stream, mix_on_host, word) : launch_mix(stream, mix, address, step));
        expected = mixed(expected, step % 3 ? 1000 : step);
    }
    assert_ok(self, ptx2spv_stream_wait(stream));
    assert_int_equal(*word, expected);
    ptx2spv_stream_destroy(stream);
}

static void hold_until_open(void *is_open, ptx2spv_failure failure)
{
    (void)failure;
    while (!atomic_load((atomic_bool *)is_open))
        pause_briefly();
}

static void a_callback_holds_up_its_stream_and_not_the_caller(void **state)
{
    fixture *self = *state;
    ptx2spv_kernel *mix = load_mix(self);
    ptx2spv_stream *stream = new_stream(self);
    ptx2spv_event *event = new_event(self);
    ptx2spv_address address;
    const uint32_t *word = pinned_word(self, &address);
    atomic_bool is_open = false;
    int is_done[2];
    assert_ok(self, ptx2spv_stream_call(stream, hold_until_open, &is_open));
    assert_ok(self, launch_mix(stream, mix, address, 7));
    assert_ok(self, ptx2spv_event_record(event, stream));
    assert_ok(self, ptx2spv_event_query(event, &is_done[0]));
    assert_ok(self, ptx2spv_stream_query(stream, &is_done[1]));
    uint32_t early = *word;
    is_open = true;
    assert_false(is_done[0] || is_done[1] || early);
    while (!is_done[0])
        assert_ok(self, ptx2spv_event_query(event, &is_done[0]));
    assert_ok(self, ptx2spv_stream_query(stream, &is_done[1]));
    assert_true(is_done[1]);
    assert_int_equal(*word, 7);
    ptx2spv_event_destroy(event);
    ptx2spv_stream_destroy(stream);
}

/* The bound counts this thread's turns and not seconds: on a busy machine they slow down as the device's threads do. */
static void work_starts_without_a_wait(void **state)
{
    const unsigned max_pauses = 60000;
    fixture *self = *state;
    ptx2spv_kernel *mix = load_mix(self);
    ptx2spv_address address;
    const volatile uint32_t *word = pinned_word(self, &address);
    for (uint32_t round = 0; round < 3; round++) {
        uint32_t expected = mixed(*word, 7);
        assert_ok(self, launch_mix(ptx2spv_device_stream(self->device), mix, address, 7));
        for (unsigned pauses = 0; *word != expected && pauses < max_pauses; pauses++)
            pause_briefly();
        assert_int_equal(*word, expected);
        for (uint32_t pauses = 0; pauses < 10 * round; pauses++)
            pause_briefly();
    }
}

static void events_time_what_lies_between_them(void **state)
{
    fixture *self = *state;
    load_ptx(self, common_ptx);
    ptx2spv_stream *stream = ptx2spv_device_stream(self->device);
    ptx2spv_event *start = new_event(self);
    ptx2spv_event *end = new_event(self);
    ptx2spv_address words = zeroed_buffer(self, 20000);
    double forward;
    double backward;
    assert_ok(self, ptx2spv_event_wait(end));
    assert_ok(self, ptx2spv_event_record(start, stream));
    assert_fails(self, ptx2spv_event_elapsed(start, end, &forward), USAGE, "recorded");
    assert_ok(self, ptx2spv_launch(kernel_named(self, "count"), &(ptx2spv_shape){{5000, 1, 1}, {1, 1, 1}},
                                   &(ptx2spv_argument)ARGUMENT(words), 1));
    assert_ok(self, ptx2spv_event_record(end, stream));
    assert_ok(self, ptx2spv_event_elapsed(start, end, &forward));
    assert_ok(self, ptx2spv_event_elapsed(end, start, &backward));
    assert_true(forward > 0 && backward == -forward);
    /* The strict driver takes a nanosecond for a block, and its counter wraps meanwhile. */
    if (find_strict_controls() && strstr(ptx2spv_device_name(self->device), "llvmpipe"))
        assert_in_range(forward * 1e9, 4990, 5010);
    ptx2spv_event_destroy(start);
    ptx2spv_event_destroy(end);
}

static void a_stream_reports_a_failed_kernel(void **state)
{
    fixture *self = *state;
    load_ptx(self, common_ptx);
    ptx2spv_stream *stream = new_stream(self);
    assert_int_equal(ptx2spv_device_failure(self->device), PTX2SPV_FAILURE_NONE);
    for (unsigned round = 0; round < 2; round++) {
        assert_ok(self, ptx2spv_stream_launch(stream, kernel_named(self, "fails"), &one_thread, NULL, 0));
        assert_fails(self, ptx2spv_stream_wait(stream), KERNEL, "trap");
        assert_int_equal(ptx2spv_device_failure(self->device), PTX2SPV_FAILURE_TRAP);
        assert_ok(self, ptx2spv_stream_wait(stream));
    }
    ptx2spv_stream_destroy(stream);
}

static void an_event_orders_two_devices(void **state)
{
    fixture *self = *state;
    ptx2spv_kernel *mix = load_mix(self);
    ptx2spv_device *other;
    assert_ok(self, ptx2spv_device_open(self->context, PTX2SPV_BACKEND_VULKAN, 0, &other));
    ptx2spv_stream *foreign = ptx2spv_device_stream(other);
    ptx2spv_event *event = new_event(self);
    ptx2spv_address address;
    uint32_t *word = pinned_word(self, &address);
    assert_fails(self, launch_mix(foreign, mix, address, 1), USAGE, "different devices");
    assert_fails(self, ptx2spv_event_record(event, foreign), USAGE, "different devices");
    assert_ok(self, launch_mix(ptx2spv_device_stream(self->device), mix, address, 7));
    assert_ok(self, ptx2spv_event_record(event, ptx2spv_device_stream(self->device)));
    assert_ok(self, ptx2spv_stream_follow(foreign, event));
    assert_ok(self, ptx2spv_stream_call(foreign, mix_on_host, word));
    ptx2spv_device_destroy(other);
    assert_int_equal(*word, mixed(7, 1000));
    ptx2spv_event_destroy(event);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_BOTH(events_time_what_lies_between_them), ON_BOTH(each_stream_keeps_its_order_and_that_of_the_devices_own),
        ON_BOTH(an_event_orders_two_streams),        ON_BOTH(callbacks_run_between_launches),
        ON_BOTH(a_stream_reports_a_failed_kernel),   ON_VULKAN(a_callback_holds_up_its_stream_and_not_the_caller),
        ON_VULKAN(work_starts_without_a_wait),       ON_VULKAN(an_event_orders_two_devices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
