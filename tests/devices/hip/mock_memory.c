/* The memory of the test-only libamdhip64. */
#include "mock_hip.h"

#include <stdint.h>
#include <stdlib.h>

enum {
    FILL_BYTES = 1 << 20,     /* How much of a fill is written at a time. */
    SETTLING_MILLISECONDS = 2 /* How long a mapping takes to reach a gfx12 under ROCm 7.2. */
};

static object *find_memory(const void *address, size_t size)
{
    for (object *each = objects; each < objects_end; each++) {
        uintptr_t offset = (uintptr_t)address - (uintptr_t)each->address;
        if (each->kind && each->kind <= MAPPING && offset < each->size && size <= each->size - offset)
            return each;
    }
    return NULL;
}

/* Pinned memory of any device that overlaps the range. */
static object *find_pointer(const void *host, size_t size)
{
    const char *start = host;
    for (object *each = objects; each < objects_end; each++) {
        bool is_pinned = each->kind == HOST_MEMORY || each->kind == REGISTERED_MEMORY;
        if (is_pinned && start < (char *)each->own + each->size && (char *)each->own < start + size)
            return each;
    }
    return NULL;
}

static object *find_start(const void *host)
{
    object *memory = find_pointer(host, 1);
    return memory && memory->own == host ? memory : NULL;
}

static hip_properties own_properties(void)
{
    hip_properties properties;
    engine_describe(current_device, &properties);
    return properties;
}

size_t free_device_bytes(void)
{
    size_t left = own_properties().totalGlobalMem;
    for (const object *each = objects; each < objects_end; each++)
        left -= is(each, DEVICE_MEMORY) || is(each, PHYSICAL) ? each->size : 0;
    return left;
}

int hipMemGetInfo(size_t *free_bytes, size_t *total_bytes)
{
    ENTER;
    *free_bytes = free_device_bytes();
    *total_bytes = own_properties().totalGlobalMem;
    return ROCM_SUCCESS;
}

static int allocate(void **result, size_t size, object_kind kind)
{
    ENTER;
    REQUIRE(size);
    void *host = NULL;
    if (kind == DEVICE_MEMORY && size > free_device_bytes())
        return ROCM_OUT_OF_MEMORY;
    char *address = engine_allocate(current_device, size, kind == HOST_MEMORY ? &host : NULL);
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
    REQUIRE(flags & ROCM_HOST_MAPPED && flags & ROCM_HOST_PORTABLE);
    return allocate(host, size, HOST_MEMORY);
}

int hipFree(void *address)
{
    ENTER;
    object *memory = find_memory(address, 1);
    destroy(memory && memory->address == address ? memory : NULL, DEVICE_MEMORY);
    engine_free(current_device, address, NULL);
    return ROCM_SUCCESS;
}

int hipHostFree(void *host)
{
    ENTER;
    object *memory = find_start(host);
    destroy(memory, HOST_MEMORY);
    engine_free(current_device, memory->address, host);
    return ROCM_SUCCESS;
}

int hipHostRegister(void *host, size_t size, unsigned flags)
{
    ENTER;
    REQUIRE(size && flags == ROCM_REGISTER_MAPPED);
    if (find_pointer(host, size))
        return ROCM_ALREADY_REGISTERED;
    char *address = engine_register(host, size);
    REQUIRE(address);
    create((object){REGISTERED_MEMORY, .address = address, .size = size, .own = host});
    return ROCM_SUCCESS;
}

int hipHostUnregister(void *host)
{
    ENTER;
    object *memory = find_start(host);
    destroy(memory, REGISTERED_MEMORY);
    engine_unregister(memory->address);
    return ROCM_SUCCESS;
}

int hipHostGetDevicePointer(void **address, void *host, unsigned flags)
{
    ENTER;
    const object *memory = find_pointer(host, 1);
    REQUIRE(!flags && memory);
    *address = memory->address + ((char *)host - (char *)memory->own);
    return ROCM_SUCCESS;
}

/* Whether the current device may use the address, if that is of any memory of HIP's. */
static bool is_reachable(const void *address)
{
    const object *memory = find_memory(address, 1);
    if (!memory || memory->kind == HOST_MEMORY || memory->kind == REGISTERED_MEMORY)
        return true;
    if (memory->kind == DEVICE_MEMORY || !is(memory, MAPPING))
        return is(memory, DEVICE_MEMORY);
    bool settles = strncmp(own_properties().gcnArchName, "gfx12", strlen("gfx12")) == 0;
    return memory->milliseconds > 0 && (!settles || milliseconds_now() - memory->milliseconds > SETTLING_MILLISECONDS);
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
    REQUIRE((find_memory(to, 1) || find_memory(from, 1)) && is_reachable(to) && is_reachable(from));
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
    REQUIRE(is_reachable(to));
    size_t size = count * value_size;
    char *bytes = malloc(FILL_BYTES);
    for (size_t i = 0; i < size && i < FILL_BYTES; i++)
        bytes[i] = ((const char *)value)[i & (value_size - 1)];
    const char *cause = NULL;
    for (size_t done = 0; done < size && !cause; done += FILL_BYTES)
        cause = engine_write((char *)to + done, bytes, size - done < FILL_BYTES ? size - done : FILL_BYTES);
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
