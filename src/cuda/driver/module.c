/* Modules, and finding the functions and variables in them. */
#include "cuda/driver/module.h"

#include "cuda/driver/memory.h"

#include <stdlib.h>
#include <string.h>

static size_t function_count(CUmodule module)
{
    return ptx2spv_program_kernel_count(module->library->program);
}

static void release_module(void *self)
{
    CUmodule module = self;
    CUlibrary library = module->library;
    ptx2spv_module_destroy(module->backing);
    lock_objects();
    for (size_t i = 0; i < function_count(module); i++) {
        if (module->functions[i])
            destroy_object(module->functions[i]);
    }
    free(module->functions);
    size_t position = 0;
    while (library->modules.items[position] != module)
        position++;
    library->modules.items[position] = library->modules.items[--library->modules.count];
    if (!library->modules.count && library->managed) {
        destroy_object(library->managed);
        library->managed = NULL;
    }
    if (module->owns_library)
        destroy_object(library);
    unlock_objects();
}

CUresult set_stack_bytes(CUcontext context, size_t bytes)
{
    ptx2spv_options *options = NULL;
    ptx2spv_status status = create_options(bytes, &options);
    lock_objects();
    for (object *item = LIST_FIRST(&context->objects); item && !status; item = LIST_NEXT(item, in_context)) {
        if (item->kind == KIND_MODULE)
            status = ptx2spv_module_set_options(((CUmodule)item)->backing, options);
    }
    unlock_objects();
    ptx2spv_options_destroy(options);
    return result_of(context, status);
}

/* In CUDA a __managed__ variable is one for all the contexts that load its library. */
static CUresult place_managed(CUlibrary library, CUcontext context, ptx2spv_module *backing)
{
    size_t size = 0;
    bool is_first = !library->managed;
    TRY(result_of(context, ptx2spv_module_managed_size(backing, &size)));
    if (!size || (is_first && !context->device->is_unified))
        return CUDA_SUCCESS;
    TRY(need_managed_memory(context->device));
    if (is_first)
        TRY(allocate_for_variables(context, size, &library->managed));
    CUresult result = result_of(context, ptx2spv_module_place_managed(backing, library->managed->host, is_first));
    if (result && is_first) {
        destroy_object(library->managed);
        library->managed = NULL;
    }
    return result;
}

CUresult module_in(CUlibrary library, CUcontext context, CUmodule *result)
{
    for (size_t i = 0; i < library->modules.count; i++) {
        if (library->modules.items[i]->base.context == context)
            return GIVE(result, library->modules.items[i]);
    }
    ptx2spv_options *options = NULL;
    ptx2spv_module *backing = NULL;
    ptx2spv_status status = create_options(context->limits[CU_LIMIT_STACK_SIZE], &options);
    if (!status)
        status = ptx2spv_module_load(device_of(context), library->program, options, &backing);
    ptx2spv_options_destroy(options);
    CUresult loaded = THEN(result_of(context, status), place_managed(library, context, backing));
    if (loaded) {
        ptx2spv_module_destroy(backing);
        return loaded;
    }
    CUmodule module = create_object(sizeof *module, KIND_MODULE, context, release_module);
    module->library = library;
    module->backing = backing;
    module->functions = ptx2spv_cuda_new(function_count(module), sizeof *module->functions);
    vector_push(&library->modules, module);
    return GIVE(result, module);
}

static void release_function(void *self)
{
    free(((CUfunction)self)->parameters);
}

/* Use this only for attributes that need no translation, since those cannot fail. */
static uint64_t kernel_attribute(ptx2spv_kernel *kernel, ptx2spv_attribute attribute)
{
    uint64_t value = 0;
    ptx2spv_kernel_get(kernel, attribute, &value);
    return value;
}

CUresult function_at(CUmodule module, size_t index, CUfunction *result)
{
    if (module->functions[index])
        return GIVE(result, module->functions[index]);
    ptx2spv_kernel *kernel;
    TRY(result_of(module->base.context, ptx2spv_module_get_kernel(module->backing, index, &kernel)));
    CUfunction function = module->functions[index] =
        create_object(sizeof *function, KIND_FUNCTION, NULL, release_function);
    function->module = module;
    function->backing = kernel;
    function->preferred_carveout = -1;
    function->max_block_threads = (uint32_t)kernel_attribute(kernel, PTX2SPV_ATTRIBUTE_MAX_BLOCK_THREADS);
    function->parameter_bytes = kernel_attribute(kernel, PTX2SPV_ATTRIBUTE_PARAMETER_BYTES);
    function->parameter_count = kernel_attribute(kernel, PTX2SPV_ATTRIBUTE_PARAMETER_COUNT);
    function->parameters = ptx2spv_cuda_new(function->parameter_count, sizeof *function->parameters);
    for (size_t i = 0; i < function->parameter_count; i++) {
        function->parameters[i] = (parameter){(uint32_t)ptx2spv_kernel_parameter_offset(kernel, i),
                                              (uint32_t)ptx2spv_kernel_parameter_size(kernel, i)};
    }
    return GIVE(result, function);
}

static CUresult resolve_function(CUfunction *handle, CUcontext context)
{
    if (!is_live(*handle, KIND_KERNEL))
        return WITH(*handle, FUNCTION, CUDA_SUCCESS);
    CUkernel kernel = (CUkernel)*handle;
    CUmodule module;
    TRY(context_status(context));
    TRY(module_in(kernel->library, context, &module));
    return function_at(module, kernel->index, handle);
}

CUresult find_function(CUfunction *handle, CUcontext context)
{
    return LOCKED(resolve_function(handle, context));
}

CUresult find_kernel_number(CUlibrary library, const char *name, size_t *index)
{
    for (*index = 0; name && *index < ptx2spv_program_kernel_count(library->program); ++*index) {
        if (!strcmp(ptx2spv_program_kernel_name(library->program, *index), name))
            return CUDA_SUCCESS;
    }
    return name ? CUDA_ERROR_NOT_FOUND : CUDA_ERROR_INVALID_VALUE;
}

CUresult find_variable(CUmodule module, const char *name, CUdeviceptr *result, size_t *size)
{
    ptx2spv_address address;
    if (!name)
        return CUDA_ERROR_INVALID_VALUE;
    ptx2spv_status status = ptx2spv_module_find_variable(module->backing, name, &address, size);
    TRY(status == PTX2SPV_ERROR_INPUT ? CUDA_ERROR_NOT_FOUND : result_of(module->base.context, status));
    GIVE_IF_ASKED(result, address);
    return CUDA_SUCCESS;
}

static CUresult load(CUmodule *module, const char *path, const void *image, jit_options options)
{
    ptx2spv_program *program;
    TRY(GIVE(module, NULL));
    TRY(path ? read_image_file(path, options, &program) : read_image("<module>", image, 0, options, &program));
    CUlibrary library = create_library(program);
    CUresult result = LOCKED(module_in(library, current_context(), module));
    if (*module)
        (*module)->owns_library = true;
    else
        destroy_object(library);
    return result;
}

EXPORT CUresult cuModuleLoad(CUmodule *module, const char *path)
{
    return IN_CONTEXT(load(module, path, NULL, (jit_options){0}));
}

EXPORT CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    return IN_CONTEXT(load(module, NULL, image, (jit_options){0}));
}
ALIAS(cuModuleLoadFatBinary, cuModuleLoadData);

EXPORT CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned option_count,
                                   const CUjit_option *names, void **values)
{
    return IN_CONTEXT(load(module, NULL, image, (jit_options){option_count, names, values}));
}

EXPORT CUresult cuModuleUnload(CUmodule module)
{
    return STARTED(WITH(module, MODULE, is_exiting() ? CUDA_SUCCESS : destroy_object(module)));
}

EXPORT CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode *mode)
{
    return STARTED(GIVE(mode, CU_MODULE_LAZY_LOADING));
}

EXPORT CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    size_t index;
    return STARTED(
        WITH(module, MODULE,
             THEN(find_kernel_number(module->library, name, &index), LOCKED(function_at(module, index, function)))));
}

EXPORT CUresult cuModuleGetFunctionCount(unsigned *count, CUmodule module)
{
    return STARTED(WITH(module, MODULE, GIVE(count, (unsigned)function_count(module))));
}

static CUresult list_functions(CUfunction *functions, size_t capacity, CUmodule module)
{
    for (size_t i = 0; functions && i < capacity && i < function_count(module); i++)
        TRY(function_at(module, i, &functions[i]));
    return functions ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

EXPORT CUresult cuModuleEnumerateFunctions(CUfunction *functions, unsigned capacity, CUmodule module)
{
    return STARTED(WITH(module, MODULE, LOCKED(list_functions(functions, capacity, module))));
}

EXPORT CUresult cuModuleGetGlobal_v2(CUdeviceptr *address, size_t *size, CUmodule module, const char *name)
{
    return STARTED(WITH(module, MODULE, find_variable(module, name, address, size)));
}
