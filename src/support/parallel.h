/* Runs numbered jobs on several threads, with the same results, messages and errors, in the same order, as if they had
 * run one after another. */
#ifndef SUPPORT_PARALLEL_H
#define SUPPORT_PARALLEL_H

#include "support/context.h"

typedef struct parallel_jobs {
    size_t count;
    unsigned threads; /* 0 means one for each processor. */
    void *data;
    /* Does one job, on any thread. Like a public API call, it must return its failure and not unwind. */
    ptx2spv_status (*work)(void *data, size_t job, void **result);
    /* Receives each job's result, in order, on the calling thread. By then the job's messages have been sent, and its
     * error is the context's current error. Returning false cancels the remaining jobs. */
    bool (*deliver)(void *data, size_t job, ptx2spv_status status, void *result);
    /* Optional. Frees the result of each job that ran, whether or not it was delivered. */
    void (*release)(void *result);
} parallel_jobs;

/* Returns the status of the first job that failed, and makes its error the context's. If no thread can be started, the
 * calling thread does the jobs itself. */
ptx2spv_status parallel_run(ptx2spv_context *context, const parallel_jobs *jobs);

#endif
