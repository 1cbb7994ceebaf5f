/* Benchmarks on the kernel tests that have a bench: line. docs/benchmarks.md gives the method. */
#ifndef TESTS_BENCHMARKS_BENCH_H
#define TESTS_BENCHMARKS_BENCH_H

#include "tests/harness/play.h"

#include <stdio.h>
#include <time.h>

enum {
    MAX_COLUMNS = 10,
    MAX_COMPILERS = 2
};

typedef struct bench_column {
    const char *heading;
    int decimals;
    bool is_ratio; /* Ratios get a geometric mean. */
} bench_column;

/* One kernel from one compiler. A value that was not measured is NaN. */
typedef struct bench_row {
    const char *kernel;
    const char *compiler;
    double values[MAX_COLUMNS];
} bench_row;

typedef struct bench {
    arena *memory;
    FILE *report;
    const char *compiled_root;
    size_t vulkan_device;
    clockid_t clock;
    bool with_cuda;
    bool with_hip;
    bool with_assembly;
    executor *vulkan;
    executor *rival;         /* NVIDIA's driver, our HIP device, or the one that the benchmark names. */
    ARRAY(player *) players; /* Stopped after each file. */
    ARRAY(bench_row) rows;
} bench;

typedef struct bench_kind {
    const char *name;
    bool needs_device;
    void (*measure)(bench *self, const test_file *test);
    bench_column columns[MAX_COLUMNS];
    const char *rival; /* A second Vulkan device that it needs, by its name in launch.h, or NULL. */
} bench_kind;

extern const bench_kind run_time_benchmark;
extern const bench_kind counts_benchmark;
extern const bench_kind passes_benchmark;
extern const bench_kind careful_benchmark;
extern const bench_kind unified_benchmark;
extern const bench_kind translation_benchmark;

/* Whether the PTX is optimised, as that of a benchmark should be. */
bool is_benchmarked(const test_ptx *ptx);

player *bench_load(bench *self, executor *device, subject what);

/* The row lasts until the next one is added. */
double *bench_add_row(bench *self, const test_file *test, const test_ptx *ptx);

double milliseconds_on(clockid_t clock);

#endif
