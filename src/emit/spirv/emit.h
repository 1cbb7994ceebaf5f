/* The SPIR-V back end. */
#ifndef EMIT_SPIRV_EMIT_H
#define EMIT_SPIRV_EMIT_H

#include "compiler/compile.h"

/* Writes the lowered, structured module to unit->spirv, and the features and specialization constants that it uses to
 * the reflection. Fails if the target lacks one of those features. */
void emit_spirv(compilation *unit);

#endif
