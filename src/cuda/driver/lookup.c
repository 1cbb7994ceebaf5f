/* cuGetProcAddress(), and the definitions of the calls that are not supported. */
#define _GNU_SOURCE
#include "cuda/driver/driver.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define REFUSALS "cuda/driver/refused.def"
#include "cuda/refusals.h"

enum {
    MAX_NAME_BYTES = 128
};

/* cuGetProcAddress() takes a call's plain name and the program's toolkit version, and must return the form of the call
 * that this toolkit had. A call's rows are listed newest first, and a toolkit older than all of them gets the plain
 * name. A call with no row gets its _v2 form if it has one, and otherwise the plain name. */
static const struct {
    const char *name;
    int since;
    const char *suffix;
} versions[] = {
    {"cuCtxCreate", 12050, "_v4"},
    {"cuCtxCreate", 11040, "_v3"},
    {"cuCtxCreate", 0, "_v2"},
    {"cuCtxGetDevice", 13000, "_v2"},
    {"cuCtxSynchronize", 13000, "_v2"},
    {"cuGetProcAddress", 12000, "_v2"},
    {"cuGraphAddDependencies", 12030, "_v2"},
    {"cuGraphAddKernelNode", 12000, "_v2"},
    {"cuGraphExecKernelNodeSetParams", 12000, "_v2"},
    {"cuGraphExecUpdate", 12000, "_v2"},
    {"cuGraphGetEdges", 12030, "_v2"},
    {"cuGraphKernelNodeGetParams", 12000, "_v2"},
    {"cuGraphKernelNodeSetParams", 12000, "_v2"},
    {"cuGraphNodeGetDependencies", 12030, "_v2"},
    {"cuGraphNodeGetDependentNodes", 12030, "_v2"},
    {"cuGraphRemoveDependencies", 12030, "_v2"},
    {"cuMemAdvise", 12020, "_v2"},
    {"cuMemPrefetchAsync", 12020, "_v2"},
    {"cuStreamGetCaptureInfo", 12030, "_v3"},
    {"cuStreamGetCaptureInfo", 11030, "_v2"},
    {"cuStreamGetCtx", 12050, "_v2"},
    {"cuStreamUpdateCaptureDependencies", 12030, "_v2"},
};

static const char *suffix_for(const char *name, int version)
{
    const char *fallback = "_v2";
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        if (strcmp(versions[i].name, name) != 0)
            continue;
        if (version >= versions[i].since)
            return versions[i].suffix;
        fallback = "";
    }
    return fallback;
}

static void *find_call(const char *name, const char *suffix, bool is_per_thread)
{
    static const char *const endings[] = {"_ptsz", "_ptds", ""};
    void *self = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    void *found = NULL;
    for (size_t i = is_per_thread ? 0 : COUNT_OF(endings) - 1; self && !found && i < COUNT_OF(endings); i++) {
        char symbol[MAX_NAME_BYTES];
        snprintf(symbol, sizeof symbol, "%s%s%s", name, suffix, endings[i]);
        found = dlsym(self, symbol);
    }
    if (self)
        dlclose(self);
    return found;
}

EXPORT CUresult cuGetProcAddress_v2(const char *name, void **function, int version, cuuint64_t flags,
                                    CUdriverProcAddressQueryResult *outcome)
{
    bool is_per_thread = flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    TRY(name ? GIVE(function, NULL) : CUDA_ERROR_INVALID_VALUE);
    if (!strncmp(name, "cu", strlen("cu")))
        *function = find_call(name, suffix_for(name, version), is_per_thread) ?: find_call(name, "", is_per_thread);
    GIVE_IF_ASKED(outcome, *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags)
{
    TRY(cuGetProcAddress_v2(name, function, version, flags, NULL));
    return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

/* NVIDIA's own libraries begin by asking for these tables, which are not documented. NVRTC works without them, so it is
 * refused in silence. */
EXPORT CUresult cuGetExportTable(const void **table, const CUuuid *id)
{
    (void)id;
    GIVE_IF_ASKED(table, NULL);
    Dl_info caller;
    if (dladdr(__builtin_return_address(0), &caller) && strstr(caller.dli_fname, "libnvrtc"))
        return CUDA_ERROR_NOT_SUPPORTED;
    return ptx2spv_cuda_refuse("cuGetExportTable, which a static libcudart and NVIDIA's closed libraries need (link "
                               "with '-cudart shared'; in CMake, CUDA_RUNTIME_LIBRARY=Shared),");
}
