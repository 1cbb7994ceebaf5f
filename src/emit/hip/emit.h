#ifndef EMIT_HIP_EMIT_H
#define EMIT_HIP_EMIT_H

#include "compiler/compile.h"

/* Writes a kernel that was lowered for HIP to `unit->hip_source`. */
void emit_hip(compilation *unit);

#endif
