/* NVIDIA's NVRTC runs on the host and needs no replacement, but we cannot run the machine code that it makes. This
 * library is preloaded in front of it, and hands PTX to a program that asks for the cubin. libcuda loads either. */
#define _GNU_SOURCE
#include "cuda/common.h"

#include <dlfcn.h>
#include <string.h>

enum {
    NVRTC_ERROR_INTERNAL_ERROR = 11
};

static int call_nvrtc(const char *name, void *program, void *result)
{
    int (*call)(void *, void *);
    void *library =
        dlopen("libnvrtc.so.13", RTLD_LAZY | RTLD_NOLOAD) ?: dlopen("libnvrtc.so.12", RTLD_LAZY | RTLD_NOLOAD);
    void *symbol = dlsym(library ? library : RTLD_NEXT, name);
    memcpy(&call, &symbol, sizeof call);
    return call ? call(program, result) : NVRTC_ERROR_INTERNAL_ERROR;
}

EXPORT int nvrtcGetCUBINSize(void *program, size_t *size)
{
    return call_nvrtc("nvrtcGetPTXSize", program, size);
}

EXPORT int nvrtcGetCUBIN(void *program, char *image)
{
    return call_nvrtc("nvrtcGetPTX", program, image);
}
