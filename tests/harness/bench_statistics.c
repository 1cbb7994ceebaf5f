/* Compares what RADV reports of each kernel with what it reports of its twin, or of the kernel without one pass. */
#include "bench.h"

#include <string.h>

enum {
    TWIN_THROUGHPUT,
    FAST_THROUGHPUT,
    EXACT_THROUGHPUT,
    FAST_INSTRUCTIONS,
    FAST_LATENCY,
    FAST_REGISTERS,
    SCRATCH,
    TWIN_SCRATCH
};

static const ptx2spv_inspection *inspect(bench *self, subject what)
{
    player *play = bench_load(self, self->vulkan, what);
    const ptx2spv_inspection *inspection;
    player_require(play, library_inspect(self->vulkan, play->code, &what.test->runs.items[0], &inspection));
    const char *form = what.form == FORM_TWIN ? "twin" : what.fast_math ? "fast-math" : "exact";
    if (self->with_assembly)
        fprintf(self->report, "### %s, %s, %s\n\n```\n%s```\n\n", what.test->name, what.ptx->compiler, form,
                inspection->assembly);
    return inspection;
}

static double statistic(const bench *self, const ptx2spv_inspection *inspection, const char *name)
{
    for (size_t i = 0; i < inspection->statistic_count; i++) {
        if (strcmp(inspection->statistics[i].name, name) == 0)
            return inspection->statistics[i].value;
    }
    fail_at(self->memory, NO_LOCATION, "%s reports no '%s'; this benchmark is for RADV", self->vulkan->name, name);
}

static double ratio(const bench *self, const ptx2spv_inspection *ours, const ptx2spv_inspection *twin, const char *name)
{
    return statistic(self, ours, name) / statistic(self, twin, name);
}

static void measure(bench *self, const test_file *test)
{
    array_for_each (&test->variants, ptx) {
        if (!test->twin || !is_benchmarked(ptx))
            continue;
        const ptx2spv_inspection *fast =
            inspect(self, (subject){test, ptx, FORM_PTX, .optimize = true, .fast_math = true});
        const ptx2spv_inspection *exact = inspect(self, (subject){test, ptx, FORM_PTX, .optimize = true});
        const ptx2spv_inspection *twin =
            inspect(self, (subject){test, ptx, FORM_TWIN, .twin_subgroup_size = fast->subgroup_size});
        double *values = bench_add_row(self, test, ptx);
        values[TWIN_THROUGHPUT] = statistic(self, twin, "Inverse Throughput");
        values[FAST_THROUGHPUT] = ratio(self, fast, twin, "Inverse Throughput");
        values[EXACT_THROUGHPUT] = ratio(self, exact, twin, "Inverse Throughput");
        values[FAST_INSTRUCTIONS] = ratio(self, fast, twin, "Instructions");
        values[FAST_LATENCY] = ratio(self, fast, twin, "Latency");
        values[FAST_REGISTERS] = ratio(self, fast, twin, "Pre-Sched VGPRs");
        values[SCRATCH] = statistic(self, fast, "Scratch size");
        values[TWIN_SCRATCH] = statistic(self, twin, "Scratch size");
    }
}

const bench_kind statistics_benchmark = {
    "statistics",
    .needs_device = true,
    measure,
    {
        [TWIN_THROUGHPUT] = {"twin's Inverse Throughput"},
        [FAST_THROUGHPUT] = {"fast-math", 2, true},
        [EXACT_THROUGHPUT] = {"exact", 2, true},
        [FAST_INSTRUCTIONS] = {"Instructions", 2, true},
        [FAST_LATENCY] = {"Latency", 2, true},
        [FAST_REGISTERS] = {"VGPRs", 2, true},
        [SCRATCH] = {"scratch"},
        [TWIN_SCRATCH] = {"twin's scratch"},
    },
};

static const char *const measured_passes[] = {"opt_promote_memory,opt_forward_loads,opt_dead_stores",
                                              "opt_value_numbers,opt_redundancy", "opt_if_convert", "opt_sink_stores"};

/* Every compiler's PTX counts here, with a twin or without. */
static void measure_passes(bench *self, const test_file *test)
{
    array_for_each (&test->variants, ptx) {
        subject what = {test, ptx, FORM_PTX, .optimize = true, .fast_math = true};
        const ptx2spv_inspection *on = inspect(self, what);
        double *values = bench_add_row(self, test, ptx);
        for (size_t i = 0; i < COUNT_OF(measured_passes); i++) {
            what.disabled_passes = measured_passes[i];
            const ptx2spv_inspection *off = inspect(self, what);
            values[2 * i] = ratio(self, on, off, "Latency");
            values[2 * i + 1] = ratio(self, on, off, "Instructions");
        }
    }
}

const bench_kind passes_benchmark = {
    "passes",
    .needs_device = true,
    measure_passes,
    {
        {"memory: Latency", 2, true},
        {"Instructions", 2, true},
        {"redundancy: Latency", 2, true},
        {"Instructions", 2, true},
        {"if-conversion: Latency", 2, true},
        {"Instructions", 2, true},
        {"sinking: Latency", 2, true},
        {"Instructions", 2, true},
    },
};
