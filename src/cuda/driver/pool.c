/* Stream-ordered allocation. Really freeing memory would wait for the device, so a pool keeps each freed block as a
 * spare, with an event that marks where it was freed. The same stream may reuse the block at once, and another one once
 * the event is reached. */
#include "cuda/driver/memory.h"
#include "cuda/driver/work.h"

enum {
    MAX_SURPLUS_BYTES = 256 << 20, /* Past this, freeing trims the pool if the device happens to be idle. */
    PRESSURE_FRACTION = 4, /* Once spares take this part of the memory, a stream waits for another's block instead. */
    OCTAVE_BITS = 3,
    BINS_PER_OCTAVE = 1 << OCTAVE_BITS,
    BIN_COUNT = 65 * BINS_PER_OCTAVE,
    PROBES = 4 /* How many spares are looked at, from one end of a bin. */
};

TAILQ_HEAD(spare_list, allocation);

struct CUmemPoolHandle_st {
    object base;
    LIST_ENTRY(CUmemPoolHandle_st) among_pools;
    struct spare_list bins[BIN_COUNT]; /* By size, each with the oldest first. */
    uint64_t attributes[CU_MEMPOOL_ATTR_USED_MEM_HIGH + 1];
};

static unsigned bin_of(uint64_t size)
{
    unsigned octave = 63 - (unsigned)__builtin_clzll(size);
    uint64_t fraction = size << (63 - octave) >> (63 - OCTAVE_BITS);
    return octave * BINS_PER_OCTAVE + (unsigned)(fraction % BINS_PER_OCTAVE);
}

static uint64_t spare_bytes(CUmemoryPool pool)
{
    return pool->attributes[CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT] - pool->attributes[CU_MEMPOOL_ATTR_USED_MEM_CURRENT];
}

/* Adds to a _CURRENT attribute, and keeps its high-water mark, which is the next attribute. A negated `change`
 * subtracts. */
static void count_bytes(CUmemoryPool pool, CUmemPool_attribute current, uint64_t change)
{
    pool->attributes[current] += change;
    if (pool->attributes[current + 1] < pool->attributes[current])
        pool->attributes[current + 1] = pool->attributes[current];
}

static void remove_spare(CUmemoryPool pool, allocation *memory)
{
    TAILQ_REMOVE(&pool->bins[bin_of(memory->size)], memory, among_spares);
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

/* Releasing a block waits for the device, unless `only_while_idle` stops it first. */
static CUresult release_spares(CUmemoryPool pool, uint64_t kept_bytes, bool only_while_idle)
{
    CUcontext context = pool->base.context;
    for (unsigned bin = BIN_COUNT; bin-- && spare_bytes(pool);) {
        while (!TAILQ_EMPTY(&pool->bins[bin]) && pool->attributes[CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT] > kept_bytes) {
            int may_release = true;
            if (only_while_idle)
                TRY(result_of(context, ptx2spv_query(device_of(context), &may_release)));
            if (!may_release)
                return CUDA_SUCCESS;
            destroy_object(TAILQ_FIRST(&pool->bins[bin]));
        }
    }
    return CUDA_SUCCESS;
}

static CUresult trim(CUmemoryPool pool, uint64_t kept_bytes)
{
    return LOCKED(release_spares(pool, kept_bytes, false));
}

void trim_pools_to_thresholds(CUcontext context)
{
    lock_objects();
    for (CUmemoryPool pool = LIST_FIRST(&context->pools); pool; pool = LIST_NEXT(pool, among_pools))
        release_spares(pool, pool->attributes[CU_MEMPOOL_ATTR_RELEASE_THRESHOLD], true);
    unlock_objects();
}

void empty_pools(CUcontext context)
{
    lock_objects();
    for (CUmemoryPool pool = LIST_FIRST(&context->pools); pool; pool = LIST_NEXT(pool, among_pools))
        trim(pool, 0);
    unlock_objects();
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
    LIST_REMOVE(pool, among_pools);
    unlock_objects();
}

CUmemoryPool create_pool(CUcontext context)
{
    CUmemoryPool pool = create_object(sizeof *pool, KIND_POOL, context, release_pool);
    for (int i = CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES; i < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD; i++)
        pool->attributes[i] = 1;
    for (unsigned bin = 0; bin < BIN_COUNT; bin++)
        TAILQ_INIT(&pool->bins[bin]);
    lock_objects();
    LIST_INSERT_HEAD(&context->pools, pool, among_pools);
    unlock_objects();
    return pool;
}

static bool is_reached(const allocation *spare)
{
    int is_done = false;
    result_of(spare->base.context, ptx2spv_event_query(spare->freed_at, &is_done));
    return is_done;
}

/* The stream's own blocks are likely to be among the newest, and those whose events are reached among the oldest. */
static allocation *find_in_bin(struct spare_list *bin, size_t size, CUstream stream, bool may_wait)
{
    allocation *spare = TAILQ_LAST(bin, spare_list);
    for (unsigned probe = 0; spare && probe < PROBES; probe++, spare = TAILQ_PREV(spare, spare_list, among_spares)) {
        if (spare->size >= size && spare->freed_in == stream->base.id)
            return spare;
    }
    spare = TAILQ_FIRST(bin);
    for (unsigned probe = 0; spare && probe < PROBES; probe++, spare = TAILQ_NEXT(spare, among_spares)) {
        if (spare->size >= size && (may_wait || is_reached(spare)))
            return spare;
    }
    return NULL;
}

/* Returns a spare block that is large enough, and at most about twice the size that is wanted. */
static allocation *find_spare(CUmemoryPool pool, size_t size, CUstream stream)
{
    uint64_t memory_bytes = device_property(pool->base.context->device, PTX2SPV_PROPERTY_MEMORY_BYTES);
    bool may_wait = pool->attributes[CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES] &&
                    spare_bytes(pool) > memory_bytes / PRESSURE_FRACTION;
    allocation *found = NULL;
    for (unsigned bin = bin_of(size); !found && bin <= bin_of(size) + BINS_PER_OCTAVE; bin++)
        found = find_in_bin(&pool->bins[bin], size, stream, may_wait);
    return found;
}

static CUresult grow_pool(CUmemoryPool pool, size_t size, allocation **added)
{
    TRY(allocate_on_device(pool->base.context, size, added));
    (*added)->pool = pool;
    count_bytes(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, size);
    return CUDA_SUCCESS;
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
    allocation *memory = find_spare(pool, size, stream);
    if (memory) {
        TRY(result_of(stream->base.context, ptx2spv_stream_follow(stream->backing, memory->freed_at)));
        remove_spare(pool, memory);
        memory->is_freed = false;
    } else {
        TRY(grow_pool(pool, size, &memory));
    }
    count_bytes(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, memory->size);
    return GIVE(address, memory->base.key);
}

/* A block that came from no pool joins the current one. */
static CUresult free_to_pool(CUdeviceptr address, CUstream stream)
{
    allocation *memory = allocation_at(address);
    if (stream->capture || (memory && memory->graph_uses)) {
        operation freeing;
        TRY(describe_free(&freeing, address));
        return submit(stream, &freeing);
    }
    if (!memory || memory->is_freed || memory->kind != ALLOCATION_DEVICE ||
        memory->base.context != stream->base.context)
        return cuMemFree_v2(address);
    CUcontext context = memory->base.context;
    CUmemoryPool pool = memory->pool ? memory->pool : context->pool;
    if (!memory->freed_at)
        TRY(result_of(context, ptx2spv_event_create(device_of(context), &memory->freed_at)));
    TRY(result_of(context, ptx2spv_event_mark(memory->freed_at, stream->backing)));
    memory->is_freed = true;
    if (memory->pool)
        count_bytes(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, -memory->size);
    else
        count_bytes(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, memory->size);
    memory->pool = pool;
    memory->freed_in = stream->base.id;
    TAILQ_INSERT_TAIL(&pool->bins[bin_of(memory->size)], memory, among_spares);
    if (spare_bytes(pool) > MAX_SURPLUS_BYTES)
        trim_pools_to_thresholds(context);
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
