/* A kernel that tries several forms on the same sources. */
#ifndef TESTS_FLOATS_BATCH_H
#define TESTS_FLOATS_BATCH_H

#include "form.h"
#include "tests/harness/runner.h"

typedef struct batch {
    const form *forms;
    size_t form_count;
    size_t case_count;
    uint64_t (*sources)[MAX_SOURCES];
} batch;

/* The caller frees the text. */
char *batch_ptx(const batch *work);

/* The result of each case for the first form, then for the next. The caller frees them. */
uint64_t *batch_run(const batch *work, const runner *where);

#endif
