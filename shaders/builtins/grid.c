/* The two functions of CUDA's device runtime with which Numba synchronises a grid. A grid's handle is the address of
 * its workspace (abi/hidden.h). */
#include "kernel_services.h"

enum {
    SCOPE_GRID = 1 /* cudaCGScopeGrid */
};

#define PHASE_BIT 0x80000000U

uint64_t cudaCGGetIntrinsicHandle(uint32_t scope)
{
    uint64_t workspace;
    __asm__("{ .reg .b32 low, high; mov.b32 low, %%envreg2; mov.b32 high, %%envreg1; mov.b64 %0, {low, high}; }"
            : "=l"(workspace));
    return scope == SCOPE_GRID ? workspace : 0;
}

/* The blocks' steps add up to PHASE_BIT, so that bit changes with the last of them. CUDA's headers count in the same
 * word in that way, so a kernel may use both. */
static inline void meet_other_blocks(GLOBAL uint32_t *arrivals)
{
    uint32_t blocks =
        __nvvm_read_ptx_sreg_nctaid_x() * __nvvm_read_ptx_sreg_nctaid_y() * __nvvm_read_ptx_sreg_nctaid_z();
    bool is_first = !(__nvvm_read_ptx_sreg_ctaid_x() | __nvvm_read_ptx_sreg_ctaid_y() | __nvvm_read_ptx_sreg_ctaid_z());
    __nvvm_membar_gl();
    uint32_t phase = __sync_fetch_and_add(arrivals, is_first ? PHASE_BIT - (blocks - 1) : 1) & PHASE_BIT;
    while ((peek(arrivals) & PHASE_BIT) == phase)
        continue;
    __nvvm_membar_gl();
}

uint32_t cudaCGSynchronize(uint64_t handle, uint32_t flags)
{
    (void)flags;
    if (!handle)
        __builtin_trap();
    __nvvm_barrier_sync(0);
    if (!(__nvvm_read_ptx_sreg_tid_x() | __nvvm_read_ptx_sreg_tid_y() | __nvvm_read_ptx_sreg_tid_z()))
        meet_other_blocks((GLOBAL uint32_t *)handle + 1);
    __nvvm_barrier_sync(0);
    return 0;
}
