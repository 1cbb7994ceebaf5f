#define BLOCK_THREADS(least, most) __attribute__((amdgpu_flat_work_group_size(least, most)))

using f16 = _Float16;

template <class T, int lanes> using vec = T __attribute__((ext_vector_type(lanes)));

template <class To, class From> DEVICE To bit_cast(From x) { return __builtin_bit_cast(To, x); }

// An optimisation barrier. It emits no instruction, but the compiler can neither see through it nor move it out of a
// divergent branch.
template <class T> DEVICE T opaque(T x)
{
    asm("" : "+v"(x));
    return x;
}
DEVICE u8 opaque(u8 x) { return opaque(u16(x)); }
DEVICE vec<u8, 2> opaque(vec<u8, 2> x) { return bit_cast<vec<u8, 2>>(opaque(bit_cast<u16>(x))); }
DEVICE vec<u8, 4> opaque(vec<u8, 4> x) { return bit_cast<vec<u8, 4>>(opaque(bit_cast<u32>(x))); }

DEVICE u32 thread_x() { return __builtin_amdgcn_workitem_id_x(); }

DEVICE u32 thread_y() { return __builtin_amdgcn_workitem_id_y(); }

DEVICE u32 thread_z() { return __builtin_amdgcn_workitem_id_z(); }

DEVICE u32 block_x() { return __builtin_amdgcn_workgroup_id_x(); }

DEVICE u32 block_y() { return __builtin_amdgcn_workgroup_id_y(); }

DEVICE u32 block_z() { return __builtin_amdgcn_workgroup_id_z(); }

DEVICE u32 block_size_x() { return __builtin_amdgcn_workgroup_size_x(); }

DEVICE u32 block_size_y() { return __builtin_amdgcn_workgroup_size_y(); }

DEVICE u32 block_size_z() { return __builtin_amdgcn_workgroup_size_z(); }

DEVICE u32 grid_size_x() { return __builtin_amdgcn_grid_size_x() / block_size_x(); }

DEVICE u32 grid_size_y() { return __builtin_amdgcn_grid_size_y() / block_size_y(); }

DEVICE u32 grid_size_z() { return __builtin_amdgcn_grid_size_z() / block_size_z(); }

#if defined(__GFX9__) || defined(__GFX10__)
DEVICE u64 read_clock() { return __builtin_amdgcn_s_memrealtime(); }
#else
DEVICE u64 read_clock() { return __builtin_amdgcn_s_sendmsg_rtnl(0x83 /* MSG_RTN_GET_REALTIME */); }
#endif

DEVICE u32 popcount(u32 x) { return __builtin_popcount(x); }

DEVICE u32 find_highest(u32 x) { return x ? 31 - __builtin_clz(x) : ~0u; }

DEVICE u32 reverse_bits(u32 x) { return __builtin_bitreverse32(x); }

// Adds the four products of the bytes of a and b to a sum.
template <bool a_signed, bool b_signed> DEVICE u32 dot_bytes(u32 a, u32 b, u32 sum)
{
#if __has_builtin(__builtin_amdgcn_sudot4)
    return __builtin_amdgcn_sudot4(a_signed, a, b_signed, b, sum, false);
#elif __has_builtin(__builtin_amdgcn_sdot4)
    if constexpr (a_signed == b_signed)
        return a_signed ? __builtin_amdgcn_sdot4(a, b, sum, false) : __builtin_amdgcn_udot4(a, b, sum, false);
#endif
    for (int bit = 0; bit < 32; bit += 8)
        sum += (a_signed ? s8(a >> bit) : u8(a >> bit)) * (b_signed ? s8(b >> bit) : u8(b >> bit));
    return sum;
}

// A product that is never contracted into an fma, as a * b may be.
template <class T> DEVICE T multiply(T a, T b)
{
#pragma clang fp contract(off)
    return a * b;
}

template <class T> DEVICE T fma(T a, T b, T c) { return __builtin_elementwise_fma(a, b, c); }

template <class T> DEVICE T sqrt(T x) { return __builtin_elementwise_sqrt(x); }

template <class T> DEVICE T fabs(T x) { return __builtin_elementwise_abs(x); }

template <class T> DEVICE T fmin(T a, T b) { return __builtin_elementwise_min(a, b); }

template <class T> DEVICE T fmax(T a, T b) { return __builtin_elementwise_max(a, b); }

// Without opaque(), LLVM fuses the conversion and a product before it into fma(a, b, +0), which turns -0 into +0.
template <class T> DEVICE f16 to_half(T x) { return f16(opaque(x)); }

// On gfx9, LLVM wrongly assumes that a 16-bit clamp, or a minimum or maximum of three, clears the other half of its
// register.
DEVICE f16 half_result(f16 x)
{
#ifdef __GFX9__
    x = opaque(x);
#endif
    return x;
}

template <class T> DEVICE T rint(T x) { return __builtin_elementwise_roundeven(x); }

template <class T> DEVICE T trunc(T x) { return __builtin_elementwise_trunc(x); }

template <class T> DEVICE T floor(T x) { return __builtin_elementwise_floor(x); }

template <class T> DEVICE T ceil(T x) { return __builtin_elementwise_ceil(x); }

DEVICE f32 approx_rcp(f32 x) { return __builtin_amdgcn_rcpf(x); }

DEVICE f32 approx_sqrt(f32 x) { return __builtin_amdgcn_sqrtf(x); }

DEVICE f32 approx_rsqrt(f32 x) { return __builtin_amdgcn_rsqf(x); }

DEVICE f32 approx_exp2(f32 x) { return __builtin_amdgcn_exp2f(x); }

DEVICE f32 approx_log2(f32 x) { return __builtin_amdgcn_logf(x); }

DEVICE f32 approx_sin(f32 x) { return __builtin_sinf(x); }

DEVICE f32 approx_cos(f32 x) { return __builtin_cosf(x); }

DEVICE u8 *global(u64 address) { return (u8 *)(__attribute__((address_space(1))) u8 *)address; }

// Global memory that nothing writes during the launch.
DEVICE const u8 *constant(u64 address) { return (const u8 *)(__attribute__((address_space(4))) const u8 *)address; }

DEVICE u8 *shared(u32 address) { return (u8 *)(__attribute__((address_space(3))) u8 *)u64(address); }

DEVICE u32 shared_address(u8 *variable) { return u32(u64((__attribute__((address_space(3))) u8 *)variable)); }

#define FIRST_PARAMETER
template <class T> DEVICE const u8 *parameter_block(const T &)
{
    return (const u8 *)__builtin_amdgcn_kernarg_segment_ptr();
}

template <class T> DEVICE T load(const u8 *from)
{
    typedef __attribute__((may_alias)) T any;
    return *(const any *)from;
}

template <class T> DEVICE void store(u8 *to, T value)
{
    typedef __attribute__((may_alias)) T any;
    *(any *)to = value;
}

// LLVM does not infer the address space of a volatile access, and never splits one.
using space = int;
constexpr space in_global = 1, in_shared = 3;

template <class T, space s> DEVICE T load_volatile(const u8 *from)
{
    typedef __attribute__((may_alias)) T any;
    return *(const volatile any __attribute__((address_space(s))) *)from;
}

template <space s, class T> DEVICE void store_volatile(u8 *to, T value)
{
    typedef __attribute__((may_alias)) T any;
    *(volatile any __attribute__((address_space(s))) *)to = value;
}

using order = unsigned;
constexpr order relaxed = __ATOMIC_RELAXED, acquire = __ATOMIC_ACQUIRE, release = __ATOMIC_RELEASE,
                acq_rel = __ATOMIC_ACQ_REL, seq_cst = __ATOMIC_SEQ_CST;

using scope = int;
constexpr scope cta = __HIP_MEMORY_SCOPE_WORKGROUP, gpu = __HIP_MEMORY_SCOPE_AGENT, sys = __HIP_MEMORY_SCOPE_SYSTEM;

#define FENCE(how, where, name)           \
    if constexpr (o == how && s == where) \
    __builtin_amdgcn_fence(how, name)
#define FENCES(how)               \
    FENCE(how, cta, "workgroup"); \
    FENCE(how, gpu, "agent");     \
    FENCE(how, sys, "")
template <order o, scope s> DEVICE void fence()
{
    FENCES(acquire);
    FENCES(release);
    FENCES(acq_rel);
    FENCES(seq_cst);
    // Where LLVM sees no earlier write, it loads through the scalar cache, which a fence does not invalidate. The
    // clobber counts as such a write.
    if constexpr (o != relaxed && o != release)
        asm volatile("" ::: "memory");
}

template <class T, order o, scope s> DEVICE T atomic_load(u8 *p) { return __hip_atomic_load((T *)p, o, s); }

template <class T, order o, scope s> DEVICE void atomic_store(u8 *p, T x) { __hip_atomic_store((T *)p, x, o, s); }

template <class T, order o, scope s> DEVICE T atomic_swap(u8 *p, T x) { return __hip_atomic_exchange((T *)p, x, o, s); }

template <class T, order o, scope s> DEVICE T atomic_add(u8 *p, T x) { return __hip_atomic_fetch_add((T *)p, x, o, s); }

template <class T, order o, scope s> DEVICE T atomic_and(u8 *p, T x) { return __hip_atomic_fetch_and((T *)p, x, o, s); }

template <class T, order o, scope s> DEVICE T atomic_or(u8 *p, T x) { return __hip_atomic_fetch_or((T *)p, x, o, s); }

template <class T, order o, scope s> DEVICE T atomic_xor(u8 *p, T x) { return __hip_atomic_fetch_xor((T *)p, x, o, s); }

template <class T, order o, scope s> DEVICE T atomic_min(u8 *p, T x) { return __hip_atomic_fetch_min((T *)p, x, o, s); }

template <class T, order o, scope s> DEVICE T atomic_max(u8 *p, T x) { return __hip_atomic_fetch_max((T *)p, x, o, s); }

template <class T, order o, scope s> DEVICE T compare_swap(u8 *p, T expected, T desired)
{
    constexpr order on_failure = o == release ? relaxed : o == acq_rel ? acquire : o;
    __hip_atomic_compare_exchange_strong((T *)p, &expected, desired, o, on_failure, s);
    return expected;
}

DEVICE void sync_block()
{
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

DEVICE void sync_warp()
{
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

// Emits no instruction, but keeps the compiler from merging a loop with one inside it.
DEVICE void keep_loop() { __builtin_amdgcn_wave_barrier(); }

// clang 18 has only the macro, and clang 22 only the builtin.
#ifdef __AMDGCN_WAVEFRONT_SIZE__
DEVICE u32 wave_size() { return __AMDGCN_WAVEFRONT_SIZE__; }
#else
DEVICE u32 wave_size() { return __builtin_amdgcn_wavefrontsize(); }
#endif

DEVICE u32 wave_lane()
{
    u32 low = __builtin_amdgcn_mbcnt_lo(~0u, 0);
    return wave_size() == 64 ? __builtin_amdgcn_mbcnt_hi(~0u, low) : low;
}

// A warp is a wave of 32 lanes, or one half of a wave of 64.
DEVICE u32 warp_start() { return wave_size() == 64 ? wave_lane() & 32 : 0; }

DEVICE u32 ballot(bool vote) { return u32(__builtin_amdgcn_uicmp(vote, 0, 33 /* not equal */) >> warp_start()); }

DEVICE u32 shuffle(u32 x, u32 lane) { return __builtin_amdgcn_ds_bpermute((warp_start() | lane) * 4, x); }

template <u32 bits> DEVICE u32 butterfly(u32 x) { return __builtin_amdgcn_ds_swizzle(x, bits << 10 | 31); }

DEVICE u32 shuffle_xor(u32 x, u32 bits) { return __builtin_amdgcn_ds_bpermute((wave_lane() ^ bits) * 4, x); }
