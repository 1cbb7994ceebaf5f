/* Runs tests on NVIDIA's driver, which compiles the same PTX itself. The declarations follow the CUDA Driver API
 * manual, so that building needs no toolkit. */
#include "capture.h"
#include "executor.h"

#include <dlfcn.h>
#include <string.h>

enum {
    CU_JIT_ERROR_LOG_BUFFER = 5,
    CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6,
    CU_JIT_INPUT_PTX = 1,
    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
    LOG_CAPACITY = 2048,
    NAME_CAPACITY = 256
};

/* Every call returns 0 or an error. Contexts, modules and the like are opaque pointers. */
#define CUDA_CALLS(CALL)                                                                                           \
    CALL(cuInit, (unsigned flags))                                                                                 \
    CALL(cuGetErrorName, (int error, const char **name))                                                           \
    CALL(cuDeviceGet, (int *device, int ordinal))                                                                  \
    CALL(cuDeviceGetName, (char *name, int capacity, int device))                                                  \
    CALL(cuDevicePrimaryCtxRetain, (void **context, int device))                                                   \
    CALL(cuDevicePrimaryCtxRelease_v2, (int device))                                                               \
    CALL(cuDevicePrimaryCtxReset_v2, (int device))                                                                 \
    CALL(cuCtxSetCurrent, (void *context))                                                                         \
    CALL(cuCtxSynchronize, (void))                                                                                 \
    CALL(cuLinkCreate_v2, (unsigned count, int *options, void **values, void **link))                              \
    CALL(cuLinkAddData_v2, (void *link, int kind, const void *data, size_t size, const char *name, unsigned count, \
                            int *options, void **values))                                                          \
    CALL(cuLinkComplete, (void *link, void **image, size_t *size))                                                 \
    CALL(cuLinkDestroy, (void *link))                                                                              \
    CALL(cuModuleLoadDataEx, (void **module, const void *image, unsigned count, int *options, void **values))      \
    CALL(cuModuleUnload, (void *module))                                                                           \
    CALL(cuModuleGetFunction, (void **function, void *module, const char *name))                                   \
    CALL(cuModuleGetGlobal_v2, (uint64_t * address, size_t * size, void *module, const char *name))                \
    CALL(cuFuncSetAttribute, (void *function, int attribute, int value))                                           \
    CALL(cuLaunchKernel,                                                                                           \
         (void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,   \
          unsigned block_z, unsigned shared_bytes, void *stream, const void **arguments, void **extra))            \
    CALL(cuMemAlloc_v2, (uint64_t * address, size_t size))                                                         \
    CALL(cuMemFree_v2, (uint64_t address))                                                                         \
    CALL(cuMemcpyHtoD_v2, (uint64_t to, const void *from, size_t size))                                            \
    CALL(cuMemcpyDtoH_v2, (void *to, uint64_t from, size_t size))

typedef struct cuda_executor {
    executor base;
#define DECLARE(name, parameters) int(*name) parameters;
    CUDA_CALLS(DECLARE)
#undef DECLARE
    int device;
    bool has_faulted;         /* After a kernel's fault, every call fails until the context is reset. */
    ptx2spv_context *library; /* Reads the names of a module's kernels. */
    char log[LOG_CAPACITY];
    char error[LOG_CAPACITY + NAME_CAPACITY];
} cuda_executor;

struct loaded_code {
    arena *memory;
    subject_input input;
    void *link;
    void *module;
    /* What the latest launch looked up, so that a timed launch does no more than a program's would. */
    const test_run *run;
    void *function;
    const void **arguments;
};

static cuda_executor *downcast(executor *self)
{
    return (cuda_executor *)self;
}

static ptx2spv_status checked(cuda_executor *self, const char *call, int result)
{
    if (result == 0)
        return PTX2SPV_OK;
    const char *name = NULL;
    self->cuGetErrorName(result, &name);
    snprintf(self->error, sizeof self->error, "%s: %s (%d)\n%s", call, name ? name : "an error", result, self->log);
    return PTX2SPV_ERROR_DEVICE;
}

#define CUDA(self, name, ...) checked(downcast(self), #name, downcast(self)->name(__VA_ARGS__))

static ptx2spv_status library_checked(cuda_executor *self, ptx2spv_status status)
{
    snprintf(self->error, sizeof self->error, "%s", ptx2spv_context_error(self->library));
    return status;
}

static ptx2spv_status enter_context(executor *self)
{
    void *context;
    TRY(CUDA(self, cuDevicePrimaryCtxRetain, &context, downcast(self)->device));
    return CUDA(self, cuCtxSetCurrent, context);
}

static ptx2spv_status add_to_link(executor *self, void *link, const source_file *ptx)
{
    return CUDA(self, cuLinkAddData_v2, link, CU_JIT_INPUT_PTX, ptx->text, ptx->size + 1, ptx->name, 0, NULL, NULL);
}

static ptx2spv_status load(executor *self, arena *memory, const subject *what, loaded_code **result)
{
    cuda_executor *cuda = downcast(self);
    loaded_code *code = *result = arena_copy(memory, &(loaded_code){memory}, sizeof *code);
    TRY(library_checked(cuda, subject_input_create(cuda->library, what, &code->input)));
    /* The driver keeps these until the link is destroyed, and takes a size in the place of a pointer. */
    int *options =
        arena_copy(memory, (int[]){CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES}, 2 * sizeof(int));
    void **values = arena_copy(memory, (void *[]){cuda->log, (void *)LOG_CAPACITY}, 2 * sizeof(void *));
    cuda->log[0] = '\0';
    if (!what->test->links.count)
        return CUDA(self, cuModuleLoadDataEx, &code->module, what->ptx->file->text, 2, options, values);
    TRY(CUDA(self, cuLinkCreate_v2, 2, options, values, &code->link));
    TRY(add_to_link(self, code->link, what->ptx->file));
    array_for_each (&what->test->links, linked)
        TRY(add_to_link(self, code->link, *linked));
    void *image;
    size_t size;
    TRY(CUDA(self, cuLinkComplete, code->link, &image, &size));
    return CUDA(self, cuModuleLoadDataEx, &code->module, image, 0, NULL, NULL);
}

static void unload(executor *self, loaded_code *code)
{
    cuda_executor *cuda = downcast(self);
    if (code->module)
        cuda->cuModuleUnload(code->module);
    if (code->link)
        cuda->cuLinkDestroy(code->link);
    subject_input_destroy(&code->input);
    if (cuda->has_faulted) {
        cuda->cuDevicePrimaryCtxRelease_v2(cuda->device);
        cuda->cuDevicePrimaryCtxReset_v2(cuda->device);
        cuda->has_faulted = enter_context(self) != PTX2SPV_OK;
    }
}

static ptx2spv_status find_variable(executor *self, loaded_code *code, const test_run *run, const char *name,
                                    ptx2spv_address *address)
{
    (void)run;
    return CUDA(self, cuModuleGetGlobal_v2, address, NULL, code->module, name);
}

static ptx2spv_status look_up_run(executor *self, loaded_code *code, const test_run *run)
{
    size_t kernel;
    TRY(library_checked(downcast(self), ptx2spv_program_find_kernel(code->input.program, run->kernel, &kernel)));
    const char *name = ptx2spv_program_kernel_name(code->input.program, kernel);
    TRY(CUDA(self, cuModuleGetFunction, &code->function, code->module, name));
    if (run->shape.dynamic_shared_bytes)
        TRY(CUDA(self, cuFuncSetAttribute, code->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                 (int)run->shape.dynamic_shared_bytes));
    code->arguments = arena_new_array(code->memory, const void *, run->arguments.count);
    code->run = run;
    return PTX2SPV_OK;
}

static ptx2spv_status launch(executor *self, loaded_code *code, const test_run *run, const ptx2spv_argument *arguments)
{
    if (code->run != run)
        TRY(look_up_run(self, code, run));
    for (uint32_t i = 0; i < run->arguments.count; i++)
        code->arguments[i] = arguments[i].bytes;
    const ptx2spv_shape *shape = &run->shape;
    return CUDA(self, cuLaunchKernel, code->function, shape->grid[0], shape->grid[1], shape->grid[2], shape->block[0],
                shape->block[1], shape->block[2], shape->dynamic_shared_bytes, NULL, code->arguments, NULL);
}

static ptx2spv_status wait_until_idle(executor *self)
{
    cuda_executor *cuda = downcast(self);
    ptx2spv_status status = checked(cuda, "cuCtxSynchronize", cuda->cuCtxSynchronize());
    cuda->has_faulted |= status != PTX2SPV_OK;
    capture_take(&self->printed);
    return status;
}

static ptx2spv_status allocate(executor *self, size_t size, ptx2spv_address *address)
{
    return CUDA(self, cuMemAlloc_v2, address, size);
}

static void release(executor *self, ptx2spv_address address)
{
    downcast(self)->cuMemFree_v2(address);
}

static ptx2spv_status write_memory(executor *self, ptx2spv_address to, const void *from, size_t size)
{
    return CUDA(self, cuMemcpyHtoD_v2, to, from, size);
}

static ptx2spv_status read_memory(executor *self, void *to, ptx2spv_address from, size_t size)
{
    return CUDA(self, cuMemcpyDtoH_v2, to, from, size);
}

static const char *latest_error(executor *self)
{
    return downcast(self)->error;
}

static void close_executor(executor *self)
{
    downcast(self)->cuDevicePrimaryCtxRelease_v2(downcast(self)->device);
    ptx2spv_context_destroy(downcast(self)->library);
}

static const executor_calls calls = {load,    unload,       find_variable, launch,       wait_until_idle, allocate,
                                     release, write_memory, read_memory,   latest_error, close_executor};

static void find_call(arena *memory, void *library, const char *name, void *slot)
{
    void *symbol = library ? dlsym(library, name) : NULL;
    if (!symbol)
        fail_at(memory, NO_LOCATION, "cannot use NVIDIA's driver: %s", dlerror());
    memcpy(slot, &symbol, sizeof symbol);
}

static ptx2spv_status start_driver(executor *self, char *name)
{
    TRY(CUDA(self, cuInit, 0));
    TRY(CUDA(self, cuDeviceGet, &downcast(self)->device, 0));
    TRY(CUDA(self, cuDeviceGetName, name, NAME_CAPACITY, downcast(self)->device));
    return enter_context(self);
}

executor *open_cuda_executor(arena *memory)
{
    cuda_executor *self = arena_new(memory, cuda_executor);
    char *name = arena_allocate(memory, NAME_CAPACITY, 1);
    self->base = (executor){&calls, name, name, .printed.memory = memory};
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
#define FIND(name, parameters) find_call(memory, library, #name, &self->name);
    CUDA_CALLS(FIND)
#undef FIND
    if (start_driver(&self->base, name) != PTX2SPV_OK)
        fail_at(memory, NO_LOCATION, "cannot use NVIDIA's driver: %s", self->error);
    self->library = ptx2spv_context_create();
    return &self->base;
}
