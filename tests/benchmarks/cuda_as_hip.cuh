/* Lets the benchmark compile a CUDA test kernel directly as HIP. Each of NVIDIA's builtins becomes the cheapest of
 * AMD's that does its job, so this baseline is never longer than what ROCm's headers give. */

#define __nvvm_read_ptx_sreg_tid_x __builtin_amdgcn_workitem_id_x
#define __nvvm_read_ptx_sreg_tid_y __builtin_amdgcn_workitem_id_y
#define __nvvm_read_ptx_sreg_tid_z __builtin_amdgcn_workitem_id_z
#define __nvvm_read_ptx_sreg_ctaid_x __builtin_amdgcn_workgroup_id_x
#define __nvvm_read_ptx_sreg_ctaid_y __builtin_amdgcn_workgroup_id_y
#define __nvvm_read_ptx_sreg_ctaid_z __builtin_amdgcn_workgroup_id_z
#define __nvvm_read_ptx_sreg_ntid_x __builtin_amdgcn_workgroup_size_x
#define __nvvm_read_ptx_sreg_ntid_y __builtin_amdgcn_workgroup_size_y
#define __nvvm_read_ptx_sreg_ntid_z __builtin_amdgcn_workgroup_size_z
#define BLOCK_COUNT(axis) ((__attribute__((address_space(4))) const unsigned *)__builtin_amdgcn_implicitarg_ptr())[axis]
#define __nvvm_read_ptx_sreg_nctaid_x() BLOCK_COUNT(0)
#define __nvvm_read_ptx_sreg_nctaid_y() BLOCK_COUNT(1)
#define __nvvm_read_ptx_sreg_nctaid_z() BLOCK_COUNT(2)

#define __nvvm_mulhi_ui(a, b) unsigned((unsigned long long)(a) * (b) >> 32)
/* Like ROCm's rsqrtf and __logf, these two take subnormals. */
#define __nvvm_rsqrt_approx_f(x) \
    (__builtin_amdgcn_rsqf(x < 0x1p-126f ? x * 0x1p24f : x) * (x < 0x1p-126f ? 0x1p12f : 1))
#define __nvvm_lg2_approx_f __builtin_log2f
#define __nvvm_ex2_approx_f __builtin_amdgcn_exp2f
#define __nvvm_sin_approx_f __builtin_sinf
#define __nvvm_cos_approx_f __builtin_cosf

#define ATOMIC(operation, ...) __hip_atomic_##operation(__VA_ARGS__, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)
#define __nvvm_atom_add_gen_i(to, value) ATOMIC(fetch_add, to, value)
#define __nvvm_atom_add_gen_ll(to, value) ATOMIC(fetch_add, to, value)
#define __nvvm_atom_add_gen_f(to, value) ATOMIC(fetch_add, to, value)
#define __nvvm_atom_min_gen_i(to, value) ATOMIC(fetch_min, to, value)
#define __nvvm_atom_max_gen_i(to, value) ATOMIC(fetch_max, to, value)
#define __nvvm_atom_or_gen_i(to, value) ATOMIC(fetch_or, to, value)
#define __nvvm_atom_xchg_gen_i(to, value) ATOMIC(exchange, to, value)
#define __nvvm_atom_cas_gen_i(to, old, value) (ATOMIC(compare_exchange_strong, to, &old, value, __ATOMIC_RELAXED), old)
#define __nvvm_membar_gl() __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent")
#define __nvvm_membar_cta() __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup")

#define FENCED(scope, barrier) \
    (__builtin_amdgcn_fence(__ATOMIC_RELEASE, scope), barrier, __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, scope))
#define __syncthreads() FENCED("workgroup", __builtin_amdgcn_s_barrier())
#define __nvvm_bar_warp_sync(mask) FENCED("wavefront", __builtin_amdgcn_wave_barrier())

#define LANE __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0))
#define READ_LANE(value, lane) \
    __builtin_bit_cast(decltype(value), __builtin_amdgcn_ds_bpermute((lane)*4, __builtin_bit_cast(int, value)))
#define __nvvm_shfl_sync_idx_i32(mask, value, lane, last) READ_LANE(value, (LANE & 32) | ((lane)&last))
#define __nvvm_shfl_sync_bfly_i32(mask, value, bits, last) READ_LANE(value, LANE ^ (bits))
#define __nvvm_shfl_sync_down_i32(mask, value, by, last) \
    READ_LANE(value, (LANE & last) + (by) > last ? LANE : LANE + (by))
#define __nvvm_shfl_sync_bfly_f32 __nvvm_shfl_sync_bfly_i32
#define __nvvm_shfl_sync_down_f32 __nvvm_shfl_sync_down_i32
#define __nvvm_vote_ballot_sync(mask, vote) unsigned(__builtin_amdgcn_ballot_w64(vote) >> (LANE & 32))

#include "../../shaders/cuda/device.cuh"

#define __hfma2 __builtin_elementwise_fma
