/* Running another program. With os.h, this is all that the library asks of the operating system. */
#ifndef SUPPORT_PROCESS_H
#define SUPPORT_PROCESS_H

#include "support/text.h"

typedef enum process_result {
    PROCESS_SUCCEEDED,
    PROCESS_FAILED,
    PROCESS_NOT_STARTED
} process_result;

/* Runs a program from PATH, with no shell, and appends what it writes. `arguments` ends with NULL. */
process_result process_run(const char *const *arguments, const text *input, text *output, text *errors);

#endif
