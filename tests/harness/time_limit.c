/* usage: time-limit SECONDS COMMAND [ARGUMENT...]
 *
 * As timeout(1), but with the limits of supervise.h, which a busy machine does not use up. CTest runs every test under
 * this. It ends as the command did, or with status 124 at a limit. */
#define _POSIX_C_SOURCE 200809L
#include "supervise.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* These are timeout(1)'s. */
enum {
    EXIT_TIMED_OUT = 124,
    EXIT_USAGE = 125,
    EXIT_CANNOT_RUN = 127,
    EXIT_SIGNAL_BASE = 128
};

/* So that the caller reports a crash as one. A core dump of this process would only replace the command's. */
static int die_of(int signal_number)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal(signal_number, SIG_DFL);
    raise(signal_number);
    return EXIT_SIGNAL_BASE + signal_number;
}

int main(int argc, char **argv)
{
    char *end = NULL;
    unsigned seconds = argc > 2 ? (unsigned)strtoul(argv[1], &end, 10) : 0;
    if (!end || end == argv[1] || *end) {
        fputs("usage: time-limit SECONDS COMMAND [ARGUMENT...]\n", stderr);
        return EXIT_USAGE;
    }
    char **command = argv + 2;
    pid_t child = fork_supervised();
    if (child == 0) {
        execvp(command[0], command);
        perror(command[0]);
        _exit(EXIT_CANNOT_RUN);
    }
    child_outcome outcome = supervise(child, (time_limit){seconds});
    if (outcome.exceeded) {
        fprintf(stderr, "time-limit: %s: not finished after %u s %s\n", command[0], seconds, outcome.exceeded);
        return EXIT_TIMED_OUT;
    }
    return WIFSIGNALED(outcome.wait_status) ? die_of(WTERMSIG(outcome.wait_status)) : WEXITSTATUS(outcome.wait_status);
}
