/* Runs the PTX that nvcc made of generated HIP source, through libcuda. */
#include "engine.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SHARED_BYTES = 48 * 1024, /* What every NVIDIA card gives a block unasked. */
    MAP_TO_DEVICE = 2         /* CU_MEMHOSTALLOC_DEVICEMAP */
};

#define DRIVER_FUNCTIONS(FUNCTION)                                                                               \
    FUNCTION(Init, unsigned)                                                                                     \
    FUNCTION(GetErrorString, int, const char **)                                                                 \
    FUNCTION(DeviceGetName, char *, int, int)                                                                    \
    FUNCTION(DeviceTotalMem_v2, size_t *, int)                                                                   \
    FUNCTION(DevicePrimaryCtxRetain, void **, int)                                                               \
    FUNCTION(CtxSetCurrent, void *)                                                                              \
    FUNCTION(CtxSynchronize, void)                                                                               \
    FUNCTION(MemAlloc_v2, void **, size_t)                                                                       \
    FUNCTION(MemFree_v2, void *)                                                                                 \
    FUNCTION(MemHostAlloc, void **, size_t, unsigned)                                                            \
    FUNCTION(MemHostGetDevicePointer_v2, void **, void *, unsigned)                                              \
    FUNCTION(MemFreeHost, void *)                                                                                \
    FUNCTION(MemcpyHtoD_v2, void *, const void *, size_t)                                                        \
    FUNCTION(MemcpyDtoH_v2, void *, const void *, size_t)                                                        \
    FUNCTION(ModuleLoad, void **, const char *)                                                                  \
    FUNCTION(ModuleGetFunction, void **, void *, const char *)                                                   \
    FUNCTION(FuncGetAttribute, int *, int, void *)                                                               \
    FUNCTION(ModuleUnload, void *)                                                                               \
    FUNCTION(LaunchKernel, void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, \
             void **, void **)

static struct {
#define FUNCTION(name, ...) int (*name)(__VA_ARGS__);
    DRIVER_FUNCTIONS(FUNCTION)
#undef FUNCTION
} cuda;

static const char *cause_of(int status)
{
    const char *cause = "an unknown error of CUDA's";
    if (status)
        cuda.GetErrorString(status, &cause);
    return status ? cause : NULL;
}

int engine_start(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    bool is_whole = library;
#define FUNCTION(name, ...) is_whole = is_whole && (cuda.name = (int (*)(__VA_ARGS__))dlsym(library, "cu" #name));
    DRIVER_FUNCTIONS(FUNCTION)
#undef FUNCTION
    void *context = NULL;
    return is_whole && !cuda.Init(0) && !cuda.DevicePrimaryCtxRetain(&context, 0) && !cuda.CtxSetCurrent(context);
}

/* The source is that for any processor with waves of 32 lanes. */
void engine_describe(int device, hip_properties *properties)
{
    cuda.DeviceGetName(properties->name, sizeof properties->name, device);
    cuda.DeviceTotalMem_v2(&properties->totalGlobalMem, device);
    snprintf(properties->gcnArchName, sizeof properties->gcnArchName, "gfx1100");
    properties->warpSize = 32;
    properties->sharedMemPerBlock = SHARED_BYTES;
}

/* The source reads clock64(), whose cycle is taken for a nanosecond. */
int engine_clock_kilohertz(void)
{
    return 1000000;
}

/* The device is presented as one compute unit. */
int engine_multiprocessor_threads(void)
{
    return 1024;
}

void *engine_allocate(int device, size_t size, void **pointer)
{
    (void)device;
    void *address = NULL;
    if (!pointer)
        cuda.MemAlloc_v2(&address, size);
    else if (!cuda.MemHostAlloc(pointer, size, MAP_TO_DEVICE))
        cuda.MemHostGetDevicePointer_v2(&address, *pointer, 0);
    return address;
}

void engine_free(int device, void *address, void *pointer)
{
    (void)device;
    if (pointer)
        cuda.MemFreeHost(pointer);
    else
        cuda.MemFree_v2(address);
}

const char *engine_write(void *to, const void *from, size_t size)
{
    return cause_of(cuda.MemcpyHtoD_v2(to, from, size));
}

const char *engine_read(void *to, const void *from, size_t size)
{
    return cause_of(cuda.MemcpyDtoH_v2(to, from, size));
}

/* The device does not say that it can map the host's memory. */
void *engine_register(void *host, size_t size)
{
    (void)host, (void)size;
    return NULL;
}

void engine_unregister(void *address)
{
    (void)address;
    abort();
}

/* An image is the path that mock_hiprtc.c gave. */
const char *engine_load(const void *image, void **module)
{
    return cause_of(cuda.ModuleLoad(module, image));
}

const char *engine_find(void *module, const char *name, void **function)
{
    return cause_of(cuda.ModuleGetFunction(function, module, name));
}

/* CUDA gives the attributes the same numbers. */
int engine_function_attribute(void *function, int attribute)
{
    int value = 0;
    cuda.FuncGetAttribute(&value, attribute, function);
    return value;
}

void engine_unload(void *module)
{
    cuda.ModuleUnload(module);
}

/* CUDA has HIP's marks, but ends the list with NULL. */
const char *engine_run(void *function, const engine_launch *launch)
{
    size_t size = launch->argument_bytes;
    void *extra[] = {ROCM_LAUNCH_BUFFER, launch->arguments, ROCM_LAUNCH_BUFFER_SIZE, &size, NULL};
    const unsigned *grid = launch->grid;
    const unsigned *block = launch->block;
    int status = cuda.LaunchKernel(function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                                   launch->shared_bytes, NULL, NULL, size ? extra : NULL);
    return cause_of(status ? status : cuda.CtxSynchronize());
}
