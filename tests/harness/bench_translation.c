/* Times translation, from PTX text to SPIR-V in a new context, beside ptxas on the same file. Both are CPU time. */
#include "bench.h"

#include <math.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

extern char **environ;

enum {
    ROUNDS = 5,
    TRANSLATIONS_IN_A_ROUND = 4
};

enum {
    PTX_BYTES,
    OUR_TIME,
    PTXAS_TIME,
    SPEEDUP
};

static ptx2spv_status translate(ptx2spv_context *context, const subject *what, subject_input *input,
                                ptx2spv_translation **translation)
{
    size_t kernel;
    const void *bytes;
    size_t size;
    TRY(subject_input_create(context, what, input));
    TRY(ptx2spv_options_set(input->options, PTX2SPV_OPTION_VALIDATE, 0));
    TRY(ptx2spv_program_find_kernel(input->program, what->test->runs.items[0].kernel, &kernel));
    TRY(ptx2spv_translate(input->program, kernel, input->options, translation));
    return ptx2spv_translation_output(*translation, PTX2SPV_OUTPUT_SPIRV, &bytes, &size);
}

static double time_translation(const subject *what)
{
    double start = milliseconds_on(CLOCK_THREAD_CPUTIME_ID);
    ptx2spv_context *context = ptx2spv_context_create();
    subject_input input;
    ptx2spv_translation *translation = NULL;
    ptx2spv_status status = translate(context, what, &input, &translation);
    const char *message = format_string(what->test->memory, "%s", ptx2spv_context_error(context));
    ptx2spv_translation_destroy(translation);
    subject_input_destroy(&input);
    ptx2spv_context_destroy(context);
    double elapsed = milliseconds_on(CLOCK_THREAD_CPUTIME_ID) - start;
    check_outcome(what->test->memory, &(expected_error){0}, status, message);
    return elapsed;
}

static double in_milliseconds(struct timeval time)
{
    return (double)time.tv_sec * 1e3 + (double)time.tv_usec / 1e3;
}

/* NaN where ptxas is not installed. */
static double time_ptxas(arena *memory, const char *path)
{
    char *const arguments[] = {"ptxas", "-O3", "-arch=sm_89", "-o", "/dev/null", format_string(memory, "%s", path),
                               NULL};
    pid_t child;
    if (posix_spawnp(&child, arguments[0], NULL, NULL, arguments, environ) != 0)
        return NAN;
    int status;
    struct rusage usage;
    if (wait4(child, &status, 0, &usage) < 0 || status != 0)
        fail_at(memory, NO_LOCATION, "ptxas failed on %s", path);
    return in_milliseconds(usage.ru_utime) + in_milliseconds(usage.ru_stime);
}

static void measure(bench *self, const test_file *test)
{
    array_for_each (&test->variants, ptx) {
        if (!is_benchmarked(ptx))
            continue;
        double ours = NAN;
        double theirs = NAN;
        for (unsigned round = 0; round < ROUNDS; round++) {
            theirs = fmin(theirs, time_ptxas(test->memory, ptx->file->name));
            for (unsigned i = 0; i < TRANSLATIONS_IN_A_ROUND; i++)
                ours = fmin(ours, time_translation(&(subject){test, ptx, FORM_PTX, .optimize = true}));
        }
        double *values = bench_add_row(self, test, ptx);
        values[PTX_BYTES] = (double)ptx->file->size;
        values[OUR_TIME] = ours;
        values[PTXAS_TIME] = theirs;
        values[SPEEDUP] = theirs / ours;
    }
}

const bench_kind translation_benchmark = {
    "translation",
    .needs_device = false,
    measure,
    {
        [PTX_BYTES] = {"PTX bytes"},
        [OUR_TIME] = {"ptx2spv, ms", 3},
        [PTXAS_TIME] = {"ptxas -O3, ms", 1},
        [SPEEDUP] = {"times faster", 1, true},
    },
};
