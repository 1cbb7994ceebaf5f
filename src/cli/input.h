/* An INPUT: PTX text, which is one program, or a container, which holds one for each of its units. */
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

/* Makes `call->program` of this unit, in place of an earlier one. It reports nothing. */
ptx2spv_status start_program(invocation *call, const input_file *input, size_t unit);

/* The same, with the files of --link. */
exit_status load_unit(invocation *call, const input_file *input, size_t unit);

/* The same, of the unit that has the kernel which -k names. */
exit_status load_program(invocation *call, const char *path);

#endif
