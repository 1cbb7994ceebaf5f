/* Reading and writing whole files. The path "-" is standard input or standard output. */
#ifndef CLI_FILES_H
#define CLI_FILES_H

#include "cli/cli.h"

/* A zeroed buffer is empty. Its owner frees `bytes`. */
typedef struct byte_buffer {
    char *bytes;
    size_t size;
} byte_buffer;

/* Leaves a NUL after the bytes. */
void append_bytes(byte_buffer *buffer, const void *bytes, size_t size);
void append_string(byte_buffer *buffer, const char *string);

/* What messages call the file. */
const char *input_name(const char *path);

/* The bytes are followed by a NUL. They must be freed after a failure too. */
exit_status read_file(const char *path, byte_buffer *contents);

bool is_directory(const char *path);
bool is_same_file(const char *path, const char *other);

/* Files that are written together, once the command has all of them. A zeroed set is empty. */
typedef struct output_set {
    struct output_file *files;
    size_t count;
} output_set;

/* Copies the path. The result is for the caller to fill, and lasts until another file is added. */
byte_buffer *add_output(output_set *set, const char *path);

/* Writes each file beside its place, and only then renames them all, so a failure leaves the old ones as they were. */
exit_status write_outputs(output_set *set);
void free_outputs(output_set *set);

#endif
