#ifndef EMIT_HIP_EMIT_H
#define EMIT_HIP_EMIT_H

#include "abi/reflection.h"
#include "ir/pass.h"

/* Writes a module that was lowered for HIP, in the module's arena. */
text emit_hip(const pass_context *pass, const reflection *described);

#endif
