/* The ways to run a kernel `forms(in, out)` with a thread for each case. */
#ifndef TESTS_FLOATS_RUNNER_H
#define TESTS_FLOATS_RUNNER_H

#include <ptx2spv/runtime.h>

#include <stdbool.h>

enum {
    RUNNER_BLOCK = 64
};

typedef struct runner {
    const char *name;
    ptx2spv_context *context;
    ptx2spv_device *device; /* NULL where the code that is lowered for a target runs on the interpreter. */
} runner;

typedef struct job {
    const char *ptx;
    const char *kernel;
    size_t threads; /* A multiple of RUNNER_BLOCK. */
    const void *in;
    size_t in_size;
    void *out;
    size_t out_size;
} job;

/* `name` is "interp", "vulkan", "portable" (the vulkan1.2 module on the Vulkan device) or a target. These end the
 * program if something fails. */
runner runner_open(const char *name);
void runner_run(const runner *where, const job *work);
void runner_close(runner *where);

#endif
