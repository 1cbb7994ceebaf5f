/* Choosing and describing devices. */
#include "cuda/runtime/runtime.h"

#include <stdatomic.h>
#include <string.h>

enum {
    RUNTIME_VERSION = CUDART_MAJOR == 12 ? 12090 : 13000,
    MAX_FIELD_LENGTH = 3
};

/* A primary context is retained on first use, and never released. Two threads may both retain it, which does no
 * harm. */
cudaError_t primary_context(int device, CUcontext *context)
{
    static _Atomic(CUcontext) retained[MAX_DEVICES];
    TRY(cuDeviceGet(&device, device));
    *context = retained[device];
    if (!*context)
        TRY(cuDevicePrimaryCtxRetain(context, device));
    retained[device] = *context;
    return cudaSuccess;
}

static cudaError_t choose_device(int device)
{
    CUcontext context;
    TRY(cuInit(0));
    return THEN(primary_context(device, &context), cuCtxSetCurrent(context));
}

cudaError_t use_device(void)
{
    CUcontext context;
    return cuCtxGetCurrent(&context) || !context ? choose_device(0) : cudaSuccess;
}

EXPORT cudaError_t cudaSetDevice(int device)
{
    return REMEMBERED(choose_device(device));
}

EXPORT cudaError_t cudaInitDevice(int device, unsigned device_flags, unsigned flags)
{
    CUcontext context;
    return STARTED(THEN(primary_context(device, &context), flags & cudaInitDeviceFlagsAreValid
                                                               ? cuDevicePrimaryCtxSetFlags_v2(device, device_flags)
                                                               : cudaSuccess));
}

EXPORT cudaError_t cudaGetDeviceCount(int *count)
{
    GIVE_IF_ASKED(count, 0);
    return STARTED(cuDeviceGetCount(count));
}

/* Every device reports the same compute capability, and device 0 is the best, so that is always the choice. */
EXPORT cudaError_t cudaChooseDevice(int *device, const cudaDeviceProp *wanted)
{
    return STARTED(wanted ? GIVE(device, 0) : cudaErrorInvalidValue);
}

static cudaError_t give_flags(unsigned *flags)
{
    TRY(cuCtxGetFlags(flags));
    return GIVE(flags, *flags | cudaDeviceMapHost);
}

EXPORT cudaError_t cudaGetDeviceFlags(unsigned *flags)
{
    return IN_CONTEXT(give_flags(flags));
}

static cudaError_t reset(void)
{
    int device;
    TRY(THEN(cuCtxGetDevice(&device), cuDevicePrimaryCtxReset_v2(device)));
    renew_managed_variables();
    take_error();
    return cudaSuccess;
}

EXPORT cudaError_t cudaDeviceReset(void)
{
    return IN_CONTEXT(reset());
}

EXPORT cudaError_t cudaDriverGetVersion(int *version)
{
    return REMEMBERED(cuDriverGetVersion(version));
}

EXPORT cudaError_t cudaRuntimeGetVersion(int *version)
{
    return REMEMBERED(GIVE(version, RUNTIME_VERSION));
}

/* Each row is either an attribute or a field of cudaDeviceProp. A field is filled from the attribute rows since the
 * field before it, as maxGridSize[3] is from the three MAX_GRID_DIM attributes. */
static const struct property_row {
    CUdevice_attribute attribute;
    size_t offset;
    size_t element_size;
} property_rows[] = {
#define ATTRIBUTE(number, name, value) {number},
#define FIELD(type, name, bounds) {0, offsetof(cudaDeviceProp, name), sizeof(type)},
#if CUDART_MAJOR == 12
#define OLD_FIELD FIELD
#else
#define OLD_FIELD(type, name, bounds) {0},
#endif
#include "cuda/api/attributes.def"
};

static cudaError_t describe(cudaDeviceProp *properties, int device)
{
    TRY(GIVE(properties, (cudaDeviceProp){0}));
    TRY(cuDeviceGetName(properties->name, sizeof properties->name, device));
    TRY(THEN(cuDeviceGetUuid_v2(&properties->uuid, device), cuDeviceTotalMem_v2(&properties->totalGlobalMem, device)));
    int values[MAX_FIELD_LENGTH] = {0};
    size_t count = 0;
    for (const struct property_row *row = property_rows; row < property_rows + COUNT_OF(property_rows); row++) {
        if (row->attribute) {
            TRY(cuDeviceGetAttribute(&values[count++], row->attribute, device));
            continue;
        }
        if (row->element_size == sizeof(size_t))
            memcpy((char *)properties + row->offset, &(size_t){(size_t)values[0]}, sizeof(size_t));
        else
            memcpy((char *)properties + row->offset, values, count * row->element_size);
        count = 0;
    }
    return cudaSuccess;
}

EXPORT cudaError_t LATEST(cudaGetDeviceProperties, _v2)(cudaDeviceProp *properties, int device)
{
    return STARTED(describe(properties, device));
}

EXPORT cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags)
{
    CUcontext context;
    return IN_CONTEXT(THEN(primary_context(peer, &context), cuCtxEnablePeerAccess(context, flags)));
}

EXPORT cudaError_t cudaDeviceDisablePeerAccess(int peer)
{
    CUcontext context;
    return IN_CONTEXT(THEN(primary_context(peer, &context), cuCtxDisablePeerAccess(context)));
}

EXPORT cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned version,
                                                    unsigned long long flags, CUdriverProcAddressQueryResult *outcome)
{
    return STARTED(cuGetProcAddress_v2(name, function, (int)version, flags, outcome));
}

EXPORT cudaError_t cudaGetDriverEntryPoint(const char *name, void **function, unsigned long long flags,
                                           CUdriverProcAddressQueryResult *outcome)
{
    return STARTED(cuGetProcAddress_v2(name, function, RUNTIME_VERSION, flags, outcome));
}

#if CUDART_MAJOR == 12
ALIAS(cudaThreadExit, cudaDeviceReset);
#endif
