/* Running kernels. The calls here that take no stream use the device's own stream, which stream.h describes. Any thread
 * may use a device and the objects made from it, until they are destroyed. */
#ifndef PTX2SPV_RUNTIME_H
#define PTX2SPV_RUNTIME_H

#include <ptx2spv/compiler.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum ptx2spv_backend {
    PTX2SPV_BACKEND_VULKAN = 0,
    PTX2SPV_BACKEND_INTERPRETER = 1,
    PTX2SPV_BACKEND_HIP = 2 /* ROCm 6 or 7: docs/hip.md. */
} ptx2spv_backend;

typedef struct ptx2spv_device ptx2spv_device;

/* A back end's devices are numbered from 0, the best first: discrete GPUs, then other GPUs, then CPUs. If there is
 * none, both calls fail with PTX2SPV_ERROR_NO_DEVICE. A device that can run no kernel at all is numbered last, and
 * opening it fails with PTX2SPV_ERROR_MISSING_FEATURE. */
PTX2SPV_API ptx2spv_status ptx2spv_device_count(ptx2spv_context *context, ptx2spv_backend backend, size_t *count);
PTX2SPV_API ptx2spv_status ptx2spv_device_open(ptx2spv_context *context, ptx2spv_backend backend, size_t index,
                                               ptx2spv_device **device);

/* Frees the device's memory too. Destroy its modules, streams and events first. */
PTX2SPV_API void ptx2spv_device_destroy(ptx2spv_device *device);

PTX2SPV_API const char *ptx2spv_device_name(const ptx2spv_device *device);

/* Describes the device for people, in lines of "  topic: facts": the driver, the warp mode, the limits, the arithmetic,
 * and what the device lacks. The text lasts as long as the device. */
PTX2SPV_API ptx2spv_status ptx2spv_device_describe(ptx2spv_device *device, const char **description);

/* The numbers are stable. A property is 0 if the device does not report it. */
typedef enum ptx2spv_property {
    PTX2SPV_PROPERTY_MEMORY_BYTES = 0,
    PTX2SPV_PROPERTY_FREE_MEMORY_BYTES = 1, /* An estimate. */
    PTX2SPV_PROPERTY_MAX_ALLOCATION_BYTES = 2,
    PTX2SPV_PROPERTY_MAX_BLOCK_THREADS = 3,
    PTX2SPV_PROPERTY_SHARED_BYTES = 4,      /* A block's shared memory in hardware. Asking for more is slow. */
    PTX2SPV_PROPERTY_PROCESSORS = 5,        /* Multiprocessors, compute units or CPU cores. */
    PTX2SPV_PROPERTY_IS_INTEGRATED = 6,     /* 1 if its memory is the host's. */
    PTX2SPV_PROPERTY_UNIFIED_ADDRESSES = 7, /* 1 if the address of ptx2spv_allocate_host() equals the pointer. */
    PTX2SPV_PROPERTY_MAPS_HOST_MEMORY = 8,  /* 1 if ptx2spv_map_host() works. */
    PTX2SPV_PROPERTY_TIMES_EVENTS = 9,      /* 1 if ptx2spv_event_elapsed() works. */
    PTX2SPV_PROPERTY_VENDOR_ID = 10,
    PTX2SPV_PROPERTY_DEVICE_ID = 11,
    PTX2SPV_PROPERTY_UUID_LOW = 12, /* The UUID's first eight bytes, as they lie in memory. */
    PTX2SPV_PROPERTY_UUID_HIGH = 13,
    PTX2SPV_PROPERTY_IS_CPU = 14, /* 1 if kernels run on the host. */
    /* The value of %nsmid, which is the count of processors where that is known, and the most that each holds. These
     * are never 0: what the driver does not report is nominal. */
    PTX2SPV_PROPERTY_MULTIPROCESSORS = 15,
    PTX2SPV_PROPERTY_MULTIPROCESSOR_BLOCKS = 16,
    PTX2SPV_PROPERTY_MULTIPROCESSOR_THREADS = 17,
    PTX2SPV_PROPERTY_MULTIPROCESSOR_SHARED_BYTES = 18,
    PTX2SPV_PROPERTY_VIRTUAL_GRANULE_BYTES = 19, /* The unit of virtual memory (addresses.h), or 0 without that. */
    PTX2SPV_PROPERTY_COOPERATIVE_LAUNCH = 20     /* 1 if PTX2SPV_LAUNCH_COOPERATIVE works. */
} ptx2spv_property;

PTX2SPV_API ptx2spv_status ptx2spv_device_get(ptx2spv_device *device, ptx2spv_property property, uint64_t *value);

/* Makes this device the target of translations. The options keep no reference to it. */
PTX2SPV_API ptx2spv_status ptx2spv_options_set_device(ptx2spv_options *options, ptx2spv_device *device);

typedef enum ptx2spv_limit {
    PTX2SPV_LIMIT_PRINTF_BYTES = 0, /* Room for the formats and arguments of printf between two waits. */
    PTX2SPV_LIMIT_HEAP_BYTES = 1    /* For malloc in kernels. */
} ptx2spv_limit;

/* Each is 8 MiB by default and at most 1 GiB. Set it before the first launch of a kernel that needs it. */
PTX2SPV_API ptx2spv_status ptx2spv_device_set_limit(ptx2spv_device *device, ptx2spv_limit limit, size_t bytes);

/* Waits for the device, frees everything that kernels got from malloc, and restores the default limits, which may then
 * be set again. Do not call it while a module has a launch in the application's own command buffers. */
PTX2SPV_API ptx2spv_status ptx2spv_device_reset_limits(ptx2spv_device *device);

/* Translations are kept on disk for later runs. By default PTX2SPV_CACHE and PTX2SPV_CACHE_BYTES give the directory and
 * its size, or else it is 1 GiB under XDG_CACHE_HOME. A NULL directory selects the default one, and a size of 0 turns
 * the cache off. */
PTX2SPV_API ptx2spv_status ptx2spv_device_set_cache(ptx2spv_device *device, const char *directory, uint64_t max_bytes);

/* Makes later calls of ptx2spv_program_add() cache where each function of a large PTX module lies, so that later runs
 * read it faster. It uses the device's cache, or the default one if `device` is NULL. */
PTX2SPV_API ptx2spv_status ptx2spv_program_use_cache(ptx2spv_program *program, ptx2spv_device *device);

/* A device address, which a kernel uses as a global pointer. The host cannot dereference it. */
typedef uint64_t ptx2spv_address;

/* The memory is aligned to 256 bytes, and its contents are undefined. A size of 0 gives the address 0. */
PTX2SPV_API ptx2spv_status ptx2spv_allocate(ptx2spv_device *device, size_t size, ptx2spv_address *address);

/* Allocates pinned host memory, which kernels can also reach, at `address`. A launch sees what the host wrote before
 * it, and the host sees what kernels wrote after it has waited for them. */
PTX2SPV_API ptx2spv_status ptx2spv_allocate_host(ptx2spv_device *device, size_t size, void **host,
                                                 ptx2spv_address *address);

/* Makes memory that the caller owns behave like that of ptx2spv_allocate_host(), until its address is freed. */
PTX2SPV_API ptx2spv_status ptx2spv_map_host(ptx2spv_device *device, void *host, size_t size, ptx2spv_address *address);

/* Waits until the device is idle, then frees memory of any of those three kinds. Accepts 0. A lost device frees it too,
 * and gives PTX2SPV_ERROR_DEVICE. */
PTX2SPV_API ptx2spv_status ptx2spv_free(ptx2spv_device *device, ptx2spv_address address);

/* The numbers are stable, and later versions may add kinds. Take one that you do not know for an address that belongs
 * to the device: copies and fills check it themselves, and `host` in ptx2spv_memory says if the host can reach it. */
typedef enum ptx2spv_memory_kind {
    PTX2SPV_MEMORY_NONE = 0,     /* The device knows nothing of it. */
    PTX2SPV_MEMORY_DEVICE = 1,   /* From ptx2spv_allocate(). */
    PTX2SPV_MEMORY_HOST = 2,     /* From ptx2spv_allocate_host(). */
    PTX2SPV_MEMORY_MAPPED = 3,   /* From ptx2spv_map_host() or ptx2spv_share(). */
    PTX2SPV_MEMORY_ADOPTED = 4,  /* From ptx2spv_vulkan_adopt_buffer(). */
    PTX2SPV_MEMORY_INTERNAL = 5, /* A module's variables, or the heap of malloc. */
    PTX2SPV_MEMORY_VIRTUAL = 6,  /* From ptx2spv_map(). */
    PTX2SPV_MEMORY_RESERVED = 7  /* From ptx2spv_reserve(), with no memory there. Only a description gives this. */
} ptx2spv_memory_kind;

typedef struct ptx2spv_memory {
    ptx2spv_address address; /* Of its first byte. */
    void *host;              /* Of its first byte, or NULL if the host cannot reach it. */
    size_t size;
} ptx2spv_memory;

/* Find the allocation that contains a device address, or a host pointer. `memory` may be NULL. In every version, any
 * result but PTX2SPV_MEMORY_NONE means that there is memory at that place, which kernels may use. */
PTX2SPV_API ptx2spv_memory_kind ptx2spv_find_address(ptx2spv_device *device, ptx2spv_address address,
                                                     ptx2spv_memory *memory);
PTX2SPV_API ptx2spv_memory_kind ptx2spv_find_pointer(ptx2spv_device *device, const void *host, ptx2spv_memory *memory);

/* What a device knows about an address. Later versions may append members. A kind may have no memory behind it, as a
 * range that is only reserved has none. */
typedef struct ptx2spv_address_description {
    /* Set this to sizeof(ptx2spv_address_description). A library that knows fewer members zeroes the others, and
     * lowers this to the size that it knows. */
    size_t struct_size;
    ptx2spv_memory_kind kind; /* With PTX2SPV_MEMORY_NONE, all that follows is zero. */
    ptx2spv_memory range;     /* The whole range that contains the address. */
    size_t offset;            /* From the start of that range to the address. */
} ptx2spv_address_description;

/* An address that the device does not know is no failure. Only a `struct_size` that is too small is one. */
PTX2SPV_API ptx2spv_status ptx2spv_describe_address(ptx2spv_device *device, ptx2spv_address address,
                                                    ptx2spv_address_description *description);
PTX2SPV_API ptx2spv_status ptx2spv_describe_pointer(ptx2spv_device *device, const void *host,
                                                    ptx2spv_address_description *description);

/* Each range of device memory must lie inside one allocation, or in adjacent mappings, and the two of a copy must not
 * overlap. The host's memory may be reused when the call returns. A copy to the host is also a wait for the device's
 * own stream. */
PTX2SPV_API ptx2spv_status ptx2spv_copy_to_device(ptx2spv_device *device, ptx2spv_address to, const void *from,
                                                  size_t size);
PTX2SPV_API ptx2spv_status ptx2spv_copy_to_host(ptx2spv_device *device, void *to, ptx2spv_address from, size_t size);
PTX2SPV_API ptx2spv_status ptx2spv_copy_on_device(ptx2spv_device *device, ptx2spv_address to, ptx2spv_address from,
                                                  size_t size);
PTX2SPV_API ptx2spv_status ptx2spv_fill(ptx2spv_device *device, ptx2spv_address to, uint8_t byte, size_t size);

/* A program's kernels on a device, with their own copy of its variables. */
typedef struct ptx2spv_module ptx2spv_module;

/* A kernel belongs to its module, and is destroyed with it. */
typedef struct ptx2spv_kernel ptx2spv_kernel;

/* The program must outlast the module, and no more PTX may be added to it. A kernel is translated when it is first
 * launched, and always for this device, whatever target the options name. */
PTX2SPV_API ptx2spv_status ptx2spv_module_load(ptx2spv_device *device, const ptx2spv_program *program,
                                               const ptx2spv_options *options, ptx2spv_module **module);

/* Loads one kernel that was translated earlier, or any compute shader that follows docs/module-abi.md. `size` is in
 * bytes, and `reflection` is NUL-terminated JSON. Both are copied. The interpreter cannot run SPIR-V. */
PTX2SPV_API ptx2spv_status ptx2spv_module_load_spirv(ptx2spv_device *device, const void *spirv, size_t size,
                                                     const char *reflection, ptx2spv_module **module);

/* Waits until the device is idle, and discards the module's translations, so that its kernels are translated again with
 * these options. The variables keep their values. The module must not be stored SPIR-V, or have launches in the
 * application's command buffers, and no other thread may use it meanwhile. */
PTX2SPV_API ptx2spv_status ptx2spv_module_set_options(ptx2spv_module *module, const ptx2spv_options *options);

/* Waits until the device is idle. */
PTX2SPV_API void ptx2spv_module_destroy(ptx2spv_module *module);

/* `name` is as for ptx2spv_program_find_kernel(). */
PTX2SPV_API ptx2spv_status ptx2spv_module_find_kernel(ptx2spv_module *module, const char *name,
                                                      ptx2spv_kernel **kernel);

/* Kernels have the numbers that they have in the program. */
PTX2SPV_API size_t ptx2spv_module_kernel_count(const ptx2spv_module *module);
PTX2SPV_API ptx2spv_status ptx2spv_module_get_kernel(ptx2spv_module *module, size_t index, ptx2spv_kernel **kernel);

/* Finds a .global or .const variable by its full name. `size` may be NULL. If any variable of the module is .managed,
 * and the device has PTX2SPV_PROPERTY_UNIFIED_ADDRESSES, all of them lie in pinned host memory, unless
 * ptx2spv_module_place_managed() was called. */
PTX2SPV_API ptx2spv_status ptx2spv_module_find_variable(ptx2spv_module *module, const char *name,
                                                        ptx2spv_address *address, size_t *size);

PTX2SPV_API const char *ptx2spv_kernel_name(const ptx2spv_kernel *kernel);

/* Return where a parameter lies when all are packed in PTX's layout. For an index out of range, both return 0. */
PTX2SPV_API size_t ptx2spv_kernel_parameter_offset(const ptx2spv_kernel *kernel, size_t parameter);
PTX2SPV_API size_t ptx2spv_kernel_parameter_size(const ptx2spv_kernel *kernel, size_t parameter);

/* These are like ptx2spv_program_parameter_name() and ptx2spv_program_parameter_type(), and last as long as the module.
 * For stored SPIR-V they come from the reflection, and are "" and "b8" where it leaves them out. */
PTX2SPV_API const char *ptx2spv_kernel_parameter_name(const ptx2spv_kernel *kernel, size_t parameter);
PTX2SPV_API const char *ptx2spv_kernel_parameter_type(const ptx2spv_kernel *kernel, size_t parameter);

/* The numbers are stable. */
typedef enum ptx2spv_attribute {
    PTX2SPV_ATTRIBUTE_PARAMETER_COUNT = 0,
    PTX2SPV_ATTRIBUTE_PARAMETER_BYTES = 1,
    PTX2SPV_ATTRIBUTE_MAX_BLOCK_THREADS = 2,
    PTX2SPV_ATTRIBUTE_ARCHITECTURE = 3,   /* 80 for PTX with '.target sm_80'. 0 for stored SPIR-V. */
    PTX2SPV_ATTRIBUTE_CONSTANT_BYTES = 4, /* Of the module's .const variables. */
    /* The first request for either of these two translates the kernel. */
    PTX2SPV_ATTRIBUTE_STATIC_SHARED_BYTES = 5,
    PTX2SPV_ATTRIBUTE_LOCAL_BYTES = 6, /* For each thread. */
    /* The same as MAX_BLOCK_THREADS, or less where so large a block has an occupancy of 0 and the kernel sets no bound
     * of its own. This may compile the kernel. */
    PTX2SPV_ATTRIBUTE_MAX_FITTING_THREADS = 7
} ptx2spv_attribute;

PTX2SPV_API ptx2spv_status ptx2spv_kernel_get(ptx2spv_kernel *kernel, ptx2spv_attribute attribute, uint64_t *value);

/* How many blocks of this size one multiprocessor holds at once, or 0 if it cannot hold one. No more than that run at
 * once with the same %smid. This may compile the kernel. docs/occupancy.md says how far the count can be trusted. */
PTX2SPV_API ptx2spv_status ptx2spv_kernel_occupancy(ptx2spv_kernel *kernel, uint32_t threads,
                                                    uint32_t dynamic_shared_bytes, uint32_t *blocks);

typedef struct ptx2spv_shape {
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t dynamic_shared_bytes;
} ptx2spv_shape;

/* The most blocks that a launch with PTX2SPV_LAUNCH_COOPERATIVE may have, with this shape's block and shared memory. A
 * device without PTX2SPV_PROPERTY_COOPERATIVE_LAUNCH gives PTX2SPV_ERROR_MISSING_FEATURE. */
PTX2SPV_API ptx2spv_status ptx2spv_kernel_max_cooperative_blocks(ptx2spv_kernel *kernel, const ptx2spv_shape *shape,
                                                                 uint64_t *blocks);

typedef struct ptx2spv_argument {
    const void *bytes;
    size_t size;
} ptx2spv_argument;

/* The numbers are stable, and later versions may add flags. */
typedef enum ptx2spv_launch_flag {
    /* There is one argument, which holds every parameter at its ptx2spv_kernel_parameter_offset(). Its size is at least
     * PTX2SPV_ATTRIBUTE_PARAMETER_BYTES. */
    PTX2SPV_LAUNCH_PACKED = 1 << 0,
    /* All blocks run at once, so they may wait for each other, as by grid.sync() of CUDA's cooperative groups. A grid
     * of more than ptx2spv_kernel_max_cooperative_blocks() is PTX2SPV_ERROR_USAGE. Such launches on a device's streams
     * run one after the other. Of those in its own command buffers, the application lets only one queue have any. */
    PTX2SPV_LAUNCH_COOPERATIVE = 1 << 1
} ptx2spv_launch_flag;

/* The general form of a launch, for ptx2spv_stream_launch_described(). Later versions may append members, whose zero
 * value keeps the behaviour of this version, so zero the whole structure first, as an initializer does. A flag that the
 * library does not know, or a member that it does not know and that is not zero, is PTX2SPV_ERROR_USAGE. */
typedef struct ptx2spv_launch_description {
    size_t struct_size; /* Set this to sizeof(ptx2spv_launch_description). */
    uint32_t flags;     /* A set of ptx2spv_launch_flag. */
    ptx2spv_shape shape;
    const ptx2spv_argument *arguments;
    size_t argument_count;
} ptx2spv_launch_description;

/* Queues a launch, with a copy of one argument for each parameter. A shape that CUDA would refuse, and arguments of the
 * wrong number or size, are PTX2SPV_ERROR_USAGE. */
PTX2SPV_API ptx2spv_status ptx2spv_launch(ptx2spv_kernel *kernel, const ptx2spv_shape *shape,
                                          const ptx2spv_argument *arguments, size_t argument_count);

/* Waits for the work of all streams, and sends what kernels printed to the message handler. If a kernel has failed
 * since the last wait, it returns PTX2SPV_ERROR_KERNEL. That is reported only once, and the device stays usable. */
PTX2SPV_API ptx2spv_status ptx2spv_wait(ptx2spv_device *device);

/* The numbers are stable. */
typedef enum ptx2spv_failure {
    PTX2SPV_FAILURE_NONE = 0,
    PTX2SPV_FAILURE_TRAP = 1, /* Also a bad indirect call, and a bad free. */
    PTX2SPV_FAILURE_ASSERTION = 2,
    PTX2SPV_FAILURE_STACK_OVERFLOW = 3,
    PTX2SPV_FAILURE_OTHER = 4 /* Such as a bad access or a deadlock, which only the interpreter finds. */
} ptx2spv_failure;

/* Returns the kind of failure that caused the device's latest PTX2SPV_ERROR_KERNEL. */
PTX2SPV_API ptx2spv_failure ptx2spv_device_failure(ptx2spv_device *device);

/* Does the translating and compiling that a first launch of this shape would do, and runs nothing of the kernel. */
PTX2SPV_API ptx2spv_status ptx2spv_kernel_prepare(ptx2spv_kernel *kernel, const ptx2spv_shape *shape);

/* Receives the result for the kernel at this index. After a failure, ptx2spv_context_error() has the cause. Return
 * nonzero to stop before the remaining kernels. */
typedef int (*ptx2spv_progress_handler)(void *user, size_t index, ptx2spv_status status);

/* Prepares each kernel for its shape, on all cores. The kernels must all belong to one context. The handler, which may
 * be NULL, is called on this thread and in order. Returns the first failure. */
PTX2SPV_API ptx2spv_status ptx2spv_prepare_kernels(ptx2spv_kernel *const *kernels, const ptx2spv_shape *shapes,
                                                   size_t count, ptx2spv_progress_handler handler, void *user);

typedef struct ptx2spv_statistic {
    const char *name; /* The driver's, such as "Instructions". */
    double value;
} ptx2spv_statistic;

/* The driver's statistics and assembly for a compiled kernel. */
typedef struct ptx2spv_inspection {
    const ptx2spv_statistic *statistics;
    size_t statistic_count;
    uint32_t subgroup_size;
    const char *assembly; /* Empty where the driver shows none. */
} ptx2spv_inspection;

/* Compiles the kernel for this shape, and runs nothing of it. The result belongs to the module. A driver without
 * VK_KHR_pipeline_executable_properties gives PTX2SPV_ERROR_MISSING_FEATURE. */
PTX2SPV_API ptx2spv_status ptx2spv_kernel_inspect(ptx2spv_kernel *kernel, const ptx2spv_shape *shape,
                                                  const ptx2spv_inspection **inspection);

#ifdef __cplusplus
}
#endif

#endif
