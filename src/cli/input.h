/* The INPUT operand. It is either PTX text, which counts as one unit, or a container with any number of units. Each
 * unit becomes a program of its own. */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include "cli/files.h"

typedef struct input_file {
    const char *name;
    byte_buffer contents;
    ptx2spv_container *container; /* NULL for text. */
    size_t unit_count;
} input_file;

/* The input must be closed after a failure too. */
exit_status open_input(invocation *call, const char *path, input_file *input);
void close_input(input_file *input);

/* Replaces `call->program` by a program that holds this unit. It prints nothing on failure. */
ptx2spv_status start_program(invocation *call, const input_file *input, size_t unit);

/* Does the same, also adds the files of --link, and reports a failure. */
exit_status load_unit(invocation *call, const input_file *input, size_t unit);

/* Reads the files of --link into a first `call->program`, and reports a failure. */
exit_status check_links(invocation *call);

/* Opens the file, and calls load_unit() for the unit that has the kernel which -k names. */
exit_status load_program(invocation *call, const char *path);

#endif
