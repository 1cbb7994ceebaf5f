/* What a test's host reference is compiled with. */
#ifndef HARNESS_HOST_CUH
#define HARNESS_HOST_CUH

#include "../../../shaders/cuda/vectors.cuh"

#include <math.h>
#include <ptx2spv/runtime.h>
#include <string.h>
#include <utility>

/* Variables are exported, so that --set reaches the reference's copy too. */
#define __constant__
#define __device__

[[maybe_unused]] static uint3 gridDim, blockDim;

template <typename Parameter> Parameter unpack_argument(const ptx2spv_argument &argument)
{
    Parameter value;
    memcpy(&value, argument.bytes, sizeof value);
    return value;
}

template <typename... Parameters, size_t... Indices>
bool call_unpacked(void (*function)(Parameters...), const ptx2spv_argument *arguments, std::index_sequence<Indices...>)
{
    if (((arguments[Indices].size != sizeof(Parameters)) || ...))
        return false;
    function(unpack_argument<Parameters>(arguments[Indices])...);
    return true;
}

template <typename... Parameters>
bool call_reference(void (*function)(Parameters...), const ptx2spv_argument *arguments, size_t count)
{
    return count == sizeof...(Parameters) &&
           call_unpacked(function, arguments, std::index_sequence_for<Parameters...>());
}

/* The export returns false where the arguments do not fit the function's parameters. */
#define REFERENCE(name)                                                                                           \
    extern "C" bool reference_##name(const ptx2spv_shape *shape, const ptx2spv_argument *arguments, size_t count) \
    {                                                                                                             \
        gridDim = {shape->grid[0], shape->grid[1], shape->grid[2]};                                               \
        blockDim = {shape->block[0], shape->block[1], shape->block[2]};                                           \
        return call_reference(name, arguments, count);                                                            \
    }

#endif
