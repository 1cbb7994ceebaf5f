/* Calls that CUDA defines as preferences, which a device is free to ignore and which change no result. */
#include "cuda/driver/memory.h"
#include "cuda/driver/module.h"
#include "cuda/driver/work.h"

enum {
    FOUR_BYTE_BANKS = 1
};

static CUresult prefer_cache(CUfunc_cache preference)
{
    current_context()->cache_preference = preference;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuCtxSetCacheConfig(CUfunc_cache preference)
{
    return IN_CONTEXT(prefer_cache(preference));
}

EXPORT CUresult cuCtxGetCacheConfig(CUfunc_cache *preference)
{
    return IN_CONTEXT(GIVE(preference, current_context()->cache_preference));
}

EXPORT CUresult cuCtxSetSharedMemConfig(CUsharedconfig banks)
{
    (void)banks;
    return IN_CONTEXT(CUDA_SUCCESS);
}

EXPORT CUresult cuCtxGetSharedMemConfig(CUsharedconfig *banks)
{
    return IN_CONTEXT(GIVE(banks, FOUR_BYTE_BANKS));
}

EXPORT CUresult cuCtxResetPersistingL2Cache(void)
{
    return IN_CONTEXT(CUDA_SUCCESS);
}

EXPORT CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest)
{
    GIVE_IF_ASKED(least, 0);
    GIVE_IF_ASKED(greatest, 0);
    return IN_CONTEXT(CUDA_SUCCESS);
}

EXPORT CUresult cuFuncSetCacheConfig(CUfunction function, CUfunc_cache preference)
{
    (void)preference;
    return IN_CONTEXT(find_function(&function, current_context()));
}

EXPORT CUresult cuFuncSetSharedMemConfig(CUfunction function, CUsharedconfig banks)
{
    return LOGGED(cuFuncSetCacheConfig(function, banks));
}

EXPORT CUresult cuKernelSetCacheConfig(CUkernel kernel, CUfunc_cache preference, CUdevice device)
{
    (void)preference;
    return ON_DEVICE(device, WITH(kernel, KERNEL, CUDA_SUCCESS));
}

EXPORT CUresult cuStreamSetAttribute(CUstream stream, CUlaunchAttributeID id, const CUlaunchAttributeValue *value)
{
    return ON_STREAM(stream, value ? check_launch_attribute(id, value) : CUDA_ERROR_INVALID_VALUE);
}

/* Managed memory always lies in host memory, which both sides can reach, so advice and prefetches only check the
 * address. */
static CUresult check_managed(CUdeviceptr address)
{
    located_memory memory = locate(address, CU_MEMORYTYPE_DEVICE);
    return memory.device && is_managed(&memory) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

EXPORT CUresult cuMemAdvise(CUdeviceptr address, size_t size, CUmem_advise advice, CUdevice device)
{
    (void)size, (void)advice, (void)device;
    return IN_CONTEXT(check_managed(address));
}

EXPORT CUresult cuMemAdvise_v2(CUdeviceptr address, size_t size, CUmem_advise advice, CUmemLocation location)
{
    return LOGGED(cuMemAdvise(address, size, advice, location.id));
}

EXPORT CUresult cuMemPrefetchAsync(CUdeviceptr address, size_t size, CUdevice device, CUstream stream)
{
    (void)size, (void)device;
    return ON_STREAM(stream, check_managed(address));
}

EXPORT CUresult cuMemPrefetchAsync_v2(CUdeviceptr address, size_t size, CUmemLocation location, unsigned flags,
                                      CUstream stream)
{
    return LOGGED(flags ? CUDA_ERROR_INVALID_VALUE : cuMemPrefetchAsync(address, size, location.id, stream));
}

EXPORT CUresult cuStreamAttachMemAsync(CUstream stream, CUdeviceptr address, size_t size, unsigned flags)
{
    (void)size, (void)flags;
    return ON_STREAM(stream, check_managed(address));
}
