/* A libamdhip64 for tests. It refuses what HIP's documentation forbids, and what would leak or dangle, and has an
 * engine do the rest at once. A refusal's cause is the text of its status. */
#define _POSIX_C_SOURCE 200809L
#include "mock_hip.h"

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MAX_BLOCK_THREADS = 1024,
    MAX_ARGUMENT_BYTES = 4096,
    MAX_GRID_HEIGHT = 65536,
    VERSION = 60300000
};

object objects[MAX_OBJECTS];
object *objects_end = objects;
static int device_count;
static const char *launch_failure; /* For the next wait. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
_Thread_local int current_device;
static _Thread_local const char *latest_cause;

bool enter(void)
{
    pthread_mutex_lock(&mutex);
    return device_count;
}

void leave(const bool *held)
{
    (void)held;
    pthread_mutex_unlock(&mutex);
}

int refuse(const char *cause)
{
    latest_cause = cause;
    return cause ? ROCM_INVALID_VALUE : ROCM_SUCCESS;
}

object *create(object created)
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

bool is(const void *handle, object_kind kind)
{
    const object *found = handle;
    return (uintptr_t)found >= (uintptr_t)objects && (uintptr_t)found < (uintptr_t)objects_end && found->kind == kind &&
           found->device == current_device;
}

bool is_stream(hip_stream stream)
{
    return !stream || is(stream, STREAM);
}

double milliseconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

/* A call that frees has no way to fail its caller. */
int destroy(void *handle, object_kind kind)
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
    if (status == ROCM_ALREADY_REGISTERED)
        return "the memory is registered already";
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

int hipDeviceGetAttribute(int *value, int attribute, int device)
{
    ENTER;
    REQUIRE(device >= 0 && device < device_count);
    if (attribute == ROCM_HAS_VIRTUAL_MEMORY) {
        *value = !has_fault("no_virtual_memory");
        return ROCM_SUCCESS;
    }
    REQUIRE(attribute == ROCM_WALL_CLOCK_KILOHERTZ || attribute == ROCM_MULTIPROCESSOR_THREADS);
    *value = attribute == ROCM_WALL_CLOCK_KILOHERTZ ? engine_clock_kilohertz() : engine_multiprocessor_threads();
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

/* Streams and events. */

int hipStreamCreateWithFlags(hip_stream *stream, unsigned flags)
{
    ENTER;
    REQUIRE(flags <= ROCM_STREAM_NON_BLOCKING);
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
    ((object *)event)->milliseconds = milliseconds_now();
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

/* Modules. */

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

int hipFuncGetAttribute(int *value, int attribute, hip_function function)
{
    ENTER;
    REQUIRE(is(function, KERNEL));
    *value = engine_function_attribute(((object *)function)->own, attribute);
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
