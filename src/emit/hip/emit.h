#ifndef EMIT_HIP_EMIT_H
#define EMIT_HIP_EMIT_H

#include "compiler/compile.h"

/* Writes a kernel that was lowered for HIP to `unit->hip_source`. */
void emit_hip(compilation *unit);

/* Compiles HIP source for an AMD processor, with hiprtc or else with clang. */
text hip_compile(arena *memory, const text *source, const char *processor);

#endif
