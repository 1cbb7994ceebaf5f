/* The shim must go wrong wherever a wave would. These kernels are written by hand, as the translator makes none such.
 */
#include "emit/hip/emit.h"
#include "runtime/hip/state.h"
#include "tests/runtime/fixture.h"

static const char source[] =
    "namespace ptx {\n"
    "unsigned shuffle(unsigned x, unsigned lane) { return __builtin_amdgcn_ds_bpermute(lane * 4, x); }\n"
    "unsigned ballot(bool vote) { return __builtin_amdgcn_uicmp(vote, 0, 33); }\n"
    "void sync_block() { __builtin_amdgcn_s_barrier(); }\n"
    "extern \"C\" void faults(volatile unsigned *out, unsigned which) {\n"
    "    unsigned id = __builtin_amdgcn_workitem_id_x();\n"
    "    if (which == 0 && id & 1)\n"
    "        out[id] = shuffle(id, id ^ 1);\n"
    "    else if (which == 0)\n"
    "        out[id] = shuffle(id, id ^ 1);\n"
    "    else if (which == 1 && id)\n"
    "        sync_block();\n"
    "    else if (which == 2) {\n"
    "        while (true)\n"
    "            if (!__atomic_exchange_n(out, 1, __ATOMIC_RELAXED))\n"
    "                break;\n"
    "        *out = 0;\n"
    "    } else if (which == 3) {\n"
    "        while (true) {\n"
    "            out[id] = ballot(true);\n"
    "            if (!id || out[id] == 2)\n"
    "                break;\n"
    "        }\n"
    "        out[id + 2] = shuffle(id + 7, id ^ 1);\n"
    "    }\n"
    "}\n"
    "}\n";

enum {
    SHUFFLE_IN_BOTH_ARMS,
    BARRIER_IN_ONE_ARM,
    CONTENDED_LOCK,
    UNEVEN_LOOP
};

/* Runs two threads, and gives the cause of their failure, or "". */
static const char *run(const fixture *self, uint32_t which, uint32_t out[4])
{
    text code = {self->context->arena};
    text_printf(&code, "%s", source);
    code = hip_compile(code.memory, &code, "gfx1100");
    struct {
        ptx2spv_address out;
        uint32_t which;
    } arguments = {zeroed_buffer(self, 4 * sizeof *out), which};
    size_t size = sizeof arguments;
    void *extra[] = {ROCM_LAUNCH_BUFFER, &arguments, ROCM_LAUNCH_BUFFER_SIZE, &size, ROCM_LAUNCH_END};
    const hip_calls *hip = hip_enter(self->device);
    hip_module module;
    hip_function function;
    assert_int_equal(hip->ModuleLoadData(&module, code.bytes.items), 0);
    assert_int_equal(hip->ModuleGetFunction(&function, module, "faults"), 0);
    assert_int_equal(hip->ModuleLaunchKernel(function, 1, 1, 1, 2, 1, 1, 0, NULL, NULL, extra), 0);
    int status = hip->DeviceSynchronize();
    const char *cause = status ? hip->GetErrorString(status) : "";
    hip->ModuleUnload(module);
    assert_ok(self, ptx2spv_copy_to_host(self->device, out, arguments.out, 4 * sizeof *out));
    return cause;
}

static void a_shuffle_cannot_read_the_other_arm(void **state)
{
    uint32_t out[4];
    assert_string_equal(run(*state, SHUFFLE_IN_BOTH_ARMS, out), "");
    assert_true(out[0] > 1 && out[1] > 1);
}

static void a_barrier_needs_every_thread(void **state)
{
    assert_string_equal(run(*state, BARRIER_IN_ONE_ARM, (uint32_t[4]){0}), "only part of the block reaches a barrier");
}

static void a_lock_starves_its_holder(void **state)
{
    assert_string_equal(run(*state, CONTENDED_LOCK, (uint32_t[4]){0}), "a block does not finish in lockstep");
}

static void lanes_part_in_a_loop_and_meet_after_it(void **state)
{
    uint32_t out[4];
    assert_string_equal(run(*state, UNEVEN_LOOP, out), "");
    assert_memory_equal(out, ((uint32_t[]){3, 2, 8, 7}), sizeof out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_HIP(a_shuffle_cannot_read_the_other_arm),
        ON_HIP(a_barrier_needs_every_thread),
        ON_HIP(a_lock_starves_its_holder),
        ON_HIP(lanes_part_in_a_loop_and_meet_after_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
