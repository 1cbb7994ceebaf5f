#ifndef EMIT_HIP_ROCM_H
#define EMIT_HIP_ROCM_H

#include "support/arena.h"
#include "support/os.h"

/* Version 7 or 6 of "amdhip64" or "hiprtc", or NULL. It is never closed: both leave threads and exit handlers. */
os_library *rocm_open(arena *scratch, const char *name);

#endif
