/* Makes a warp 32 threads on any device, and lets every thread of a workgroup reach each barrier.
 * docs/internals/warps.md has the method. The kernel is one function by now, and its shared memory is not laid out
 * yet. */
#ifndef WARP_PASSES_H
#define WARP_PASSES_H

#include "ir/pass.h"

/* Whether threads may wait for each other, at a collective or by polling memory. lower_warps() then has to recognise
 * member masks, addresses and conditions, which it can only in registers and in simplified form. */
bool warps_may_wait(const ir_module *module);

bool lower_warp_synchronous(const pass_context *pass);

/* Leaves native barriers, subgroup operations, gotos and joins. */
bool lower_warps(const pass_context *pass);

/* Turns gotos and joins into plain values. */
bool lower_resume_masks(const pass_context *pass);

#endif
