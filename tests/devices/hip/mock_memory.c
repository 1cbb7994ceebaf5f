/* The memory of the test-only libamdhip64. */
#include "mock_hip.h"

#include <stdint.h>
#include <stdlib.h>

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
    REQUIRE(size && flags == ROCM_REGISTER_MAPPED && !find_pointer(host));
    char *address = engine_register(host, size);
    REQUIRE(address);
    create((object){REGISTERED_MEMORY, .address = address, .size = size, .own = host});
    return ROCM_SUCCESS;
}

int hipHostUnregister(void *host)
{
    ENTER;
    object *memory = find_pointer(host);
    destroy(memory, REGISTERED_MEMORY);
    engine_unregister(memory->address);
    return ROCM_SUCCESS;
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
