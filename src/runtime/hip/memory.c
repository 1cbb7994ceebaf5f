/* Allocations, copies and fills for HIP. Each maps onto one or a few of HIP's own calls. */
#include "runtime/hip/state.h"

#include <inttypes.h>

/* For a call that takes device memory. */
void hip_check_allocation(ptx2spv_device *device, int status, const char *name, uint64_t size)
{
    if (status == ROCM_OUT_OF_MEMORY)
        device_fail(device, PTX2SPV_ERROR_OUT_OF_MEMORY,
                    "cannot allocate %" PRIu64 " bytes for %s: %s refused, and %" PRIu64 " are free", size,
                    device->target.name, name, hip_free_bytes(device));
    hip_check(device, status, name);
}

allocation hip_allocate(ptx2spv_device *device, uint64_t size)
{
    void *address = NULL;
    device_check_size(device, size, device->properties[PTX2SPV_PROPERTY_MEMORY_BYTES]);
    hip_check_allocation(device, hip_enter(device)->Malloc(&address, size), "hipMalloc", size);
    return (allocation){(uintptr_t)address, size};
}

/* `backing` is what hipHostFree() takes, and is NULL for memory that was only registered or is borrowed. */
static allocation reach_host(ptx2spv_device *device, allocation pinned, bool must_be_same)
{
    void *address = NULL;
    int status = hip_enter(device)->HostGetDevicePointer(&address, pinned.host, 0);
    bool has_moved = must_be_same && address != pinned.host;
    if (status || has_moved)
        hip_free(device, &pinned);
    hip_check(device, status, "hipHostGetDevicePointer");
    if (has_moved)
        device_fail(device, PTX2SPV_ERROR_DEVICE, "%s has the pinned memory at %p at another address, %p",
                    device->target.name, (void *)pinned.host, address);
    pinned.address = (uintptr_t)address;
    return pinned;
}

allocation hip_allocate_host(ptx2spv_device *device, uint64_t size, bool is_pinned)
{
    void *host = NULL;
    HIP_CALL(device, HostMalloc, &host, size, ROCM_PINNED);
    return reach_host(device, (allocation){.size = size, .backing = host, .host = host},
                      is_pinned && device->properties[PTX2SPV_PROPERTY_UNIFIED_ADDRESSES]);
}

allocation hip_share_host(ptx2spv_device *device, void *host, uint64_t size)
{
    return reach_host(device, (allocation){.size = size, .host = host, .is_borrowed = true}, true);
}

static bool is_one_registration(const hip_calls *hip, uint8_t *host, uint64_t size)
{
    void *first = NULL;
    void *last = NULL;
    return !hip->HostGetDevicePointer(&first, host, 0) && !hip->HostGetDevicePointer(&last, host + size - 1, 0) &&
           (uintptr_t)last - (uintptr_t)first == size - 1;
}

/* HIP registers memory once for all devices, so a unified device borrows what another has registered. A refusal
 * is the fault of the pages, and not of the device. */
allocation hip_map_host(ptx2spv_device *device, void *host, uint64_t size)
{
    const hip_calls *hip = hip_enter(device);
    int status = hip->HostRegister(host, size, ROCM_REGISTER_MAPPED);
    bool is_borrowed = status == ROCM_ALREADY_REGISTERED && device->is_unified && is_one_registration(hip, host, size);
    if (status && !is_borrowed)
        device_fail(device, status == ROCM_ALREADY_REGISTERED ? PTX2SPV_ERROR_USAGE : PTX2SPV_ERROR_OUT_OF_MEMORY,
                    "cannot map %" PRIu64 " bytes at %p: hipHostRegister failed on %s: %s", size, host,
                    device->target.name, hip->GetErrorString(status));
    return reach_host(device, (allocation){.size = size, .host = host, .is_borrowed = is_borrowed}, false);
}

void hip_free(ptx2spv_device *device, const allocation *idle)
{
    const hip_calls *hip = hip_enter(device);
    if (idle->backing)
        hip->HostFree(idle->backing);
    else if (!idle->host)
        hip->Free(hip_pointer(idle->address));
    else if (!idle->is_borrowed)
        hip->HostUnregister(idle->host);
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

/* A program's copy first waits for its stream with the lock released, so that other threads can go on. */
void hip_write(ptx2spv_stream *stream, device_range to, const void *from, row_layout rows)
{
    if (stream->kind != STREAM_ALL)
        stream_drain(stream);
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
