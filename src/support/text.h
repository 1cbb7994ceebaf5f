/* A string builder in an arena. Initialise one as `(text){.memory = arena}`. */
#ifndef SUPPORT_TEXT_H
#define SUPPORT_TEXT_H

#include "support/array.h"

typedef struct text {
    arena *memory;
    ARRAY(char) bytes;
} text;

void text_append(text *out, const char *bytes, size_t size);
void text_printf(text *out, const char *format, ...) PRINTF_LIKE(2);

/* Returns the text so far, terminated by a NUL. */
const char *text_string(const text *out);

#endif
