/* A process that plays test files one after another, in each mode that was asked for, on devices that it opens once. */
#ifndef HARNESS_WORKER_H
#define HARNESS_WORKER_H

#include "test_file.h"

#include <stdatomic.h>

typedef struct settings {
    const char *modes; /* With commas between them. */
    const char *compiled_root;
    const char *record_folder; /* Where each case's outputs go, or NULL. */
    size_t vulkan_device;
    size_t hip_device;
    bool only_optimized;
    bool validation_layer;
    bool verbose;
    unsigned seconds_per_case;
    path_array files;
} settings;

enum {
    CASE_NAME_CAPACITY = 512
};

/* Shared with the parent process, which carries on from here when a worker crashes. */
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
