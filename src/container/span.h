/* Bytes of a file that may be damaged. Every read goes through here, and one past the end is a failure. */
#ifndef CONTAINER_SPAN_H
#define CONTAINER_SPAN_H

#include "support/arena.h"

typedef struct span {
    const uint8_t *bytes;
    size_t size;
    ptx2spv_context *context;
    const char *file_name;
} span;

/* `what` completes "FILE is cut short or damaged: ". */
noreturn void span_fail(span whole, const char *what);

span span_part(span whole, uint64_t offset, uint64_t size);
span span_rest(span whole, uint64_t offset);
bool span_starts_with(span whole, const char *prefix);

/* A little-endian number of `width` bytes. */
uint64_t span_number(span whole, uint64_t offset, unsigned width);

/* A string whose NUL is inside the span. */
const char *span_string(span whole, uint64_t offset);

#endif
