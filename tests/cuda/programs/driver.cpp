// The driver API.
#include "check.cuh"

#include <cstring>
#include <cuda.h>
#include <thread>

#define HEADER ".version 7.0\n.target sm_75\n.address_size 64\n"

static char caller[] = HEADER ".extern .func (.reg .u32 r) twice(.reg .u32 a);\n"
                              ".visible .global .u32 seed = 21;\n"
                              ".visible .entry store(.param .u64 out) { .reg .u32 %a; .reg .u64 %p;\n"
                              "ld.global.u32 %a, [seed]; call (%a), twice, (%a); ld.param.u64 %p, [out];\n"
                              "st.global.u32 [%p], %a; ret; }\n"
                              ".visible .entry store_nothing() { frobnicate; }\n";
static char callee[] = HEADER ".visible .func (.reg .u32 r) twice(.reg .u32 a) { add.u32 r, a, a; ret; }";

static std::vector<char> link_both()
{
    CUlinkState link;
    char *image;
    size_t size;
    OK(cuLinkCreate(0, nullptr, nullptr, &link));
    OK(cuLinkAddData(link, CU_JIT_INPUT_PTX, caller, sizeof caller, "caller.ptx", 0, nullptr, nullptr));
    OK(cuLinkAddData(link, CU_JIT_INPUT_PTX, callee, sizeof callee, "callee.ptx", 0, nullptr, nullptr));
    OK(cuLinkComplete(link, (void **)&image, &size));
    std::vector<char> copy(image, image + size);
    OK(cuLinkDestroy(link));
    return copy;
}

static unsigned run(CUfunction function)
{
    CUdeviceptr out;
    size_t size = sizeof out;
    unsigned result = 0;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &out, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
    OK(cuMemAlloc(&out, sizeof result));
    OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
    OK(cuMemcpyDtoH(&result, out, sizeof result));
    OK(cuMemFree(out));
    return result;
}

static void test_modules()
{
    CUmodule module;
    CUfunction function;
    CUdeviceptr seed;
    OK(cuModuleLoadData(&module, link_both().data()));
    EXPECT(CUDA_ERROR_NOT_FOUND, cuModuleGetFunction(&function, module, "sto"));
    EXPECT(CUDA_ERROR_NOT_FOUND, cuModuleGetGlobal(&seed, nullptr, module, "see"));
    OK(cuModuleGetFunction(&function, module, "store_nothing"));
    CHECK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr) != CUDA_SUCCESS);
    OK(cuModuleGetFunction(&function, module, "store"));
    OK(cuModuleGetGlobal(&seed, nullptr, module, "seed"));
    OK(cuMemsetD16(seed, 3, 2));
    CHECK(run(function) == 0x60006);
    OK(cuModuleUnload(module));
    EXPECT(CUDA_ERROR_INVALID_HANDLE, cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));

    char log[200];
    CUjit_option names[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)sizeof log};
    EXPECT(CUDA_ERROR_INVALID_PTX, cuModuleLoadDataEx(&module, HEADER "nonsense", 2, names, values));
    CHECK(std::strstr(log, ":4:1: error"));
    EXPECT(CUDA_ERROR_NO_BINARY_FOR_GPU, cuModuleLoadData(&module, "\177ELF"));
    EXPECT(CUDA_ERROR_FILE_NOT_FOUND, cuModuleLoad(&module, "absent.ptx"));
}

// Each context has its own copy of a library's variables, and takes it along when it goes.
static void test_contexts(CUcontext first)
{
    CUlibrary library;
    CUkernel kernel;
    CUcontext second, current;
    CUdeviceptr seed, memory;
    OK(cuLibraryLoadData(&library, link_both().data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
    OK(cuLibraryGetKernel(&kernel, library, "store"));
    OK(cuCtxCreate(&second, nullptr, 0, 0));
    OK(cuLibraryGetGlobal(&seed, nullptr, library, "seed"));
    OK(cuMemsetD32(seed, 50, 1));
    OK(cuMemAlloc(&memory, 1));
    CHECK(run((CUfunction)kernel) == 100);
    std::thread([] { EXPECT(CUDA_ERROR_INVALID_CONTEXT, cuCtxSynchronize()); }).join();
    OK(cuCtxDestroy(second));
    OK(cuCtxGetCurrent(&current));
    EXPECT(CUDA_ERROR_INVALID_VALUE, cuMemFree(memory));
    EXPECT(CUDA_ERROR_INVALID_CONTEXT, cuCtxSetCurrent(second));
    CHECK(current == first && run((CUfunction)kernel) == 42);
    OK(cuLibraryUnload(library));
}

// The context that launched hears of the failure even if another has waited first.
static void test_failure_among_contexts(CUcontext idle)
{
    CUcontext failing;
    CUmodule module;
    CUfunction function;
    OK(cuCtxCreate(&failing, nullptr, 0, 0));
    OK(cuModuleLoadData(&module, HEADER ".entry stop() { trap; }"));
    OK(cuModuleGetFunction(&function, module, "stop"));
    OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
    OK(cuCtxPushCurrent(idle));
    bool was_called = false;
    OK(cuLaunchHostFunc(
        nullptr, [](void *flag) { *(bool *)flag = true; }, &was_called));
    cuCtxSynchronize();
    CHECK(was_called);
    OK(cuCtxPopCurrent(nullptr));
    EXPECT(CUDA_ERROR_LAUNCH_FAILED, cuCtxSynchronize());
    OK(cuCtxDestroy(failing));
}

// A context that is used again after a reset keeps its heap when another goes.
static void test_use_after_reset()
{
    CUcontext other;
    unsigned flags;
    int is_active;
    OK(cuDevicePrimaryCtxReset(0));
    OK(cuDevicePrimaryCtxGetState(0, &flags, &is_active));
    CHECK(!is_active);
    OK(cuCtxSetLimit(CU_LIMIT_MALLOC_HEAP_SIZE, 1024));
    OK(cuCtxCreate(&other, nullptr, 0, 0));
    OK(cuCtxDestroy(other));
    CUmodule module;
    CUfunction function;
    OK(cuModuleLoadData(&module, HEADER ".extern .func (.reg .u64 r) malloc(.reg .u64 size);\n"
                                        ".entry gets_none(.param .u64 out) { .reg .u64 %p; .reg .u32 %a;\n"
                                        "call (%p), malloc, (4096); set.eq.u32.u64 %a, %p, 0;\n"
                                        "ld.param.u64 %p, [out]; st.global.u32 [%p], %a; }"));
    OK(cuModuleGetFunction(&function, module, "gets_none"));
    CHECK(run(function) == UINT32_MAX);
}

static void *look_up(const char *name, int version)
{
    void *function;
    OK(cuGetProcAddress(name, &function, version, 0, nullptr));
    return function;
}

int main()
{
    int count;
    const char *name;
    CUcontext context;
    EXPECT(CUDA_ERROR_NOT_INITIALIZED, cuDeviceGetCount(&count));
    CHECK(look_up("cuMemAlloc", 13000) == (void *)cuMemAlloc && look_up("cuCtxCreate", 13000) == (void *)cuCtxCreate);
    CHECK(look_up("cuCtxSynchronize", 12000) == (void *)cuCtxSynchronize && !look_up("malloc", 13000));
    OK(cuGetErrorName(CUDA_ERROR_NOT_READY, &name));
    CHECK(!std::strcmp(name, "CUDA_ERROR_NOT_READY"));
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
    test_modules();
    test_contexts(context);
    test_use_after_reset();
    OK(cuDevicePrimaryCtxReset(0));
    test_failure_among_contexts(context);
    OK(cuDevicePrimaryCtxRelease(0));
    return failures;
}
