/* Takes the place of NVIDIA's libnvJitLink, which produces only machine code. This one leaves out nvJitLinkVersion, so
 * Numba and cuda.core conclude that it is too old, and link PTX through libcuda instead. Its other calls exist only so
 * that libraries which import them can be loaded. */
#include "cuda/common.h"

#include <stdio.h>

enum {
    NVJITLINK_ERROR_INTERNAL = 6
};

static int refuse(const char *call)
{
    fprintf(stderr, "ptx2spv: %s is not supported\n", call);
    return NVJITLINK_ERROR_INTERNAL;
}

/* The enum at the end is there so that a use of the macro can end with a semicolon. */
#define REFUSE_IN(call, major, minor)                      \
    EXPORT int __nvJitLink##call##_##major##_##minor(void) \
    {                                                      \
        return refuse("nvJitLink" #call);                  \
    }                                                      \
    enum {                                                 \
        REFUSED_##call##_##minor                           \
    }

/* Programs import each call under a name that holds the minor version of their toolkit. */
#define REFUSE(call, major)    \
    REFUSE_IN(call, major, 0); \
    REFUSE_IN(call, major, 1); \
    REFUSE_IN(call, major, 2); \
    REFUSE_IN(call, major, 3); \
    REFUSE_IN(call, major, 4); \
    REFUSE_IN(call, major, 5); \
    REFUSE_IN(call, major, 6); \
    REFUSE_IN(call, major, 7); \
    REFUSE_IN(call, major, 8); \
    REFUSE_IN(call, major, 9)

REFUSE(AddData, CUDA_MAJOR);
REFUSE(AddFile, CUDA_MAJOR);
REFUSE(Complete, CUDA_MAJOR);
REFUSE(Create, CUDA_MAJOR);
REFUSE(Destroy, CUDA_MAJOR);
REFUSE(GetErrorLog, CUDA_MAJOR);
REFUSE(GetErrorLogSize, CUDA_MAJOR);
REFUSE(GetInfoLog, CUDA_MAJOR);
REFUSE(GetInfoLogSize, CUDA_MAJOR);
REFUSE(GetLinkedCubin, CUDA_MAJOR);
REFUSE(GetLinkedCubinSize, CUDA_MAJOR);
REFUSE(GetLinkedPtx, CUDA_MAJOR);
REFUSE(GetLinkedPtxSize, CUDA_MAJOR);
