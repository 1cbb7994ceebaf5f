/* Libraries and their kernels. */
#include "cuda/driver/memory.h"
#include "cuda/driver/module.h"

#include <stdlib.h>

enum {
    LINKED_WRAPPER_VERSION = 2
};

static size_t kernel_count(CUlibrary library)
{
    return ptx2spv_program_kernel_count(library->program);
}

static void release_library(void *self)
{
    CUlibrary library = self;
    while (library->modules.count)
        destroy_object(library->modules.items[0]);
    for (size_t i = 0; i < kernel_count(library); i++) {
        if (library->kernels[i])
            destroy_object(library->kernels[i]);
    }
    ptx2spv_program_destroy(library->program);
    free(library->kernels);
    free(library->modules.items);
}

CUlibrary create_library(ptx2spv_program *program)
{
    CUlibrary library = create_object(sizeof *library, KIND_LIBRARY, NULL, release_library);
    library->program = program;
    library->kernels = ptx2spv_cuda_new(kernel_count(library), sizeof *library->kernels);
    return library;
}

static CUresult load(CUlibrary *library, const char *path, const void *image, jit_options options)
{
    ptx2spv_program *program;
    TRY(GIVE(library, NULL));
    TRY(path ? read_image_file(path, options, &program) : read_image("<library>", image, 0, options, &program));
    return GIVE(library, create_library(program));
}

EXPORT CUresult cuLibraryLoadData(CUlibrary *library, const void *image, const CUjit_option *names, void **values,
                                  unsigned option_count, const CUlibraryOption *hints, void **hint_values,
                                  unsigned hint_count)
{
    (void)hints, (void)hint_values, (void)hint_count;
    return STARTED(load(library, NULL, image, (jit_options){option_count, names, values}));
}

EXPORT CUresult cuLibraryLoadFromFile(CUlibrary *library, const char *path, const CUjit_option *names, void **values,
                                      unsigned option_count, const CUlibraryOption *hints, void **hint_values,
                                      unsigned hint_count)
{
    (void)hints, (void)hint_values, (void)hint_count;
    return STARTED(load(library, path, NULL, (jit_options){option_count, names, values}));
}

CUresult ptx2spv_cuda_load_embedded(CUlibrary *library, const fatbin_wrapper *wrapper, const char *name)
{
    const void *alone[] = {wrapper->fatbin, NULL};
    const void *const *fatbin = wrapper->version == LINKED_WRAPPER_VERSION ? wrapper->relocatable_fatbins : alone;
    ptx2spv_program *program;
    TRY(create_program(&program));
    CUresult result = CUDA_SUCCESS;
    for (; *fatbin && !result; fatbin++)
        result = add_image(program, name, *fatbin, ptx2spv_fatbin_size(*fatbin), (jit_options){0});
    if (result)
        ptx2spv_program_destroy(program);
    return THEN(result, GIVE(library, create_library(program)));
}

/* Programs unload libraries as they exit. By then the Vulkan driver's own destructors may have run, so nothing is
 * freed. */
EXPORT CUresult cuLibraryUnload(CUlibrary library)
{
    return STARTED(WITH(library, LIBRARY, is_exiting() ? CUDA_SUCCESS : LOCKED(destroy_object(library))));
}

static CUkernel kernel_at(CUlibrary library, size_t index)
{
    if (!library->kernels[index]) {
        library->kernels[index] = create_object(sizeof(struct CUkern_st), KIND_KERNEL, NULL, NULL);
        library->kernels[index]->library = library;
        library->kernels[index]->index = index;
    }
    return library->kernels[index];
}

EXPORT CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name)
{
    size_t index;
    return STARTED(
        WITH(library, LIBRARY,
             THEN(find_kernel_number(library, name, &index), LOCKED(GIVE(kernel, kernel_at(library, index))))));
}

EXPORT CUresult cuLibraryGetKernelCount(unsigned *count, CUlibrary library)
{
    return STARTED(WITH(library, LIBRARY, GIVE(count, (unsigned)kernel_count(library))));
}

static CUresult list_kernels(CUkernel *kernels, size_t capacity, CUlibrary library)
{
    for (size_t i = 0; kernels && i < capacity && i < kernel_count(library); i++)
        kernels[i] = kernel_at(library, i);
    return kernels ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

EXPORT CUresult cuLibraryEnumerateKernels(CUkernel *kernels, unsigned capacity, CUlibrary library)
{
    return STARTED(WITH(library, LIBRARY, LOCKED(list_kernels(kernels, capacity, library))));
}

EXPORT CUresult cuLibraryGetModule(CUmodule *module, CUlibrary library)
{
    return IN_CONTEXT(WITH(library, LIBRARY, LOCKED(module_in(library, current_context(), module))));
}

EXPORT CUresult cuLibraryGetGlobal(CUdeviceptr *address, size_t *size, CUlibrary library, const char *name)
{
    CUmodule module = NULL;
    return LOGGED(THEN(cuLibraryGetModule(&module, library), find_variable(module, name, address, size)));
}

static CUresult find_managed(CUdeviceptr *result, size_t *size, CUlibrary library, const char *name)
{
    CUdeviceptr address = 0;
    TRY(need_managed_memory(current_context()->device));
    TRY(cuLibraryGetGlobal(&address, size, library, name));
    located_memory memory = locate(address, CU_MEMORYTYPE_DEVICE);
    GIVE_IF_ASKED(result, address);
    return is_managed(&memory) ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

EXPORT CUresult cuLibraryGetManaged(CUdeviceptr *address, size_t *size, CUlibrary library, const char *name)
{
    return IN_CONTEXT(find_managed(address, size, library, name));
}

EXPORT CUresult cuKernelGetLibrary(CUlibrary *library, CUkernel kernel)
{
    return STARTED(WITH(kernel, KERNEL, GIVE(library, kernel->library)));
}

EXPORT CUresult cuKernelGetName(const char **name, CUkernel kernel)
{
    return STARTED(
        WITH(kernel, KERNEL, GIVE(name, ptx2spv_program_kernel_name(kernel->library->program, kernel->index))));
}

EXPORT CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel)
{
    return IN_CONTEXT(
        WITH(kernel, KERNEL, THEN(GIVE(function, (CUfunction)kernel), find_function(function, current_context()))));
}
