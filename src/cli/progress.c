/* A progress bar on the last line of a terminal. */
#define _POSIX_C_SOURCE 200809L
#include "cli/cli.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_shown;

void clear_progress(void)
{
    if (is_shown)
        fputs("\r\033[K", stderr);
    is_shown = false;
}

void show_progress(size_t done, size_t total)
{
    static const char full[] = "##############################";
    const int width = (int)strlen(full);
    const char *terminal = getenv("TERM");
    clear_progress();
    if (total < 2 || done == total || !terminal || strcmp(terminal, "dumb") == 0 || !isatty(STDERR_FILENO))
        return;
    fflush(stdout);
    fprintf(stderr, "[%-*.*s] %zu of %zu kernels", width, (int)(done * (size_t)width / total), full, done, total);
    is_shown = true;
}
