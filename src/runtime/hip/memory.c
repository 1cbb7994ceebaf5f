/* Allocations, copies and fills for HIP. Each maps onto one or a few of HIP's own calls. */
#include "runtime/hip/state.h"

allocation hip_allocate(ptx2spv_device *device, uint64_t size)
{
    void *address = NULL;
    HIP_CALL(device, Malloc, &address, size);
    return (allocation){(uintptr_t)address, size};
}

/* `backing` is what hipHostFree() takes, and is NULL for memory that was only registered. */
static allocation reach_host(ptx2spv_device *device, allocation pinned)
{
    void *address = NULL;
    int status = hip_enter(device)->HostGetDevicePointer(&address, pinned.host, 0);
    if (status)
        hip_free(device, &pinned);
    hip_check(device, status, "hipHostGetDevicePointer");
    pinned.address = (uintptr_t)address;
    return pinned;
}

allocation hip_allocate_host(ptx2spv_device *device, uint64_t size, bool is_pinned)
{
    (void)is_pinned;
    void *host = NULL;
    HIP_CALL(device, HostMalloc, &host, size, ROCM_HOST_MAPPED | ROCM_HOST_COHERENT);
    return reach_host(device, (allocation){.size = size, .backing = host, .host = host});
}

allocation hip_map_host(ptx2spv_device *device, void *host, uint64_t size)
{
    HIP_CALL(device, HostRegister, host, size, ROCM_REGISTER_MAPPED);
    return reach_host(device, (allocation){.size = size, .host = host});
}

void hip_free(ptx2spv_device *device, const allocation *idle)
{
    const hip_calls *hip = hip_enter(device);
    if (idle->backing)
        hip->HostFree(idle->backing);
    else if (idle->host)
        hip->HostUnregister(idle->host);
    else
        hip->Free(hip_pointer(idle->address));
}

uint64_t hip_free_bytes(ptx2spv_device *device)
{
    size_t left = 0;
    size_t total = 0;
    HIP_CALL(device, MemGetInfo, &left, &total);
    return left;
}

/* A device address may be that of pinned host memory, so hipMemcpyDefault lets HIP work out the direction. */
static void copy_rows(ptx2spv_stream *stream, void *to, const void *from, row_layout rows)
{
    if (rows.count == 1)
        HIP_CALL(stream->device, MemcpyAsync, to, from, rows.size, ROCM_COPY_BY_ADDRESS, stream->state);
    else
        HIP_CALL(stream->device, Memcpy2DAsync, to, rows.to_pitch, from, rows.from_pitch, rows.size, rows.count,
                 ROCM_COPY_BY_ADDRESS, stream->state);
}

void hip_write(ptx2spv_stream *stream, device_range to, const void *from, row_layout rows)
{
    copy_rows(stream, hip_pointer(to.address), from, rows);
    HIP_CALL(stream->device, StreamSynchronize, stream->state);
}

void hip_read(ptx2spv_stream *stream, void *to, device_range from, row_layout rows)
{
    copy_rows(stream, to, hip_pointer(from.address), rows);
    HIP_CALL(stream->device, StreamSynchronize, stream->state);
}

void hip_copy(ptx2spv_stream *stream, device_range to, device_range from, row_layout rows)
{
    copy_rows(stream, hip_pointer(to.address), hip_pointer(from.address), rows);
}

/* HIP has a fill for each of 1, 2 and 4 bytes. This uses the shortest pattern that `word` repeats, to which the rows
 * are always aligned. */
static void fill_rows(ptx2spv_stream *stream, device_range to, uint32_t word, row_layout rows)
{
    ptx2spv_device *device = stream->device;
    uint16_t half = (uint16_t)word;
    uint8_t byte = (uint8_t)word;
    bool repeats_half = half == word >> 16;
    bool repeats_byte = repeats_half && byte == half >> 8;
    if (repeats_byte && rows.count > 1) {
        HIP_CALL(device, Memset2DAsync, hip_pointer(to.address), rows.to_pitch, byte, rows.size, rows.count,
                 stream->state);
        return;
    }
    for (uint64_t row = 0; row < rows.count; row++) {
        void *start = hip_pointer(to.address + row * rows.to_pitch);
        if (repeats_byte)
            HIP_CALL(device, MemsetD8Async, start, byte, rows.size, stream->state);
        else if (repeats_half)
            HIP_CALL(device, MemsetD16Async, start, half, rows.size / sizeof half, stream->state);
        else
            HIP_CALL(device, MemsetD32Async, start, (int)word, rows.size / sizeof word, stream->state);
    }
}

void hip_fill(ptx2spv_stream *stream, device_range to, uint32_t word, row_layout rows)
{
    fill_rows(stream, to, word, rows);
    if (stream->kind == STREAM_ALL)
        HIP_CALL(stream->device, StreamSynchronize, stream->state);
}

static void unify(ptx2spv_device *device)
{
    allocation trial = hip_allocate_host(device, ALLOCATION_ALIGNMENT, true);
    hip_free(device, &trial);
    if (trial.address != (uintptr_t)trial.host)
        device_fail(device, PTX2SPV_ERROR_MISSING_FEATURE, "%s has pinned memory at another address than the host",
                    device->target.name);
}

static allocation share_host(ptx2spv_device *device, void *host, uint64_t size)
{
    (void)host, (void)size;
    device_fail(device, PTX2SPV_ERROR_MISSING_FEATURE, "HIP devices do not share pinned memory");
}

const address_backend hip_addresses = {.unify = unify, .share_host = share_host};
