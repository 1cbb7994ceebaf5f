/* The host's half of a kernel's printf. */
#ifndef RUNTIME_PRINTF_H
#define RUNTIME_PRINTF_H

#include "support/text.h"

/* Formats one record of a printf_log, less its size word. The bytes are not trusted: a conversion that is not C's, or
 * that is %n, comes out as it was written. */
void printf_format_record(const uint8_t *record, size_t size, text *out);

#endif
