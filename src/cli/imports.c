#include "cli/imports.h"

#include <string.h>

static bool starts_with(const char *text, const char *prefix)
{
    return !strncmp(text, prefix, strlen(prefix));
}

const char *why_library_is_unusable(const char *library)
{
    static const char *const closed[] = {"libcublas",   "libcudnn",   "libcufft",    "libcurand",   "libcusolver",
                                         "libcusparse", "libcudss",   "libcutensor", "libnccl",     "libnpp",
                                         "libnvblas",   "libnvinfer", "libnvjpeg",   "libnvJitLink"};
    for (size_t i = 0; i < COUNT_OF(closed); i++) {
        if (starts_with(library, closed[i]))
            return "one of NVIDIA's closed libraries, which do not work here";
    }
    if (starts_with(library, "libcudart.so.") && strcmp(library, "libcudart.so.12") != 0 &&
        strcmp(library, "libcudart.so.13") != 0)
        return "which is not offered; build it with CUDA 12 or 13";
    return NULL;
}

/* Code that is compiled with --default-stream per-thread imports a call's name with _ptsz or _ptds appended. */
bool is_refused_call(const char *symbol)
{
    static const char *const refused[] = {
#define REFUSE(name) #name,
#include "cuda/driver/refused.def"
#include "cuda/runtime/refused.def"
#undef REFUSE
    };
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        size_t length = strlen(refused[i]);
        if (starts_with(symbol, refused[i]) && (!symbol[length] || starts_with(symbol + length, "_pt")))
            return true;
    }
    return false;
}

bool links_cuda_library(const input_file *input)
{
    const char *library;
    for (size_t i = 0; (library = ptx2spv_container_needs(input->container, PTX2SPV_NEED_LIBRARY, i)); i++) {
        if (starts_with(library, "libcuda"))
            return true;
    }
    return false;
}

typedef enum kernel_state {
    NO_KERNELS,
    UNREADABLE_KERNELS,
    READABLE_KERNELS
} kernel_state;

static kernel_state survey_kernels(invocation *call, const input_file *input, size_t *unreadable)
{
    kernel_state state = NO_KERNELS;
    for (size_t unit = 0; unit < input->unit_count; unit++) {
        if (start_program(call, input, unit)) {
            state = UNREADABLE_KERNELS;
            *unreadable = unit;
        } else if (ptx2spv_program_kernel_count(call->program)) {
            return READABLE_KERNELS;
        }
    }
    return state;
}

/* nvcc links a static cudart even into a program that uses only the driver API. That does no harm, so only a program
 * that also embeds kernels is refused. */
exit_status check_runtime_is_shared(invocation *call, const input_file *input)
{
    size_t unit;
    if (!ptx2spv_container_has_static_runtime(input->container) || survey_kernels(call, input, &unit) == NO_KERNELS)
        return EXIT_OK;
    return fail(
        EXIT_INPUT,
        "%s has cudart linked statically; link it with '-cudart shared' (in CMake, CUDA_RUNTIME_LIBRARY=Shared)",
        input->name);
}

exit_status check_has_ptx(invocation *call, const input_file *input)
{
    size_t unit;
    return survey_kernels(call, input, &unit) == UNREADABLE_KERNELS ? load_unit(call, input, unit) : EXIT_OK;
}
