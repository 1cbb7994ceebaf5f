/* Defines each call that the file REFUSALS lists as a function that reports its own name and fails. The functions
 * declare no parameters, which is safe because the caller removes the arguments in every ABI that CUDA runs on. Each
 * library includes this once. */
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
