#ifndef EMIT_HIP_ROCM_H
#define EMIT_HIP_ROCM_H

#include "support/os.h"
#include "support/text.h"

/* Version 7 or 6 of "amdhip64" or "hiprtc", or NULL. `failures` gets a line for each that is there but does not load.
 * It is never closed: both leave threads and exit handlers. */
os_library *rocm_open(const char *name, unsigned *version, text *failures);

#endif
