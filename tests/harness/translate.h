/* The checks of a test that need no device. */
#ifndef HARNESS_TRANSLATE_H
#define HARNESS_TRANSLATE_H

#include "executor.h"

/* Translates and validates the subject's kernels for the portable target and an AMD one. At -O2 this also checks the
 * has: and lacks: lines. Any fault fails the arena's context. */
void check_translation(arena *memory, ptx2spv_context *library, const subject *what);

#endif
