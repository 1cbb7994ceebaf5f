/* Runs a copy between any two kinds of memory. Every call that copies is first turned into a CUDA_MEMCPY3D. */
#include "cuda/driver/memory.h"
#include "cuda/driver/work.h"

#include <stdlib.h>
#include <string.h>

/* The source or destination of a copy, resolved. In linear memory the origin has been added to the address or pointer,
 * so `place.origin` is used only for an image. */
typedef struct copy_end {
    cuda_device *device; /* NULL for the host's memory. */
    ptx2spv_place place;
} copy_end;

/* The source or destination of a copy, as the program gave it. */
typedef struct requested_end {
    CUmemorytype type;
    CUdeviceptr pointer;
    CUarray array;
    size_t origin[3];
    size_t pitch;
    size_t height;
} requested_end;

static CUresult resolve_array(const requested_end *requested, copy_end *end)
{
    CUarray array = requested->array;
    TRY(WITH(array, ARRAY, CUDA_SUCCESS));
    *end = (copy_end){array->context->device, {array->image, array->level}};
    memcpy(end->place.origin, requested->origin, sizeof requested->origin);
    return CUDA_SUCCESS;
}

static CUresult resolve(const requested_end *requested, const size_t size[3], copy_end *end)
{
    if (requested->type == CU_MEMORYTYPE_ARRAY)
        return resolve_array(requested, end);
    size_t pitch = requested->pitch ? requested->pitch : size[0];
    size_t height = requested->height ? requested->height : size[1];
    if (!requested->pointer || (size[1] * size[2] > 1 && pitch < size[0]) || (size[2] > 1 && height < size[1]))
        return CUDA_ERROR_INVALID_VALUE;
    size_t offset = requested->origin[0] + (requested->origin[1] + requested->origin[2] * height) * pitch;
    located_memory memory = locate(requested->pointer, requested->type);
    if (!memory.device && requested->type == CU_MEMORYTYPE_DEVICE)
        return CUDA_ERROR_INVALID_VALUE;
    *end = (copy_end){.place = {.row_pitch = size[1] * size[2] > 1 ? pitch : size[0]}};
    end->place.slice_pitch = end->place.row_pitch * (size[2] > 1 ? height : size[1]);
    if (memory.device) {
        end->device = memory.device;
        end->place.address = memory.whole.address + memory.offset + offset;
    } else {
        end->place.host = pointer_of(requested->pointer + offset);
    }
    return CUDA_SUCCESS;
}

static void copy_on_host(const ptx2spv_place *to, const ptx2spv_place *from, const size_t size[3])
{
    for (size_t slice = 0; slice < size[2]; slice++) {
        for (size_t row = 0; row < size[1]; row++) {
            memmove((char *)to->host + slice * to->slice_pitch + row * to->row_pitch,
                    (const char *)from->host + slice * from->slice_pitch + row * from->row_pitch, size[0]);
        }
    }
}

static ptx2spv_status copy_on_stream(ptx2spv_stream *backing, const ptx2spv_place *to, const ptx2spv_place *from,
                                     const size_t size[3])
{
    ptx2spv_region region = {size[0],         size[1],         size[2],          to->row_pitch,
                             to->slice_pitch, from->row_pitch, from->slice_pitch};
    if (to->image || from->image)
        return ptx2spv_stream_copy_box(backing, to, from, size);
    if (from->host)
        return ptx2spv_stream_copy_to_device(backing, to->address, from->host, &region);
    if (to->host)
        return ptx2spv_stream_copy_to_host(backing, to->host, from->address, &region);
    if (to->address == from->address && to->row_pitch == from->row_pitch && to->slice_pitch == from->slice_pitch)
        return PTX2SPV_OK;
    return ptx2spv_stream_copy_on_device(backing, to->address, from->address, &region);
}

static ptx2spv_status copy_on_own_device(const copy_end *end, const ptx2spv_place *to, const ptx2spv_place *from,
                                         const size_t size[3])
{
    if (end->device)
        return copy_on_stream(ptx2spv_device_stream(end->device->backing), to, from, size);
    if (!to->host || !from->host)
        return PTX2SPV_ERROR_USAGE;
    copy_on_host(to, from, size);
    return PTX2SPV_OK;
}

CUresult wait_for_default_stream(const cuda_device *device)
{
    return device ? result_of(context_on(device->ordinal), ptx2spv_stream_wait(ptx2spv_device_stream(device->backing)))
                  : CUDA_SUCCESS;
}

static CUresult copy_on_default_streams(const copy_end *to, const copy_end *from, const size_t size[3])
{
    if (!to->device || !from->device)
        return result_of(NULL, copy_on_own_device(to->device ? to : from, &to->place, &from->place, size));
    if (!to->place.image && !from->place.image && size[1] * size[2] == 1)
        return result_of(NULL, ptx2spv_copy_between_devices(to->device->backing, to->place.address,
                                                            from->device->backing, from->place.address, size[0]));
    ptx2spv_place middle = {.host = calloc(size[1] * size[2], size[0])};
    if (!middle.host)
        return CUDA_ERROR_OUT_OF_MEMORY;
    ptx2spv_status status = copy_on_own_device(from, &middle, &from->place, size);
    if (!status)
        status = copy_on_own_device(to, &to->place, &middle, size);
    free(middle.host);
    return result_of(NULL, status);
}

/* Handles a copy that the stream's device cannot do alone: within the host, on another device, or between two devices.
 * It waits for the stream, and then copies outside it, so it must also wait until the bytes have arrived. */
static CUresult copy_through_host(CUstream stream, const copy_end *to, const copy_end *from, const size_t size[3])
{
    TRY(wait_for_stream(stream));
    TRY(THEN(wait_for_default_stream(from->device), wait_for_default_stream(to->device)));
    return THEN(copy_on_default_streams(to, from, size), wait_for_default_stream(to->device));
}

/* Host memory may have been found on another device than the stream's, which may reach it too. */
static void prefer_device(copy_end *end, cuda_device *device)
{
    ptx2spv_memory here;
    ptx2spv_memory there;
    if (!end->device || end->device == device || end->place.image ||
        !ptx2spv_find_address(end->device->backing, end->place.address, &here) || !here.host ||
        !ptx2spv_find_pointer(device->backing, here.host, &there))
        return;
    end->place.address += there.address - here.address;
    end->device = device;
}

static CUdeviceptr pointer_by_type(CUmemorytype type, const void *host, CUdeviceptr device)
{
    return type == CU_MEMORYTYPE_HOST ? address_of(host) : device;
}

CUresult run_copy(CUstream stream, const CUDA_MEMCPY3D *copy)
{
    const size_t size[3] = {copy->WidthInBytes, copy->Height, copy->Depth};
    if (!size[0] || !size[1] || !size[2])
        return CUDA_SUCCESS;
    requested_end requested_to = {
        copy->dstMemoryType, pointer_by_type(copy->dstMemoryType, copy->dstHost, copy->dstDevice),
        copy->dstArray,      {copy->dstXInBytes, copy->dstY, copy->dstZ},
        copy->dstPitch,      copy->dstHeight};
    requested_end requested_from = {
        copy->srcMemoryType, pointer_by_type(copy->srcMemoryType, copy->srcHost, copy->srcDevice),
        copy->srcArray,      {copy->srcXInBytes, copy->srcY, copy->srcZ},
        copy->srcPitch,      copy->srcHeight};
    copy_end to;
    copy_end from;
    TRY(THEN(resolve(&requested_to, size, &to), resolve(&requested_from, size, &from)));
    cuda_device *device = stream->base.context->device;
    prefer_device(&to, device);
    prefer_device(&from, device);
    if ((to.device ? to.device : from.device) != device || (from.device && from.device != device))
        return copy_through_host(stream, &to, &from, size);
    return result_of(stream->base.context, copy_on_stream(stream->backing, &to.place, &from.place, size));
}

CUresult run_copy_in_order(CUstream stream, const CUDA_MEMCPY3D *copy)
{
    CUmemorytype type = copy->srcMemoryType;
    if (stream->base.context->device->pending_host_functions && type != CU_MEMORYTYPE_ARRAY &&
        !locate(pointer_by_type(type, copy->srcHost, copy->srcDevice), type).device)
        TRY(wait_for_stream(stream));
    return run_copy(stream, copy);
}
