/* Loaded code, in CUDA's terms. A CUlibrary is PTX that has been read, and has CUkernels. A CUmodule is one library
 * loaded into one context, and has CUfunctions. A kernel and its function have the same index. */
#ifndef CUDA_DRIVER_MODULE_H
#define CUDA_DRIVER_MODULE_H

#include "cuda/driver/driver.h"

struct CUlib_st {
    object base;
    ptx2spv_program *program;
    CUkernel *kernels; /* NULL until each is asked for. */
    VECTOR(CUmodule) modules;
    struct allocation *managed; /* The __managed__ variables of all its modules, or NULL. */
};

struct CUkern_st {
    object base;
    CUlibrary library;
    size_t index;
};

struct CUmod_st {
    object base;
    CUlibrary library;
    bool owns_library; /* The program loaded a module, and never saw the library. */
    ptx2spv_module *backing;
    CUfunction *functions; /* NULL until each is asked for. */
};

typedef struct parameter {
    uint32_t offset;
    uint32_t size;
} parameter;

struct CUfunc_st {
    object base;
    CUmodule module;
    ptx2spv_kernel *backing;
    parameter *parameters;
    size_t parameter_count;
    size_t parameter_bytes;
    uint32_t max_block_threads;
    int max_dynamic_shared_bytes; /* As the program set it, or 0. */
    int preferred_carveout;
    atomic_uint unfitting_threads; /* The latest block that it can launch, but was told an occupancy of 0 for. */
    atomic_int launch_error;       /* Why it cannot be translated, once a launch has reported that. */
};

static inline bool allows_dynamic_shared(CUfunction function, size_t bytes)
{
    return bytes <= DEFAULT_SHARED_BYTES || bytes <= (size_t)function->max_dynamic_shared_bytes;
}

/* image.c */

/* The options of a load or a link. We act only on those that ask for logs or for the time taken. */
typedef struct jit_options {
    unsigned count;
    const CUjit_option *names;
    void **values;
} jit_options;

/* cuLinkComplete() cannot produce machine code, so it produces a bundle: this header, and then each image that was
 * added, after its size in 64 bits. The images are linked when the bundle is loaded. */
#define BUNDLE_MAGIC "ptx2spv"
typedef struct bundle_header {
    char magic[sizeof BUNDLE_MAGIC];
    uint64_t size; /* This includes the header. */
} bundle_header;

/* A program that uses the cache, and has the files that the settings link into every module. */
CUresult create_program(ptx2spv_program **program);

bool is_bundle(const void *bytes, size_t size);
CUresult add_image(ptx2spv_program *program, const char *name, const char *bytes, size_t size, jit_options options);

/* The bytes are followed by a NUL, and are the caller's to free. */
CUresult read_file(const char *path, char **bytes, size_t *size);

/* A `size` of 0 means that the size is unknown, and must be found from the image itself. */
CUresult read_image(const char *name, const void *image, size_t size, jit_options options, ptx2spv_program **program);
CUresult read_image_file(const char *path, jit_options options, ptx2spv_program **program);

/* module.c */

/* Finds the library's module in that context, and loads it there on first use. */
CUresult module_in(CUlibrary library, CUcontext context, CUmodule *result);
CUresult function_at(CUmodule module, size_t index, CUfunction *result);
CUresult find_kernel_number(CUlibrary library, const char *name, size_t *index);
CUresult find_variable(CUmodule module, const char *name, CUdeviceptr *result, size_t *size);

/* Many calls take either a CUfunction or a CUkernel. This checks the first, and replaces the second by its function in
 * this context. */
CUresult find_function(CUfunction *handle, CUcontext context);

CUresult set_stack_bytes(CUcontext context, size_t bytes);

/* function.c */

#define ON_FUNCTION(function, result) STARTED(THEN(find_function(&(function), current_context()), result))

CUresult give_kernel_attribute(int *result, CUfunction function, ptx2spv_attribute attribute);

/* The most dynamic shared memory that a launch may ask for. */
CUresult give_dynamic_limit(int *result, CUfunction function);

/* library.c */

CUlibrary create_library(ptx2spv_program *program);

#endif
