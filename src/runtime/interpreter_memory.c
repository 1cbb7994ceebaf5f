/* Allocations, copies and virtual memory for the interpreter. Device memory always has the interpreter's own addresses.
 * Pinned memory on a unified device, the user's own, and virtual memory are mapped at the host's. */
#include "runtime/interpreter.h"

allocation interpreter_allocate(ptx2spv_device *device, uint64_t size)
{
    device_check_size(device, size, device->properties[PTX2SPV_PROPERTY_MEMORY_BYTES]);
    return (allocation){interp_allocate(device->state, size), size};
}

allocation interpreter_map_host(ptx2spv_device *device, void *host, uint64_t size)
{
    interp_map(device->state, (uintptr_t)host, size, host);
    return (allocation){(uintptr_t)host, size, .host = host};
}

/* The `backing` of mapped memory is the interpreter's own address for it, or NULL if it is not this device's. */
allocation interpreter_allocate_host(ptx2spv_device *device, uint64_t size, bool is_pinned)
{
    allocation added = interpreter_allocate(device, size);
    if (is_pinned && device->is_unified) {
        uint64_t own = added.address;
        added = interpreter_map_host(device, interp_host_bytes(device->state, own, size), size);
        added.backing = (void *)(uintptr_t)own;
    }
    added.host = interp_host_bytes(device->state, added.address, size);
    return added;
}

void interpreter_free(ptx2spv_device *device, const allocation *idle)
{
    uint64_t own = idle->address;
    if (idle->address == (uintptr_t)idle->host) {
        interp_unmap(device->state, idle->address);
        own = (uintptr_t)idle->backing;
    }
    if (own)
        interp_free(device->state, own);
}

static uint8_t *bytes_of(const ptx2spv_stream *stream, device_range range)
{
    return interp_host_bytes(stream->device->state, range.address, range.size);
}

void interpreter_write(ptx2spv_stream *stream, device_range to, const void *from, row_layout rows)
{
    copy_host_rows(bytes_of(stream, to), from, rows);
}

void interpreter_read(ptx2spv_stream *stream, void *to, device_range from, row_layout rows)
{
    copy_host_rows(to, bytes_of(stream, from), rows);
}

void interpreter_copy(ptx2spv_stream *stream, device_range to, device_range from, row_layout rows)
{
    copy_host_rows(bytes_of(stream, to), bytes_of(stream, from), rows);
}

void interpreter_fill(ptx2spv_stream *stream, device_range to, uint32_t word, row_layout rows)
{
    uint8_t *bytes = bytes_of(stream, to);
    for (uint64_t row = 0; row < rows.count; row++) {
        for (uint64_t at = row * rows.to_pitch, end = at + rows.size; at < end; at++)
            bytes[at] = fill_byte(word, to.address + at);
    }
}

static void separate(ptx2spv_device *device, unsigned number)
{
    interp_number_memory(device->state, number);
}

/* The interpreter's own addresses are never the host's, and what it maps is at the host's already. */
static void unify(ptx2spv_device *device)
{
    (void)device;
}

static void *create(ptx2spv_device *device, uint64_t size)
{
    return (void *)(uintptr_t)interp_allocate(device->state, size);
}

static void destroy(ptx2spv_device *device, void *physical, uint64_t size)
{
    (void)size;
    interp_free(device->state, (uintptr_t)physical);
}

static void map_physical(ptx2spv_device *device, ptx2spv_address address, uint64_t size, void *physical)
{
    interp_map(device->state, address, size, interp_host_bytes(device->state, (uintptr_t)physical, size));
}

static void unmap(ptx2spv_device *device, ptx2spv_address address, uint64_t size)
{
    (void)size;
    interp_unmap(device->state, address);
}

const address_backend interpreter_addresses = {
    .separate = separate,
    .unify = unify,
    .share_host = interpreter_map_host,
    .reserve = virtual_reserve_on_host,
    .unreserve = virtual_unreserve_on_host,
    .create = create,
    .destroy = destroy,
    .map = map_physical,
    .unmap = unmap,
};
