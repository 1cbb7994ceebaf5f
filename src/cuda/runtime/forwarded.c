/* Generates the calls that only pass their arguments on to a call of the driver. forwarded.def lists them. */
#include "cuda/runtime/runtime.h"

#define PARAMETERS_0(...) void
#define PARAMETERS_1(A) A a
#define PARAMETERS_2(A, B) A a, B b
#define PARAMETERS_3(A, B, C) A a, B b, C c
#define PARAMETERS_4(A, B, C, D) A a, B b, C c, D d
#define PARAMETERS_5(A, B, C, D, E) A a, B b, C c, D d, E e
#define PARAMETERS_6(A, B, C, D, E, F) A a, B b, C c, D d, E e, F f
#define PARAMETERS_7(A, B, C, D, E, F, G) A a, B b, C c, D d, E e, F f, G g
#define PARAMETERS_8(A, B, C, D, E, F, G, H) A a, B b, C c, D d, E e, F f, G g, H h
#define ARGUMENTS_0
#define ARGUMENTS_1 a
#define ARGUMENTS_2 a, b
#define ARGUMENTS_3 a, b, c
#define ARGUMENTS_4 a, b, c, d
#define ARGUMENTS_5 a, b, c, d, e
#define ARGUMENTS_6 a, b, c, d, e, f
#define ARGUMENTS_7 a, b, c, d, e, f, g
#define ARGUMENTS_8 a, b, c, d, e, f, g, h

#define FORWARD(name, driver_name, count, ...)               \
    EXPORT cudaError_t name(PARAMETERS_##count(__VA_ARGS__)) \
    {                                                        \
        return IN_CONTEXT(driver_name(ARGUMENTS_##count));   \
    }

#include "cuda/runtime/forwarded.def"

EXPORT cudaError_t cudaStreamCreate(CUstream *stream)
{
    return IN_CONTEXT(cuStreamCreate(stream, 0));
}

EXPORT cudaError_t cudaEventCreate(CUevent *event)
{
    return IN_CONTEXT(cuEventCreate(event, 0));
}
