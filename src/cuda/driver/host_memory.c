/* Pinned, managed and registered memory, and the address space that lets every device reach them. */
#include "cuda/driver/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static CUresult open_apart(cuda_device *device, ptx2spv_backend backend, bool is_alone)
{
    if (result_of(NULL, ptx2spv_device_open(libptx2spv_context(), backend, device->index, &device->backing)))
        return CUDA_ERROR_NO_DEVICE;
    if (is_alone)
        return CUDA_SUCCESS;
    return result_of(NULL, ptx2spv_device_separate_addresses(device->backing, (unsigned)device->ordinal));
}

CUresult open_in_address_space(cuda_device *device, ptx2spv_backend backend, bool is_alone)
{
    TRY(open_apart(device, backend, is_alone));
    ptx2spv_status status = ptx2spv_device_unify_addresses(device->backing);
    device->is_unified = !status;
    if (status != PTX2SPV_ERROR_MISSING_FEATURE && status != PTX2SPV_ERROR_DEVICE)
        return result_of(NULL, status);
    const char *cause = ptx2spv_context_error(libptx2spv_context());
    snprintf(device->why_not_unified, sizeof device->why_not_unified, "%.*s", (int)strcspn(cause, "\n"), cause);
    if (status == PTX2SPV_ERROR_MISSING_FEATURE)
        return CUDA_SUCCESS;
    ptx2spv_cuda_say("warning: the device was lost while its addresses were tested, and is opened again with its own; "
                     "PTX2SPV_PLAIN_ADDRESSES=1 skips the test");
    ptx2spv_device_destroy(device->backing);
    return THEN(open_apart(device, backend, is_alone), result_of(NULL, ptx2spv_device_keep_addresses(device->backing)));
}

CUresult need_managed_memory(cuda_device *device)
{
    if (device->is_unified)
        return CUDA_SUCCESS;
    if (!atomic_exchange(&device->has_said_why, true))
        ptx2spv_cuda_say("%s, so managed memory is not supported", device->why_not_unified);
    return CUDA_ERROR_NOT_SUPPORTED;
}

/* A lost device tells its own contexts so, and the others go on without it. */
static CUresult result_unless_lost(const cuda_device *other, ptx2spv_status status)
{
    bool is_lost = status == PTX2SPV_ERROR_DEVICE && ptx2spv_query(other->backing, &(int){0}) == PTX2SPV_ERROR_DEVICE;
    return is_lost ? CUDA_SUCCESS : result_of(NULL, status);
}

void leave_other_devices(allocation *memory)
{
    for (CUdevice i = 0; memory->on_others && device_at(i); i++) {
        if (!memory->on_others[i])
            continue;
        device_at(i)->separate_address_count -= memory->on_others[i] != address_of(memory->host);
        result_unless_lost(device_at(i), ptx2spv_free(device_at(i)->backing, memory->on_others[i]));
    }
    free(memory->on_others);
}

static CUresult reach_from(cuda_device *other, allocation *memory)
{
    ptx2spv_address address = memory->base.key;
    ptx2spv_status status = memory->kind == ALLOCATION_REGISTERED
                                ? ptx2spv_map_host(other->backing, memory->host, memory->size, &address)
                                : ptx2spv_share(other->backing, memory->base.device->backing, address);
    if (status)
        return result_unless_lost(other, status);
    memory->on_others = memory->on_others ?: ptx2spv_cuda_new(MAX_DEVICES, sizeof *memory->on_others);
    memory->on_others[other->ordinal] = address;
    other->separate_address_count += address != address_of(memory->host);
    return CUDA_SUCCESS;
}

/* With unified addressing, CUDA makes all host memory portable, whatever its flags. */
static CUresult make_portable(allocation *memory)
{
    const cuda_device *owner = memory->base.device;
    CUresult result = CUDA_SUCCESS;
    for (CUdevice i = 0; !result && owner->is_unified && device_at(i); i++) {
        if (device_at(i) != owner && device_at(i)->is_unified)
            result = reach_from(device_at(i), memory);
    }
    if (result)
        destroy_object(memory);
    return result;
}

static CUresult allocate_on_host(void **host, size_t size, allocation_kind kind, unsigned flags)
{
    CUcontext context = current_context();
    ptx2spv_memory where = {.size = size};
    TRY(GIVE(host, NULL));
    if (!size)
        return CUDA_SUCCESS;
    TRY(result_of(context, ptx2spv_allocate_host(device_of(context), size, &where.host, &where.address)));
    return THEN(make_portable(register_allocation(context, kind, where, flags)), GIVE(host, where.host));
}

EXPORT CUresult cuMemHostAlloc(void **host, size_t size, unsigned flags)
{
    return IN_CONTEXT(allocate_on_host(host, size, ALLOCATION_PINNED, flags));
}

EXPORT CUresult cuMemAllocHost_v2(void **host, size_t size)
{
    return IN_CONTEXT(allocate_on_host(host, size, ALLOCATION_PINNED, 0));
}

static CUresult allocate_managed(CUdeviceptr *address, size_t size, unsigned flags)
{
    void *host;
    TRY(need_managed_memory(current_context()->device));
    TRY(address && size ? allocate_on_host(&host, size, ALLOCATION_MANAGED, flags) : CUDA_ERROR_INVALID_VALUE);
    return GIVE(address, address_of(host));
}

EXPORT CUresult cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags)
{
    return IN_CONTEXT(allocate_managed(address, size, flags));
}

CUresult allocate_for_variables(CUcontext context, size_t size, allocation **result)
{
    ptx2spv_memory where = {.size = size};
    TRY(result_of(context, ptx2spv_allocate_host(device_of(context), size, &where.host, &where.address)));
    allocation *memory = register_allocation(context, ALLOCATION_VARIABLES, where, 0);
    disown_object(memory);
    return THEN(make_portable(memory), GIVE(result, memory));
}

static CUresult register_host(CUcontext context, void *host, size_t size, unsigned flags)
{
    ptx2spv_memory where = {0, host, size};
    if (!host || !size || size > UINT64_MAX - address_of(host) || is_device_memory(address_of(host)))
        return CUDA_ERROR_INVALID_VALUE;
    if (!device_property(context->device, PTX2SPV_PROPERTY_MAPS_HOST_MEMORY))
        return ptx2spv_cuda_refuse("registering host memory, on this device,");
    ptx2spv_status status = ptx2spv_map_host(device_of(context), host, size, &where.address);
    TRY(status == PTX2SPV_ERROR_USAGE ? CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED : result_of(context, status));
    return make_portable(register_allocation(context, ALLOCATION_REGISTERED, where, flags));
}

EXPORT CUresult cuMemHostRegister_v2(void *host, size_t size, unsigned flags)
{
    return IN_CONTEXT(register_host(current_context(), host, size, flags));
}
ALIAS(cuMemHostRegister, cuMemHostRegister_v2);

static CUresult free_host(void *host, allocation_kind kind, CUresult unknown)
{
    located_memory found = locate(address_of(host), CU_MEMORYTYPE_HOST);
    allocation *memory = allocation_of(&found);
    return memory && memory->host == host && memory->kind == kind ? free_allocation(memory) : unknown;
}

EXPORT CUresult cuMemFreeHost(void *host)
{
    return IN_CONTEXT(host ? free_host(host, ALLOCATION_PINNED, CUDA_ERROR_INVALID_VALUE) : CUDA_SUCCESS);
}

EXPORT CUresult cuMemHostUnregister(void *host)
{
    return IN_CONTEXT(free_host(host, ALLOCATION_REGISTERED, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED));
}
