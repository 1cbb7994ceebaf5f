/* What the two files of the interpreter's back end share. A device's `state` is its interp_memory. */
#ifndef RUNTIME_INTERPRETER_H
#define RUNTIME_INTERPRETER_H

#include "interp/interp.h"
#include "runtime/device.h"

allocation interpreter_allocate(ptx2spv_device *device, uint64_t size);
allocation interpreter_allocate_host(ptx2spv_device *device, uint64_t size, bool is_pinned);
allocation interpreter_map_host(ptx2spv_device *device, void *host, uint64_t size);
void interpreter_free(ptx2spv_device *device, const allocation *idle);
void interpreter_write(ptx2spv_stream *stream, device_range to, const void *from, row_layout rows);
void interpreter_read(ptx2spv_stream *stream, void *to, device_range from, row_layout rows);
void interpreter_copy(ptx2spv_stream *stream, device_range to, device_range from, row_layout rows);
void interpreter_fill(ptx2spv_stream *stream, device_range to, uint32_t word, row_layout rows);

extern const address_backend interpreter_addresses;

#endif
