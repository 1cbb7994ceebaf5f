/* A libamdhip64 for tests. It refuses what HIP's documentation forbids, and what would leak or dangle, and has an
 * engine do the rest at once. A refusal's cause is the text of its status. */
#define _GNU_SOURCE
#include "engine.h"

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define FUNCTION(name, ...) __attribute__((visibility("default"))) int hip##name(__VA_ARGS__);
HIP_FUNCTIONS(FUNCTION)
__attribute__((visibility("default"))) hip_error_string hipGetErrorString;

enum {
    MAX_OBJECTS = 1 << 14,
    MAX_BLOCK_THREADS = 1024,
    MAX_ARGUMENT_BYTES = 4096,
    MAX_GRID_HEIGHT = 65536,
    VERSION = 60300000
};

typedef enum object_kind {
    UNUSED,
    DEVICE_MEMORY,
    HOST_MEMORY,
    REGISTERED_MEMORY,
    STREAM,
    EVENT,
    MODULE,
    KERNEL
} object_kind;

typedef struct object {
    object_kind kind;
    int device;
    char *address; /* Of memory. */
    size_t size;
    void *own;            /* The host's pointer to memory, or the engine's handle. */
    struct object *owner; /* A kernel's module. */
    double milliseconds;  /* When an event was recorded, or 0. */
} object;

static object objects[MAX_OBJECTS];
static object *objects_end = objects;
static int device_count;
static const char *launch_failure; /* For the next wait. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int current_device;
static _Thread_local const char *latest_cause;

static void unlock(const int *held)
{
    (void)held;
    pthread_mutex_unlock(&mutex);
}

#define ENTER                                                               \
    __attribute__((cleanup(unlock))) int held = pthread_mutex_lock(&mutex); \
    REQUIRE(!held && device_count)

#define REQUIRE(condition)                                       \
    do {                                                         \
        if (!(condition))                                        \
            return refuse("the mock requires that " #condition); \
    } while (0)

static int refuse(const char *cause)
{
    latest_cause = cause;
    return cause ? ROCM_INVALID_VALUE : ROCM_SUCCESS;
}

static object *create(object created)
{
    object *slot = objects;
    while (slot->kind) {
        if (++slot == objects + MAX_OBJECTS)
            abort();
    }
    objects_end += slot == objects_end;
    *slot = created;
    slot->device = current_device;
    return slot;
}

static bool is(const void *handle, object_kind kind)
{
    const object *found = handle;
    return (uintptr_t)found >= (uintptr_t)objects && (uintptr_t)found < (uintptr_t)objects_end && found->kind == kind &&
           found->device == current_device;
}

static bool is_stream(hip_stream stream)
{
    return !stream || is(stream, STREAM);
}

/* A call that frees has no way to fail its caller. */
static int destroy(void *handle, object_kind kind)
{
    if (!is(handle, kind)) {
        fprintf(stderr, "mock libamdhip64: something is freed that does not exist\n");
        abort();
    }
    ((object *)handle)->kind = UNUSED;
    return ROCM_SUCCESS;
}

static __attribute__((destructor)) void report_leaks(void)
{
    for (const object *each = objects; each < objects_end; each++) {
        if (each->kind && getenv("MOCK_HIP_CHECK_LEAKS")) {
            fprintf(stderr, "mock libamdhip64: an object of kind %d was never freed\n", each->kind);
            abort();
        }
    }
}

const char *hipGetErrorString(int status)
{
    return status == ROCM_NO_DEVICE ? "no device" : status == ROCM_OUT_OF_MEMORY ? "out of memory" : latest_cause;
}

/* Devices. */

int hipInit(unsigned flags)
{
    pthread_mutex_lock(&mutex);
    if (!device_count)
        device_count = engine_start();
    pthread_mutex_unlock(&mutex);
    REQUIRE(!flags);
    const char *visible = getenv("HIP_VISIBLE_DEVICES");
    return device_count && (!visible || *visible) ? ROCM_SUCCESS : ROCM_NO_DEVICE;
}

int hipRuntimeGetVersion(int *version)
{
    *version = VERSION;
    return ROCM_SUCCESS;
}

int hipGetDeviceCount(int *count)
{
    *count = device_count;
    return ROCM_SUCCESS;
}

int hipGetDevicePropertiesR0600(hip_properties *properties, int device)
{
    ENTER;
    REQUIRE(device >= 0 && device < device_count);
    *properties = (hip_properties){.uuid = {'m', 'o', 'c', 'k', (char)device},
                                   .maxThreadsPerBlock = MAX_BLOCK_THREADS,
                                   .maxGridSize = {INT32_MAX, MAX_GRID_HEIGHT, MAX_GRID_HEIGHT},
                                   .multiProcessorCount = 1};
    /* A smaller limit lets a test split a grid that it can afford to run. */
    const char *width = getenv("MOCK_HIP_GRID_WIDTH");
    if (width)
        properties->maxGridSize[0] = (int)strtol(width, NULL, 10);
    engine_describe(device, properties);
    return ROCM_SUCCESS;
}

int hipSetDevice(int device)
{
    ENTER;
    REQUIRE(device >= 0 && device < device_count);
    current_device = device;
    return ROCM_SUCCESS;
}

int hipDeviceSynchronize(void)
{
    return hipStreamSynchronize(NULL);
}

/* Memory. */

static object *find_memory(const void *address, size_t size)
{
    for (object *each = objects; each < objects_end; each++) {
        uintptr_t offset = (uintptr_t)address - (uintptr_t)each->address;
        if (each->kind && offset < each->size && size <= each->size - offset)
            return each;
    }
    return NULL;
}

static object *find_pointer(const void *host)
{
    for (object *each = objects; each < objects_end; each++) {
        if (each->own == host && (each->kind == HOST_MEMORY || each->kind == REGISTERED_MEMORY))
            return each;
    }
    return NULL;
}

bool mock_is_allocated(const void *address, size_t size)
{
    return find_memory(address, size);
}

int hipMemGetInfo(size_t *free_bytes, size_t *total_bytes)
{
    ENTER;
    hip_properties properties;
    engine_describe(current_device, &properties);
    *free_bytes = *total_bytes = properties.totalGlobalMem;
    for (const object *each = objects; each < objects_end; each++)
        *free_bytes -= is(each, DEVICE_MEMORY) ? each->size : 0;
    return ROCM_SUCCESS;
}

static int allocate(void **result, size_t size, object_kind kind)
{
    ENTER;
    REQUIRE(size);
    void *host = NULL;
    char *address = engine_allocate(size, kind == HOST_MEMORY ? &host : NULL);
    if (!address)
        return ROCM_OUT_OF_MEMORY;
    create((object){kind, .address = address, .size = size, .own = host});
    *result = host ? host : address;
    return ROCM_SUCCESS;
}

int hipMalloc(void **address, size_t size)
{
    return allocate(address, size, DEVICE_MEMORY);
}

int hipHostMalloc(void **host, size_t size, unsigned flags)
{
    REQUIRE(flags & ROCM_HOST_MAPPED);
    return allocate(host, size, HOST_MEMORY);
}

int hipFree(void *address)
{
    ENTER;
    object *memory = find_memory(address, 1);
    destroy(memory && memory->address == address ? memory : NULL, DEVICE_MEMORY);
    engine_free(address, NULL);
    return ROCM_SUCCESS;
}

int hipHostFree(void *host)
{
    ENTER;
    object *memory = find_pointer(host);
    destroy(memory, HOST_MEMORY);
    engine_free(memory->address, host);
    return ROCM_SUCCESS;
}

int hipHostRegister(void *host, size_t size, unsigned flags)
{
    ENTER;
    REQUIRE(size && flags == ROCM_REGISTER_MAPPED && !find_memory(host, 1));
    create((object){REGISTERED_MEMORY, .address = host, .size = size, .own = host});
    return ROCM_SUCCESS;
}

int hipHostUnregister(void *host)
{
    ENTER;
    return destroy(find_pointer(host), REGISTERED_MEMORY);
}

int hipHostGetDevicePointer(void **address, void *host, unsigned flags)
{
    ENTER;
    REQUIRE(!flags && find_pointer(host));
    *address = find_pointer(host)->address;
    return ROCM_SUCCESS;
}

static const char *copy(char *to, const char *from, size_t size)
{
    if (!find_memory(from, size))
        return engine_write(to, from, size);
    if (!find_memory(to, size))
        return engine_read(to, from, size);
    void *between = malloc(size);
    const char *cause = engine_read(between, from, size);
    cause = cause ? cause : engine_write(to, between, size);
    free(between);
    return cause;
}

int hipMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
                     int kind, hip_stream stream)
{
    ENTER;
    REQUIRE(kind == ROCM_COPY_BY_ADDRESS && is_stream(stream) && height && width <= to_pitch && width <= from_pitch);
    REQUIRE(find_memory(to, 1) || find_memory(from, 1));
    REQUIRE(find_memory(to, 1) == find_memory(to, (height - 1) * to_pitch + width));
    REQUIRE(find_memory(from, 1) == find_memory(from, (height - 1) * from_pitch + width));
    const char *cause = NULL;
    for (size_t row = 0; row < height && !cause; row++)
        cause = copy((char *)to + row * to_pitch, (const char *)from + row * from_pitch, width);
    return refuse(cause);
}

int hipMemcpyAsync(void *to, const void *from, size_t size, int kind, hip_stream stream)
{
    return hipMemcpy2DAsync(to, size, from, size, size, 1, kind, stream);
}

static int fill(void *to, const void *value, size_t value_size, size_t count, hip_stream stream)
{
    ENTER;
    REQUIRE(is_stream(stream) && count && (uintptr_t)to % value_size == 0 && find_memory(to, count * value_size));
    char *bytes = malloc(count * value_size);
    for (size_t i = 0; i < count * value_size; i++)
        bytes[i] = ((const char *)value)[i & (value_size - 1)];
    const char *cause = engine_write(to, bytes, count * value_size);
    free(bytes);
    return refuse(cause);
}

int hipMemsetD8Async(void *to, unsigned char value, size_t count, hip_stream stream)
{
    return fill(to, &value, sizeof value, count, stream);
}

int hipMemsetD16Async(void *to, unsigned short value, size_t count, hip_stream stream)
{
    return fill(to, &value, sizeof value, count, stream);
}

int hipMemsetD32Async(void *to, int value, size_t count, hip_stream stream)
{
    return fill(to, &value, sizeof value, count, stream);
}

int hipMemset2DAsync(void *to, size_t pitch, int value, size_t width, size_t height, hip_stream stream)
{
    REQUIRE(width <= pitch);
    int status = ROCM_SUCCESS;
    for (size_t row = 0; row < height && !status; row++)
        status = hipMemsetD8Async((char *)to + row * pitch, (unsigned char)value, width, stream);
    return status;
}

/* Streams and events. */

int hipStreamCreate(hip_stream *stream)
{
    ENTER;
    *stream = (hip_stream)create((object){STREAM});
    return ROCM_SUCCESS;
}

int hipStreamDestroy(hip_stream stream)
{
    ENTER;
    return destroy(stream, STREAM);
}

int hipStreamQuery(hip_stream stream)
{
    ENTER;
    REQUIRE(is_stream(stream));
    return ROCM_SUCCESS;
}

int hipStreamSynchronize(hip_stream stream)
{
    ENTER;
    REQUIRE(is_stream(stream));
    latest_cause = launch_failure;
    launch_failure = NULL;
    return latest_cause ? ROCM_LAUNCH_FAILURE : ROCM_SUCCESS;
}

int hipStreamWaitEvent(hip_stream stream, hip_event event, unsigned flags)
{
    ENTER;
    REQUIRE(is_stream(stream) && is(event, EVENT) && !flags);
    return ROCM_SUCCESS;
}

int hipLaunchHostFunc(hip_stream stream, void (*function)(void *user), void *user)
{
    int status = hipStreamQuery(stream);
    if (!status)
        function(user);
    return status;
}

int hipEventCreate(hip_event *event)
{
    ENTER;
    *event = (hip_event)create((object){EVENT});
    return ROCM_SUCCESS;
}

int hipEventDestroy(hip_event event)
{
    ENTER;
    return destroy(event, EVENT);
}

int hipEventRecord(hip_event event, hip_stream stream)
{
    ENTER;
    REQUIRE(is(event, EVENT) && is_stream(stream));
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    ((object *)event)->milliseconds = (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
    return ROCM_SUCCESS;
}

int hipEventQuery(hip_event event)
{
    ENTER;
    REQUIRE(is(event, EVENT));
    return ROCM_SUCCESS;
}

int hipEventSynchronize(hip_event event)
{
    return hipEventQuery(event);
}

int hipEventElapsedTime(float *milliseconds, hip_event start, hip_event end)
{
    ENTER;
    const object *from = (const object *)start;
    const object *to = (const object *)end;
    REQUIRE(is(from, EVENT) && is(to, EVENT) && from->milliseconds > 0 && to->milliseconds > 0);
    *milliseconds = (float)(to->milliseconds - from->milliseconds);
    return ROCM_SUCCESS;
}

/* Modules. An image is the path that mock_hiprtc.c gave. */

int hipModuleLoadData(hip_module *module, const void *image)
{
    ENTER;
    void *loaded = NULL;
    const char *cause = engine_load(image, &loaded);
    if (!cause)
        *module = (hip_module)create((object){MODULE, .own = loaded});
    return refuse(cause);
}

int hipModuleUnload(hip_module module)
{
    ENTER;
    destroy(module, MODULE);
    for (object *each = objects; each < objects_end; each++) {
        if (each->kind == KERNEL && each->owner == (object *)module)
            each->kind = UNUSED;
    }
    engine_unload(((object *)module)->own);
    return ROCM_SUCCESS;
}

int hipModuleGetFunction(hip_function *function, hip_module module, const char *name)
{
    ENTER;
    REQUIRE(is(module, MODULE));
    void *found = NULL;
    const char *cause = engine_find(((object *)module)->own, name, &found);
    if (!cause)
        *function = (hip_function)create((object){KERNEL, .own = found, .owner = (object *)module});
    return refuse(cause);
}

/* The value is the attribute's own number, so that a test can tell them apart. */
int hipFuncGetAttribute(int *value, int attribute, hip_function function)
{
    ENTER;
    REQUIRE(is(function, KERNEL));
    *value = attribute;
    return ROCM_SUCCESS;
}

int hipModuleLaunchKernel(hip_function function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                          unsigned block_y, unsigned block_z, unsigned shared_bytes, hip_stream stream,
                          void **parameters, void **extra)
{
    hip_properties limits;
    REQUIRE(!hipGetDevicePropertiesR0600(&limits, current_device));
    ENTER;
    engine_launch launch = {current_device, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes};
    REQUIRE(is(function, KERNEL) && is_stream(stream) && !parameters && shared_bytes <= limits.sharedMemPerBlock);
    REQUIRE((uint64_t)block_x * block_y * block_z - 1 < MAX_BLOCK_THREADS);
    for (unsigned axis = 0; axis < 3; axis++)
        REQUIRE(launch.grid[axis] - 1 < (unsigned)limits.maxGridSize[axis] &&
                (uint64_t)launch.grid[axis] * launch.block[axis] <= UINT32_MAX);
    if (extra) {
        REQUIRE(extra[0] == ROCM_LAUNCH_BUFFER && extra[2] == ROCM_LAUNCH_BUFFER_SIZE && extra[4] == ROCM_LAUNCH_END);
        launch.arguments = extra[1];
        launch.argument_bytes = *(size_t *)extra[3];
    }
    REQUIRE(launch.argument_bytes <= MAX_ARGUMENT_BYTES);
    if (!launch_failure)
        launch_failure = engine_run(((object *)function)->own, &launch);
    return ROCM_SUCCESS;
}
