/* Two-dimensional textures of floats, and surfaces of words, for device.cuh. */
#ifndef PTX2SPV_TEXTURES_CUH
#define PTX2SPV_TEXTURES_CUH

typedef unsigned long long cudaTextureObject_t;
typedef unsigned long long cudaSurfaceObject_t;

template <typename T> static __device__ __forceinline__ T tex2D(cudaTextureObject_t texture, float x, float y)
{
    static_assert(__is_same(T, float) || __is_same(T, float2) || __is_same(T, float4), "other texels need nvcc");
    float texel[4];
    asm("tex.2d.v4.f32.f32 {%0, %1, %2, %3}, [%4, {%5, %6}];"
        : "=f"(texel[0]), "=f"(texel[1]), "=f"(texel[2]), "=f"(texel[3])
        : "l"(texture), "f"(x), "f"(y));
    T value;
    __builtin_memcpy(&value, texel, sizeof value);
    return value;
}

template <typename T>
static __device__ __forceinline__ void surf2Dwrite(T value, cudaSurfaceObject_t surface, int x, int y)
{
    static_assert(sizeof value == 4 || sizeof value == 16, "other texels need nvcc");
    unsigned words[4] = {};
    __builtin_memcpy(words, &value, sizeof value);
    if constexpr (sizeof value == 4)
        asm volatile("sust.b.2d.b32.trap [%0, {%1, %2}], %3;" : : "l"(surface), "r"(x), "r"(y), "r"(words[0]));
    else
        asm volatile("sust.b.2d.v4.b32.trap [%0, {%1, %2}], {%3, %4, %5, %6};"
                     :
                     : "l"(surface), "r"(x), "r"(y), "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3]));
}

#endif
