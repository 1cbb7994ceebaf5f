/* Waits for a child process, and ends it if it hangs. A limit on wall time would also end a sound test on a busy
 * machine, so there are two limits of the same length, which other work on the machine does not use up:
 *
 *   - CPU time, of all threads of the child and of its descendants. This catches a test that spins.
 *   - Time asleep, in which none of those threads is ready to run. This catches a test that is blocked.
 *
 * Time in which a thread waits for a core, or is stopped by a signal or a debugger, counts toward neither. */
#ifndef HARNESS_SUPERVISE_H
#define HARNESS_SUPERVISE_H

#include <stdatomic.h>
#include <sys/types.h>

typedef struct time_limit {
    unsigned seconds; /* 0 for no limit. */
    /* Optional, in memory that is shared with the child. Whenever it changes, both times start again from zero. */
    const atomic_uint *step;
} time_limit;

typedef struct child_outcome {
    int wait_status;
    const char
        *exceeded; /* NULL, or which limit ended the child. It fits the sentence "not finished after 60 s ...". */
} child_outcome;

/* As fork(), but exits on failure. The child is killed if this process ends. */
pid_t fork_supervised(void);

/* Every descendant of this process counts as the child's, and is killed with it when a limit is reached. */
child_outcome supervise(pid_t child, time_limit limit);

#endif
