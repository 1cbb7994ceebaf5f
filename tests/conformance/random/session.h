/* One run of test-random. A worker process runs the programs, and is replaced when it hangs or crashes. */
#ifndef TESTS_RANDOM_SESSION_H
#define TESTS_RANDOM_SESSION_H

#include "generator.h"

#include <ptx2spv/compiler.h>
#include <stdatomic.h>

enum {
    MAX_RUNNERS = 8,
    MAX_REMARKS = 64,
    REMARK_CAPACITY = 160,
    RUN_NAME_CAPACITY = 256
};

/* The command line. */
typedef struct session {
    uint64_t first;
    uint64_t count;
    uint32_t topics;
    bool prints;
    bool counts_remarks;
    ptx2spv_scheduling scheduling;
    const char *disabled_passes; /* Their names, "each", "one" or NULL. */
    unsigned seconds;
    char **runner_names;
    uint32_t runner_count;
} session;

/* Programs that have each topic, and after those all programs. */
typedef uint64_t topic_counts[TOPIC_COUNT + 1];

typedef struct remark_count {
    char text[REMARK_CAPACITY];
    uint64_t runs[MAX_RUNNERS];
    unsigned last_run; /* A run counts once for each text. */
} remark_count;

/* In memory that the worker shares with its parent. */
typedef struct progress {
    uint64_t done;   /* Programs. */
    uint32_t runner; /* The next to run the present program. */
    bool is_in_reference;
    uint32_t written_topics;
    char run_name[RUN_NAME_CAPACITY]; /* Empty between runs. */
    atomic_uint runs_begun;           /* Each has a time limit of its own. */
    topic_counts programs;
    topic_counts unchecked; /* Those whose reference failed or did not end. */
    topic_counts failures[MAX_RUNNERS];
    remark_count remarks[MAX_REMARKS];
} progress;

/* Goes on from where `shared` says. Returns at the end, or when a device is lost. */
void run_programs(const session *asked, progress *shared);

/* Reports and counts a failure of the run in hand, and moves on to the next runner or program. */
void fail_run(const session *asked, progress *shared, const char *cause);

#endif
