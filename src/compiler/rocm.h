#ifndef COMPILER_ROCM_H
#define COMPILER_ROCM_H

#include "support/os.h"
#include "support/text.h"
#include "target/target.h"

/* Version 7 or 6 of "amdhip64" or "hiprtc", or NULL. `failures` gets a line for each that is there but does not load.
 * It is never closed: both leave threads and exit handlers. */
os_library *rocm_open(const char *name, unsigned *version, text *failures);

/* Compiles HIP source for an AMD processor, with hiprtc or else with clang. */
text hip_compile(arena *memory, const text *source, const target *device);

#endif
