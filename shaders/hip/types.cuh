#ifndef __global__
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#endif
#define DEVICE static inline __device__ __attribute__((always_inline))
#ifdef __FAST_MATH__
#error "-ffast-math would change this kernel's results; translate it with --fast-math instead"
#endif

using u8 = unsigned char;

using u16 = unsigned short;

using u32 = unsigned;

using u64 = unsigned long long;

using s8 = signed char;

using s16 = short;

using s32 = int;

using s64 = long long;

using f32 = float;

using f64 = double;

template <u32 size, u32 alignment> struct bytes {
    alignas(alignment) u8 byte[size];
};
