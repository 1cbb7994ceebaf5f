/* The ways to run a kernel that takes two buffers, `in` and `out`, with a thread for each case. */
#ifndef HARNESS_RUNNER_H
#define HARNESS_RUNNER_H

#include <ptx2spv/runtime.h>

#include <stdbool.h>

enum {
    RUNNER_BLOCK = 64
};

typedef struct runner {
    const char *name;
    ptx2spv_context *context;
    ptx2spv_options *options;
    ptx2spv_device *device; /* NULL where the code that is lowered for a target runs on the interpreter. */
    bool is_portable;
} runner;

typedef struct job {
    const char *ptx;
    const char *kernel;
    size_t threads; /* A multiple of the block's. */
    const void *in;
    size_t in_size;
    void *out; /* The kernel finds it zeroed. */
    size_t out_size;
    uint32_t block; /* 0 for RUNNER_BLOCK. */
} job;

/* `name` is "interp", "lockstep8", "lockstep32", "lockstep64", "vulkan", "portable" (the vulkan1.2 module on the Vulkan
 * device), "hip" or a target, and may end in "-O0". These end the program if something
 * fails. */
runner runner_open(const char *name);
void runner_run(const runner *where, const job *work);
void runner_close(runner *where);

/* As runner_run(), but leaves a failure in the runner's context. */
ptx2spv_status runner_try(const runner *where, const job *work);

#endif
