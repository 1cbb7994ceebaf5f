// Each level calls the next from three places, so inlining them all would make 3^20 copies. One path is run.
// compilers: clang
// run: --block 4 in:{u32 random(4 0 4000000000)} out:u32[4]
// expect: reference
// has: vulkan1.2 remarks inlining them all would be too large
#ifdef HOST_REFERENCE
#define CALLED static __attribute__((noinline))
#else
#define CALLED __device__ __noinline__
#endif

template <int depth> CALLED unsigned level(unsigned x)
{
    if constexpr (depth == 0)
        return x;
    else if (x % 1024 == 1023)
        return level<depth - 1>(level<depth - 1>(x + 1)) + 1;
    else
        return level<depth - 1>(x * 69069 + depth) ^ x >> 3;
}

#ifndef HOST_REFERENCE
__global__ void deep_tree(const unsigned *in, unsigned *out)
{
    out[threadIdx.x] = level<20>(in[threadIdx.x]);
}
#else
static void deep_tree(const unsigned *in, unsigned *out)
{
    for (unsigned id = 0; id < blockDim.x; id++)
        out[id] = level<20>(in[id]);
}
REFERENCE(deep_tree)
#endif
