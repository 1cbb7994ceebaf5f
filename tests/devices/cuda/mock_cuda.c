/* A libcuda.so.1 for testing the harness's CUDA side where there is no GPU. It runs kernels on the interpreter. It is
 * compiled against the toolkit's own header, so it has the real driver's symbols, prototypes and constants. */
#include <ptx2spv/runtime.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

enum {
    MAX_PARAMETERS = 64,
    DEFAULT_DYNAMIC_SHARED_BYTES = 48 * 1024
};

struct CUfunc_st {
    ptx2spv_kernel *kernel;
    const ptx2spv_program *program;
    size_t index;
    unsigned max_dynamic_shared_bytes;
};

/* It keeps one function: the latest that was asked for. */
struct CUmod_st {
    ptx2spv_program *program;
    ptx2spv_module *module;
    struct CUfunc_st function;
};

/* The linked image is the link's own address. */
struct CUlinkState_st {
    ptx2spv_program *program;
};

static struct CUctx_st {
    ptx2spv_context *context;
    ptx2spv_device *device;
    struct CUlinkState_st link;
} primary;

static CUcontext current;

static CUresult result_of(ptx2spv_status status, CUresult failure)
{
    return status == PTX2SPV_OK ? CUDA_SUCCESS : failure;
}

static void print_kernel_output(void *user, ptx2spv_message_kind kind, const char *text, size_t size)
{
    if (kind == PTX2SPV_MESSAGE_KERNEL_OUTPUT)
        fwrite(text, 1, size, user);
}

CUresult cuInit(unsigned Flags)
{
    return Flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **pStr)
{
    *pStr = error == CUDA_ERROR_INVALID_PTX ? "CUDA_ERROR_INVALID_PTX" : NULL;
    return *pStr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = ordinal;
    return ordinal ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    snprintf(name, (size_t)len, "mock device %d", dev);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    *pctx = &primary;
    primary.context = ptx2spv_context_create();
    ptx2spv_context_set_message_handler(primary.context, print_kernel_output, stdout);
    return result_of(ptx2spv_device_open(primary.context, PTX2SPV_BACKEND_INTERPRETER, (size_t)dev, &primary.device),
                     CUDA_ERROR_INVALID_DEVICE);
}

CUresult cuDevicePrimaryCtxReset(CUdevice dev)
{
    ptx2spv_device_destroy(primary.device);
    ptx2spv_context_destroy(primary.context);
    primary = (struct CUctx_st){0};
    current = NULL;
    return dev ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev)
{
    return cuDevicePrimaryCtxReset(dev);
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
    current = ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    return result_of(ptx2spv_wait(current->device), CUDA_ERROR_LAUNCH_FAILED);
}

/* Returns whether the options are those of an error log, and writes the latest error there. */
static int write_log(unsigned count, const CUjit_option *options, void *const *values, ptx2spv_status status)
{
    if (count != 2 || options[0] != CU_JIT_ERROR_LOG_BUFFER || options[1] != CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
        return count == 0;
    snprintf(values[0], (size_t)values[1], "%s", status == PTX2SPV_OK ? "" : ptx2spv_context_error(current->context));
    return 1;
}

CUresult cuLinkCreate(unsigned numOptions, CUjit_option *options, void **optionValues, CUlinkState *stateOut)
{
    *stateOut = &current->link;
    if (!write_log(numOptions, options, optionValues, PTX2SPV_OK))
        return CUDA_ERROR_INVALID_VALUE;
    return result_of(ptx2spv_program_create(current->context, &current->link.program), CUDA_ERROR_OUT_OF_MEMORY);
}

CUresult cuLinkAddData(CUlinkState state, CUjitInputType type, void *data, size_t size, const char *name,
                       unsigned numOptions, CUjit_option *options, void **optionValues)
{
    const char *text = data;
    if (type != CU_JIT_INPUT_PTX || text[size - 1] || !write_log(numOptions, options, optionValues, PTX2SPV_OK))
        return CUDA_ERROR_INVALID_VALUE;
    return result_of(ptx2spv_program_add(state->program, name, text, size - 1), CUDA_ERROR_INVALID_PTX);
}

CUresult cuLinkComplete(CUlinkState state, void **cubinOut, size_t *sizeOut)
{
    *cubinOut = state;
    *sizeOut = sizeof *state;
    return CUDA_SUCCESS;
}

CUresult cuLinkDestroy(CUlinkState state)
{
    ptx2spv_program_destroy(state->program);
    state->program = NULL;
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule hmod)
{
    ptx2spv_module_destroy(hmod->module);
    ptx2spv_program_destroy(hmod->program);
    free(hmod);
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned numOptions, CUjit_option *options,
                            void **optionValues)
{
    CUmodule loaded = calloc(1, sizeof *loaded);
    ptx2spv_status status = PTX2SPV_OK;
    if (image != &current->link) {
        ptx2spv_program_create(current->context, &current->link.program);
        status = ptx2spv_program_add(current->link.program, "module", image, strlen(image));
    }
    loaded->program = current->link.program;
    current->link.program = NULL;
    if (status == PTX2SPV_OK)
        status = ptx2spv_module_load(current->device, loaded->program, NULL, &loaded->module);
    if (!write_log(numOptions, options, optionValues, status) || status != PTX2SPV_OK) {
        cuModuleUnload(loaded);
        return status == PTX2SPV_OK ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_INVALID_PTX;
    }
    *module = loaded;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    *hfunc = &hmod->function;
    for (size_t i = 0; i < ptx2spv_program_kernel_count(hmod->program); i++) {
        hmod->function = (struct CUfunc_st){NULL, hmod->program, i, DEFAULT_DYNAMIC_SHARED_BYTES};
        if (strcmp(ptx2spv_program_kernel_name(hmod->program, i), name) == 0)
            return result_of(ptx2spv_module_find_kernel(hmod->module, name, &hmod->function.kernel),
                             CUDA_ERROR_NOT_FOUND);
    }
    return CUDA_ERROR_NOT_FOUND;
}

CUresult cuModuleGetGlobal(CUdeviceptr *dptr, size_t *bytes, CUmodule hmod, const char *name)
{
    ptx2spv_address address = 0;
    ptx2spv_status status = ptx2spv_module_find_variable(hmod->module, name, &address, bytes);
    *dptr = address;
    return result_of(status, CUDA_ERROR_NOT_FOUND);
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value)
{
    hfunc->max_dynamic_shared_bytes = (unsigned)value;
    return attrib == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ, unsigned blockDimX,
                        unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes, CUstream hStream,
                        void **kernelParams, void **extra)
{
    ptx2spv_shape shape = {{gridDimX, gridDimY, gridDimZ}, {blockDimX, blockDimY, blockDimZ}, sharedMemBytes};
    ptx2spv_argument arguments[MAX_PARAMETERS];
    size_t count = ptx2spv_program_parameter_count(f->program, f->index);
    if (hStream || extra || count > MAX_PARAMETERS || sharedMemBytes > f->max_dynamic_shared_bytes)
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < count; i++)
        arguments[i] = (ptx2spv_argument){kernelParams[i], ptx2spv_program_parameter_size(f->program, f->index, i)};
    return result_of(ptx2spv_launch(f->kernel, &shape, arguments, count), CUDA_ERROR_INVALID_VALUE);
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize)
{
    ptx2spv_address address = 0;
    ptx2spv_status status = ptx2spv_allocate(current->device, bytesize, &address);
    *dptr = address;
    return bytesize ? result_of(status, CUDA_ERROR_OUT_OF_MEMORY) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemFree(CUdeviceptr dptr)
{
    return result_of(ptx2spv_free(current->device, dptr), CUDA_ERROR_INVALID_VALUE);
}

CUresult cuMemcpyHtoD(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount)
{
    return result_of(ptx2spv_copy_to_device(current->device, dstDevice, srcHost, ByteCount), CUDA_ERROR_INVALID_VALUE);
}

CUresult cuMemcpyDtoH(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount)
{
    return result_of(ptx2spv_copy_to_host(current->device, dstHost, srcDevice, ByteCount), CUDA_ERROR_INVALID_VALUE);
}
