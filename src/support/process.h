/* Runs another program and captures its output. */
#ifndef SUPPORT_PROCESS_H
#define SUPPORT_PROCESS_H

#include "support/text.h"

typedef enum process_result {
    PROCESS_SUCCEEDED,
    PROCESS_FAILED,
    PROCESS_NOT_STARTED
} process_result;

/* Runs a program found on PATH, without a shell, with `input` as its standard input. Appends its standard output and
 * error to `output` and `errors`. `arguments` ends with NULL. */
process_result process_run(const char *const *arguments, const text *input, text *output, text *errors);

#endif
