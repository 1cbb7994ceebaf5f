/* The checks of a test that need no device. */
#ifndef HARNESS_TRANSLATE_H
#define HARNESS_TRANSLATE_H

#include "executor.h"

/* Translates the subject's kernels to SPIR-V for vulkan1.2 and gfx1100, which validates them, and to HIP. Then checks
 * the has: and lacks: lines that are for its level of optimisation. A failure unwinds to context_try(). */
void check_translation(arena *memory, ptx2spv_context *library, const subject *what);

#endif
