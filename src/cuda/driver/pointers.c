/* The calls that describe a pointer. */
#include "cuda/driver/memory.h"

static located_memory unless_reserved(located_memory memory)
{
    return memory.kind == PTX2SPV_MEMORY_RESERVED ? (located_memory){0} : memory;
}

static CUresult give_range(CUdeviceptr *base, size_t *size, CUdeviceptr address)
{
    located_memory memory = unless_reserved(locate(address, CU_MEMORYTYPE_DEVICE));
    if (!memory.device)
        return CUDA_ERROR_NOT_FOUND;
    GIVE_IF_ASKED(base, address - memory.offset);
    GIVE_IF_ASKED(size, memory.whole.size);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuMemGetAddressRange_v2(CUdeviceptr *base, size_t *size, CUdeviceptr address)
{
    return IN_CONTEXT(give_range(base, size, address));
}

static CUresult describe_host(void *host, CUdeviceptr *address, unsigned *flags)
{
    located_memory memory = locate(address_of(host), CU_MEMORYTYPE_HOST);
    const allocation *record = allocation_of(&memory);
    if (!record || !record->host || memory.device != current_context()->device)
        return CUDA_ERROR_INVALID_VALUE;
    return flags ? GIVE(flags, record->flags) : GIVE(address, memory.whole.address + memory.offset);
}

EXPORT CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *address, void *host, unsigned flags)
{
    return IN_CONTEXT(flags ? CUDA_ERROR_INVALID_VALUE : describe_host(host, address, NULL));
}

EXPORT CUresult cuMemHostGetFlags(unsigned *flags, void *host)
{
    return IN_CONTEXT(describe_host(host, NULL, flags));
}

/* Every device reaches host memory that it has found, and none reaches another's own. */
static unsigned access_to(const located_memory *memory)
{
    const mapping *mapped = mapping_of(memory);
    if (!current_context() || memory->device != current_context()->device)
        return 0;
    return mapped ? (unsigned)mapped->access : CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
}

/* For memory that no device knows, each attribute has its empty value, such as 0 or NULL. */
static CUresult give_attribute(void *value, CUpointer_attribute attribute, const located_memory *memory)
{
    enum {
        NO_DEVICE = -2
    };
    const allocation *record = allocation_of(memory);
    const mapping *mapped = mapping_of(memory);
    bool managed = is_managed(memory);
    bool is_host = record && record->host && !managed;
    CUmemorytype type = is_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    const cuda_device *device = record ? record->base.device : memory->device;
    CUcontext context = device ? device->primary : NULL;
    CUdeviceptr start = is_host ? address_of(memory->whole.host) : memory->whole.address;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        return GIVE((CUcontext *)value, record && record->base.context ? record->base.context : context);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return GIVE((CUmemorytype *)value, memory->device ? type : 0);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        return GIVE((CUdeviceptr *)value, memory->whole.address + memory->offset);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        return GIVE((void **)value, is_host || managed ? (char *)memory->whole.host + memory->offset : NULL);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
        return GIVE((unsigned long long *)value, record ? record->base.id : mapped ? mapped->base.id : 0);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        return GIVE((unsigned *)value, managed);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return GIVE((int *)value, device ? device->ordinal : NO_DEVICE);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        return GIVE((CUdeviceptr *)value, mapped ? mapped->reserved.address : start);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        return GIVE((size_t *)value, mapped ? mapped->reserved.size : memory->whole.size);
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
        return GIVE((CUdeviceptr *)value, start);
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE:
        return GIVE((size_t *)value, memory->whole.size);
    case CU_POINTER_ATTRIBUTE_MAPPED:
        return GIVE((unsigned *)value, memory->device != NULL);
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
        return GIVE((unsigned *)value, access_to(memory));
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
        return GIVE((CUmemoryPool *)value, record ? record->pool : NULL);
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
        return GIVE((unsigned *)value, 0);
    default:
        return ptx2spv_cuda_refuse("that attribute of a pointer");
    }
}

static bool has_attribute(const located_memory *memory, CUpointer_attribute attribute)
{
    if (memory->kind == PTX2SPV_MEMORY_RESERVED)
        return attribute == CU_POINTER_ATTRIBUTE_MAPPED;
    return memory->device && (attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER || memory->whole.host);
}

static CUresult give_attributes(unsigned count, const CUpointer_attribute *attributes, void **values,
                                CUdeviceptr pointer, bool must_be_known)
{
    located_memory memory = locate(pointer, CU_MEMORYTYPE_UNIFIED);
    if (!attributes || !values || (must_be_known && !has_attribute(&memory, *attributes)))
        return CUDA_ERROR_INVALID_VALUE;
    memory = unless_reserved(memory);
    for (unsigned i = 0; i < count; i++)
        TRY(give_attribute(values[i], attributes[i], &memory));
    return CUDA_SUCCESS;
}

EXPORT CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr pointer)
{
    return STARTED(give_attributes(1, &attribute, &value, pointer, true));
}

EXPORT CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values,
                                       CUdeviceptr pointer)
{
    return STARTED(give_attributes(count, attributes, values, pointer, false));
}
