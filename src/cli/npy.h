/* NumPy's .npy files: a header in Python's syntax, and then the array's bytes. */
#ifndef CLI_NPY_H
#define CLI_NPY_H

#include "cli/files.h"

enum {
    NPY_MAX_DIMENSIONS = 64
};

typedef struct array_shape {
    uint64_t sizes[NPY_MAX_DIMENSIONS];
    unsigned count;
} array_shape;

typedef struct array_type {
    char kind; /* NumPy's letter. */
    unsigned element_bytes;
    array_shape shape;
} array_type;

/* Reads sizes with commas between them, up to and including `close`. */
bool scan_shape(const char *text, char close, const char **end, array_shape *shape);

/* Returns false if the result is too large for a file. */
bool shape_bytes(const array_shape *shape, uint64_t element_bytes, uint64_t *bytes);

bool is_npy_path(const char *path);

/* Finds the offset of the array's data. It refuses an array that a kernel would misread, such as a big-endian one. */
exit_status npy_read_header(const char *path, const byte_buffer *file, size_t *header_size);

/* Call this only after npy_read_header() has accepted the file. For an array of structures, `kind` is 0. */
array_type npy_read_type(const byte_buffer *file);

/* `kind` is NumPy's letter: u, i or f. */
void npy_write_header(byte_buffer *out, char kind, unsigned element_bytes, const array_shape *shape);

#endif
