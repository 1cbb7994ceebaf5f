/* What the fuzz targets share. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include <ptx2spv/ptx2spv.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

enum {
    CPU_SECONDS_PER_INPUT = 60
};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size); /* NOLINT(readability-identifier-naming) */

static inline void report_slow_input(int signal_number)
{
    static const char message[] = "error: this input has used up its CPU time\n";
    (void)signal_number;
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    abort();
}

/* Call this first for each input. libFuzzer's own -timeout counts wall time, so it is left at its 20 minutes, for an
 * input that blocks. */
static inline void limit_cpu_time(void)
{
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = report_slow_input}, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = CPU_SECONDS_PER_INPUT}, NULL);
}

/* Whether the call succeeded. Input may be refused, but it may not get the library to blame itself. */
static inline bool succeeds(const ptx2spv_context *context, ptx2spv_status status)
{
    if (status == PTX2SPV_ERROR_INTERNAL) {
        fputs(ptx2spv_context_error(context), stderr);
        abort();
    }
    return status == PTX2SPV_OK;
}

#endif
