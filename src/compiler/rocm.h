/* Finds the libraries of ROCm at run time, and compiles HIP source. code_object.c implements both. */
#ifndef COMPILER_ROCM_H
#define COMPILER_ROCM_H

#include "support/os.h"
#include "support/text.h"
#include "target/target.h"

/* Opens ROCm 7's or ROCm 6's "amdhip64" or "hiprtc", or returns NULL. `failures` gets a line for each library that
 * exists but does not load. Never close the result, because both libraries leave threads and exit handlers behind. */
os_library *rocm_open(const char *name, unsigned *version, text *failures);

/* Compiles HIP source for an AMD processor, with hiprtc or else with clang. */
text hip_compile(arena *memory, const text *source, const target *device);

#endif
