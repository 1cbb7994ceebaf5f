/* Reading and writing whole files. The path "-" is standard input or standard output. */
#ifndef CLI_FILES_H
#define CLI_FILES_H

#include "cli/cli.h"

/* A zeroed buffer is empty. Its owner frees `bytes`. */
typedef struct byte_buffer {
    char *bytes;
    size_t size;
} byte_buffer;

/* These keep a NUL after the last byte, so the buffer can be used as a string. */
void append_bytes(byte_buffer *buffer, const void *bytes, size_t size);
void append_string(byte_buffer *buffer, const char *string);

/* Returns the name by which messages refer to the file. */
const char *display_name(const char *path);

/* The contents are followed by a NUL. The caller frees them, after a failure too. */
exit_status read_file(const char *path, byte_buffer *contents);

bool is_directory(const char *path);
bool is_same_file(const char *path, const char *other);

/* Files that are written together, once the command has all of them. A zeroed set is empty. */
typedef struct output_set {
    struct output_file *files;
    size_t count;
} output_set;

/* Adds a file, and returns the buffer that the caller fills with its contents. The pointer is valid until another file
 * is added. The path is copied. */
byte_buffer *add_output(output_set *set, const char *path);

/* Writes each file under a temporary name, and only then renames them all, so that a failure to write leaves the old
 * files as they were. */
exit_status write_outputs(output_set *set);
void free_outputs(output_set *set);

#endif
