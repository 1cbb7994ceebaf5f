/* What libcuda and libcudart share. libcudart works through libcuda's public calls, and the private ones here. */
#ifndef CUDA_COMMON_H
#define CUDA_COMMON_H

#include "cuda/api/driver_types.h"

#include <stdbool.h>

#define EXPORT __attribute__((visibility("default")))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* A second name for a call, where two versions of it are the same. */
#define ALIAS(name, original) EXPORT __typeof__(original) name __attribute__((alias(#original)))

#define TRY(call)                \
    do {                         \
        CUresult tried = (call); \
        if (tried)               \
            return tried;        \
    } while (0)

/* Evaluates `second` only if `first` succeeds. */
#define THEN(first, second) ((first) ?: (second))

/* Stores a result through a pointer that the caller gave. */
#define GIVE(pointer, value) ((pointer) ? (*(pointer) = (value), CUDA_SUCCESS) : CUDA_ERROR_INVALID_VALUE)
#define GIVE_IF_ASKED(pointer, value) ((void)GIVE(pointer, value))

/* The body of every exported call is one expression inside this, which logs the outermost call with its time. */
#define LOGGED(result) (ptx2spv_cuda_enter(), ptx2spv_cuda_leave(__func__, result))

#define PER_THREAD_STREAM ((CUstream)2)

enum {
    DRIVER_VERSION = 13000,
    MAX_DEVICES = 16,
    CHANNEL_COUNTS = 3 /* Where formats are numbered in runs, each type comes with 1, 2 and 4 channels. */
};

/* How a compiler embeds a fatbin in a program. */
#define FATBIN_WRAPPER_MAGIC "\xb1\x43\x62\x46"
typedef struct fatbin_wrapper {
    char magic[4];
    int version;
    const void *fatbin;
    const void *const *relocatable_fatbins; /* In version 2: those that were linked into it, and then NULL. */
} fatbin_wrapper;

/* Reads a library out of the wrapper, or out of the PTX that was linked into it. `name` appears in messages. */
EXPORT CUresult ptx2spv_cuda_load_embedded(CUlibrary *library, const fatbin_wrapper *wrapper, const char *name);

EXPORT void ptx2spv_cuda_enter(void);
EXPORT CUresult ptx2spv_cuda_leave(const char *call, CUresult result);

/* Names a call or a feature on standard error, once, and gives CUDA_ERROR_NOT_SUPPORTED. `what` lasts for ever. */
EXPORT CUresult ptx2spv_cuda_refuse(const char *what);

/* Of either API's errors. */
EXPORT const char *ptx2spv_cuda_error_text(CUresult result);

/* Writes a line to standard error. */
EXPORT void ptx2spv_cuda_say(const char *format, ...) __attribute__((format(__printf__, 1, 2)));

/* A zeroed or resized array for the libraries' own records. With no memory for one, the process ends. */
EXPORT void *ptx2spv_cuda_new(size_t count, size_t size);
EXPORT void *ptx2spv_cuda_resize(void *old, size_t count, size_t size);

#define NEW(type) ((type *)ptx2spv_cuda_new(1, sizeof(type)))

#define VECTOR(type)  \
    struct {          \
        type *items;  \
        size_t count; \
    }

/* The capacity is the count, rounded up to a power of two. */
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
