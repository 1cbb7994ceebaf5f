/* Makes a warp 32 threads on any device, and lets every thread of a workgroup reach each barrier.
 * docs/internals/warps.md has the method. The kernel is one function by now, and its shared memory is not laid out
 * yet. */
#ifndef WARP_PASSES_H
#define WARP_PASSES_H

#include "ir/pass.h"

/* Whether lower_warps() could mistake how the kernel waits, because a poll's or a collective's operands may pass
 * through local memory. */
bool warps_need_registers(const ir_module *module);

bool lower_warp_synchronous(const pass_context *pass);

/* Leaves native barriers, subgroup operations, gotos and joins. */
bool lower_warps(const pass_context *pass);

/* Turns gotos and joins into plain values. */
bool lower_resume_masks(const pass_context *pass);

#endif
