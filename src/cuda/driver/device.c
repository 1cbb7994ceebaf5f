/* cuInit(), and the calls that describe devices. */
#define _POSIX_C_SOURCE 200809L
#include "cuda/driver/driver.h"

#include <ctype.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    CLOCK_KILOHERTZ = 1000000, /* %clock64 counts nanoseconds. */
    NOMINAL_KILOHERTZ = 1000000,
    ATTRIBUTE_LIMIT = 256 /* This leaves room for the attributes of later toolkits. */
};

static ptx2spv_context *process_context;
static cuda_device devices[MAX_DEVICES];
static int device_count;
static atomic_int start_result = CUDA_ERROR_NOT_INITIALIZED;

ptx2spv_context *libptx2spv_context(void)
{
    return process_context;
}

CUresult start_status(void)
{
    return start_result;
}

void stop_calls(CUresult result)
{
    start_result = result;
}

cuda_device *device_at(CUdevice ordinal)
{
    return ordinal >= 0 && ordinal < device_count ? &devices[ordinal] : NULL;
}

uint64_t device_property(const cuda_device *device, ptx2spv_property property)
{
    uint64_t value = 0;
    ptx2spv_device_get(device->backing, property, &value);
    return value;
}

static void print_message(void *user, ptx2spv_message_kind kind, const char *text, size_t size)
{
    (void)user;
    FILE *stream = kind == PTX2SPV_MESSAGE_KERNEL_OUTPUT ? stdout : stderr;
    fwrite(text, 1, size, stream);
    fflush(stream);
}

static CUresult open_device(ptx2spv_backend backend, size_t index, bool is_alone)
{
    cuda_device *device = &devices[device_count];
    device->ordinal = device_count;
    device->index = index;
    TRY(open_in_address_space(device, backend, is_alone));
    device_count++;
    device->is_cpu = device_property(device, PTX2SPV_PROPERTY_IS_CPU);
    device->max_block_threads = (uint32_t)device_property(device, PTX2SPV_PROPERTY_MAX_BLOCK_THREADS);
    device->primary = create_context(device);
    return reset_buffers(device);
}

/* By default a program sees only the best device, so that it does not hand part of its work to a CPU driver. As in
 * CUDA, CUDA_VISIBLE_DEVICES ends at its first entry that is not a device. */
static CUresult open_devices(void)
{
    ptx2spv_backend backend = settings()->backend;
    size_t count;
    if (result_of(NULL, ptx2spv_device_count(process_context, backend, &count)))
        return CUDA_ERROR_NO_DEVICE;
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    size_t indices[MAX_DEVICES];
    size_t listed = 0;
    for (const char *at = visible ? visible : "0"; isdigit((unsigned char)*at) && listed < MAX_DEVICES;) {
        char *end;
        size_t index = strtoul(at, &end, 10);
        if (index >= count)
            break;
        indices[listed++] = index;
        at = end + strspn(end, ", ");
    }
    for (size_t i = 0; i < listed; i++)
        TRY(open_device(backend, indices[i], listed == 1));
    if (device_count)
        return CUDA_SUCCESS;
    ptx2spv_cuda_say("CUDA_VISIBLE_DEVICES='%s' names no device; 'ptx2spv devices' gives their numbers",
                     visible ? visible : "");
    return CUDA_ERROR_NO_DEVICE;
}

static void start(void)
{
    process_context = ptx2spv_context_create();
    if (!process_context) {
        start_result = CUDA_ERROR_OUT_OF_MEMORY;
        return;
    }
    ptx2spv_context_set_message_handler(process_context, print_message, NULL);
    start_result = THEN(read_settings(), open_devices());
    watch_process();
}

EXPORT CUresult cuInit(unsigned flags)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    return LOGGED(flags ? CUDA_ERROR_INVALID_VALUE : (pthread_once(&once, start), start_status()));
}

EXPORT CUresult cuDriverGetVersion(int *version)
{
    return LOGGED(GIVE(version, DRIVER_VERSION));
}

EXPORT CUresult cuDeviceGetCount(int *count)
{
    return STARTED(GIVE(count, device_count));
}

EXPORT CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    return ON_DEVICE(ordinal, GIVE(device, ordinal));
}

static CUresult give_text(char *buffer, int capacity, const char *text)
{
    if (!buffer || capacity <= 0)
        return CUDA_ERROR_INVALID_VALUE;
    snprintf(buffer, (size_t)capacity, "%s", text);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuDeviceGetName(char *name, int capacity, CUdevice device)
{
    return ON_DEVICE(device, give_text(name, capacity, ptx2spv_device_name(devices[device].backing)));
}

/* The PCI bus number is made up from the device's index, so that programs can tell devices apart by it. */
static CUresult give_bus_id(char *buffer, int capacity, const cuda_device *device)
{
    char id[sizeof "0000:00:00.0"];
    snprintf(id, sizeof id, "0000:%02x:00.0", (unsigned char)device->index);
    return give_text(buffer, capacity, id);
}

EXPORT CUresult cuDeviceGetPCIBusId(char *id, int capacity, CUdevice device)
{
    return ON_DEVICE(device, give_bus_id(id, capacity, &devices[device]));
}

static CUuuid uuid_of(const cuda_device *device)
{
    uint64_t halves[] = {device_property(device, PTX2SPV_PROPERTY_UUID_LOW),
                         device_property(device, PTX2SPV_PROPERTY_UUID_HIGH)};
    CUuuid uuid;
    memcpy(uuid.bytes, halves, sizeof uuid.bytes);
    return uuid;
}

EXPORT CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device)
{
    return ON_DEVICE(device, GIVE(uuid, uuid_of(&devices[device])));
}
ALIAS(cuDeviceGetUuid, cuDeviceGetUuid_v2);

EXPORT CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice device)
{
    return ON_DEVICE(device, GIVE(bytes, device_property(&devices[device], PTX2SPV_PROPERTY_MEMORY_BYTES)));
}

/* Programs take it for granted that a block may have the default, and some end if they are told less. */
static int shared_bytes(const cuda_device *device, ptx2spv_property property)
{
    int bytes = (int)device_property(device, property);
    return bytes > DEFAULT_SHARED_BYTES ? bytes : DEFAULT_SHARED_BYTES;
}

int attribute_value(const cuda_device *device, CUdevice_attribute attribute)
{
    int index = (int)device->index;
    int capability = (int)settings()->capability;
    int block_threads = (int)device->max_block_threads;
    int processors = (int)device_property(device, PTX2SPV_PROPERTY_MULTIPROCESSORS);
    int processor_blocks = (int)device_property(device, PTX2SPV_PROPERTY_MULTIPROCESSOR_BLOCKS);
    int processor_threads = (int)device_property(device, PTX2SPV_PROPERTY_MULTIPROCESSOR_THREADS);
    int processor_shared_bytes = shared_bytes(device, PTX2SPV_PROPERTY_MULTIPROCESSOR_SHARED_BYTES);
    int block_shared_bytes = shared_bytes(device, PTX2SPV_PROPERTY_SHARED_BYTES);
    bool launches_cooperatively = device_property(device, PTX2SPV_PROPERTY_COOPERATIVE_LAUNCH);
    bool is_unified = device->is_unified;
    bool is_integrated = device_property(device, PTX2SPV_PROPERTY_IS_INTEGRATED);
    bool maps_host_memory = device_property(device, PTX2SPV_PROPERTY_MAPS_HOST_MEMORY);
    bool has_virtual_memory = device_property(device, PTX2SPV_PROPERTY_VIRTUAL_GRANULE_BYTES);
    const int values[ATTRIBUTE_LIMIT] = {
#define ATTRIBUTE(number, name, value) [number] = value,
#define FIELD(type, name, bounds)
#define OLD_FIELD(type, name, bounds)
#include "cuda/api/attributes.def"
    };
    return values[attribute];
}

EXPORT CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    bool is_known = attribute > 0 && attribute < ATTRIBUTE_LIMIT;
    return ON_DEVICE(device,
                     is_known ? GIVE(value, attribute_value(&devices[device], attribute)) : CUDA_ERROR_INVALID_VALUE);
}

EXPORT CUresult cuDeviceComputeCapability(int *major, int *minor, CUdevice device)
{
    return LOGGED(THEN(cuDeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device),
                       cuDeviceGetAttribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device)));
}

EXPORT CUresult cuDeviceCanAccessPeer(int *can_access, CUdevice device, CUdevice peer)
{
    return ON_DEVICE(device, device_at(peer) ? GIVE(can_access, 0) : CUDA_ERROR_INVALID_DEVICE);
}

/* There is no peer access between devices, so every attribute is 0. */
EXPORT CUresult cuDeviceGetP2PAttribute(int *value, CUdevice_P2PAttribute attribute, CUdevice device, CUdevice peer)
{
    (void)attribute;
    return ON_DEVICE(device, device_at(peer) && peer != device ? GIVE(value, 0) : CUDA_ERROR_INVALID_DEVICE);
}

EXPORT CUresult cuDeviceGetTexture1DLinearMaxWidth(size_t *texels, CUarray_format format, unsigned channels,
                                                   CUdevice device)
{
    (void)format, (void)channels;
    return ON_DEVICE(device, GIVE(texels, PTX2SPV_MAX_LINEAR_TEXELS));
}

/* With no profiler attached, these two do nothing in CUDA either. */
EXPORT CUresult cuProfilerStart(void)
{
    return IN_CONTEXT(CUDA_SUCCESS);
}
ALIAS(cuProfilerStop, cuProfilerStart);
