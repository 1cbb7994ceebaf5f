/* A function's attributes. */
#include "cuda/driver/module.h"

enum {
    NOMINAL_REGISTERS = 32
};

CUresult give_kernel_attribute(int *result, CUfunction function, ptx2spv_attribute attribute)
{
    uint64_t value;
    TRY(result_of(function->module->base.context, ptx2spv_kernel_get(function->backing, attribute, &value)));
    return GIVE(result, (int)value);
}

CUresult give_dynamic_limit(int *result, CUfunction function)
{
    int static_bytes;
    if (function->max_dynamic_shared_bytes)
        return GIVE(result, function->max_dynamic_shared_bytes);
    TRY(give_kernel_attribute(&static_bytes, function, PTX2SPV_ATTRIBUTE_STATIC_SHARED_BYTES));
    return GIVE(result, static_bytes < DEFAULT_SHARED_BYTES ? DEFAULT_SHARED_BYTES - static_bytes : 0);
}

static CUresult get_attribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        return give_kernel_attribute(value, function, PTX2SPV_ATTRIBUTE_MAX_FITTING_THREADS);
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
        return give_kernel_attribute(value, function, PTX2SPV_ATTRIBUTE_STATIC_SHARED_BYTES);
    case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES:
        return give_kernel_attribute(value, function, PTX2SPV_ATTRIBUTE_CONSTANT_BYTES);
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES:
        return give_kernel_attribute(value, function, PTX2SPV_ATTRIBUTE_LOCAL_BYTES);
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
        return GIVE(value, NOMINAL_REGISTERS);
    case CU_FUNC_ATTRIBUTE_PTX_VERSION:
        return give_kernel_attribute(value, function, PTX2SPV_ATTRIBUTE_ARCHITECTURE);
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION:
        return GIVE(value, (int)settings()->capability);
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        return give_dynamic_limit(value, function);
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
        return GIVE(value, function->preferred_carveout);
    default:
        return attribute >= 0 && attribute <= CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE
                   ? GIVE(value, 0)
                   : CUDA_ERROR_INVALID_VALUE;
    }
}

static CUresult set_attribute(CUfunction function, CUfunction_attribute attribute, int value)
{
    if (attribute > CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)
        return ptx2spv_cuda_refuse("a cluster of blocks");
    if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)
        function->preferred_carveout = value;
    else if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value >= 0 && value <= MAX_SHARED_BYTES)
        function->max_dynamic_shared_bytes = value;
    else
        return CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
    return ON_FUNCTION(function, get_attribute(value, attribute, function));
}

EXPORT CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value)
{
    return ON_FUNCTION(function, set_attribute(function, attribute, value));
}

EXPORT CUresult cuKernelGetAttribute(int *value, CUfunction_attribute attribute, CUkernel kernel, CUdevice device)
{
    CUfunction function = (CUfunction)kernel;
    return ON_DEVICE(device,
                     THEN(find_function(&function, context_on(device)), get_attribute(value, attribute, function)));
}

EXPORT CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel, CUdevice device)
{
    CUfunction function = (CUfunction)kernel;
    return ON_DEVICE(device,
                     THEN(find_function(&function, context_on(device)), set_attribute(function, attribute, value)));
}

EXPORT CUresult cuFuncGetName(const char **name, CUfunction function)
{
    return ON_FUNCTION(function, GIVE(name, ptx2spv_kernel_name(function->backing)));
}

EXPORT CUresult cuFuncGetModule(CUmodule *module, CUfunction function)
{
    return ON_FUNCTION(function, GIVE(module, function->module));
}

static CUresult give_parameter(CUfunction function, size_t index, size_t *offset, size_t *size)
{
    if (index >= function->parameter_count)
        return CUDA_ERROR_INVALID_VALUE;
    GIVE_IF_ASKED(size, function->parameters[index].size);
    return GIVE(offset, function->parameters[index].offset);
}

EXPORT CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size)
{
    return ON_FUNCTION(function, give_parameter(function, index, offset, size));
}

EXPORT CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t *offset, size_t *size)
{
    return LOGGED(cuFuncGetParamInfo((CUfunction)kernel, index, offset, size));
}
