/* A program for settings.sh, which prints what the settings did:
 *
 *     settings [FILE [HEAP_BYTES]]
 *
 * It runs the kernel `k` of the PTX file on one warp, after asking for that heap, and prints the word that it wrote. */
#include "cuda/driver_calls.h"
#include "tests/container/fatbins.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

CUresult cuModuleLoad(CUmodule *module, const char *path);
CUresult cuModuleLoadData(CUmodule *module, const void *image);
CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name);
CUresult cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t size);
CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device);

#define KERNEL_FOR(target) ".version 7.8\n.target " target "\n.address_size 64\n.entry k() { ret; }"

static CUresult print_capability(void)
{
    static fatbin code;
    add_entry(&code, 1, 75, PLAIN, KERNEL_FOR("sm_75"));
    add_entry(&code, 1, 86, PLAIN, KERNEL_FOR("sm_86"));
    add_entry(&code, 1, 90, PLAIN, KERNEL_FOR("sm_90"));
    int major;
    int minor;
    int target;
    CUmodule module;
    CUfunction function;
    TRY(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0));
    TRY(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0));
    TRY(cuModuleLoadData(&module, code.bytes));
    TRY(cuModuleGetFunction(&function, module, "k"));
    TRY(cuFuncGetAttribute(&target, CU_FUNC_ATTRIBUTE_PTX_VERSION, function));
    printf("capability %d.%d takes sm_%d\n", major, minor, target);
    return CUDA_SUCCESS;
}

/* Another context then asks for a tiny heap, which must not shrink this one's. */
static CUresult ask_for_heap(CUcontext own, size_t bytes)
{
    CUcontext other;
    TRY(cuCtxSetLimit(CU_LIMIT_MALLOC_HEAP_SIZE, bytes));
    TRY(cuCtxCreate_v2(&other, 0, 0));
    TRY(cuCtxSetLimit(CU_LIMIT_MALLOC_HEAP_SIZE, 1));
    return cuCtxSetCurrent(own);
}

static CUresult print_result(const char *path)
{
    CUmodule module;
    CUfunction function;
    CUdeviceptr out;
    uint32_t word;
    CUlaunchConfig shape = {1, 1, 1, 32, 1, 1};
    TRY(cuModuleLoad(&module, path));
    TRY(cuModuleGetFunction(&function, module, "k"));
    TRY(cuMemAlloc_v2(&out, sizeof word));
    TRY(cuLaunchKernelEx(&shape, function, (void *[]){&out}, NULL));
    TRY(cuMemcpyDtoH_v2(&word, out, sizeof word));
    printf("result %u\n", word);
    return CUDA_SUCCESS;
}

/* With RESET in the environment, it shows that the settings outlast a reset of the device, and with DIRECTORY a
 * move to that directory. */
static CUresult run(int argc, char **argv)
{
    CUcontext context;
    TRY(cuInit(0));
    const char *directory = getenv("DIRECTORY");
    if (directory && chdir(directory) != 0)
        return CUDA_ERROR_FILE_NOT_FOUND;
    TRY(cuDevicePrimaryCtxRetain(&context, 0));
    if (getenv("RESET"))
        TRY(cuDevicePrimaryCtxReset_v2(0));
    TRY(cuCtxSetCurrent(context));
    if (argc > 2)
        TRY(ask_for_heap(context, strtoul(argv[2], NULL, 10)));
    return argc > 1 ? print_result(argv[1]) : print_capability();
}

int main(int argc, char **argv)
{
    return run(argc, argv) ? EXIT_FAILURE : EXIT_SUCCESS;
}
