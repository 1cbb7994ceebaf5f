/* Runs every integer form on a runner, many in one kernel, and compares each result with the oracle's. A form is run
 * with its sources in registers, and again with constants for some or all of them, so that folding is tested too. */
#include "form.h"
#include "support/text.h"
#include "tests/harness/random.h"
#include "tests/harness/runner.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BATCH_FORMS = 48,
    MAX_RUNNERS = 8,
    ALL_HALF_WORDS = 1 << 16,
    WIDE_CASES = 1536, /* More than the pairs of edges. */
    FOLDED_CASES = 64,
    EXIT_USAGE = 2
};

static const char usage[] = "usage: test-integers [--every N] [--constants N] [--print] RUNNER...\n"
                            "--every takes one form in N; --constants runs each N times with constants (default 2).\n"
                            "--print writes the kernels, and runs nothing.\n";

/* A true flag changes the stored result by this. */
static const uint64_t flag_mark = UINT64_C(0x5a5a5a5a5a5a5a5a);

static const uint64_t edges[] = {0,
                                 1,
                                 2,
                                 7,
                                 15,
                                 16,
                                 31,
                                 32,
                                 33,
                                 63,
                                 64,
                                 0x7f,
                                 0x80,
                                 0xff,
                                 0x100,
                                 0x7fff,
                                 0x8000,
                                 0xffff,
                                 0x10000,
                                 0x7fffff,
                                 0x800000,
                                 0x7fffffff,
                                 0x80000000,
                                 0x80000001,
                                 0xffffffff,
                                 0x100000000,
                                 0x807f7f80,
                                 INT64_MAX,
                                 UINT64_C(1) << 63,
                                 UINT64_MAX,
                                 UINT64_MAX - 1,
                                 UINT64_MAX - 4,
                                 UINT64_MAX - 0x8000};

typedef struct instance {
    form instruction;
    unsigned constant_mask;
    uint64_t constants[SOURCE_COUNT];
} instance;

typedef struct batch {
    size_t case_count;
    size_t count;
    instance instances[BATCH_FORMS];
} batch;

typedef struct session {
    unsigned every;
    unsigned constant_runs;
    runner runners[MAX_RUNNERS];
    int runner_count;
    ptx2spv_context *context;
    uint64_t seed;
    batch half_words, words, folded;
    uint64_t form_count, result_count, failures;
} session;

/* An edge, a small number, bytes that are each near an edge, or random bits of a random length. */
static uint64_t random_source(uint64_t *seed)
{
    static const uint8_t bytes[] = {0, 1, 0x7f, 0x80, 0xfe, 0xff};
    uint32_t kind = random_below(seed, 6);
    if (kind < 2)
        return kind ? edges[random_below(seed, COUNT_OF(edges))] : (uint64_t)random_below(seed, 80) - 12;
    uint64_t value = 0;
    for (int i = 0; i < 8; i++)
        value = value << 8 | (kind == 2 ? bytes[random_below(seed, sizeof bytes)] : random_below(seed, 256));
    return kind == 3 ? value >> random_below(seed, 64) : value;
}

static void make_case(uint64_t *seed, size_t index, size_t count, uint64_t *sources)
{
    for (int i = 0; i < SOURCE_COUNT; i++)
        sources[i] = random_source(seed);
    if (count == ALL_HALF_WORDS) {
        sources[0] = index;
        sources[1] = random_below(seed, 16) ? sources[1] : index;
    } else if (count == WIDE_CASES && index < COUNT_OF(edges) * COUNT_OF(edges)) {
        sources[0] = edges[index % COUNT_OF(edges)];
        sources[1] = edges[index / COUNT_OF(edges)];
    }
}

static unsigned source_count(const form *instruction)
{
    return (unsigned)strlen(instruction->family->widths) - 1;
}

static uint64_t source_mask(const form *instruction, unsigned source)
{
    char letter = instruction->family->widths[1 + source];
    return letter == 'n' ? 31 : letter == 'k' ? 1 : UINT64_MAX >> (64 - form_register_bits(instruction, 1 + source));
}

static bool has_carry(const form *instruction)
{
    return strchr(instruction->family->widths, 'k');
}

static void write_source(text *out, const instance *one, unsigned source)
{
    const form *instruction = &one->instruction;
    char name = "abce"[source];
    char letter = instruction->family->widths[1 + source];
    unsigned bits = form_register_bits(instruction, 1 + source);
    if (one->constant_mask >> source & 1)
        text_printf(out, "mov.b64 %%wide, 0x%" PRIx64 "; ", one->constants[source] & source_mask(instruction, source));
    else if (bits == 1 || letter == 'n' || letter == 'k')
        text_printf(out, "and.b64 %%wide, %%in%u, %" PRIu64 "; ", source, source_mask(instruction, source));
    else
        text_printf(out, "mov.b64 %%wide, %%in%u; ", source);
    if (bits == 1)
        text_printf(out, ".reg .pred %%%c; setp.ne.u64 %%%c, %%wide, 0;\n", name, name);
    else
        text_printf(out, ".reg .b%u %%%c; cvt.u%u.u64 %%%c, %%wide;\n", bits, name, bits, name);
    if (letter == 'k')
        text_printf(out, "%s, %%%c;\n", form_is(instruction, "sub") ? "sub.cc.u32 %word, 0" : "add.cc.u32 %word, -1",
                    name);
}

static void write_instance(text *out, const instance *one, size_t index)
{
    const form *instruction = &one->instruction;
    unsigned bits = form_register_bits(instruction, 0);
    text_printf(out, "{\n");
    for (unsigned i = 0; i < source_count(instruction); i++)
        write_source(out, one, i);
    if (bits == 1)
        text_printf(out, ".reg .pred %%d; %s; selp.b64 %%wide, 1, 0, %%d;\n", instruction->text);
    else
        text_printf(out, ".reg .b%u %%d; %s; cvt.u64.u%u %%wide, %%d;\n", bits, instruction->text, bits);
    if (has_carry(instruction))
        text_printf(out, "%.3sc.u32 %%word, 0, 0; setp.ne.u32 %%q, %%word, 0;\n",
                    form_is(instruction, "sub") ? "sub" : "add");
    if (has_carry(instruction) || form_has(instruction, "%q"))
        text_printf(out, "selp.b64 %%mark, 0x%" PRIx64 ", 0, %%q; xor.b64 %%wide, %%wide, %%mark;\n", flag_mark);
    text_printf(out, "st.global.b64 [%%to+%zu], %%wide;\n}\n", index * sizeof(uint64_t));
}

static const char *write_kernel(arena *memory, const batch *work)
{
    text out = {.memory = memory};
    text_printf(&out,
                ".version 8.2\n.target sm_90\n.address_size 64\n.entry forms(.param .u64 in, .param .u64 out)\n{\n"
                ".reg .b64 %%from, %%to, %%wide, %%mark, %%in<4>; .reg .b32 %%word, %%thread; .reg .pred %%q;\n"
                "ld.param.u64 %%from, [in]; ld.param.u64 %%to, [out];\n"
                "mov.u32 %%word, %%ctaid.x; mov.u32 %%thread, %%tid.x; mad.lo.u32 %%thread, %%word, %d, %%thread;\n"
                "mad.wide.u32 %%from, %%thread, 32, %%from; mad.wide.u32 %%to, %%thread, %zu, %%to;\n"
                "ld.global.v2.b64 {%%in0, %%in1}, [%%from]; ld.global.v2.b64 {%%in2, %%in3}, [%%from+16];\n",
                RUNNER_BLOCK, work->count * sizeof(uint64_t));
    for (size_t i = 0; i < work->count; i++)
        write_instance(&out, &work->instances[i], i);
    text_printf(&out, "}\n");
    return text_string(&out);
}

static uint64_t expected_result(const instance *one, const uint64_t *inputs, uint64_t *sources)
{
    const form *instruction = &one->instruction;
    memset(sources, 0, SOURCE_COUNT * sizeof *sources);
    for (unsigned i = 0; i < source_count(instruction); i++)
        sources[i] = (one->constant_mask >> i & 1 ? one->constants[i] : inputs[i]) & source_mask(instruction, i);
    outcome result = instruction->family->compute(instruction, sources);
    bool shows_flag = result.flag && (has_carry(instruction) || form_has(instruction, "%q"));
    return ((uint64_t)result.value & UINT64_MAX >> (64 - form_register_bits(instruction, 0))) ^
           (shows_flag ? flag_mark : 0);
}

/* Reports the first wrong result. */
static bool check_instance(const session *all, const batch *work, size_t index, const job *done)
{
    const instance *one = &work->instances[index];
    for (size_t i = 0; i < work->case_count; i++) {
        uint64_t in[SOURCE_COUNT];
        uint64_t expected = expected_result(one, (const uint64_t *)done->in + i * SOURCE_COUNT, in);
        for (int where = 0; where < all->runner_count; where++) {
            uint64_t found = ((const uint64_t *)done[where].out)[i * work->count + index];
            if (found == expected)
                continue;
            printf("%s: %s on %" PRIx64 ", %" PRIx64 ", %" PRIx64 ", %" PRIx64 " (constant: mask %x) gives %" PRIx64
                   ", not %" PRIx64 "\n",
                   all->runners[where].name, one->instruction.text, in[0], in[1], in[2], in[3], one->constant_mask,
                   found, expected);
            return false;
        }
    }
    return true;
}

static void run_batch(session *all, batch *work)
{
    if (!work->count)
        return;
    arena *memory = arena_create(all->context);
    const char *ptx = write_kernel(memory, work);
    uint64_t *inputs = arena_new_array(memory, uint64_t, work->case_count * SOURCE_COUNT);
    for (size_t i = 0; i < work->case_count; i++)
        make_case(&all->seed, i, work->case_count, inputs + i * SOURCE_COUNT);
    job jobs[MAX_RUNNERS];
    size_t size = work->case_count * work->count * sizeof(uint64_t);
    for (int i = 0; i < all->runner_count; i++) {
        jobs[i] = (job){ptx,
                        "forms",
                        work->case_count,
                        inputs,
                        work->case_count * SOURCE_COUNT * sizeof *inputs,
                        arena_allocate(memory, size, 1),
                        size};
        runner_run(&all->runners[i], &jobs[i]);
    }
    if (!all->runner_count)
        fputs(ptx, stdout);
    for (size_t i = 0; all->runner_count && i < work->count; i++)
        all->failures += !check_instance(all, work, i, jobs);
    all->result_count += work->count * work->case_count;
    work->count = 0;
    arena_destroy(memory);
}

static void add_instance(session *all, batch *work, const form *instruction, unsigned constant_mask)
{
    instance *added = &work->instances[work->count++];
    *added = (instance){*instruction, constant_mask};
    for (int i = 0; i < SOURCE_COUNT; i++)
        added->constants[i] = random_source(&all->seed);
    if (work->count == BATCH_FORMS)
        run_batch(all, work);
}

static void add_families(session *all, const form_family *families)
{
    for (const form_family *family = families; family->pattern; family++) {
        form instruction;
        for (unsigned index = 0; form_at(family, index, &instruction); index++) {
            if (index && random_below(&all->seed, all->every))
                continue;
            all->form_count++;
            add_instance(all, form_register_bits(&instruction, 1) == 16 ? &all->half_words : &all->words, &instruction,
                         0);
            for (unsigned i = 0; i < all->constant_runs; i++)
                add_instance(all, &all->folded, &instruction,
                             1 + random_below(&all->seed, (1U << source_count(&instruction)) - 1));
        }
    }
}

static bool read_options(session *all, int count, char **arguments)
{
    static const struct option options[] = {{"every", required_argument, NULL, 'e'},
                                            {"constants", required_argument, NULL, 'c'},
                                            {"print", no_argument, NULL, 'p'},
                                            {0}};
    bool prints = false;
    for (int option; (option = getopt_long(count, arguments, "", options, NULL)) != -1;) {
        if (option == '?')
            return false;
        if (option == 'p')
            prints = true;
        else
            *(option == 'e' ? &all->every : &all->constant_runs) = (unsigned)strtoul(optarg, NULL, 0);
    }
    return prints ? optind == count : optind < count && count - optind <= MAX_RUNNERS;
}

int main(int count, char **arguments)
{
    static session all = {.every = 1,
                          .constant_runs = 2,
                          .half_words.case_count = ALL_HALF_WORDS,
                          .words.case_count = WIDE_CASES,
                          .folded.case_count = FOLDED_CASES};
    if (!read_options(&all, count, arguments)) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }
    all.context = ptx2spv_context_create();
    while (optind < count)
        all.runners[all.runner_count++] = runner_open(arguments[optind++]);
    add_families(&all, integer_families);
    add_families(&all, video_families);
    run_batch(&all, &all.half_words);
    run_batch(&all, &all.words);
    run_batch(&all, &all.folded);
    if (all.runner_count)
        printf("%" PRIu64 " forms, %" PRIu64 " results on each runner, %" PRIu64 " failures\n", all.form_count,
               all.result_count, all.failures);
    for (int i = 0; i < all.runner_count; i++)
        runner_close(&all.runners[i]);
    ptx2spv_context_destroy(all.context);
    return all.failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
