/* The child process of kernel-test. It runs test files one after another, on devices that it opens once. A case is
 * one file's PTX from one compiler, in one mode, at one level of optimisation. */
#ifndef HARNESS_WORKER_H
#define HARNESS_WORKER_H

#include "test_file.h"

#include <stdatomic.h>

/* kernel-test's command line. */
typedef struct settings {
    const char *modes; /* With commas between them. */
    const char *compiled_root;
    const char *record_folder; /* Where each case's outputs go, or NULL. */
    size_t vulkan_device;
    size_t hip_device;
    const char *disabled_passes; /* Or NULL. */
    const char *wanted_texts;    /* Likewise. */
    bool only_optimized;
    bool validation_layer;
    bool verbose;
    unsigned seconds_per_case;
    path_array files;
} settings;

enum {
    CASE_NAME_CAPACITY = 512
};

/* In memory that is shared with the parent. If a worker crashes or hangs, the parent reports `current_case`, and starts
 * another worker at `next_file`. */
typedef struct progress {
    uint32_t next_file;
    char current_case[CASE_NAME_CAPACITY];
    atomic_uint cases_begun; /* Each has a time limit of its own. */
    unsigned passed;
    unsigned failed;
    unsigned skipped;
} progress;

/* The first word of the list that is not a mode, or NULL. */
const char *find_unknown_mode(arena *memory, const char *list);

/* Returns at the end of the files, or where the next one needs a fresh process. */
void worker_run(const settings *asked, progress *shared);

#endif
