/* Numbered jobs on several threads, with the outcome that doing them one after another would have. */
#ifndef SUPPORT_PARALLEL_H
#define SUPPORT_PARALLEL_H

#include "support/context.h"

typedef struct parallel_jobs {
    size_t count;
    unsigned threads; /* 0 for one on each core. */
    void *data;
    /* Runs on any thread. Like a public call, it returns its failure. */
    ptx2spv_status (*work)(void *data, size_t job, void **result);
    /* Runs on the calling thread, in order, after the job's messages and with its error as the context's. False stops
     * the jobs. */
    bool (*deliver)(void *data, size_t job, ptx2spv_status status, void *result);
    /* Optional. Gets the result of every job that ran. */
    void (*release)(void *result);
} parallel_jobs;

/* Gives the status and the error of the first job that failed. With no memory or threads to spare, the calling thread
 * does the jobs. */
ptx2spv_status parallel_run(ptx2spv_context *context, const parallel_jobs *jobs);

#endif
