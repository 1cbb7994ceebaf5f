/* Times small launches through libcudart beside the same through the project's own API, on one device. The two take
 * turns. A CPU driver's speed drifts, so the round that counts is the one whose ratio is the median. */
#define _POSIX_C_SOURCE 200809L
#include "tests/container/fatbins.h"
#include "tests/cuda/stub.h"

#include <ptx2spv/ptx2spv.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    LAUNCHES = 10000,
    ROUNDS = 31,
    THREADS = 32
};

static const char ptx[] = PTX_HEADER ".entry count(.param .u64 total, .param .u32 step) {\n"
                                     ".reg .u32 %a; .reg .u64 %p; ld.param.u64 %p, [total]; ld.param.u32 %a, [step];\n"
                                     "red.global.add.u32 [%p], %a; ret; }";
static const char entry;
static uint32_t step = 1;

typedef struct contenders {
    ptx2spv_device *device;
    ptx2spv_kernel *kernel;
    ptx2spv_address own_total;
    CUdeviceptr cuda_total;
} contenders;

static void must(int failure)
{
    if (failure) {
        fprintf(stderr, "error: a call failed with %d\n", failure);
        exit(EXIT_FAILURE);
    }
}

static void launch_own(contenders *both)
{
    ptx2spv_shape shape = {{1, 1, 1}, {THREADS, 1, 1}};
    ptx2spv_argument arguments[] = {{&both->own_total, sizeof both->own_total}, {&step, sizeof step}};
    for (int i = 0; i < LAUNCHES; i++)
        must(ptx2spv_launch(both->kernel, &shape, arguments, COUNT_OF(arguments)));
    must(ptx2spv_wait(both->device));
}

static void launch_cuda(contenders *both)
{
    for (int i = 0; i < LAUNCHES; i++)
        must(launch_as_compiled(&entry, THREADS, (void *[]){&both->cuda_total, &step}));
    must(cudaDeviceSynchronize());
}

static double microseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static const struct {
    const char *name;
    clockid_t clock;
} measures[] = {{"elapsed", CLOCK_MONOTONIC},
                {"CPU time, all threads", CLOCK_PROCESS_CPUTIME_ID},
                {"CPU time, the calling thread", CLOCK_THREAD_CPUTIME_ID}};

enum {
    OWN,
    CUDA
};

static void time_round(void (*launch)(contenders *), contenders *both, double times[][ROUNDS][2], int round, int side)
{
    double start[COUNT_OF(measures)];
    for (size_t i = 0; i < COUNT_OF(measures); i++)
        start[i] = microseconds(measures[i].clock);
    launch(both);
    for (size_t i = 0; i < COUNT_OF(measures); i++)
        times[i][round][side] = (microseconds(measures[i].clock) - start[i]) / LAUNCHES;
}

static int compare_ratios(const void *first, const void *second)
{
    const double *a = first;
    const double *b = second;
    return (a[CUDA] * b[OWN] > b[CUDA] * a[OWN]) - (a[CUDA] * b[OWN] < b[CUDA] * a[OWN]);
}

int main(void)
{
    static fatbin code;
    static contenders both;
    ptx2spv_context *context = ptx2spv_context_create();
    ptx2spv_program *program;
    ptx2spv_module *module;
    must(ptx2spv_device_open(context, PTX2SPV_BACKEND_VULKAN, 0, &both.device) ||
         ptx2spv_program_create(context, &program) || ptx2spv_program_add(program, NULL, ptx, sizeof ptx) ||
         ptx2spv_module_load(both.device, program, NULL, &module) ||
         ptx2spv_module_find_kernel(module, NULL, &both.kernel) ||
         ptx2spv_allocate(both.device, sizeof step, &both.own_total) ||
         ptx2spv_fill(both.device, both.own_total, 0, sizeof step));
    add_entry(&code, 1, 75, PLAIN, ptx);
    fatbin_wrapper wrapper = {FATBIN_WRAPPER_MAGIC, 1, code.bytes};
    __cudaRegisterFunction(__cudaRegisterFatBinary(&wrapper), &entry, "count", "count");
    must(cudaMalloc(&both.cuda_total, sizeof step) || cudaMemset(both.cuda_total, 0, sizeof step));

    double times[COUNT_OF(measures)][ROUNDS][2];
    for (int round = 0; round < ROUNDS; round++) {
        time_round(launch_own, &both, times, round, OWN);
        time_round(launch_cuda, &both, times, round, CUDA);
    }
    uint32_t totals[2];
    must(ptx2spv_copy_to_host(both.device, &totals[0], both.own_total, sizeof step) ||
         cudaMemcpy(&totals[1], pointer_of(both.cuda_total), sizeof step, cudaMemcpyDeviceToHost));
    must(totals[0] != ROUNDS * LAUNCHES * THREADS || totals[1] != totals[0]);

    printf("%d launches and a wait on %s, median of %d rounds\n\n", LAUNCHES, ptx2spv_device_name(both.device), ROUNDS);
    printf("| for each launch | own API, us | libcudart, us | ratio |\n|---|--:|--:|--:|\n");
    for (size_t i = 0; i < COUNT_OF(measures); i++) {
        qsort(times[i], ROUNDS, sizeof *times[i], compare_ratios);
        const double *median = times[i][ROUNDS / 2];
        printf("| %s | %.2f | %.2f | %.2f |\n", measures[i].name, median[OWN], median[CUDA],
               median[CUDA] / median[OWN]);
    }
    return 0;
}
