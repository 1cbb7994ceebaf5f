/* Allocating memory, and finding what a pointer points to. */
#include "cuda/driver/memory.h"

/* Host pointers never reach this value, so a larger one must be a device address, whatever the program calls it. */
#define HOST_ADDRESS_LIMIT (UINT64_C(1) << 56)

static bool has_separate_address(const allocation *memory)
{
    return memory->host && address_of(memory->host) != memory->base.key;
}

static void release_allocation(void *self)
{
    allocation *memory = self;
    CUcontext context = memory->base.context;
    leave_pool(memory);
    context->device->separate_address_count -= has_separate_address(memory);
    result_of(context, ptx2spv_free(device_of(context), memory->base.key));
}

static allocation *register_allocation(CUcontext context, allocation_kind kind, ptx2spv_memory where, unsigned flags)
{
    allocation *memory =
        create_keyed_object(sizeof *memory, KIND_ALLOCATION, context, release_allocation, where.address);
    memory->kind = kind;
    memory->size = where.size;
    memory->host = where.host;
    memory->flags = flags;
    context->device->separate_address_count += has_separate_address(memory);
    return memory;
}

CUresult allocate_on_device(CUcontext context, size_t size, allocation **result)
{
    ptx2spv_memory where = {.size = size};
    if (size > device_property(context->device, PTX2SPV_PROPERTY_MEMORY_BYTES))
        return CUDA_ERROR_OUT_OF_MEMORY;
    ptx2spv_status status = ptx2spv_allocate(device_of(context), size, &where.address);
    if (status == PTX2SPV_ERROR_OUT_OF_MEMORY) {
        cuMemPoolTrimTo(context->pool, 0);
        status = ptx2spv_allocate(device_of(context), size, &where.address);
    }
    TRY(result_of(context, status));
    *result = register_allocation(context, ALLOCATION_DEVICE, where, 0);
    return CUDA_SUCCESS;
}

static bool locate_on(cuda_device *device, CUdeviceptr value, CUmemorytype type, located_memory *found)
{
    ptx2spv_address_description place = {sizeof place};
    if (type != CU_MEMORYTYPE_HOST || device->is_unified || value >= HOST_ADDRESS_LIMIT)
        ptx2spv_describe_address(device->backing, value, &place);
    if (place.kind == PTX2SPV_MEMORY_NONE)
        ptx2spv_describe_pointer(device->backing, pointer_of(value), &place);
    *found = (located_memory){device, place.kind, place.range, place.offset};
    return place.kind != PTX2SPV_MEMORY_NONE;
}

located_memory locate(CUdeviceptr value, CUmemorytype type)
{
    located_memory found;
    cuda_device *current = current_context() ? current_context()->device : NULL;
    if (current && locate_on(current, value, type, &found))
        return found;
    for (CUdevice i = 0; device_at(i); i++) {
        if (device_at(i) != current && locate_on(device_at(i), value, type, &found))
            return found;
    }
    return (located_memory){0};
}

allocation *allocation_of(const located_memory *memory)
{
    return memory->device ? find_keyed_object(KIND_ALLOCATION, memory->device, memory->whole.address) : NULL;
}

allocation *allocation_at(CUdeviceptr address)
{
    located_memory found = locate(address, CU_MEMORYTYPE_DEVICE);
    allocation *memory = found.offset ? NULL : allocation_of(&found);
    return memory && memory->kind <= ALLOCATION_MANAGED ? memory : NULL;
}

/* Memory with no allocation record holds a module's variables, and the host can reach those only if some are
 * __managed__. */
bool is_managed(const located_memory *memory)
{
    const allocation *record = allocation_of(memory);
    return record ? record->kind == ALLOCATION_MANAGED : memory->kind == PTX2SPV_MEMORY_INTERNAL && memory->whole.host;
}

void drop_if_unused(allocation *memory)
{
    if (memory->is_freed && !memory->graph_uses)
        destroy_object(memory);
}

static CUresult allocate(CUdeviceptr *address, size_t size)
{
    allocation *memory;
    TRY(address && size ? allocate_on_device(current_context(), size, &memory) : CUDA_ERROR_INVALID_VALUE);
    return GIVE(address, memory->base.key);
}

EXPORT CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size)
{
    return IN_CONTEXT(allocate(address, size));
}

static CUresult allocate_rows(CUdeviceptr *address, size_t *pitch, size_t row_bytes, size_t rows)
{
    size_t size;
    TRY(GIVE(pitch, (row_bytes + ALLOCATION_ALIGNMENT - 1) / ALLOCATION_ALIGNMENT * ALLOCATION_ALIGNMENT));
    if (*pitch < row_bytes || __builtin_mul_overflow(*pitch, rows, &size))
        return CUDA_ERROR_OUT_OF_MEMORY;
    return allocate(address, size);
}

EXPORT CUresult cuMemAllocPitch_v2(CUdeviceptr *address, size_t *pitch, size_t row_bytes, size_t rows,
                                   unsigned element_bytes)
{
    (void)element_bytes;
    return IN_CONTEXT(allocate_rows(address, pitch, row_bytes, rows));
}

static CUresult allocate_on_host(void **host, size_t size, allocation_kind kind, unsigned flags)
{
    CUcontext context = current_context();
    ptx2spv_memory where = {.size = size};
    TRY(GIVE(host, NULL));
    if (!size)
        return CUDA_SUCCESS;
    TRY(result_of(context, ptx2spv_allocate_host(device_of(context), size, &where.host, &where.address)));
    return GIVE(host, register_allocation(context, kind, where, flags)->host);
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
    if (!current_context()->device->is_unified)
        return ptx2spv_cuda_refuse("managed memory, on a device whose addresses are not the host's,");
    TRY(address && size ? allocate_on_host(&host, size, ALLOCATION_MANAGED, flags) : CUDA_ERROR_INVALID_VALUE);
    return GIVE(address, address_of(host));
}

EXPORT CUresult cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags)
{
    return IN_CONTEXT(allocate_managed(address, size, flags));
}

static CUresult register_host(CUcontext context, void *host, size_t size, unsigned flags)
{
    ptx2spv_memory where = {0, host, size};
    if (!host || !size)
        return CUDA_ERROR_INVALID_VALUE;
    if (!device_property(context->device, PTX2SPV_PROPERTY_MAPS_HOST_MEMORY))
        return ptx2spv_cuda_refuse("registering host memory, on this device,");
    if (ptx2spv_find_pointer(device_of(context), host, NULL) ||
        ptx2spv_find_pointer(device_of(context), (char *)host + size - 1, NULL))
        return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    TRY(result_of(context, ptx2spv_map_host(device_of(context), host, size, &where.address)));
    register_allocation(context, ALLOCATION_REGISTERED, where, flags);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuMemHostRegister_v2(void *host, size_t size, unsigned flags)
{
    return IN_CONTEXT(register_host(current_context(), host, size, flags));
}
ALIAS(cuMemHostRegister, cuMemHostRegister_v2);

/* Freeing waits for the device, so this is where many programs first get the error of a failed kernel. */
static CUresult free_allocation(allocation *memory)
{
    if (!memory || memory->is_freed)
        return CUDA_ERROR_INVALID_VALUE;
    CUcontext context = memory->base.context;
    TRY(result_of(context, ptx2spv_wait(device_of(context))));
    leave_pool(memory);
    memory->is_freed = true;
    drop_if_unused(memory);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuMemFree_v2(CUdeviceptr address)
{
    return IN_CONTEXT(address ? free_allocation(allocation_at(address)) : CUDA_SUCCESS);
}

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

static CUresult give_sizes(const cuda_device *device, size_t *available, size_t *total)
{
    GIVE_IF_ASKED(available, device_property(device, PTX2SPV_PROPERTY_FREE_MEMORY_BYTES));
    GIVE_IF_ASKED(total, device_property(device, PTX2SPV_PROPERTY_MEMORY_BYTES));
    return CUDA_SUCCESS;
}

EXPORT CUresult cuMemGetInfo_v2(size_t *available, size_t *total)
{
    return IN_CONTEXT(give_sizes(current_context()->device, available, total));
}
