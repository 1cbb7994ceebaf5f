/* Each thread's last error, and the definitions of the calls that are not supported. */
#include "cuda/runtime/runtime.h"

#define REFUSALS "cuda/runtime/refused.def"
#define AFTER_REFUSAL remember
#include "cuda/refusals.h"

static _Thread_local cudaError_t last_error;

cudaError_t remember(cudaError_t result)
{
    if (result && result != cudaErrorNotReady)
        last_error = result;
    return result;
}

/* A kernel's failure is sticky: it is reported until its context is reset, even after cudaGetLastError(). Any call that
 * checks the context reveals it, and CUDA numbers such errors from cudaErrorIllegalAddress up. */
static cudaError_t current_error(void)
{
    unsigned flags;
    cudaError_t sticky = last_error ? last_error : cuCtxGetFlags(&flags);
    return last_error || sticky >= cudaErrorIllegalAddress ? sticky : cudaSuccess;
}

cudaError_t take_error(void)
{
    cudaError_t error = current_error();
    last_error = cudaSuccess;
    return error;
}

EXPORT cudaError_t cudaPeekAtLastError(void)
{
    return LOGGED(current_error());
}

EXPORT cudaError_t cudaGetLastError(void)
{
    return LOGGED(take_error());
}

EXPORT const char *cudaGetErrorString(cudaError_t error)
{
    return ptx2spv_cuda_error_text(error);
}

EXPORT const char *cudaGetErrorName(cudaError_t error)
{
    static const struct {
        cudaError_t number;
        const char *name;
    } rows[] = {
#define ERROR(number, driver_name, runtime_name, text) {number, #runtime_name},
#define RUNTIME_ERROR(number, runtime_name, text) {number, #runtime_name},
#include "cuda/api/errors.def"
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (rows[i].number == error)
            return rows[i].name;
    }
    return ptx2spv_cuda_error_text(error);
}
