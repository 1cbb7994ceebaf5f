/* Declares the part of libamdhip64 that we use, so that building needs no ROCm. tests/runtime/hip/declarations.cpp
 * checks all of it against HIP's own headers. */
#ifndef RUNTIME_HIP_API_H
#define RUNTIME_HIP_API_H

#include <stddef.h>

typedef struct hip_stream_object *hip_stream;
typedef struct hip_event_object *hip_event;
typedef struct hip_module_object *hip_module;
typedef struct hip_function_object *hip_function;
typedef struct hip_physical_object *hip_physical;

/* CONSTANT(our name, HIP's, value) */
#define HIP_CONSTANTS(CONSTANT)                                                              \
    CONSTANT(ROCM_SUCCESS, hipSuccess, 0)                                                    \
    CONSTANT(ROCM_INVALID_VALUE, hipErrorInvalidValue, 1)                                    \
    CONSTANT(ROCM_OUT_OF_MEMORY, hipErrorOutOfMemory, 2)                                     \
    CONSTANT(ROCM_NO_DEVICE, hipErrorNoDevice, 100)                                          \
    CONSTANT(ROCM_NOT_READY, hipErrorNotReady, 600)                                          \
    CONSTANT(ROCM_ALREADY_REGISTERED, hipErrorHostMemoryAlreadyRegistered, 712)              \
    CONSTANT(ROCM_LAUNCH_FAILURE, hipErrorLaunchFailure, 719)                                \
    CONSTANT(ROCM_COPY_BY_ADDRESS, hipMemcpyDefault, 4)                                      \
    CONSTANT(ROCM_STREAM_NON_BLOCKING, hipStreamNonBlocking, 1)                              \
    CONSTANT(ROCM_HOST_PORTABLE, hipHostMallocPortable, 1)                                   \
    CONSTANT(ROCM_HOST_MAPPED, hipHostMallocMapped, 2)                                       \
    CONSTANT(ROCM_HOST_COHERENT, hipHostMallocCoherent, 0x40000000)                          \
    CONSTANT(ROCM_REGISTER_MAPPED, hipHostRegisterMapped, 2)                                 \
    CONSTANT(ROCM_MULTIPROCESSOR_THREADS, hipDeviceAttributeMaxThreadsPerMultiProcessor, 57) \
    CONSTANT(ROCM_LOCATION_DEVICE, hipMemLocationTypeDevice, 1)                              \
    CONSTANT(ROCM_PHYSICAL_PINNED, hipMemAllocationTypePinned, 1)                            \
    CONSTANT(ROCM_READ_WRITE, hipMemAccessFlagsProtReadWrite, 3)                             \
    CONSTANT(ROCM_SMALLEST_GRANULE, hipMemAllocationGranularityMinimum, 0)                   \
    CONSTANT(ROCM_FUNCTION_SHARED_BYTES, HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1)            \
    CONSTANT(ROCM_FUNCTION_LOCAL_BYTES, HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, 3)              \
    CONSTANT(ROCM_FUNCTION_REGISTERS, HIP_FUNC_ATTRIBUTE_NUM_REGS, 4)

/* Newer than Debian 12's headers. */
#define HIP_6_CONSTANTS(CONSTANT)                                                             \
    CONSTANT(ROCM_HAS_VIRTUAL_MEMORY, hipDeviceAttributeVirtualMemoryManagementSupported, 89) \
    CONSTANT(ROCM_WALL_CLOCK_KILOHERTZ, hipDeviceAttributeWallClockRate, 10017)

enum {
#define CONSTANT(ours, theirs, value) ours = (value),
    HIP_CONSTANTS(CONSTANT) HIP_6_CONSTANTS(CONSTANT)
#undef CONSTANT
};

/* The keys in the `extra` argument of hipModuleLaunchKernel. */
#define ROCM_LAUNCH_BUFFER ((void *)1)
#define ROCM_LAUNCH_BUFFER_SIZE ((void *)2)
#define ROCM_LAUNCH_END ((void *)3)

/* hipDeviceProp_tR0600, which ROCm 6 and 7 share. */
typedef struct hip_properties {
    char name[256];
    char uuid[16];
    char after_uuid[16];
    size_t totalGlobalMem;
    size_t sharedMemPerBlock;
    int regsPerBlock;
    int warpSize;
    size_t memPitch;
    int maxThreadsPerBlock;
    int maxThreadsDim[3];
    int maxGridSize[3];
    char after_grid[40];
    int multiProcessorCount;
    int kernelExecTimeoutEnabled;
    int integrated;
    int canMapHostMemory;
    char after_mapping[756];
    char gcnArchName[256];
    char after_architecture[56];
} hip_properties;

/* hipMemLocation, hipMemAccessDesc, and hipMemAllocationProp as it is from ROCm 6. */
typedef struct hip_location {
    int type;
    int id;
} hip_location;

typedef struct hip_access {
    hip_location location;
    int flags;
} hip_access;

typedef struct hip_physical_properties {
    int type;
    int requestedHandleType;
    hip_location location;
    void *win32HandleMetaData;
    unsigned allocFlags;
} hip_physical_properties;

/* FUNCTION(name without "hip", parameters). Each returns a status. */
#define HIP_FUNCTIONS(FUNCTION)                                                                                \
    FUNCTION(Init, unsigned flags)                                                                             \
    FUNCTION(RuntimeGetVersion, int *version)                                                                  \
    FUNCTION(GetDeviceCount, int *count)                                                                       \
    FUNCTION(GetDevicePropertiesR0600, hip_properties *properties, int device)                                 \
    FUNCTION(DeviceGetAttribute, int *value, int attribute, int device)                                        \
    FUNCTION(SetDevice, int device)                                                                            \
    FUNCTION(DeviceSynchronize, void)                                                                          \
    FUNCTION(MemGetInfo, size_t *free_bytes, size_t *total_bytes)                                              \
    FUNCTION(Malloc, void **address, size_t size)                                                              \
    FUNCTION(Free, void *address)                                                                              \
    FUNCTION(HostMalloc, void **host, size_t size, unsigned flags)                                             \
    FUNCTION(HostFree, void *host)                                                                             \
    FUNCTION(HostRegister, void *host, size_t size, unsigned flags)                                            \
    FUNCTION(HostUnregister, void *host)                                                                       \
    FUNCTION(HostGetDevicePointer, void **address, void *host, unsigned flags)                                 \
    FUNCTION(MemcpyAsync, void *to, const void *from, size_t size, int kind, hip_stream stream)                \
    FUNCTION(Memcpy2DAsync, void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,      \
             size_t height, int kind, hip_stream stream)                                                       \
    FUNCTION(MemsetD8Async, void *to, unsigned char value, size_t count, hip_stream stream)                    \
    FUNCTION(MemsetD16Async, void *to, unsigned short value, size_t count, hip_stream stream)                  \
    FUNCTION(MemsetD32Async, void *to, int value, size_t count, hip_stream stream)                             \
    FUNCTION(Memset2DAsync, void *to, size_t pitch, int value, size_t width, size_t height, hip_stream stream) \
    FUNCTION(StreamCreateWithFlags, hip_stream *stream, unsigned flags)                                        \
    FUNCTION(StreamDestroy, hip_stream stream)                                                                 \
    FUNCTION(StreamQuery, hip_stream stream)                                                                   \
    FUNCTION(StreamSynchronize, hip_stream stream)                                                             \
    FUNCTION(StreamWaitEvent, hip_stream stream, hip_event event, unsigned flags)                              \
    FUNCTION(LaunchHostFunc, hip_stream stream, void (*function)(void *user), void *user)                      \
    FUNCTION(EventCreate, hip_event *event)                                                                    \
    FUNCTION(EventDestroy, hip_event event)                                                                    \
    FUNCTION(EventRecord, hip_event event, hip_stream stream)                                                  \
    FUNCTION(EventQuery, hip_event event)                                                                      \
    FUNCTION(EventSynchronize, hip_event event)                                                                \
    FUNCTION(EventElapsedTime, float *milliseconds, hip_event start, hip_event end)                            \
    FUNCTION(ModuleLoadData, hip_module *module, const void *image)                                            \
    FUNCTION(ModuleUnload, hip_module module)                                                                  \
    FUNCTION(ModuleGetFunction, hip_function *function, hip_module module, const char *name)                   \
    FUNCTION(FuncGetAttribute, int *value, int attribute, hip_function function)                               \
    FUNCTION(ModuleLaunchKernel, hip_function function, unsigned grid_x, unsigned grid_y, unsigned grid_z,     \
             unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, hip_stream stream,   \
             void **parameters, void **extra)

/* A library may lack these. */
#define HIP_VIRTUAL_FUNCTIONS(FUNCTION)                                                                            \
    FUNCTION(MemGetAllocationGranularity, size_t *granule, const hip_physical_properties *properties, int option)  \
    FUNCTION(MemAddressReserve, void **start, size_t size, size_t alignment, void *hint, unsigned long long flags) \
    FUNCTION(MemAddressFree, void *start, size_t size)                                                             \
    FUNCTION(MemCreate, hip_physical *physical, size_t size, const hip_physical_properties *properties,            \
             unsigned long long flags)                                                                             \
    FUNCTION(MemRelease, hip_physical physical)                                                                    \
    FUNCTION(MemMap, void *start, size_t size, size_t offset, hip_physical physical, unsigned long long flags)     \
    FUNCTION(MemUnmap, void *start, size_t size)                                                                   \
    FUNCTION(MemSetAccess, void *start, size_t size, const hip_access *accesses, size_t count)

typedef const char *hip_error_string(int status);

#endif
