/* Defines the calls that are listed in the file REFUSALS, each as one that names itself and fails. They take no
 * parameters, which suits any caller on the platforms that CUDA has. A library includes this once. */
#include "cuda/common.h"

#ifndef AFTER_REFUSAL
#define AFTER_REFUSAL(result) result
#endif

#define REFUSE(name)                                              \
    EXPORT CUresult name(void)                                    \
    {                                                             \
        return LOGGED(AFTER_REFUSAL(ptx2spv_cuda_refuse(#name))); \
    }
#include REFUSALS
#undef REFUSE
