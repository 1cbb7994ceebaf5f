/* What the libraries write to standard error: refusals, and under PTX2SPV_CUDA_LOG every call. */
#define _GNU_SOURCE
#include "cuda/driver/driver.h"

#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static bool is_log_enabled;
static void *reported_refusals;
static _Thread_local unsigned call_depth;
static _Thread_local double entered_at;

__attribute__((constructor)) static void read_log_setting(void)
{
    const char *setting = getenv("PTX2SPV_CUDA_LOG");
    is_log_enabled = setting && *setting && strcmp(setting, "0") != 0;
}

bool is_logging(void)
{
    return is_log_enabled;
}

double milliseconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

void ptx2spv_cuda_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    flockfile(stderr);
    fputs("ptx2spv: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    funlockfile(stderr);
    va_end(arguments);
}

void ptx2spv_cuda_enter(void)
{
    if (is_log_enabled && !call_depth++)
        entered_at = milliseconds_now();
}

CUresult ptx2spv_cuda_leave(const char *call, CUresult result)
{
    if (is_log_enabled && !--call_depth)
        ptx2spv_cuda_say("%10.3f ms  %s%s%s", milliseconds_now() - entered_at, call, result ? ": " : "",
                         result ? ptx2spv_cuda_error_text(result) : "");
    return result;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(left, right);
}

CUresult ptx2spv_cuda_refuse(const char *what)
{
    lock_objects();
    if (!tfind(what, &reported_refusals, compare_names)) {
        tsearch(what, &reported_refusals, compare_names);
        ptx2spv_cuda_say("%s is not supported", what);
    }
    unlock_objects();
    return CUDA_ERROR_NOT_SUPPORTED;
}
