/* What the two drop-in libraries share. libcuda (driver/) implements CUDA's driver API on the public API of libptx2spv.
 * libcudart (runtime/) implements CUDA's runtime API on libcuda's public calls, and on the private ptx2spv_cuda_ calls
 * that are declared here. api/ holds CUDA's own types and constants.
 *
 * Most exported calls are one expression of the macros below, each of which has a CUresult as its value:
 *
 *     return IN_CONTEXT(WITH(stream, STREAM, GIVE(flags, stream->flags)));
 */
#ifndef CUDA_COMMON_H
#define CUDA_COMMON_H

#include "cuda/api/driver_types.h"

#include <stdbool.h>

#define EXPORT __attribute__((visibility("default")))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Exports a call under a second name, where CUDA has two versions of it that behave the same. */
#define ALIAS(name, original) EXPORT __typeof__(original) name __attribute__((alias(#original)))

/* Returns from the enclosing function if the call fails. */
#define TRY(call)                \
    do {                         \
        CUresult tried = (call); \
        if (tried)               \
            return tried;        \
    } while (0)

/* Evaluates `second` only if `first` succeeds. Its value is the first failure, if any. */
#define THEN(first, second) ((first) ?: (second))

/* Stores a value through an output pointer of the program's. If the pointer is NULL, the value is not evaluated, and
 * GIVE fails. GIVE_IF_ASKED is for outputs that are optional. */
#define GIVE(pointer, value) ((pointer) ? (*(pointer) = (value), CUDA_SUCCESS) : CUDA_ERROR_INVALID_VALUE)
#define GIVE_IF_ASKED(pointer, value) ((void)GIVE(pointer, value))

/* Wraps the body of an exported call. Under PTX2SPV_CUDA_LOG it logs the call and its time, unless another exported
 * call made it. */
#define LOGGED(result) (ptx2spv_cuda_enter(), ptx2spv_cuda_leave(__func__, result))

#define PER_THREAD_STREAM ((CUstream)2)

enum {
    DRIVER_VERSION = 13000,
    MAX_DEVICES = 16,
    CHANNEL_COUNTS = 3 /* CUDA numbers a type's formats of 1, 2 and 4 channels consecutively. */
};

/* The structure through which nvcc and clang embed a fatbin in a host program. */
#define FATBIN_WRAPPER_MAGIC "\xb1\x43\x62\x46"
typedef struct fatbin_wrapper {
    char magic[4];
    int version;
    const void *fatbin;
    const void *const *relocatable_fatbins; /* In version 2, the fatbins linked into it. NULL ends the list. */
} fatbin_wrapper;

/* Creates a CUlibrary from an embedded fatbin or, for code that was compiled with -rdc, from all the fatbins that were
 * linked into it. `name` appears in messages. */
EXPORT CUresult ptx2spv_cuda_load_embedded(CUlibrary *library, const fatbin_wrapper *wrapper, const char *name);

EXPORT void ptx2spv_cuda_enter(void);
EXPORT CUresult ptx2spv_cuda_leave(const char *call, CUresult result);

/* Reports on standard error that `what` is not supported, the first time only, and returns CUDA_ERROR_NOT_SUPPORTED.
 * The string is kept, so it must be a literal. */
EXPORT CUresult ptx2spv_cuda_refuse(const char *what);

/* Returns the text for an error of the driver API or of the runtime API, which share their numbers. */
EXPORT const char *ptx2spv_cuda_error_text(CUresult result);

/* Writes a line to standard error. */
EXPORT void ptx2spv_cuda_say(const char *format, ...) __attribute__((format(__printf__, 1, 2)));

/* Like calloc() and reallocarray(), for the drop-in libraries' own records. They end the process when out of memory. */
EXPORT void *ptx2spv_cuda_new(size_t count, size_t size);
EXPORT void *ptx2spv_cuda_resize(void *old, size_t count, size_t size);

#define NEW(type) ((type *)ptx2spv_cuda_new(1, sizeof(type)))

#define VECTOR(type)  \
    struct {          \
        type *items;  \
        size_t count; \
    }

/* A vector stores no capacity: it grows whenever its count is zero or a power of two. */
#define vector_push(vector, ...)                                                                                      \
    do {                                                                                                              \
        if (!((vector)->count & ((vector)->count - 1)))                                                               \
            (vector)->items = ptx2spv_cuda_resize((vector)->items, 2 * (vector)->count + 1, sizeof *(vector)->items); \
        (vector)->items[(vector)->count] = (__VA_ARGS__);                                                             \
        (vector)->count++;                                                                                            \
    } while (0)

static inline void *pointer_of(CUdeviceptr address)
{
    return (void *)(uintptr_t)address;
}

static inline CUdeviceptr address_of(const void *pointer)
{
    return (uintptr_t)pointer;
}

#endif
