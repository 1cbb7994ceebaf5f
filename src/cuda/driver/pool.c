/* Stream-ordered allocation. Really freeing memory would wait for the device, so a pool keeps each freed block as a
 * spare, with an event that marks where it was freed. A stream that reuses the block first waits for that event. */
#include "cuda/driver/memory.h"
#include "cuda/driver/work.h"

#include <stdlib.h>

/* When a pool's spares pass either limit, cuMemFreeAsync() waits for the device and trims the pool: down to its release
 * threshold for too many bytes, and entirely for too many blocks. */
enum {
    MAX_SURPLUS_BYTES = 256 << 20,
    MAX_SPARE_BLOCKS = 1024
};

struct CUmemPoolHandle_st {
    object base;
    VECTOR(allocation *) spare;
    uint64_t attributes[CU_MEMPOOL_ATTR_USED_MEM_HIGH + 1];
};

/* Adds to a _CURRENT attribute, and keeps its high-water mark, which is the next attribute. A negated `change`
 * subtracts. */
static void count_bytes(CUmemoryPool pool, CUmemPool_attribute current, uint64_t change)
{
    pool->attributes[current] += change;
    if (pool->attributes[current + 1] < pool->attributes[current])
        pool->attributes[current + 1] = pool->attributes[current];
}

static void remove_spare(CUmemoryPool pool, const allocation *memory)
{
    for (size_t i = pool->spare.count; i--;) {
        if (pool->spare.items[i] == memory) {
            pool->spare.items[i] = pool->spare.items[--pool->spare.count];
            return;
        }
    }
}

void leave_pool(allocation *memory)
{
    lock_objects();
    if (memory->pool) {
        if (memory->is_freed)
            remove_spare(memory->pool, memory);
        else
            count_bytes(memory->pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, -memory->size);
        count_bytes(memory->pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, -memory->size);
    }
    ptx2spv_event_destroy(memory->freed_at);
    memory->freed_at = NULL;
    memory->pool = NULL;
    unlock_objects();
}

static CUresult trim(CUmemoryPool pool, uint64_t kept_bytes)
{
    lock_objects();
    while (pool->spare.count && pool->attributes[CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT] > kept_bytes)
        destroy_object(pool->spare.items[pool->spare.count - 1]);
    return unlock_and_give(CUDA_SUCCESS);
}

void trim_pool_to_threshold(CUmemoryPool pool)
{
    trim(pool, pool->attributes[CU_MEMPOOL_ATTR_RELEASE_THRESHOLD]);
}

/* Blocks that the program still uses outlive the pool, as ordinary allocations. */
static void release_pool(void *self)
{
    CUmemoryPool pool = self;
    CUcontext context = pool->base.context;
    trim(pool, 0);
    lock_objects();
    for (object *other = LIST_FIRST(&context->objects); other; other = LIST_NEXT(other, in_context)) {
        if (other->kind == KIND_ALLOCATION && ((allocation *)other)->pool == pool)
            leave_pool((allocation *)other);
    }
    if (context->pool == pool)
        context->pool = context->default_pool;
    unlock_objects();
    free(pool->spare.items);
}

CUmemoryPool create_pool(CUcontext context)
{
    CUmemoryPool pool = create_object(sizeof *pool, KIND_POOL, context, release_pool);
    for (int i = CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES; i < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD; i++)
        pool->attributes[i] = 1;
    return pool;
}

/* Returns the smallest spare block that is large enough, and at most about twice the size that is wanted. */
static allocation *best_spare(CUmemoryPool pool, size_t size)
{
    allocation *best = NULL;
    for (size_t i = 0; i < pool->spare.count; i++) {
        allocation *spare = pool->spare.items[i];
        if (spare->size >= size && spare->size / 2 <= size && (!best || spare->size < best->size))
            best = spare;
    }
    return best;
}

static CUresult allocate_from_pool(CUdeviceptr *address, size_t size, CUmemoryPool pool, CUstream stream)
{
    TRY(GIVE(address, 0));
    if (!size)
        return CUDA_SUCCESS;
    if (stream->capture) {
        operation allocating;
        TRY(describe_allocation(&allocating, pool->base.context, size, address));
        return submit_once(stream, &allocating);
    }
    allocation *memory = best_spare(pool, size);
    if (memory) {
        TRY(result_of(stream->base.context, ptx2spv_stream_follow(stream->backing, memory->freed_at)));
        remove_spare(pool, memory);
        memory->is_freed = false;
    } else {
        TRY(allocate_on_device(pool->base.context, size, &memory));
        memory->pool = pool;
        count_bytes(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, size);
    }
    count_bytes(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, memory->size);
    return GIVE(address, memory->base.key);
}

static CUresult free_to_pool(CUdeviceptr address, CUstream stream)
{
    allocation *memory = allocation_at(address);
    if (stream->capture || (memory && memory->graph_uses)) {
        operation freeing;
        TRY(describe_free(&freeing, address));
        return submit(stream, &freeing);
    }
    if (!memory || memory->is_freed || !memory->pool || memory->base.context != stream->base.context)
        return cuMemFree_v2(address);
    CUcontext context = memory->base.context;
    CUmemoryPool pool = memory->pool;
    if (!memory->freed_at)
        TRY(result_of(context, ptx2spv_event_create(device_of(context), &memory->freed_at)));
    TRY(result_of(context, ptx2spv_event_record(memory->freed_at, stream->backing)));
    memory->is_freed = true;
    count_bytes(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, -memory->size);
    vector_push(&pool->spare, memory);
    const uint64_t *bytes = pool->attributes;
    if (pool->spare.count > MAX_SPARE_BLOCKS)
        trim(pool, 0);
    else if (bytes[CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT] - bytes[CU_MEMPOOL_ATTR_USED_MEM_CURRENT] > MAX_SURPLUS_BYTES)
        trim_pool_to_threshold(pool);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuMemAllocAsync(CUdeviceptr *address, size_t size, CUstream stream)
{
    return ON_STREAM(stream, LOCKED(allocate_from_pool(address, size, stream->base.context->pool, stream)));
}

EXPORT CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size, CUmemoryPool pool, CUstream stream)
{
    return ON_STREAM(stream, WITH(pool, POOL, LOCKED(allocate_from_pool(address, size, pool, stream))));
}

EXPORT CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream)
{
    return ON_STREAM(stream, address ? LOCKED(free_to_pool(address, stream)) : CUDA_SUCCESS);
}

EXPORT CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool, CUdevice device)
{
    return ON_DEVICE(device, GIVE(pool, context_on(device)->default_pool));
}

EXPORT CUresult cuDeviceGetMemPool(CUmemoryPool *pool, CUdevice device)
{
    return ON_DEVICE(device, GIVE(pool, context_on(device)->pool));
}

static CUresult choose_pool(CUcontext context, CUmemoryPool pool)
{
    if (pool->base.context != context)
        return CUDA_ERROR_INVALID_VALUE;
    context->pool = pool;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuDeviceSetMemPool(CUdevice device, CUmemoryPool pool)
{
    return ON_DEVICE(device, WITH(pool, POOL, choose_pool(context_on(device), pool)));
}

static CUresult create(CUmemoryPool *pool, const CUmemPoolProps *properties)
{
    if (properties && (properties->handleTypes || properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE))
        return ptx2spv_cuda_refuse("a memory pool that is shared, or is not on a device,");
    if (!properties || !device_at(properties->location.id))
        return CUDA_ERROR_INVALID_VALUE;
    return GIVE(pool, create_pool(context_on(properties->location.id)));
}

EXPORT CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties)
{
    return STARTED(create(pool, properties));
}

EXPORT CUresult cuMemPoolDestroy(CUmemoryPool pool)
{
    return STARTED(
        WITH(pool, POOL, pool == pool->base.context->default_pool ? CUDA_ERROR_INVALID_VALUE : destroy_object(pool)));
}

EXPORT CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t kept_bytes)
{
    return STARTED(WITH(pool, POOL, trim(pool, kept_bytes)));
}

/* A pool's own device always has full access to it, and no other device can be given any. */
static CUresult grant_access(CUmemoryPool pool, const CUmemAccessDesc *grants, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!grants || grants[i].flags != CU_MEM_ACCESS_FLAGS_PROT_READWRITE)
            return CUDA_ERROR_INVALID_VALUE;
        if (grants[i].location.type != CU_MEM_LOCATION_TYPE_DEVICE ||
            grants[i].location.id != pool->base.context->device->ordinal)
            return ptx2spv_cuda_refuse("access to another device's memory pool");
    }
    return CUDA_SUCCESS;
}

EXPORT CUresult cuMemPoolSetAccess(CUmemoryPool pool, const CUmemAccessDesc *grants, size_t count)
{
    return STARTED(WITH(pool, POOL, grant_access(pool, grants, count)));
}

/* CUDA's attributes are ints up to the release threshold, and have 64 bits from there on. */
static CUresult get_attribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value)
{
    if (attribute <= 0 || attribute > CU_MEMPOOL_ATTR_USED_MEM_HIGH)
        return CUDA_ERROR_INVALID_VALUE;
    if (attribute < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        return GIVE((int *)value, (int)pool->attributes[attribute]);
    return GIVE((uint64_t *)value, pool->attributes[attribute]);
}

static CUresult set_attribute(CUmemoryPool pool, CUmemPool_attribute attribute, const void *value)
{
    bool is_high_mark = attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH || attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH;
    if (!value || attribute <= 0 || (attribute > CU_MEMPOOL_ATTR_RELEASE_THRESHOLD && !is_high_mark))
        return CUDA_ERROR_INVALID_VALUE;
    if (attribute < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        pool->attributes[attribute] = *(const int *)value != 0;
    else
        pool->attributes[attribute] = is_high_mark ? pool->attributes[attribute - 1] : *(const uint64_t *)value;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value)
{
    return STARTED(WITH(pool, POOL, LOCKED(get_attribute(pool, attribute, value))));
}

EXPORT CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value)
{
    return STARTED(WITH(pool, POOL, LOCKED(set_attribute(pool, attribute, value))));
}
