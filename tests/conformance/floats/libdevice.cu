// A kernel for each function of libdevice.def and each type. A thread reads two arguments and writes one result.

#define KERNEL(kernel, function, arguments, type)                    \
    extern "C" __global__ void kernel(const double *in, double *out) \
    {                                                                \
        unsigned index = blockIdx.x * blockDim.x + threadIdx.x;      \
        [[maybe_unused]] type x = *(const type *)&in[2 * index];     \
        [[maybe_unused]] type y = *(const type *)&in[2 * index + 1]; \
        *(type *)&out[index] = function arguments;                   \
    }

#define FUNCTION(name, arguments, reference, single_bound, double_bound) \
    KERNEL(f32_##name, name##f, arguments, float)                        \
    KERNEL(f64_##name, name, arguments, double)
#include "libdevice.def"
