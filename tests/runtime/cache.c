/* The disk cache. A miss writes an entry anew, so an entry that is still the same file was a hit. */
#define _GNU_SOURCE
#include "fixture.h"

#include <ftw.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PATH_BYTES = 256,
    LARGE = 1 << 30
};

static char directory[PATH_BYTES];

static int remove_one(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

static int make_directory(void **state)
{
    (void)state;
    snprintf(directory, sizeof directory, "%s/ptx2spv cache XXXXXX", P_tmpdir);
    setenv("PTX2SPV_HIDE_FEATURES", "cooperativeMatrix", 1); /* Their probe would be one more entry. */
    return !mkdtemp(directory) || setenv("XDG_CACHE_HOME", directory, 1) || unsetenv("PTX2SPV_CACHE") ||
           unsetenv("PTX2SPV_CACHE_BYTES");
}

static int open_cached(void **state)
{
    return make_directory(state) || open_vulkan(state);
}

static int remove_directory(void **state)
{
    if (*state)
        close_fixture(state);
    return nftw(directory, remove_one, 4, FTW_DEPTH | FTW_PHYS);
}

typedef struct contents {
    size_t count;
    size_t bytes;
    size_t identity; /* Of the files themselves. */
    char largest[PATH_BYTES];
} contents;

static contents survey(const char *name)
{
    char pattern[2 * PATH_BYTES];
    snprintf(pattern, sizeof pattern, "%s/ptx2spv/?/%s", directory, name);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    contents all = {found.gl_pathc};
    off_t largest = -1;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat facts;
        assert_int_equal(stat(found.gl_pathv[i], &facts), 0);
        all.bytes += (size_t)facts.st_size;
        all.identity = all.identity * 31 + facts.st_ino;
        if (facts.st_size > largest) {
            largest = facts.st_size;
            snprintf(all.largest, sizeof all.largest, "%s", found.gl_pathv[i]);
        }
    }
    globfree(&found);
    return all;
}

/* Loads and runs a kernel with a variable and a trap, from a second file, and checks all that it does. */
static bool runs_right(const fixture *self, unsigned term, const ptx2spv_options *options, uint32_t threads)
{
    char ptx[512];
    snprintf(ptx, sizeof ptx,
             PTX_HEADER ".global .u32 start = 100;\n"
                        ".visible .entry k(.param .u64 p) { .reg .b64 %%a; .reg .b32 %%r; ld.param.u64 %%a, [p];\n"
                        "  ld.global.u32 %%r, [start]; add.u32 %%r, %%r, %u; st.global.u32 [%%a], %%r; trap; }\n",
             term);
    ptx2spv_program *program = NULL;
    ptx2spv_module *module = NULL;
    ptx2spv_kernel *kernel;
    ptx2spv_address word;
    uint32_t found = 0;
    bool failed =
        ptx2spv_program_create(self->context, &program) ||
        ptx2spv_program_add(program, "first.ptx", PTX_HEADER, strlen(PTX_HEADER)) ||
        ptx2spv_program_add(program, "second.ptx", ptx, strlen(ptx)) ||
        ptx2spv_module_load(self->device, program, options, &module) ||
        ptx2spv_module_find_kernel(module, "k", &kernel) || ptx2spv_allocate(self->device, 4, &word) ||
        ptx2spv_launch(kernel, &(ptx2spv_shape){{1, 1, 1}, {threads, 1, 1}}, &(ptx2spv_argument)ARGUMENT(word), 1) ||
        ptx2spv_wait(self->device) != PTX2SPV_ERROR_KERNEL ||
        !strstr(ptx2spv_context_error(self->context), "second.ptx:6:") ||
        ptx2spv_copy_to_host(self->device, &found, word, 4);
    ptx2spv_module_destroy(module);
    ptx2spv_program_destroy(program);
    return !failed && found == 100 + term;
}

static void an_entry_serves_what_it_was_made_for_alone(void **state)
{
    fixture *self = *state;
    assert_true(runs_right(self, 1, NULL, 1));
    contents first = survey("*");
    assert_int_equal(first.count, 2); /* The other is the probe's. */
    load_ptx(self, common_ptx);       /* Files now have other numbers in the context. */
    assert_true(runs_right(self, 1, NULL, 1));
    assert_int_equal(survey("*").identity, first.identity);

    ptx2spv_options *options;
    assert_ok(self, ptx2spv_options_create(self->context, &options));
    assert_ok(self, ptx2spv_options_set(options, PTX2SPV_OPTION_FAST_MATH, 1));
    assert_true(runs_right(self, 2, NULL, 1) && runs_right(self, 1, options, 1) && runs_right(self, 1, NULL, 2));
    ptx2spv_options_destroy(options);
    assert_ok(self, ptx2spv_kernel_prepare(kernel_named(self, "mix"), &one_thread));
    assert_ok(self, ptx2spv_kernel_prepare(kernel_named(self, "count"), &one_thread));
    assert_int_equal(survey("*").count, 7);

    close_fixture(state);
    setenv("PTX2SPV_HIDE_FEATURES", "cooperativeMatrix,shaderFloat16", 1);
    open_vulkan(state);
    assert_true(runs_right(*state, 1, NULL, 1));
    assert_int_equal(survey("*").count, 9);
}

static void dynamic_shared_memory_is_no_part_of_the_key(void **state)
{
    fixture *self = *state;
    load_ptx(self, common_ptx);
    for (uint32_t bytes = 1; bytes < 200000; bytes *= 20) {
        assert_ok(self, ptx2spv_module_set_options(self->module, NULL)); /* This forgets the variants in memory. */
        assert_ok(self,
                  ptx2spv_kernel_prepare(kernel_named(self, "mix"), &(ptx2spv_shape){{1, 1, 1}, {1, 1, 1}, bytes}));
    }
    assert_int_equal(survey("*").count, 2); /* The other is the probe's. */
}

/* The large launch leaves an entry with no code for the first variant, which the small one must replace. */
static void a_variant_that_was_passed_over_is_completed(void **state)
{
    fixture *self = *state;
    load_ptx(self, PTX_HEADER ".extern .shared .align 4 .b8 words[];\n"
                              ".visible .entry k(.param .u64 p) { .reg .b64 %a; .reg .b32 %r; ld.param.u64 %a, [p];\n"
                              "  st.volatile.shared.u32 [words], 7; ld.volatile.shared.u32 %r, [words];\n"
                              "  st.global.u32 [%a], %r; ret; }\n");
    static const uint32_t sizes[] = {200000, 100000, 4, 8, 150000};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        ptx2spv_address out = zeroed_buffer(self, 4);
        const ptx2spv_shape shape = {{1, 1, 1}, {1, 1, 1}, sizes[i]};
        size_t before = survey("*").identity;
        assert_ok(self, ptx2spv_module_set_options(self->module, NULL));
        assert_ok(self, ptx2spv_launch(kernel_named(self, "k"), &shape, &(ptx2spv_argument)ARGUMENT(out), 1));
        assert_int_equal(word_at(self, out), 7);
        assert_int_equal(survey("*").count, 3);
        assert_int_equal(survey("*").identity != before, i == 0 || i == 2);
    }
}

static void damaged_entries_are_made_again(void **state)
{
    const fixture *self = *state;
    assert_true(runs_right(self, 1, NULL, 1));
    contents whole = survey("*");
    for (long damage = 0; damage < 4; damage++) {
        FILE *entry = fopen(whole.largest, "r+b");
        assert_non_null(entry);
        fseek(entry, damage * 399, SEEK_SET);
        int byte = fgetc(entry);
        fseek(entry, -1, SEEK_CUR);
        fputc(byte ^ 1, entry);
        fclose(entry);
        if (damage % 2)
            assert_int_equal(truncate(whole.largest, damage / 2 * 100), 0);
        size_t damaged = survey("*").identity;
        assert_true(runs_right(self, 1, NULL, 1));
        assert_int_not_equal(survey("*").identity, damaged);
        assert_int_equal(survey("*").bytes, whole.bytes);
    }
    assert_true(!remove(whole.largest) && !mkdir(whole.largest, S_IRWXU));
    assert_true(runs_right(self, 1, NULL, 1));
    assert_int_equal(survey("*~*").count, 0);
}

static void the_size_is_limited_and_other_files_are_spared(void **state)
{
    fixture *self = *state;
    assert_true(runs_right(self, 1, NULL, 1));
    contents first = survey("*");
    char notes[2 * PATH_BYTES];
    snprintf(notes, sizeof notes, "%s.txt", first.largest);
    assert_int_equal(link(first.largest, notes), 0);
    uint64_t limit = 16 * first.bytes; /* One entry in each folder. */
    assert_ok(self, ptx2spv_device_set_cache(self->device, NULL, limit));
    load_ptx(self, common_ptx);
    for (uint32_t threads = 1; threads <= 40; threads++)
        assert_ok(self,
                  ptx2spv_kernel_prepare(kernel_named(self, "mix"), &(ptx2spv_shape){{1, 1, 1}, {threads, 1, 1}}));
    assert_in_range(survey("*[0-9a-f]").bytes, limit / 8, limit);
    assert_in_range(survey("*").count, 8, 36);
    assert_int_equal(survey("*.txt").count, 1);
}

static void a_large_module_reads_the_same_by_its_outline(void **state)
{
    fixture *self = *state;
    static char ptx[2 << 20];
    size_t size = (size_t)snprintf(ptx, sizeof ptx,
                                   PTX_HEADER ".visible .entry keeps() { .global .u32 kept = 7; { ret; } }\n"
                                              ".visible .entry filler() {\n%1100000s\n}\n"
                                              ".visible .entry last() { ret; } .visible .entry wrong() { frob; }",
                                   "ret;");
    size_t identity = 0;
    for (unsigned run = 0; run < 3; run++) {
        ptx2spv_program_destroy(self->program);
        assert_ok(self, ptx2spv_program_create(self->context, &self->program));
        assert_ok(self, ptx2spv_program_use_cache(self->program, run ? self->device : NULL));
        assert_ok(self, ptx2spv_program_add(self->program, "large.ptx", ptx, size));
        assert_int_equal(ptx2spv_program_kernel_count(self->program), 4);
        ptx2spv_translation *translation;
        assert_fails(self, ptx2spv_translate(self->program, 3, NULL, &translation), UNSUPPORTED, "large.ptx:8:59:");
        assert_ok(self, ptx2spv_translate(self->program, 0, NULL, &translation));
        ptx2spv_translation_destroy(translation);
        assert_int_equal(survey("*").count, 1);
        assert_true(!run || survey("*").identity == identity);
        identity = survey("*").identity;
    }
}

static void kernels_run_with_no_cache(void **state)
{
    const fixture *self = *state;
    assert_ok(self, ptx2spv_device_set_cache(self->device, NULL, 0));
    assert_true(runs_right(self, 1, NULL, 1));
    assert_ok(self, ptx2spv_device_set_cache(self->device, "/dev/null/cache", LARGE));
    assert_true(runs_right(self, 1, NULL, 1));
    close_fixture(state);
    setenv("PTX2SPV_CACHE", "off", 1);
    setenv("PTX2SPV_CACHE_BYTES", "1G", 1);
    open_vulkan(state);
    self = *state;
    assert_true(runs_right(self, 1, NULL, 1));
    assert_non_null(strstr(self->warned, "PTX2SPV_CACHE_BYTES"));
    assert_int_equal(survey("*").count, 0);
}

/* With `max_file_bytes`, the system kills it in the middle of writing its last kernel's entry. */
static pid_t start_process(unsigned kernels, rlim_t max_file_bytes)
{
    fflush(NULL);
    pid_t child = fork();
    if (child)
        return child;
    void *state;
    open_vulkan(&state);
    bool is_right = true;
    for (unsigned term = 0; term < kernels; term++) {
        if (max_file_bytes && term == kernels - 1) {
            setrlimit(RLIMIT_CORE, &(struct rlimit){0});
            setrlimit(RLIMIT_FSIZE, &(struct rlimit){max_file_bytes, max_file_bytes});
        }
        is_right &= runs_right(state, term, NULL, 1);
    }
    _exit(!is_right);
}

static int status_of(pid_t child)
{
    int status = -1;
    waitpid(child, &status, 0);
    return status;
}

static void processes_share_it_and_may_be_killed(void **state)
{
    (void)state;
    pid_t children[] = {start_process(3, 0), start_process(3, 0), start_process(3, 0)};
    for (size_t i = 0; i < sizeof children / sizeof *children; i++)
        assert_int_equal(status_of(children[i]), 0);
    contents shared = survey("*");
    assert_int_equal(shared.count, 4);
    assert_int_equal(status_of(start_process(3, 0)), 0);
    assert_int_equal(survey("*").identity, shared.identity);

    assert_int_equal(WTERMSIG(status_of(start_process(4, 1000))), SIGXFSZ);
    assert_int_equal(survey("*~*").bytes, 1000);
    assert_int_equal(status_of(start_process(4, 0)), 0);
    assert_int_equal(survey("*").count, shared.count + 2);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, open_cached, remove_directory)

int main(void)
{
    unsetenv("PTX2SPV_VERIFY_PASSES");
    setenv("MESA_SHADER_CACHE_DISABLE", "true", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(processes_share_it_and_may_be_killed, make_directory, remove_directory),
        TEST(an_entry_serves_what_it_was_made_for_alone),
        TEST(dynamic_shared_memory_is_no_part_of_the_key),
        TEST(a_variant_that_was_passed_over_is_completed),
        TEST(damaged_entries_are_made_again),
        TEST(the_size_is_limited_and_other_files_are_spared),
        TEST(a_large_module_reads_the_same_by_its_outline),
        TEST(kernels_run_with_no_cache),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
