/* A kernel's arguments as the command line spells them. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include "cli/files.h"

/* A zeroed argument is empty. */
typedef struct argument {
    byte_buffer value; /* What the kernel gets. A buffer's is room for its address. */
    bool is_buffer;
    uint64_t size;
    byte_buffer input_path; /* Empty for a buffer that starts zeroed. */
    byte_buffer input;      /* The whole file. The buffer's bytes end it. */
    byte_buffer output_path;
    byte_buffer output_header; /* What comes before the buffer's bytes in that file. */
} argument;

/* Reads no file. */
exit_status parse_argument(const char *text, argument *out);

/* Reads the argument's file, if it has one. */
exit_status load_argument(argument *parsed);

void free_argument(argument *parsed);

#endif
