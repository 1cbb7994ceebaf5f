/* Older kernels pass values between lanes through volatile shared memory, and count on the warp to run in step. PTX no
 * longer promises that, but NVIDIA's devices still do it, so such code is kept in step here too. */
#ifndef PTX_WARP_SYNCHRONOUS_H
#define PTX_WARP_SYNCHRONOUS_H

#include "ir/ir.h"

/* Puts a barrier of the active lanes on both sides of each volatile store to shared memory whose block also has such a
 * load from somewhere else. */
void ptx_keep_warps_in_step(ir_function *function);

#endif
