/* usage: test-runtime-cooperative [hip]
 * Cooperative launches, through the public API. */
#include "fixture.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    THREADS = 96,
    ROUNDS = 3,
    RADEON_SHARED_BYTES = 40000 /* A compute unit holds one such block, which keeps the emulated grid small. */
};

/* Synchronises the grid by the workspace, as CUDA's cooperative groups do. */
static const char own_sync[] = ".func grid_sync() {\n"
                               "    .reg .pred p;\n"
                               "    .reg .u32 high, low, step, before, now;\n"
                               "    .reg .b64 workspace;\n"
                               "    mov.u32 high, %envreg1;\n"
                               "    mov.u32 low, %envreg2;\n"
                               "    mov.b64 workspace, {low, high};\n"
                               "    setp.eq.u64 p, workspace, 0;\n"
                               "    @p trap;\n"
                               "    bar.sync 0;\n"
                               "    mov.u32 step, %tid.x;\n"
                               "    setp.ne.u32 p, step, 0;\n"
                               "    @p bra done;\n"
                               "    mov.u32 step, %ctaid.x;\n"
                               "    setp.eq.u32 p, step, 0;\n"
                               "    mov.u32 step, %nctaid.x;\n"
                               "    sub.u32 step, 0x80000001, step;\n"
                               "    selp.u32 step, step, 1, p;\n"
                               "    atom.add.release.gpu.u32 before, [workspace + 4], step;\n"
                               "wait:\n"
                               "    ld.acquire.gpu.u32 now, [workspace + 4];\n"
                               "    xor.b32 now, now, before;\n"
                               "    setp.ge.s32 p, now, 0;\n"
                               "    @p bra wait;\n"
                               "done:\n"
                               "    bar.sync 0;\n"
                               "}\n";

/* The same by CUDA's device runtime, as Numba does. */
static const char supplied_sync[] =
    ".extern .func (.param .b64 handle) cudaCGGetIntrinsicHandle(.param .b32 scope);\n"
    ".extern .func (.param .b32 status) cudaCGSynchronize(.param .b64 handle, .param .b32 flags);\n"
    ".func grid_sync() {\n"
    "    .reg .b64 handle;\n"
    "    .reg .b32 status;\n"
    "    call (handle), cudaCGGetIntrinsicHandle, (1);\n"
    "    call (status), cudaCGSynchronize, (handle, 0);\n"
    "}\n";

/* In each round, a block reads the next block's word into its shared memory, and then makes that plus 1 its own. The
 * grid synchronises after each step. With `rounds` at 0, the first block traps while the others wait for it. */
static const char ring_ptx[] = ".extern .shared .align 4 .b8 tile[];\n"
                               ".entry ring(.param .u64 words, .param .u32 rounds) {\n"
                               "    .reg .pred p, is_last;\n"
                               "    .reg .u32 block, other, left, word;\n"
                               "    .reg .u64 own, next;\n"
                               "    ld.param.u64 own, [words];\n"
                               "    ld.param.u32 left, [rounds];\n"
                               "    mov.u32 block, %ctaid.x;\n"
                               "    or.b32 word, block, left;\n"
                               "    setp.eq.u32 p, word, 0;\n"
                               "    @p trap;\n"
                               "    mov.u32 other, %tid.x;\n"
                               "    setp.eq.u32 is_last, other, 95;\n"
                               "    mov.u32 word, %nctaid.x;\n"
                               "    add.u32 other, block, 1;\n"
                               "    rem.u32 other, other, word;\n"
                               "    mad.wide.u32 next, other, 4, own;\n"
                               "    mad.wide.u32 own, block, 4, own;\n"
                               "round:\n"
                               "    @is_last ld.global.u32 word, [next];\n"
                               "    @is_last st.shared.u32 [tile], word;\n"
                               "    call grid_sync;\n"
                               "    ld.shared.u32 word, [tile];\n"
                               "    add.u32 word, word, 1;\n"
                               "    @is_last st.global.u32 [own], word;\n"
                               "    call grid_sync;\n"
                               "    sub.u32 left, left, 1;\n"
                               "    setp.gt.s32 p, left, 0;\n"
                               "    @p bra round;\n"
                               "}\n";

static void load_ring(fixture *self, const char *sync)
{
    char text[sizeof PTX_HEADER + sizeof own_sync + sizeof supplied_sync + sizeof ring_ptx];
    snprintf(text, sizeof text, "%s%s%s", PTX_HEADER, sync, ring_ptx);
    load_ptx(self, text);
}

typedef struct ring {
    const fixture *owner;
    ptx2spv_shape shape;
    ptx2spv_address words;
} ring;

/* The largest ring that the device holds. Each block's word starts as 100 times its number. */
static ring make_ring(const fixture *self, uint32_t shared_bytes)
{
    ring made = {self, {{1, 1, 1}, {THREADS, 1, 1}, shared_bytes}};
    uint64_t blocks;
    assert_ok(self, ptx2spv_kernel_max_cooperative_blocks(kernel_named(self, "ring"), &made.shape, &blocks));
    made.shape.grid[0] = (uint32_t)blocks;
    uint32_t *words = calloc(blocks, sizeof *words);
    for (uint32_t i = 0; i < blocks; i++)
        words[i] = 100 * i;
    made.words = zeroed_buffer(self, blocks * sizeof *words);
    assert_ok(self, ptx2spv_copy_to_device(self->device, made.words, words, blocks * sizeof *words));
    free(words);
    return made;
}

static ptx2spv_status turn_in(ptx2spv_stream *stream, const ring *turned, uint32_t rounds, uint32_t flags)
{
    ptx2spv_argument arguments[] = {ARGUMENT(turned->words), ARGUMENT(rounds)};
    ptx2spv_launch_description description = {sizeof description, flags, turned->shape, arguments, 2};
    return ptx2spv_stream_launch_described(stream, kernel_named(turned->owner, "ring"), &description);
}

static ptx2spv_status turn(const ring *turned, uint32_t rounds, uint32_t flags)
{
    return turn_in(ptx2spv_device_stream(turned->owner->device), turned, rounds, flags);
}

static void check_turned(const ring *turned, uint32_t rounds)
{
    uint32_t blocks = turned->shape.grid[0];
    for (uint32_t i = 0; i < blocks; i++)
        assert_int_equal(word_at(turned->owner, turned->words + i * sizeof i), (i + rounds) % blocks * 100 + rounds);
}

static void check_ring(const fixture *self, uint32_t shared_bytes)
{
    ring largest = make_ring(self, shared_bytes);
    assert_ok(self, turn(&largest, ROUNDS, PTX2SPV_LAUNCH_COOPERATIVE));
    check_turned(&largest, ROUNDS);
}

static void the_largest_grid_synchronises(void **state)
{
    load_ring(*state, own_sync);
    check_ring(*state, sizeof(uint32_t));
}

static void the_device_runtime_synchronises_it_too(void **state)
{
    fixture *self = *state;
    load_ring(self, supplied_sync);
    check_ring(self, RADEON_SHARED_BYTES);
    ring ordinary = make_ring(self, RADEON_SHARED_BYTES);
    assert_ok(self, turn(&ordinary, ROUNDS, 0));
    assert_fails(self, ptx2spv_wait(self->device), KERNEL, "trap");
}

static void a_larger_grid_is_refused(void **state)
{
    fixture *self = *state;
    load_ring(self, own_sync);
    ring larger = make_ring(self, RADEON_SHARED_BYTES);
    uint32_t blocks;
    uint64_t multiprocessors;
    assert_ok(self, ptx2spv_kernel_occupancy(kernel_named(self, "ring"), THREADS, RADEON_SHARED_BYTES, &blocks));
    assert_ok(self, ptx2spv_device_get(self->device, PTX2SPV_PROPERTY_MULTIPROCESSORS, &multiprocessors));
    assert_int_equal(larger.shape.grid[0], blocks * multiprocessors);
    larger.shape.grid[0]++;
    assert_fails(self, turn(&larger, ROUNDS, PTX2SPV_LAUNCH_COOPERATIVE), USAGE, "at once");
    larger.shape.grid[0]--;
    larger.shape.grid[2] = 2;
    assert_fails(self, turn(&larger, ROUNDS, PTX2SPV_LAUNCH_COOPERATIVE), USAGE, "at once");
}

static void shared_memory_may_move_to_global_memory(void **state)
{
    load_ring(*state, own_sync);
    check_ring(*state, 99 << 10);
}

/* On lavapipe so much local memory moves to global memory, of which a dispatch usually gets enough for one such block.
 */
static void a_grid_that_waits_is_not_split_to_save_memory(void **state)
{
    fixture *self = *state;
    load_ptx(self, PTX_HEADER ".entry meet(.param .u64 count) {\n"
                              "    .local .align 4 .b8 large[40000];\n"
                              "    .reg .pred p;\n"
                              "    .reg .u32 id, arrived;\n"
                              "    .reg .u64 own, counter;\n"
                              "    ld.param.u64 counter, [count];\n"
                              "    mov.u32 id, %tid.x;\n"
                              "    mov.u64 own, large;\n"
                              "    mad.wide.u32 own, id, 4, own;\n"
                              "    st.local.u32 [own], 1;\n"
                              "    setp.ne.u32 p, id, 0;\n"
                              "    @p ret;\n"
                              "    ld.local.u32 arrived, [large];\n"
                              "    red.global.add.u32 [counter], arrived;\n"
                              "    mov.u32 id, %nctaid.x;\n"
                              "wait:\n"
                              "    ld.volatile.global.u32 arrived, [counter];\n"
                              "    setp.lt.u32 p, arrived, id;\n"
                              "    @p bra wait;\n"
                              "}\n");
    ptx2spv_shape shape = {{1, 1, 1}, {1024, 1, 1}};
    uint64_t most;
    assert_ok(self, ptx2spv_kernel_max_cooperative_blocks(kernel_named(self, "meet"), &shape, &most));
    shape.grid[0] = most < 2 ? 1 : 2;
    for (uint32_t flags = 0; flags <= PTX2SPV_LAUNCH_COOPERATIVE; flags += PTX2SPV_LAUNCH_COOPERATIVE) {
        ptx2spv_address count = zeroed_buffer(self, sizeof(uint32_t));
        ptx2spv_launch_description launch = {sizeof launch, flags, shape, &(ptx2spv_argument)ARGUMENT(count), 1};
        assert_ok(self, ptx2spv_stream_launch_described(ptx2spv_device_stream(self->device), kernel_named(self, "meet"),
                                                        &launch));
        assert_int_equal(word_at(self, count), shape.grid[0]);
    }
}

static void a_stored_module_synchronises(void **state)
{
    load_ring(*state, own_sync);
    reload_portable(*state, "ring");
    check_ring(*state, 22000);
}

static void a_failed_launch_does_not_spoil_the_next(void **state)
{
    fixture *self = *state;
    load_ring(self, own_sync);
    ring failing = make_ring(self, RADEON_SHARED_BYTES);
    assert_ok(self, turn(&failing, ROUNDS, 0));
    assert_fails(self, ptx2spv_wait(self->device), KERNEL, "trap");
    assert_ok(self, turn(&failing, 0, PTX2SPV_LAUNCH_COOPERATIVE));
    assert_fails(self, ptx2spv_wait(self->device), KERNEL, "trap");
    assert_null(strstr(ptx2spv_context_error(self->context), "cooperative"));
    check_ring(self, RADEON_SHARED_BYTES);
}

static void an_ordinary_launch_is_named_as_the_cause(void **state)
{
    fixture *self = *state;
    load_ring(self, own_sync);
    ring ordinary = make_ring(self, RADEON_SHARED_BYTES);
    assert_ok(self, turn(&ordinary, ROUNDS, 0));
    assert_fails(self, ptx2spv_wait(self->device), KERNEL, "only in a cooperative launch");
}

/* The virtual Radeon runs these streams on different queues, where the launches would mix up their barriers. */
static void launches_in_different_streams_take_turns(void **state)
{
    fixture *self = *state;
    load_ring(self, own_sync);
    ring shared = make_ring(self, RADEON_SHARED_BYTES);
    ptx2spv_stream *streams[3];
    for (unsigned i = 0; i < 3; i++)
        assert_ok(self, ptx2spv_stream_create(self->device, &streams[i]));
    for (unsigned i = 0; i < 3; i++)
        assert_ok(self, turn_in(streams[i], &shared, 1, PTX2SPV_LAUNCH_COOPERATIVE));
    for (unsigned i = 0; i < 3; i++)
        ptx2spv_stream_destroy(streams[i]);
    assert_ok(self, ptx2spv_wait(self->device));
    check_turned(&shared, 3);
}

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        ON_BOTH(the_largest_grid_synchronises),
        ON_BOTH(the_device_runtime_synchronises_it_too),
        ON_BOTH(a_larger_grid_is_refused),
        ON_BOTH(a_failed_launch_does_not_spoil_the_next),
        ON_VULKAN(shared_memory_may_move_to_global_memory),
        ON_VULKAN(a_grid_that_waits_is_not_split_to_save_memory),
        ON_VULKAN(a_stored_module_synchronises),
        ON_VULKAN(an_ordinary_launch_is_named_as_the_cause),
        ON_VULKAN(launches_in_different_streams_take_turns),
    };
    const struct CMUnitTest hip_tests[] = {
        ON_HIP(the_largest_grid_synchronises),
        ON_HIP(the_device_runtime_synchronises_it_too),
        ON_HIP(a_larger_grid_is_refused),
        ON_HIP(a_failed_launch_does_not_spoil_the_next),
        ON_HIP(shared_memory_may_move_to_global_memory),
        ON_HIP(launches_in_different_streams_take_turns),
    };
    if (count > 1 && strcmp(arguments[1], "hip") == 0)
        return cmocka_run_group_tests(hip_tests, NULL, NULL);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
