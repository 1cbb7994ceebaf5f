/* The commonest part of CUDA's device library, on clang's builtins, so that clang needs no toolkit. */
#ifndef PTX2SPV_DEVICE_CUH
#define PTX2SPV_DEVICE_CUH

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ inline __attribute__((always_inline))
#ifndef __noinline__
#define __noinline__ __attribute__((noinline))
#endif
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#define __align__(bytes) __attribute__((aligned(bytes)))

#include "vectors.cuh"

#ifdef __NVPTX__
#include "textures.cuh"
#endif

#include <__clang_cuda_builtin_vars.h>

typedef __SIZE_TYPE__ size_t;

extern "C" __device__ int printf(const char *format, ...);
extern "C" __device__ void *malloc(__SIZE_TYPE__ size);
extern "C" __device__ void free(void *pointer);

#define INTRINSIC(signature, ...)               \
    static __device__ __forceinline__ signature \
    {                                           \
        return __VA_ARGS__;                     \
    }

INTRINSIC(int min(int a, int b), a < b ? a : b)
INTRINSIC(int max(int a, int b), a > b ? a : b)
INTRINSIC(unsigned min(unsigned a, unsigned b), a < b ? a : b)
INTRINSIC(unsigned max(unsigned a, unsigned b), a > b ? a : b)
INTRINSIC(int abs(int a), __builtin_abs(a))
INTRINSIC(int __popc(unsigned a), __builtin_popcount(a))
INTRINSIC(int __popcll(unsigned long long a), __builtin_popcountll(a))
INTRINSIC(int __clz(int a), a ? __builtin_clz(a) : 32)
INTRINSIC(int __ffs(int a), __builtin_ffs(a))
INTRINSIC(unsigned __brev(unsigned a), __builtin_bitreverse32(a))
INTRINSIC(unsigned __umulhi(unsigned a, unsigned b), __nvvm_mulhi_ui(a, b))

INTRINSIC(float fabsf(float a), __builtin_fabsf(a))
INTRINSIC(float fminf(float a, float b), __builtin_fminf(a, b))
INTRINSIC(float fmaxf(float a, float b), __builtin_fmaxf(a, b))
INTRINSIC(float floorf(float a), __builtin_floorf(a))
INTRINSIC(float fmaf(float a, float b, float c), __builtin_fmaf(a, b, c))
INTRINSIC(float sqrtf(float a), __builtin_sqrtf(a))
INTRINSIC(float rsqrtf(float a), __nvvm_rsqrt_approx_f(a))
INTRINSIC(float __expf(float a), __nvvm_ex2_approx_f(a * 1.44269504f))
INTRINSIC(float __logf(float a), __nvvm_lg2_approx_f(a) * 0.693147181f)
INTRINSIC(float __sinf(float a), __nvvm_sin_approx_f(a))
INTRINSIC(float __cosf(float a), __nvvm_cos_approx_f(a))
INTRINSIC(double fabs(double a), __builtin_fabs(a))
INTRINSIC(double sqrt(double a), __builtin_sqrt(a))
INTRINSIC(int __float_as_int(float a), __builtin_bit_cast(int, a))
INTRINSIC(float __int_as_float(int a), __builtin_bit_cast(float, a))

INTRINSIC(int atomicAdd(int *to, int value), __nvvm_atom_add_gen_i(to, value))
INTRINSIC(unsigned atomicAdd(unsigned *to, unsigned value), __nvvm_atom_add_gen_i((int *)to, value))
INTRINSIC(unsigned long long atomicAdd(unsigned long long *to, unsigned long long value),
          __nvvm_atom_add_gen_ll((long long *)to, value))
INTRINSIC(float atomicAdd(float *to, float value), __nvvm_atom_add_gen_f(to, value))
INTRINSIC(int atomicMin(int *to, int value), __nvvm_atom_min_gen_i(to, value))
INTRINSIC(int atomicMax(int *to, int value), __nvvm_atom_max_gen_i(to, value))
INTRINSIC(int atomicExch(int *to, int value), __nvvm_atom_xchg_gen_i(to, value))
INTRINSIC(unsigned atomicOr(unsigned *to, unsigned value), __nvvm_atom_or_gen_i((int *)to, value))
INTRINSIC(int atomicCAS(int *to, int old, int value), __nvvm_atom_cas_gen_i(to, old, value))
INTRINSIC(void __threadfence(), __nvvm_membar_gl())
INTRINSIC(void __threadfence_block(), __nvvm_membar_cta())

INTRINSIC(int __shfl_sync(unsigned mask, int value, int lane), __nvvm_shfl_sync_idx_i32(mask, value, lane, 31))
INTRINSIC(int __shfl_xor_sync(unsigned mask, int value, int bits), __nvvm_shfl_sync_bfly_i32(mask, value, bits, 31))
INTRINSIC(float __shfl_xor_sync(unsigned mask, float value, int bits), __nvvm_shfl_sync_bfly_f32(mask, value, bits, 31))
INTRINSIC(int __shfl_down_sync(unsigned mask, int value, int by), __nvvm_shfl_sync_down_i32(mask, value, by, 31))
INTRINSIC(float __shfl_down_sync(unsigned mask, float value, int by), __nvvm_shfl_sync_down_f32(mask, value, by, 31))
INTRINSIC(unsigned __ballot_sync(unsigned mask, bool predicate), __nvvm_vote_ballot_sync(mask, predicate))
INTRINSIC(void __syncwarp(unsigned mask = 0xffffffff), __nvvm_bar_warp_sync(mask))
INTRINSIC(unsigned __activemask(), ({
              unsigned lanes;
              asm volatile("activemask.b32 %0;" : "=r"(lanes));
              lanes;
          }))

/* Declared as in cuda_fp16.h, which a kernel includes for nvcc alone. */
typedef _Float16 __half2 __attribute__((ext_vector_type(2)));
INTRINSIC(__half2 __hfma2(__half2 a, __half2 b, __half2 c), ({
              unsigned sum;
              asm("fma.rn.f16x2 %0, %1, %2, %3;"
                  : "=r"(sum)
                  : "r"(__builtin_bit_cast(unsigned, a)), "r"(__builtin_bit_cast(unsigned, b)),
                    "r"(__builtin_bit_cast(unsigned, c)));
              __builtin_bit_cast(__half2, sum);
          }))
INTRINSIC(__half2 __hadd2(__half2 a, __half2 b), a + b)
INTRINSIC(__half2 __hmul2(__half2 a, __half2 b), a *b)
INTRINSIC(__half2 __float2half2_rn(float a), (_Float16)a)
INTRINSIC(__half2 __floats2half2_rn(float a, float b), __half2{(_Float16)a, (_Float16)b})
INTRINSIC(float2 __half22float2(__half2 a), make_float2(a.x, a.y))
INTRINSIC(__half2 __h2div(__half2 a, __half2 b), a / b)
INTRINSIC(__half2 h2sqrt(__half2 a), __floats2half2_rn(sqrtf(a.x), sqrtf(a.y)))

#undef INTRINSIC

#endif
