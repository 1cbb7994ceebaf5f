/* Times each kernel beside its twin. The contestants take turns and keep their best sample, so that other work on the
 * machine favours none of them. */
#include "bench.h"

#include <math.h>

enum {
    ROUNDS = 9,
    SAMPLE_MILLISECONDS = 10,
    MAX_LAUNCHES_IN_A_SAMPLE = 1024
};

enum {
    TWIN_TIME,
    FAST_TO_TWIN,
    EXACT_TO_TWIN,
    CUDA_TIME,
    FAST_TO_CUDA,
    EXACT_TO_CUDA,
    HIP_TIME,
    FAST_TO_HIP,
    EXACT_TO_HIP
};

typedef struct contestant {
    player *play; /* NULL for one that takes no part. */
    const ptx2spv_argument *arguments;
    unsigned launches;
    double best; /* Milliseconds for one launch. */
} contestant;

typedef struct entrants {
    const test_ptx *ptx;
    contestant fast;
    contestant exact;
    contestant rival;
} entrants;

static const test_run *benchmark_of(const player *play)
{
    return &play->what.test->runs.items[0];
}

/* A wrong result has no time worth reporting. */
static contestant enter(bench *self, executor *device, subject what)
{
    player *play = bench_load(self, device, what);
    player_create_buffers(play);
    play_run(play, benchmark_of(play));
    player_release_buffers(play);
    return (contestant){play, .best = NAN};
}

static double time_launches(const bench *self, const contestant *who)
{
    executor *device = who->play->device;
    double start = milliseconds_on(self->clock);
    for (unsigned i = 0; i < who->launches; i++)
        player_require(who->play,
                       device->calls->launch(device, who->play->code, benchmark_of(who->play), who->arguments));
    player_require(who->play, device->calls->wait(device));
    return milliseconds_on(self->clock) - start;
}

static void take_sample(const bench *self, contestant *who)
{
    if (!who->play)
        return;
    if (!who->launches) {
        who->arguments = player_arguments(who->play, benchmark_of(who->play));
        who->launches = 1;
        while (time_launches(self, who) < SAMPLE_MILLISECONDS && who->launches < MAX_LAUNCHES_IN_A_SAMPLE)
            who->launches *= 2;
    }
    who->best = fmin(who->best, time_launches(self, who) / who->launches);
}

static void add_row(bench *self, const test_file *test, const contestant *twin, const entrants *entry)
{
    double *values = bench_add_row(self, test, entry->ptx);
    values[TWIN_TIME] = twin->best;
    values[FAST_TO_TWIN] = entry->fast.best / twin->best;
    values[EXACT_TO_TWIN] = entry->exact.best / twin->best;
    values += self->with_cuda ? 0 : HIP_TIME - CUDA_TIME;
    values[CUDA_TIME] = entry->rival.best;
    values[FAST_TO_CUDA] = entry->fast.best / entry->rival.best;
    values[EXACT_TO_CUDA] = entry->exact.best / entry->rival.best;
}

static void measure(bench *self, const test_file *test)
{
    contestant twin = {.best = NAN};
    if (test->twin && !test_skip_reason(test, (const char *const[]){"twin"}, 1, self->vulkan->description))
        twin = enter(self, self->vulkan, (subject){test, .form = FORM_TWIN});
    if (!twin.play && !self->rival)
        return;
    /* The contestants on one device share their buffers, so the other device needs its own reading of the file. */
    const test_file *rival_test =
        self->rival ? test_file_read(test->memory, test->path, self->compiled_root, FOR_BENCHMARKS) : NULL;
    ARRAY(entrants) entries = {0};
    array_for_each (&test->variants, ptx) {
        if (!is_benchmarked(ptx))
            continue;
        entrants entry = {ptx, .rival.best = NAN};
        entry.fast = enter(self, self->vulkan, (subject){test, ptx, FORM_PTX, .optimize = true, .fast_math = true});
        entry.exact = enter(self, self->vulkan, (subject){test, ptx, FORM_PTX, .optimize = true});
        if (rival_test)
            entry.rival = enter(self, self->rival, (subject){rival_test, ptx, .optimize = true});
        array_push(test->memory, &entries, entry);
    }
    if (!entries.count)
        return;
    player_create_buffers(entries.items[0].fast.play);
    if (rival_test)
        player_create_buffers(entries.items[0].rival.play);
    for (unsigned round = 0; round < ROUNDS; round++) {
        take_sample(self, &twin);
        array_for_each (&entries, entry) {
            take_sample(self, &entry->fast);
            take_sample(self, &entry->exact);
            take_sample(self, &entry->rival);
        }
    }
    array_for_each (&entries, entry)
        add_row(self, test, &twin, entry);
}

const bench_kind run_time_benchmark = {
    "time",
    .needs_device = true,
    measure,
    {
        [TWIN_TIME] = {"twin, ms", 3},
        [FAST_TO_TWIN] = {"fast-math / twin", 2, true},
        [EXACT_TO_TWIN] = {"exact / twin", 2, true},
        [CUDA_TIME] = {"CUDA, ms", 3},
        [FAST_TO_CUDA] = {"fast-math / CUDA", 2, true},
        [EXACT_TO_CUDA] = {"exact / CUDA", 2, true},
        [HIP_TIME] = {"HIP, ms", 3},
        [FAST_TO_HIP] = {"fast-math / HIP", 2, true},
        [EXACT_TO_HIP] = {"exact / HIP", 2, true},
    },
};
