/* Converts libptx2spv's statuses to CUresults, and CUresults to names and text. */
#include "cuda/driver/driver.h"

#include <string.h>

static const struct error_row {
    CUresult number;
    const char *name; /* NULL for an error that only the runtime API has. */
    const char *text;
} rows[] = {
#define ERROR(number, driver_name, runtime_name, text) {number, #driver_name, text},
#define RUNTIME_ERROR(number, runtime_name, text) {number, NULL, text},
#include "cuda/api/errors.def"
};

static struct error_row find_error(CUresult result)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (rows[i].number == result)
            return rows[i];
    }
    return (struct error_row){result, NULL, "unrecognized error code"};
}

const char *ptx2spv_cuda_error_text(CUresult result)
{
    return find_error(result).text;
}

EXPORT CUresult cuGetErrorName(CUresult result, const char **name)
{
    TRY(GIVE(name, find_error(result).name));
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

EXPORT CUresult cuGetErrorString(CUresult result, const char **text)
{
    TRY(cuGetErrorName(result, text));
    return GIVE(text, find_error(result).text);
}

CUresult result_of_failure(ptx2spv_failure failure)
{
    static const CUresult results[] = {
        [PTX2SPV_FAILURE_NONE] = CUDA_ERROR_LAUNCH_FAILED,
        [PTX2SPV_FAILURE_TRAP] = CUDA_ERROR_LAUNCH_FAILED,
        [PTX2SPV_FAILURE_ASSERTION] = CUDA_ERROR_ASSERT,
        [PTX2SPV_FAILURE_STACK_OVERFLOW] = CUDA_ERROR_HARDWARE_STACK_ERROR,
        [PTX2SPV_FAILURE_OTHER] = CUDA_ERROR_ILLEGAL_ADDRESS,
    };
    return results[failure];
}

static CUresult kernel_failure(CUcontext context)
{
    ptx2spv_failure failure = ptx2spv_device_failure(device_of(context));
    if (failure == PTX2SPV_FAILURE_STACK_OVERFLOW)
        ptx2spv_cuda_say("a CUDA program enlarges the stack with cudaDeviceSetLimit(cudaLimitStackSize, BYTES)");
    return result_of_failure(failure);
}

/* Some programs allocate until that fails, again and again. */
static bool is_worth_saying(ptx2spv_status status)
{
    enum {
        MAX_SHORTAGES_SAID = 4
    };
    static atomic_ullong shortages;
    return status == PTX2SPV_ERROR_OUT_OF_MEMORY ? shortages++ < MAX_SHORTAGES_SAID : status != PTX2SPV_ERROR_USAGE;
}

CUresult result_of(CUcontext context, ptx2spv_status status)
{
    static const CUresult results[] = {
        [PTX2SPV_ERROR_INPUT] = CUDA_ERROR_INVALID_PTX,
        [PTX2SPV_ERROR_UNSUPPORTED] = CUDA_ERROR_NOT_SUPPORTED,
        [PTX2SPV_ERROR_USAGE] = CUDA_ERROR_INVALID_VALUE,
        [PTX2SPV_ERROR_NO_DEVICE] = CUDA_ERROR_NO_DEVICE,
        [PTX2SPV_ERROR_MISSING_FEATURE] = CUDA_ERROR_NOT_SUPPORTED,
        [PTX2SPV_ERROR_DEVICE] = CUDA_ERROR_LAUNCH_FAILED,
        [PTX2SPV_ERROR_KERNEL] = CUDA_ERROR_LAUNCH_FAILED,
        [PTX2SPV_ERROR_OUT_OF_MEMORY] = CUDA_ERROR_OUT_OF_MEMORY,
        [PTX2SPV_ERROR_INTERNAL] = CUDA_ERROR_UNKNOWN,
    };
    if (status == PTX2SPV_OK)
        return CUDA_SUCCESS;
    const char *cause = ptx2spv_context_error(libptx2spv_context());
    if (is_logging() || is_worth_saying(status))
        ptx2spv_cuda_say("%.*s", (int)strlen(cause) - 1, cause);
    if (!context || (status != PTX2SPV_ERROR_KERNEL && status != PTX2SPV_ERROR_DEVICE))
        return results[status];
    CUresult sticky = status == PTX2SPV_ERROR_KERNEL ? kernel_failure(context) : results[status];
    /* A device reports a failure only once, and does not say which context launched the kernel. So every context that
     * has launched one gets the error. */
    for (CUcontext other = context->device->newest; other; other = other->older) {
        if (other == context || other->has_launched)
            other->sticky_error = sticky;
    }
    return sticky;
}
