/* A module and its reflection as a header for C and C++. */
#ifndef EMIT_C_HEADER_H
#define EMIT_C_HEADER_H

#include "support/text.h"

/* Defines NAME_spirv and NAME_reflection. In NAME, a byte that no identifier may have is "_" and two hex digits. */
void emit_c_header(const char *kernel_name, const u32_array *spirv, const char *json, text *out);

#endif
