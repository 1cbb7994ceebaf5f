/* What %globaltimer counts. Lavapipe's counter is the low half of the host's clock, so the host can tell what is right.
 * The strict driver gives its ticks a period that is no whole number. With `vulkan` or `hip` as its argument, this
 * is for the virtual Radeon. */
#define _POSIX_C_SOURCE 200809L
#include "fixture.h"
#include "runtime/vulkan/state.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

static const char ptx[] = PTX_HEADER ".entry now(.param .u64 out) { .reg .b64 %at, %time; ld.param.u64 %at, [out];\n"
                                     "  mov.u64 %time, %globaltimer; st.global.u64 [%at], %time; }\n";

static uint64_t host_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static uint64_t kernel_time(fixture *self)
{
    uint64_t time;
    assert_ok(self,
              run_kernel(self->device, self->module, NULL, &one_thread, &(host_buffer){NULL, &time, sizeof time}, 1));
    return time;
}

/* Skips the test on any driver but those two. */
static double nanoseconds_per_tick(const fixture *self)
{
    if (!strstr(ptx2spv_device_name(self->device), "llvmpipe"))
        skip();
    return find_strict_controls() ? STRICT_TICK_NANOSECONDS : 1;
}

static void time_goes_on_between_launches(void **state)
{
    fixture *self = *state;
    load_ptx(self, ptx);
    uint64_t first = kernel_time(self);
    assert_true(kernel_time(self) > first);
}

/* The first launch compiles, which may take longer than the counter does to wrap. */
static void has_all_its_bits(void **state)
{
    fixture *self = *state;
    double period = nanoseconds_per_tick(self);
    load_ptx(self, ptx);
    kernel_time(self);
    uint64_t before = host_time();
    uint64_t during = kernel_time(self);
    uint64_t after = host_time();
    if (after - before > UINT32_MAX)
        skip();
    assert_in_range(during, (uint64_t)((double)before * period), (uint64_t)((double)after * period));
}

static void a_portable_module_is_told_the_period(void **state)
{
    fixture *self = *state;
    double period = nanoseconds_per_tick(self);
    load_ptx(self, ptx);
    reload_portable(self, NULL);
    kernel_time(self);
    uint64_t before = host_time();
    uint64_t ticks = (uint64_t)((double)kernel_time(self) / period);
    uint64_t after = host_time();
    assert_in_range((uint32_t)(ticks - before), 0, after - before);
}

/* A kernel has the period in fixed point, rounded down. If that is not exact, its clock runs slow by a fraction of a
 * millionth, which is milliseconds on a machine that has been up for hours. HIP's periods are whole numbers. */
static double pace_of_kernels(const fixture *self)
{
    if (self->device->backend != &vulkan_backend)
        return 1;
    double period = (double)vulkan_of(self->device)->properties.core.limits.timestampPeriod * CLOCK_NANOSECOND;
    return floor(period) / period;
}

/* The virtual Radeon's counter is the host's clock too, in ticks of the processor's crystal. */
static void follows_an_amd_counter(void **state)
{
    fixture *self = *state;
    load_ptx(self, ptx);
    double pace = pace_of_kernels(self);
    uint64_t before = host_time();
    uint64_t during = kernel_time(self);
    assert_in_range(during, (uint64_t)((double)before * pace), (uint64_t)((double)host_time() * pace));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest on_radeon[] = {ON_VULKAN(follows_an_amd_counter)};
    const struct CMUnitTest on_rocm[] = {ON_HIP(follows_an_amd_counter)};
    setenv("MOCK_HIP_DEVICES", "2", 1);
    if (argc > 1)
        return strcmp(argv[1], "hip") ? cmocka_run_group_tests(on_radeon, NULL, NULL)
                                      : cmocka_run_group_tests(on_rocm, NULL, NULL);
    const struct CMUnitTest tests[] = {ON_BOTH(time_goes_on_between_launches), ON_VULKAN(has_all_its_bits),
                                       ON_VULKAN(a_portable_module_is_told_the_period)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
