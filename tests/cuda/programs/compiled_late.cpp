// Asks NVRTC for machine code, as most of its clients do.
#include "check.cuh"

#include <cuda.h>
#include <nvrtc.h>

int main()
{
    const char *source = "extern \"C\" __global__ void greet() { printf(\"compiled late\\n\"); }";
    const char *option = "--gpu-architecture=sm_89";
    nvrtcProgram program;
    size_t size;
    OK(nvrtcCreateProgram(&program, source, "greet.cu", 0, nullptr, nullptr));
    OK(nvrtcCompileProgram(program, 1, &option));
    OK(nvrtcGetCUBINSize(program, &size));
    std::vector<char> image(size);
    OK(nvrtcGetCUBIN(program, image.data()));

    CUcontext context;
    CUmodule module;
    CUfunction function;
    OK(cuInit(0));
    OK(cuCtxCreate(&context, nullptr, 0, 0));
    OK(cuModuleLoadData(&module, image.data()));
    OK(cuModuleGetFunction(&function, module, "greet"));
    OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
    OK(cuCtxSynchronize());
    return failures;
}
