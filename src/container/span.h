/* A bounds-checked view of part of a file that may be damaged. The container readers make every access through a span,
 * and an access past its end fails with PTX2SPV_ERROR_INPUT. */
#ifndef CONTAINER_SPAN_H
#define CONTAINER_SPAN_H

#include "support/arena.h"

typedef struct span {
    const uint8_t *bytes;
    size_t size;
    ptx2spv_context *context;
    const char *file_name;
} span;

/* Fails with the message "FILE is cut short or damaged: `what`". */
noreturn void span_fail(span whole, const char *what);

span span_part(span whole, uint64_t offset, uint64_t size);
span span_rest(span whole, uint64_t offset);
bool span_starts_with(span whole, const char *prefix);

/* Reads a little-endian number of `width` bytes. */
uint64_t span_number(span whole, uint64_t offset, unsigned width);

/* Returns the string at `offset` in a string table. Fails unless the table ends with a NUL. */
const char *span_string(span whole, uint64_t offset);

#endif
