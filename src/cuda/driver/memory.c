/* Allocating device memory, freeing memory, and finding what a pointer points to. */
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
    cuda_device *device = device_at(memory->base.device->ordinal);
    leave_pool(memory);
    leave_other_devices(memory);
    device->separate_address_count -= has_separate_address(memory);
    result_of(memory->base.context, ptx2spv_free(device->backing, memory->base.key));
}

allocation *register_allocation(CUcontext context, allocation_kind kind, ptx2spv_memory where, unsigned flags)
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
    ptx2spv_status status = ptx2spv_allocate(device_of(context), size, &where.address);
    if (status == PTX2SPV_ERROR_OUT_OF_MEMORY) {
        empty_pools(context);
        status = ptx2spv_allocate(device_of(context), size, &where.address);
    }
    TRY(result_of(context, status));
    *result = register_allocation(context, ALLOCATION_DEVICE, where, 0);
    return CUDA_SUCCESS;
}

/* Leaves `found` as it is if the device does not know the value. */
static void locate_on(cuda_device *device, CUdeviceptr value, CUmemorytype type, located_memory *found)
{
    ptx2spv_address_description place = {sizeof place};
    if (type != CU_MEMORYTYPE_HOST || device->is_unified || value >= HOST_ADDRESS_LIMIT)
        ptx2spv_describe_address(device->backing, value, &place);
    if (place.kind == PTX2SPV_MEMORY_NONE)
        ptx2spv_describe_pointer(device->backing, pointer_of(value), &place);
    if (place.kind != PTX2SPV_MEMORY_NONE)
        *found = (located_memory){device, place.kind, place.range, place.offset};
}

located_memory locate(CUdeviceptr value, CUmemorytype type)
{
    located_memory best = {0};
    cuda_device *current = current_context() ? current_context()->device : NULL;
    if (current)
        locate_on(current, value, type, &best);
    for (CUdevice i = 0; (!best.device || best.kind == PTX2SPV_MEMORY_RESERVED) && device_at(i); i++) {
        if (device_at(i) != current)
            locate_on(device_at(i), value, type, &best);
    }
    return best;
}

/* Host memory that several devices reach is recorded under the one that was current when it was made. */
allocation *allocation_of(const located_memory *memory)
{
    allocation *found =
        memory->device ? find_keyed_object(KIND_ALLOCATION, memory->device, memory->whole.address) : NULL;
    for (CUdevice i = 0; !found && memory->kind == PTX2SPV_MEMORY_MAPPED && device_at(i); i++) {
        ptx2spv_memory same;
        if (ptx2spv_find_pointer(device_at(i)->backing, memory->whole.host, &same))
            found = find_keyed_object(KIND_ALLOCATION, device_at(i), same.address);
    }
    return found;
}

allocation *allocation_at(CUdeviceptr address)
{
    located_memory found = locate(address, CU_MEMORYTYPE_DEVICE);
    allocation *memory = found.offset ? NULL : allocation_of(&found);
    return memory && memory->kind <= ALLOCATION_MANAGED ? memory : NULL;
}

bool is_device_memory(CUdeviceptr address)
{
    ptx2spv_memory_kind kind = locate(address, CU_MEMORYTYPE_DEVICE).kind;
    return kind == PTX2SPV_MEMORY_DEVICE || kind == PTX2SPV_MEMORY_VIRTUAL;
}

bool is_managed(const located_memory *memory)
{
    const allocation *record = allocation_of(memory);
    return record && (record->kind == ALLOCATION_MANAGED || record->kind == ALLOCATION_VARIABLES);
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

/* Freeing waits for the device, so this is where many programs first get the error of a failed kernel. */
CUresult free_allocation(allocation *memory)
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
