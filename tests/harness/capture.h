/* The validation layer reports on standard output, and NVIDIA's driver prints kernels' output there. This diverts it,
 * so that the harness can tell what each step wrote. */
#ifndef HARNESS_CAPTURE_H
#define HARNESS_CAPTURE_H

#include "support/text.h"

#include <stdio.h>

/* Returns a stream on what standard output was. */
FILE *capture_start(void);

/* Appends what has been written since the last call. */
void capture_take(text *out);

#endif
