/* Reads RADV's assembly, to see that it keeps each kind of wait as a loop, and each volatile access. Running such a
 * kernel shows a lost wait only where the awaited write happens to come late.
 *
 * A new form of wait needs a row here. */
#include "fixture.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

enum {
    TEXT_CAPACITY = 2048
};

static const char label_prefix[] = "BB";

/* A body has the addresses `uniform`, `varying` and `out` in global memory, `slot` in shared memory, and `generic`,
 * which may be in either. */
static const char kernel_form[] =
    PTX_HEADER ".entry test(.param .u64 flag, .param .u64 result, .param .u32 choice) {\n"
               "  .shared .align 16 .b8 words[2048]; .reg .pred p; .reg .b16 h; .reg .b32 a, b, c, d, thread, slot;\n"
               "  .reg .b64 x, y, uniform, varying, generic, out; .reg .f32 f; .reg .f64 g;\n"
               "  ld.param.u64 uniform, [flag]; ld.param.u64 out, [result]; mov.u32 thread, %%tid.x;\n"
               "  mad.wide.u32 varying, thread, 16, uniform; mov.u32 slot, words; mad.lo.u32 slot, thread, 16, slot;\n"
               "  ld.param.u32 a, [choice]; setp.eq.u32 p, a, 0; cvta.shared.u64 x, words;\n"
               "  selp.b64 generic, x, uniform, p; %s }\n";

/* Repeats `poll` while it leaves zero in `value`. */
#define WAIT(poll, type, value) "AGAIN: " poll "; setp.eq." type " p, " value ", 0; @p bra AGAIN;"
#define WAIT32(poll) WAIT(poll, "u32", "a")
#define TIMED(type, first, next, clock)                                                                        \
    "mov." type " " first ", " clock "; AGAIN: mov." type " " next ", " clock "; sub." type " " next ", " next \
    ", " first "; setp.lt." type " p, " next ", 50000000; @p bra AGAIN;"
/* A driver may reason about shared memory that nothing writes. */
#define FILLED "st.shared.v4.u32 [slot+16], {a, a, a, a}; bar.sync 0; "

/* Instructions, by a part of their names in any generation. */
static const char *const global_load[] = {"global_load", NULL};
static const char *const global_store[] = {"global_store", NULL};
static const char *const global_read[] = {"global_load", "global_atomic", NULL};
static const char *const shared_load[] = {"ds_read", "ds_load", NULL};
static const char *const shared_store[] = {"ds_write", "ds_store", NULL};
static const char *const shared_read[] = {"ds_read", "ds_load", "_rtn_", NULL};
static const char *const real_time[] = {"s_memrealtime", "s_sendmsg_rtn_b64", NULL};
static const char *const branch[] = {"s_branch", "s_cbranch", NULL};
static const char *const invalidation[] = {"buffer_wbinvl1", "_inv", NULL};

typedef struct sought {
    const char *body;
    const char *const *instruction;
    unsigned count;
} sought;

/* Each has at least that many of the instruction within loops. */
static const sought waits[] = {
    {WAIT32("ld.volatile.global.u32 a, [uniform]"), global_load, 1},
    {WAIT32("ld.volatile.global.u32 a, [varying]"), global_load, 1},
    {WAIT32("ld.relaxed.gpu.global.u32 a, [uniform]"), global_load, 1},
    {WAIT32("ld.relaxed.cta.global.u32 a, [uniform]"), global_load, 1},
    {WAIT32("ld.acquire.gpu.global.u32 a, [uniform]"), global_load, 1},
    {WAIT32("ld.mmio.relaxed.sys.global.u32 a, [uniform]"), global_load, 1},
    {WAIT32("ld.global.cv.u32 a, [uniform]"), global_load, 1},
    {WAIT32("ld.global.cg.u32 a, [uniform]"), global_load, 1},
    {WAIT32("ld.volatile.global.u8 a, [uniform]"), global_load, 1},
    {WAIT32("ld.volatile.global.u16 a, [uniform]"), global_load, 1},
    {WAIT32("ld.acquire.sys.global.u8 a, [uniform]"), global_load, 1},
    {WAIT32("ld.volatile.global.v2.u32 {b, a}, [uniform]"), global_load, 1},
    {WAIT32("ld.volatile.global.v4.u32 {d, c, b, a}, [uniform]"), global_load, 1},
    {WAIT("ld.volatile.global.u64 x, [uniform]", "u64", "x"), global_load, 1},
    {WAIT("ld.volatile.global.v2.u64 {y, x}, [uniform]", "u64", "x"), global_load, 1},
    {WAIT32("ld.volatile.global.f32 f, [uniform]; cvt.rzi.u32.f32 a, f"), global_load, 1},
    {WAIT32("nanosleep.u32 100; ld.volatile.global.u32 a, [uniform]"), global_load, 1},
    {WAIT32("ld.volatile.global.u32 a, [uniform]; vote.sync.ballot.b32 b, p, -1; and.b32 a, a, b"), global_load, 1},
    {FILLED WAIT32("ld.volatile.u32 a, [generic]"), global_load, 1},
    {FILLED WAIT32("ld.volatile.u32 a, [generic]"), shared_load, 1},
    {FILLED WAIT32("ld.volatile.shared.u32 a, [slot]"), shared_load, 1},
    {FILLED WAIT32("ld.volatile.shared.u8 a, [slot]"), shared_load, 1},
    {FILLED WAIT32("ld.relaxed.cta.shared.u32 a, [words+16]"), shared_load, 1},
    {FILLED WAIT32("ld.volatile.shared.v4.u32 {d, c, b, a}, [slot]"), shared_load, 1},
    {FILLED WAIT("ld.volatile.shared.u64 x, [slot]", "u64", "x"), shared_load, 1},
    {FILLED WAIT32("atom.shared.or.b32 a, [slot], 0"), shared_read, 1},
    {WAIT32("atom.global.add.u32 a, [uniform], 0"), global_read, 1},
    {WAIT32("atom.global.or.b32 a, [varying], 0"), global_read, 1},
    {WAIT32("atom.global.and.b32 a, [uniform], -1"), global_read, 1},
    {WAIT32("atom.global.max.u32 a, [uniform], 0"), global_read, 1},
    {WAIT32("atom.global.add.f32 f, [uniform], 0f80000000; mov.b32 a, f"), global_read, 1},
    {WAIT("atom.global.cas.b16 h, [uniform], 0, 0", "u16", "h"), global_read, 1},
    {WAIT32("atom.global.cas.b32 a, [uniform], 0, 0"), global_read, 1},
    /* What the thread has itself just read or written is no guide to what the loop reads. */
    {"ld.volatile.global.u32 b, [uniform];" WAIT32("ld.volatile.global.u32 a, [uniform]; sub.u32 a, a, b"), global_load,
     1},
    {"st.volatile.global.u32 [uniform], 0;" WAIT32("ld.volatile.global.u32 a, [uniform]"), global_load, 1},
    {"st.global.u32 [uniform], 0;" WAIT32("ld.relaxed.gpu.global.u32 a, [uniform]"), global_load, 1},
    {"st.volatile.shared.u32 [slot], 0;" WAIT32("ld.volatile.shared.u32 a, [slot]"), shared_load, 1},
    /* A wait that gives up, and one in each turn of a loop. */
    {"mov.u32 b, 0;" WAIT32("ld.volatile.global.u32 a, [uniform]; add.u32 b, b, 1; shr.u32 c, b, 20; or.b32 a, a, c"),
     global_load, 1},
    {"NEXT: add.u64 uniform, uniform, 4;" WAIT32(
         "ld.volatile.global.u32 a, [uniform]") "setp.lt.u64 p, uniform, out; @p bra NEXT;",
     global_load, 1},
    /* A grid barrier. */
    {"bar.sync 0; setp.ne.u32 p, thread, 0; @p bra END; membar.gl; red.global.add.u32 [uniform], 1;"
     "mov.u32 b, %nctaid.x; AGAIN: ld.volatile.global.u32 a, [uniform]; setp.lt.u32 p, a, b; @p bra AGAIN;"
     "membar.gl; END: bar.sync 0;",
     global_load, 1},
    /* A ticket lock. */
    {"setp.ne.u32 p, thread, 0; @p ret; atom.global.add.u32 b, [uniform], 1;"
     "AGAIN: ld.volatile.global.u32 a, [uniform+4]; setp.ne.u32 p, a, b; @p bra AGAIN;"
     "membar.gl; st.global.u32 [out], b; membar.gl; red.global.add.u32 [uniform+4], 1;",
     global_load, 1},
    /* The subgroup's own clock would not do: it has 20 bits on gfx1030 and gfx1100. */
    {TIMED("u32", "a", "b", "%clock"), real_time, 1},
    {TIMED("u64", "x", "y", "%clock64"), real_time, 1},
    {TIMED("u64", "x", "y", "%globaltimer"), real_time, 1},
    {TIMED("u32", "a", "b", "%globaltimer_lo"), real_time, 1},
    {TIMED("u32", "a", "b", "%clock_hi"), real_time, 1},
};

#define TWICE(first, second) first "; " second "; xor.b32 a, a, b; st.global.u32 [out], a;"

/* Each has just that many of the instruction. */
static const sought sequences[] = {
    {TWICE("ld.volatile.global.u32 a, [varying]", "ld.volatile.global.u32 b, [varying]"), global_load, 2},
    {TWICE("ld.volatile.global.u32 a, [varying]", "ld.volatile.global.u32 b, [varying+4]"), global_load, 2},
    {TWICE("ld.relaxed.gpu.global.u32 a, [uniform]", "ld.relaxed.gpu.global.u32 b, [uniform]"), global_load, 2},
    {TWICE("ld.volatile.global.u8 a, [varying]", "ld.volatile.global.u8 b, [varying]"), global_load, 2},
    {TWICE("ld.volatile.global.v2.u32 {a, c}, [varying]", "ld.volatile.global.v2.u32 {b, d}, [varying]"), global_load,
     2},
    {TWICE("st.volatile.global.u32 [varying], a", "ld.volatile.global.u32 b, [varying]"), global_load, 1},
    {FILLED TWICE("ld.volatile.shared.u32 a, [slot]", "ld.volatile.shared.u32 b, [slot]"), shared_load, 2},
    {FILLED TWICE("ld.volatile.shared.u16 a, [slot]", "ld.volatile.shared.u16 b, [slot]"), shared_load, 2},
    {FILLED TWICE("ld.volatile.shared.u32 a, [slot+4]", "ld.volatile.shared.u32 b, [slot+4]"), shared_load, 2},
    {FILLED TWICE("st.volatile.shared.u32 [slot], a", "ld.volatile.shared.u32 b, [slot]"), shared_load, 1},
    {"st.volatile.global.u32 [varying], 1; st.volatile.global.u32 [varying], 2;", global_store, 2},
    {"st.volatile.global.u64 [varying], 1; st.volatile.global.u64 [varying], 2;", global_store, 2},
    {"st.volatile.global.u8 [varying], 1; st.volatile.global.u8 [varying], 2;", global_store, 2},
    {"ld.volatile.global.u32 a, [varying]; st.volatile.global.u32 [varying], a;", global_store, 1},
    {"st.volatile.shared.u32 [slot], 1; st.volatile.shared.u32 [slot], 2; bar.sync 0;"
     "ld.shared.u32 a, [slot+16]; st.global.u32 [out], a;",
     shared_store, 2},
    {"ld.volatile.global.u32 a, [varying];", global_load, 1},
    {"ld.volatile.global.v4.u32 {a, b, c, d}, [varying];", global_load, 1},
    {"ld.volatile.global.f64 g, [varying]; add.f64 g, g, g;", global_load, 1},
    {FILLED "ld.volatile.shared.u32 a, [slot];", shared_load, 1},
    {TWICE("atom.global.add.u32 a, [varying], 0", "atom.global.add.u32 b, [varying], 0"), global_read, 2},
    /* Plain accesses are still merged, and a relaxed wait leaves the caches alone. */
    {TWICE("ld.global.u32 a, [varying]", "ld.global.u32 b, [varying+4]"), global_load, 1},
    {WAIT32("ld.volatile.global.u32 a, [uniform]"), invalidation, 0},
};

static const char *compile(fixture *self, const char *body, bool optimize)
{
    char ptx[TEXT_CAPACITY];
    assert_in_range(snprintf(ptx, sizeof ptx, kernel_form, body), 0, sizeof ptx - 1);
    ptx2spv_module_destroy(self->module);
    ptx2spv_program_destroy(self->program);
    ptx2spv_options *options;
    assert_ok(self, ptx2spv_options_create(self->context, &options));
    assert_ok(self, ptx2spv_options_set(options, PTX2SPV_OPTION_OPTIMIZE, optimize));
    assert_ok(self, create_program(self->context, "test.ptx", ptx, &self->program));
    assert_ok(self, ptx2spv_module_load(self->device, self->program, options, &self->module));
    ptx2spv_options_destroy(options);
    const ptx2spv_inspection *inspection;
    const ptx2spv_shape shape = {{1, 1, 1}, {64, 1, 1}};
    assert_ok(self, ptx2spv_kernel_inspect(kernel_named(self, NULL), &shape, &inspection));
    return inspection->assembly;
}

static const char *next_line(const char *line)
{
    line += strcspn(line, "\n");
    return *line ? line + 1 : line;
}

/* Where the text is in the line, or NULL. */
static const char *find_in_line(const char *line, const char *text)
{
    const char *found = strstr(line, text);
    return found && found < next_line(line) ? found : NULL;
}

static bool is_one_of(const char *line, const char *const *names)
{
    while (*names && !find_in_line(line, *names))
        names++;
    return *line == '\t' && *names;
}

static unsigned long block_number(const char *label)
{
    return strtoul(label + strlen(label_prefix), NULL, 10);
}

static bool has_label_before(const char *assembly, const char *end, unsigned long block)
{
    for (const char *line = assembly; line < end; line = next_line(line)) {
        if (find_in_line(line, label_prefix) == line && block_number(line) == block)
            return true;
    }
    return false;
}

/* Whether a branch after the line goes to a label before it. */
static bool is_in_loop(const char *assembly, const char *line)
{
    for (const char *later = line; *later; later = next_line(later)) {
        const char *target = find_in_line(later, label_prefix);
        if (target && is_one_of(later, branch) && has_label_before(assembly, line, block_number(target)))
            return true;
    }
    return false;
}

static unsigned count_instructions(const char *assembly, const char *const *names, bool in_loops)
{
    unsigned count = 0;
    for (const char *line = assembly; *line; line = next_line(line))
        count += is_one_of(line, names) && (!in_loops || is_in_loop(assembly, line));
    return count;
}

static void check_rows(fixture *self, const sought *rows, size_t row_count, bool in_loops)
{
    unsigned failures = 0;
    for (const sought *row = rows; row < rows + row_count; row++) {
        for (int optimize = 0; optimize <= 1; optimize++) {
            const char *assembly = compile(self, row->body, optimize);
            unsigned found = count_instructions(assembly, row->instruction, in_loops);
            if (in_loops ? found >= row->count : found == row->count)
                continue;
            print_error("-O%d: expected %u of %s, found %u: %s\n", 2 * optimize, row->count, row->instruction[0], found,
                        row->body);
            failures++;
        }
    }
    assert_int_equal(failures, 0);
}

static void waits_stay_loops(void **state)
{
    check_rows(*state, waits, COUNT_OF(waits), true);
}

static void volatile_accesses_are_neither_merged_nor_dropped(void **state)
{
    check_rows(*state, sequences, COUNT_OF(sequences), false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {ON_VULKAN(waits_stay_loops),
                                       ON_VULKAN(volatile_accesses_are_neither_merged_nor_dropped)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
