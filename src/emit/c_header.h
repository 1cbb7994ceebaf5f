/* Writes a SPIR-V module and its reflection as a header for C and C++, so that an application can embed the kernel. */
#ifndef EMIT_C_HEADER_H
#define EMIT_C_HEADER_H

#include "abi/reflection.h"

/* Defines NAME_spirv, NAME_reflection, and the macros of docs/module-abi.md. */
void emit_c_header(const reflection *module, const u32_array *spirv, const char *json, text *out);

#endif
