/* The host's half of a kernel's printf. */
#ifndef RUNTIME_PRINTF_H
#define RUNTIME_PRINTF_H

#include "support/text.h"

/* Formats one record of a printf_log, which is given without its size word. The bytes are not trusted. %n, and any
 * conversion that C does not define, is copied to the output unchanged. */
void printf_format_record(const uint8_t *record, size_t size, text *out);

#endif
