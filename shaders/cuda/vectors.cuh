/* CUDA's vector types, for device code and host references alike. */
#ifndef PTX2SPV_VECTORS_CUH
#define PTX2SPV_VECTORS_CUH

#define VECTOR_TYPES(name, scalar)                                           \
    struct alignas(2 * sizeof(scalar)) name##2                               \
    {                                                                        \
        scalar x, y;                                                         \
    };                                                                       \
    struct name##3                                                           \
    {                                                                        \
        scalar x, y, z;                                                      \
    };                                                                       \
    struct alignas(sizeof(scalar) < 4 ? 4 * sizeof(scalar) : 16) name##4     \
    {                                                                        \
        scalar x, y, z, w;                                                   \
    };                                                                       \
    constexpr name##2 make_##name##2(scalar x, scalar y)                     \
    {                                                                        \
        return {x, y};                                                       \
    }                                                                        \
    constexpr name##3 make_##name##3(scalar x, scalar y, scalar z)           \
    {                                                                        \
        return {x, y, z};                                                    \
    }                                                                        \
    constexpr name##4 make_##name##4(scalar x, scalar y, scalar z, scalar w) \
    {                                                                        \
        return {x, y, z, w};                                                 \
    }

VECTOR_TYPES(uchar, unsigned char)
VECTOR_TYPES(int, int)
VECTOR_TYPES(uint, unsigned)
VECTOR_TYPES(float, float)
VECTOR_TYPES(double, double)

#undef VECTOR_TYPES

#endif
