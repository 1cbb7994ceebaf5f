/* usage: test-runtime-occupancy vulkan|hip COMPUTE_UNITS
 * Compares the occupancy with the blocks that the virtual Radeon is seen to hold at once. */
#define _POSIX_C_SOURCE 200809L
#include "fixture.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    KIBIBYTE = 1024
};

static uint32_t compute_units;

/* counts[0] is the blocks that have started. The first one that sees no other start for a long time copies that to
 * counts[1], and only then may any end. */
static const char waiting[] = "    @p bra counted;\n"
                              "    atom.global.add.u32 seen, [counts], 1;\n"
                              "    mov.u32 quiet, 0;\n"
                              "wait:\n"
                              "    ld.volatile.global.v2.u32 {started, result}, [counts];\n"
                              "    setp.ne.u32 p, result, 0;\n"
                              "    @p bra counted;\n"
                              "    setp.eq.u32 p, started, seen;\n"
                              "    add.u32 quiet, quiet, 1;\n"
                              "    selp.u32 quiet, quiet, 0, p;\n"
                              "    mov.u32 seen, started;\n"
                              "    setp.lt.u32 p, quiet, 600;\n"
                              "    @p bra wait;\n"
                              "    atom.global.cas.b32 result, [counts + 4], 0, seen;\n"
                              "counted:\n";

/* Each thread keeps `kept` values in its registers while it runs the PTX in `middle`. */
static void load_census(fixture *self, unsigned kept, const char *middle)
{
    char *text = NULL;
    size_t size;
    FILE *ptx = open_memstream(&text, &size);
    fprintf(ptx,
            PTX_HEADER ".extern .shared .align 4 .b8 tile[];\n"
                       ".extern .func (.param .b32 status) cudaCGSynchronize(.param .b64 handle, .param .b32 flags);\n"
                       ".func peek(.param .u64 word) { .reg .u64 at; .reg .u32 x; ld.param.u64 at, [word];\n"
                       "    ld.volatile.global.u32 x, [at]; st.global.u32 [at + 4], x; }\n"
                       ".entry census(.param .u64 to, .param .u64 values) {\n"
                       "    .reg .pred p;\n"
                       "    .reg .u32 id, seen, started, result, quiet, kept<%u>;\n"
                       "    .reg .u64 counts, own;\n"
                       "    ld.param.u64 counts, [to];\n"
                       "    ld.param.u64 own, [values];\n"
                       "    mov.u32 id, %%tid.x;\n"
                       "    mad.wide.u32 own, id, 4, own;\n"
                       "    setp.ne.u32 p, id, 0;\n"
                       "    @!p st.shared.u32 [tile], id;\n",
            kept);
    for (unsigned i = 0; i < kept; i++)
        fprintf(ptx, "    ld.global.u32 kept%u, [own + %u];\n", i, 4 * i);
    fprintf(ptx, "%s    bar.sync 0;\n    ld.shared.u32 id, [tile];\n    setp.eq.u32 p, id, 0;\n    @p ret;\n", middle);
    for (unsigned i = 0; i < kept; i++)
        fprintf(ptx, "    st.global.u32 [own + %u], kept%u;\n", 4 * (kept - i), i);
    fprintf(ptx, "}\n");
    fclose(ptx);
    ptx2spv_module_destroy(self->module);
    ptx2spv_program_destroy(self->program);
    load_ptx(self, text);
    free(text);
}

static uint64_t property(const fixture *self, ptx2spv_property which)
{
    uint64_t value = 0;
    assert_ok(self, ptx2spv_device_get(self->device, which, &value));
    return value;
}

static uint32_t occupancy(const fixture *self, uint32_t threads, uint32_t shared_bytes)
{
    uint32_t blocks;
    assert_ok(self, ptx2spv_kernel_occupancy(kernel_named(self, "census"), threads, shared_bytes, &blocks));
    return blocks;
}

/* The occupancy must be the truth, rounded down. Returns the blocks that the whole device held. */
static uint32_t check_census(const fixture *self, uint32_t threads, uint32_t shared_bytes)
{
    uint32_t blocks = occupancy(self, threads, shared_bytes);
    ptx2spv_address counts = zeroed_buffer(self, 2 * sizeof(uint32_t));
    ptx2spv_address values = zeroed_buffer(self, (size_t)8 * KIBIBYTE);
    ptx2spv_shape shape = {{(blocks + 1) * compute_units, 1, 1}, {threads, 1, 1}, shared_bytes};
    ptx2spv_argument arguments[] = {ARGUMENT(counts), ARGUMENT(values)};
    assert_ok(self, ptx2spv_launch(kernel_named(self, "census"), &shape, arguments, 2));
    uint32_t held = word_at(self, counts + sizeof(uint32_t));
    assert_int_equal(held / compute_units, blocks);
    return held;
}

static void the_numbers_are_the_devices(void **state)
{
    fixture *self = *state;
    assert_int_equal(property(self, PTX2SPV_PROPERTY_MULTIPROCESSORS), compute_units);
    assert_int_equal(property(self, PTX2SPV_PROPERTY_SHARED_BYTES), 64 * KIBIBYTE);
    assert_int_equal(property(self, PTX2SPV_PROPERTY_MULTIPROCESSOR_SHARED_BYTES), 64 * KIBIBYTE);
    assert_int_equal(property(self, PTX2SPV_PROPERTY_MULTIPROCESSOR_BLOCKS), 16);
    assert_true(property(self, PTX2SPV_PROPERTY_COOPERATIVE_LAUNCH));
}

static void shared_memory_limits_the_blocks(void **state)
{
    fixture *self = *state;
    load_census(self, 1, waiting);
    assert_int_equal(occupancy(self, 64, 33 * KIBIBYTE), 1);
    assert_int_equal(occupancy(self, 64, 99 * KIBIBYTE), 1);
    /* Three of these would fit, but for the granule. */
    assert_int_equal(occupancy(self, 64, 21800), 2);
    check_census(self, 64, 21800);
}

static void registers_limit_the_blocks(void **state)
{
    fixture *self = *state;
    load_census(self, 120, waiting);
    assert_in_range(occupancy(self, 256, sizeof(uint32_t)), 1, 3);
    check_census(self, 256, sizeof(uint32_t));
}

/* On RDNA such a block may take both compute units of a workgroup processor. Elsewhere it is made to fit one. */
static void only_a_kernel_that_may_wait_is_told_of_half_a_block(void **state)
{
    fixture *self = *state;
    load_census(self, 120, waiting);
    ptx2spv_shape shape = {{1, 1, 1}, {1024, 1, 1}, sizeof(uint32_t)};
    uint64_t most;
    assert_ok(self, ptx2spv_kernel_max_cooperative_blocks(kernel_named(self, "census"), &shape, &most));
    assert_int_equal(check_census(self, 1024, sizeof(uint32_t)), most);
}

static uint32_t largest_block(const fixture *self)
{
    uint64_t threads = 0;
    assert_ok(self, ptx2spv_kernel_get(kernel_named(self, "census"), PTX2SPV_ATTRIBUTE_MAX_FITTING_THREADS, &threads));
    return (uint32_t)threads;
}

#define LOOP(body) "again:\n" body "setp.lt.u32 p, seen, 9; @p bra again;\n"

static void any_other_is_told_of_a_whole_one(void **state)
{
    fixture *self = *state;
    const char *const middles[] = {
        "membar.gl; ld.volatile.global.u32 seen, [counts]; st.global.u32 [counts + 4], seen;\n",
        LOOP("atom.global.add.u32 seen, [counts], 1;\n"),
    };
    for (size_t i = 0; i < sizeof middles / sizeof *middles; i++) {
        load_census(self, 120, middles[i]);
        assert_int_equal(largest_block(self), 1024);
        assert_int_equal(occupancy(self, 1024, sizeof(uint32_t)), 1);
        assert_int_equal(occupancy(self, 1025, 0), 0);
    }
}

static void the_largest_block_has_an_occupancy(void **state)
{
    fixture *self = *state;
    const char *const middles[] = {
        LOOP("atom.global.add.u32 seen, [counts], 0;\n"),
        LOOP("membar.gl; ld.global.u32 seen, [counts];\n"),
        LOOP("call peek, (counts); ld.global.u32 seen, [counts + 4];\n"),
        "call (seen), cudaCGSynchronize, (counts, 0);\n",
    };
    load_census(self, 120, waiting);
    bool needs_two_units = !occupancy(self, 1024, 0);
    for (size_t i = 0; i < sizeof middles / sizeof *middles; i++) {
        load_census(self, 120, middles[i]);
        uint32_t threads = largest_block(self);
        assert_int_equal(threads < 1024, needs_two_units);
        assert_true(occupancy(self, threads, 0));
    }
}

/* Asks about 192 threads, and each warp less down to 96. Returns the last answer, which is 1 if it is passed over. */
static uint32_t descend(const fixture *self, bool launches)
{
    for (uint32_t threads = 192; threads > 96; threads -= 32)
        assert_true(occupancy(self, threads, 0) > 1);
    if (launches) {
        ptx2spv_address words = zeroed_buffer(self, KIBIBYTE);
        ptx2spv_shape shape = {{1, 1, 1}, {128, 1, 1}, sizeof(uint32_t)};
        ptx2spv_argument arguments[] = {ARGUMENT(words), ARGUMENT(words)};
        assert_ok(self, ptx2spv_launch(kernel_named(self, "census"), &shape, arguments, 2));
    }
    return occupancy(self, 96, 0);
}

static void only_a_search_passes_over_sizes(void **state)
{
    fixture *self = *state;
    load_census(self, 1, "");
    assert_true(descend(self, false) > 1);
    largest_block(self);
    assert_int_equal(descend(self, false), 1);
    assert_true(descend(self, false) > 1);
    largest_block(self);
    assert_true(descend(self, true) > 1);
}

int main(int count, char **arguments)
{
    if (count != 3)
        return EXIT_FAILURE;
    int (*open)(void **state) = strcmp(arguments[1], "hip") == 0 ? open_hip : open_vulkan;
    compute_units = (uint32_t)strtoul(arguments[2], NULL, 10);
    if (open == open_hip) /* It is slow to compile, and no back end has a part in it. */
        cmocka_set_skip_filter("the_largest_block_has_an_occupancy");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_numbers_are_the_devices, open, close_fixture),
        cmocka_unit_test_setup_teardown(shared_memory_limits_the_blocks, open, close_fixture),
        cmocka_unit_test_setup_teardown(registers_limit_the_blocks, open, close_fixture),
        cmocka_unit_test_setup_teardown(only_a_kernel_that_may_wait_is_told_of_half_a_block, open, close_fixture),
        cmocka_unit_test_setup_teardown(any_other_is_told_of_a_whole_one, open, close_fixture),
        cmocka_unit_test_setup_teardown(the_largest_block_has_an_occupancy, open, close_fixture),
        cmocka_unit_test_setup_teardown(only_a_search_passes_over_sizes, open, close_fixture),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
