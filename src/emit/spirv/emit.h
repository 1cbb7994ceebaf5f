/* The entry point of the SPIR-V back end. emitter.h describes how it works. */
#ifndef EMIT_SPIRV_EMIT_H
#define EMIT_SPIRV_EMIT_H

#include "abi/reflection.h"
#include "ir/pass.h"

/* Writes a lowered, structured module, in the module's arena. Adds the features, specialization constants and bindings
 * that it uses to `described`. Fails if the target lacks one of those features. */
u32_array emit_spirv(const pass_context *pass, reflection *described);

#endif
