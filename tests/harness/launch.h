/* The steps of running a kernel, on the public API alone. Every test that runs a kernel without testing those calls
 * themselves goes through here:
 *
 *     open_named_device(context, "vulkan", 0, &device);
 *     create_program(context, "test.ptx", ptx, &program);
 *     ptx2spv_module_load(device, program, NULL, &module);       // or load_portable(), or load_shader()
 *     run_kernel(device, module, "saxpy", &shape, buffers, 2);
 *
 * Each returns the library's status, and leaves the cause of a failure in the context. */
#ifndef HARNESS_LAUNCH_H
#define HARNESS_LAUNCH_H

#include <ptx2spv/runtime.h>
#include <stdbool.h>

/* Returns from the calling function if the call fails. */
#define TRY(call)                      \
    do {                               \
        ptx2spv_status tried = (call); \
        if (tried != PTX2SPV_OK)       \
            return tried;              \
    } while (0)

/* The names are "interp", "lockstep8", "lockstep32", "lockstep64", "vulkan", "bare", "unified" and "hip". "bare" is
 * the Vulkan device as load_bare() needs it. "unified" is the Vulkan device with one address space, as libcuda has it,
 * and fails to open if the driver allows none. */
bool is_device_name(const char *name);

/* `index` chooses among the Vulkan or HIP devices. The interpreter's devices ignore it. */
ptx2spv_status open_named_device(ptx2spv_context *context, const char *name, size_t index, ptx2spv_device **device);

/* Whether the device has no floats of 16 or of 64 bits. */
bool lacks_floats(const ptx2spv_device *device, unsigned bits);

/* A program of one file. Destroy it even after a failure. */
ptx2spv_status create_program(ptx2spv_context *context, const char *file_name, const char *ptx,
                              ptx2spv_program **program);

/* Loads one kernel as a user loads a stored module: translates it with no regard to the device, and then loads the
 * SPIR-V and its reflection. `kernel_name` may be NULL for the only kernel, and `options` for the defaults. */
ptx2spv_status load_portable(ptx2spv_device *device, const ptx2spv_program *program, const char *kernel_name,
                             const ptx2spv_options *options, ptx2spv_module **module);

/* The same, but the module runs as it would under a host that sets only the block's size and its shared memory, and
 * adds no execution mode. The device must be "bare". */
ptx2spv_status load_bare(ptx2spv_device *device, const ptx2spv_program *program, const char *kernel_name,
                         const ptx2spv_options *options, ptx2spv_module **module);

/* Where an argument lies in a shader's push constants. */
typedef struct shader_parameter {
    unsigned offset;
    unsigned size;
} shader_parameter;

/* A compute shader that ptx2spv did not translate, and that therefore has no reflection. */
typedef struct shader {
    const void *spirv;
    size_t size;
    const shader_parameter *parameters;
    size_t parameter_count;
    uint32_t subgroup_size; /* 0 to leave it to the driver. */
} shader;

ptx2spv_status load_shader(ptx2spv_device *device, const shader *code, ptx2spv_module **module);

/* Allocates device memory with a copy of `contents`, or with zeros if that is NULL. */
ptx2spv_status create_buffer(ptx2spv_device *device, const void *contents, size_t size, ptx2spv_address *address);

/* Launches the module's kernel of that name, or its only one for NULL, and waits for it. */
ptx2spv_status launch_and_wait(ptx2spv_device *device, ptx2spv_module *module, const char *kernel_name,
                               const ptx2spv_shape *shape, const ptx2spv_argument *arguments, size_t count);

typedef enum passing {
    PASS_BUFFER,
    PASS_LAST_BUFFER, /* The address of the buffer before it, again. */
    PASS_VALUE        /* The bytes of `before` themselves. */
} passing;

typedef struct host_buffer {
    const void *before; /* What the kernel finds, or NULL for zeros. */
    void *after;        /* Receives what the kernel leaves, unless it is NULL. */
    size_t size;
    passing passing;
} host_buffer;

/* Takes one of these for each parameter. Copies each buffer to the device, launches, and copies it back. */
ptx2spv_status run_kernel(ptx2spv_device *device, ptx2spv_module *module, const char *kernel_name,
                          const ptx2spv_shape *shape, const host_buffer *buffers, size_t count);

#endif
