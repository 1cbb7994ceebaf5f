/* The device that a kernel test runs on. There are two implementations, so that the same file can run on one of
 * ptx2spv's devices (executor_library.c) and, for comparison, on NVIDIA's own driver (executor_cuda.c). */
#ifndef HARNESS_EXECUTOR_H
#define HARNESS_EXECUTOR_H

#include "launch.h"
#include "test_file.h"

typedef enum code_form {
    FORM_PTX,      /* The PTX, translated for the device. */
    FORM_PORTABLE, /* Each kernel's vulkan1.2 module, as load_portable() makes it. */
    FORM_BARE,     /* The same with no constant set, as load_bare() makes it. */
    FORM_TWIN      /* The hand-written GLSL shader that does what the kernel does. */
} code_form;

/* What is under test: a file, one compiler's PTX of it, and how to make device code from that. */
typedef struct subject {
    const test_file *test;
    const test_ptx *ptx;
    code_form form;
    bool optimize;
    bool fast_math;
    const char *disabled_passes;
    uint32_t twin_subgroup_size; /* 0 to leave it to the driver. */
} subject;

typedef struct executor executor;

/* A subject that an executor has loaded. Each implementation defines it. */
typedef struct loaded_code loaded_code;

typedef struct executor_calls {
    /* Sets `code` even on failure, and the caller unloads it either way. */
    ptx2spv_status (*load)(executor *self, arena *memory, const subject *what, loaded_code **code);
    void (*unload)(executor *self, loaded_code *code);
    ptx2spv_status (*find_variable)(executor *self, loaded_code *code, const test_run *run, const char *name,
                                    ptx2spv_address *address);
    ptx2spv_status (*launch)(executor *self, loaded_code *code, const test_run *run, const ptx2spv_argument *arguments);
    ptx2spv_status (*wait)(executor *self);
    ptx2spv_status (*allocate)(executor *self, size_t size, ptx2spv_address *address);
    void (*release)(executor *self, ptx2spv_address address);
    ptx2spv_status (*write)(executor *self, ptx2spv_address to, const void *from, size_t size);
    ptx2spv_status (*read)(executor *self, void *to, ptx2spv_address from, size_t size);
    const char *(*error)(executor *self);
    void (*close)(executor *self);
} executor_calls;

struct executor {
    const executor_calls *calls;
    const char *name;
    const char *description;
    bool checks_bounds; /* If the device does not, play.c puts a canary after each buffer. */
    text printed;       /* What kernels have printed. */
};

/* If there is no such device, these unwind to the enclosing context_try(). `device_name` is one of launch.h's. */
executor *open_library_executor(arena *memory, const char *device_name, size_t index);
executor *open_cuda_executor(arena *memory);

/* For the library's executors alone. The options may be changed until the code is first used. */
ptx2spv_options *library_options(loaded_code *code);
ptx2spv_device *library_device(executor *self);
ptx2spv_status library_prepare(executor *self, loaded_code *code, const test_run *run);
ptx2spv_status library_inspect(executor *self, loaded_code *code, const test_run *run,
                               const ptx2spv_inspection **inspection);

/* A subject's PTX and options as the library takes them. */
typedef struct subject_input {
    ptx2spv_program *program;
    ptx2spv_options *options;
} subject_input;

/* Call subject_input_destroy() even after a failure. */
ptx2spv_status subject_input_create(ptx2spv_context *context, const subject *what, subject_input *input);
void subject_input_destroy(subject_input *input);

#endif
