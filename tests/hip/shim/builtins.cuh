/* AMD's compiler builtins on the host. This goes before a generated source, so that its prelude for AMD is what runs.
 */
#include "shim.h"

#define __global__
#define __device__
#define __shared__
#define address_space(number)
#define amdgpu_flat_work_group_size(least, most) visibility("default")
#ifndef __HIP_MEMORY_SCOPE_AGENT
#define __HIP_MEMORY_SCOPE_WORKGROUP 3
#define __HIP_MEMORY_SCOPE_AGENT 4
#define __HIP_MEMORY_SCOPE_SYSTEM 5
#endif

namespace shim
{

static shim_machine *machine;

static inline unsigned long long wait(unsigned line, shim_wait what, unsigned value = 0, unsigned lane = 0)
{
    machine->thread->path[machine->thread->depth + 1] = line;
    return machine->wait(what, value, lane);
}

static inline unsigned count_below(unsigned mask, unsigned first)
{
    unsigned lane = machine->thread->lane;
    return lane <= first ? 0 : __builtin_popcountll(mask & ((1ULL << (lane - first)) - 1));
}

static inline unsigned long long ticks()
{
    static unsigned long long now;
    return now += 100;
}

/* The estimates take subnormals for zeros, in and out. */
static inline float flush(float x)
{
    return __builtin_fabsf(x) < __FLT_MIN__ ? __builtin_copysignf(0, x) : x;
}

/* The host's leave the order of zeros open. */
template <class T> static T extreme(T a, T b, bool is_minimum)
{
    if (a != a || b != b)
        return a != a ? b : a;
    return (a == b ? __builtin_signbit(double(a)) != 0 : a < b) == is_minimum ? a : b;
}

template <class T> static T fused(T a, T b, T c)
{
    if constexpr (sizeof(T) == 2)
        return T((long double)a * (long double)b + (long double)c);
    else
        return __builtin_elementwise_fma(a, b, c);
}

} // namespace shim

#define __builtin_amdgcn_workitem_id_x() shim::machine->thread->id[0]
#define __builtin_amdgcn_workitem_id_y() shim::machine->thread->id[1]
#define __builtin_amdgcn_workitem_id_z() shim::machine->thread->id[2]
#define __builtin_amdgcn_workgroup_id_x() shim::machine->block[0]
#define __builtin_amdgcn_workgroup_id_y() shim::machine->block[1]
#define __builtin_amdgcn_workgroup_id_z() shim::machine->block[2]
#define __builtin_amdgcn_workgroup_size_x() shim::machine->block_size[0]
#define __builtin_amdgcn_workgroup_size_y() shim::machine->block_size[1]
#define __builtin_amdgcn_workgroup_size_z() shim::machine->block_size[2]
#define __builtin_amdgcn_grid_size_x() (shim::machine->grid_size[0] * shim::machine->block_size[0])
#define __builtin_amdgcn_grid_size_y() (shim::machine->grid_size[1] * shim::machine->block_size[1])
#define __builtin_amdgcn_grid_size_z() (shim::machine->grid_size[2] * shim::machine->block_size[2])
#define __builtin_amdgcn_kernarg_segment_ptr() shim::machine->arguments
#define __builtin_amdgcn_s_sendmsg_rtnl(message) shim::ticks()
#define __builtin_trap() shim::machine->fail("the kernel trapped")

#define __builtin_elementwise_fma(a, b, c) shim::fused(a, b, c)
#define __builtin_elementwise_min(a, b) shim::extreme(a, b, true)
#define __builtin_elementwise_max(a, b) shim::extreme(a, b, false)
#define __builtin_amdgcn_rcpf(x) shim::flush(1 / shim::flush(x))
#define __builtin_amdgcn_sqrtf(x) __builtin_sqrtf(shim::flush(x))
#define __builtin_amdgcn_rsqf(x) float(1 / __builtin_sqrt(shim::flush(x)))
#define __builtin_amdgcn_exp2f(x) shim::flush(__builtin_exp2f(x))
#define __builtin_amdgcn_logf(x) __builtin_log2f(shim::flush(x))

#define __builtin_amdgcn_fence(order, scope) (void)0
#define __builtin_amdgcn_s_barrier() shim::wait(__LINE__, SHIM_BARRIER)
#define __builtin_amdgcn_wave_barrier() shim::wait(__LINE__, SHIM_REJOIN)
#define __builtin_amdgcn_wavefrontsize() shim::machine->wave_size
#define __builtin_amdgcn_mbcnt_lo(mask, base) ((base) + shim::count_below(mask, 0))
#define __builtin_amdgcn_mbcnt_hi(mask, base) ((base) + shim::count_below(mask, 32))
#define __builtin_amdgcn_uicmp(a, b, condition) shim::wait(__LINE__, SHIM_BALLOT, ((a) != (b)) == ((condition) == 33))
#define __builtin_amdgcn_ds_bpermute(byte, x) unsigned(shim::wait(__LINE__, SHIM_READ_LANE, x, (byte) / 4))
/* Within each 32 lanes, the pattern's three fields are a mask to and, one to or, and one to xor. */
#define __builtin_amdgcn_ds_swizzle(x, pattern)                                                           \
    unsigned(shim::wait(__LINE__, SHIM_READ_LANE, x,                                                      \
                        ((shim::machine->thread->lane & (32 | ((pattern)&31))) | ((pattern) >> 5 & 31)) ^ \
                            ((pattern) >> 10 & 31)))
