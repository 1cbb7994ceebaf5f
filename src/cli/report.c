/* Messages and exit statuses. */
#include "cli/cli.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

exit_status fail(exit_status status, const char *format, ...)
{
    clear_progress();
    fflush(stdout);
    va_list arguments;
    va_start(arguments, format);
    fputs("error: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    return status;
}

exit_status report(const invocation *call, ptx2spv_status status)
{
    if (status == PTX2SPV_OK)
        return EXIT_OK;
    clear_progress();
    fflush(stdout);
    fputs(ptx2spv_context_error(call->context), stderr);
    switch (status) {
    case PTX2SPV_ERROR_USAGE:
        return EXIT_USAGE;
    case PTX2SPV_ERROR_NO_DEVICE:
    case PTX2SPV_ERROR_MISSING_FEATURE:
    case PTX2SPV_ERROR_DEVICE:
    case PTX2SPV_ERROR_KERNEL:
        return EXIT_DEVICE;
    case PTX2SPV_ERROR_OUT_OF_MEMORY:
        return call->device ? EXIT_DEVICE : EXIT_INPUT;
    default:
        return EXIT_INPUT;
    }
}

void print_message(void *user, ptx2spv_message_kind kind, const char *text, size_t size)
{
    (void)user;
    clear_progress();
    if (kind != PTX2SPV_MESSAGE_KERNEL_OUTPUT)
        fflush(stdout);
    fwrite(text, 1, size, kind == PTX2SPV_MESSAGE_KERNEL_OUTPUT ? stdout : stderr);
}

void *resize(void *old, size_t count, size_t size)
{
    size_t total;
    void *resized = __builtin_mul_overflow(count, size, &total) ? NULL : realloc(old, total ? total : 1);
    if (!resized)
        exit(fail(EXIT_INPUT, "out of memory"));
    return resized;
}
