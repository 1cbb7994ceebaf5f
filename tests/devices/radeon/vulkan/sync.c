/* Semaphores, fences and timestamps. */
#include "vulkan/driver.h"

enum {
    NANOSECONDS = 1000000000
};

typedef struct condition {
    uint32_t count;
    const counter *const *counters;
    const uint64_t *values; /* NULL where each is 1. */
    bool needs_all;
} condition;

static bool holds(const condition *awaited)
{
    uint32_t met = 0;
    for (uint32_t i = 0; i < awaited->count; i++)
        met += awaited->counters[i]->value >= (awaited->values ? awaited->values[i] : 1);
    return awaited->needs_all ? met == awaited->count : met > 0;
}

static VkResult wait_for(VkDevice device, condition awaited, uint64_t timeout)
{
    uint64_t end = host_nanoseconds() + min_u64(timeout, INT64_MAX / 2);
    struct timespec deadline = {(time_t)(end / NANOSECONDS), (long)(end % NANOSECONDS)};
    pthread_mutex_lock(&device->lock);
    for (int error = !timeout; !error && !device->is_lost && !holds(&awaited);)
        error = pthread_cond_clockwait(&device->changed, &device->lock, CLOCK_MONOTONIC, &deadline);
    VkResult result = device->is_lost ? VK_ERROR_DEVICE_LOST : holds(&awaited) ? VK_SUCCESS : VK_TIMEOUT;
    pthread_mutex_unlock(&device->lock);
    return result;
}

VkResult wait_for_counter(VkDevice device, const counter *watched, uint64_t value)
{
    return wait_for(device, (condition){1, &watched, &value}, UINT64_MAX);
}

void set_counter(VkDevice device, counter *changed, uint64_t value)
{
    pthread_mutex_lock(&device->lock);
    changed->value = value;
    pthread_cond_broadcast(&device->changed);
    pthread_mutex_unlock(&device->lock);
}

static VkResult read_counter(VkDevice device, const counter *read, uint64_t *value)
{
    pthread_mutex_lock(&device->lock);
    *value = read->value;
    VkResult result = device->is_lost ? VK_ERROR_DEVICE_LOST : VK_SUCCESS;
    pthread_mutex_unlock(&device->lock);
    return result;
}

static VkResult create_semaphore(VkDevice device, const VkSemaphoreCreateInfo *info,
                                 const VkAllocationCallbacks *callbacks, VkSemaphore *semaphore)
{
    const VkSemaphoreTypeCreateInfo *type = find_structure(info, VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO);
    bool is_binary = !type || type->semaphoreType == VK_SEMAPHORE_TYPE_BINARY;
    *semaphore = duplicate(&(counter){is_binary ? 0 : type->initialValue, is_binary}, sizeof(counter));
    return VK_SUCCESS;
}

static void destroy_semaphore(VkDevice device, VkSemaphore semaphore, const VkAllocationCallbacks *callbacks)
{
    free(semaphore);
}

static VkResult read_semaphore(VkDevice device, VkSemaphore semaphore, uint64_t *value)
{
    return read_counter(device, (const counter *)semaphore, value);
}

static VkResult signal_semaphore(VkDevice device, const VkSemaphoreSignalInfo *info)
{
    set_counter(device, (counter *)info->semaphore, info->value);
    return VK_SUCCESS;
}

static VkResult wait_for_semaphores(VkDevice device, const VkSemaphoreWaitInfo *info, uint64_t timeout)
{
    return wait_for(device,
                    (condition){info->semaphoreCount, (const counter *const *)info->pSemaphores, info->pValues,
                                !(info->flags & VK_SEMAPHORE_WAIT_ANY_BIT)},
                    timeout);
}

static VkResult create_fence(VkDevice device, const VkFenceCreateInfo *info, const VkAllocationCallbacks *callbacks,
                             VkFence *fence)
{
    *fence = duplicate(&(counter){info->flags & VK_FENCE_CREATE_SIGNALED_BIT, true}, sizeof(counter));
    return VK_SUCCESS;
}

static void destroy_fence(VkDevice device, VkFence fence, const VkAllocationCallbacks *callbacks)
{
    free(fence);
}

static VkResult wait_for_fences(VkDevice device, uint32_t count, const VkFence *fences, VkBool32 needs_all,
                                uint64_t timeout)
{
    return wait_for(device, (condition){count, (const counter *const *)fences, NULL, needs_all}, timeout);
}

static VkResult read_fence(VkDevice device, VkFence fence)
{
    VkResult result = wait_for_fences(device, 1, &fence, VK_TRUE, 0);
    return result == VK_TIMEOUT ? VK_NOT_READY : result;
}

static VkResult reset_fences(VkDevice device, uint32_t count, const VkFence *fences)
{
    for (uint32_t i = 0; i < count; i++)
        set_counter(device, (counter *)fences[i], 0);
    return VK_SUCCESS;
}

static VkResult create_queries(VkDevice device, const VkQueryPoolCreateInfo *info,
                               const VkAllocationCallbacks *callbacks, VkQueryPool *pool)
{
    if (info->queryType != VK_QUERY_TYPE_TIMESTAMP)
        give_up("the only queries that are modelled are timestamps");
    *pool = allocate(sizeof **pool + info->queryCount * sizeof(counter));
    (*pool)->device = device;
    return VK_SUCCESS;
}

static void destroy_queries(VkDevice device, VkQueryPool pool, const VkAllocationCallbacks *callbacks)
{
    free(pool);
}

static VkResult read_queries(VkDevice device, VkQueryPool pool, uint32_t first, uint32_t count, size_t size, void *data,
                             VkDeviceSize stride, VkQueryResultFlags flags)
{
    size_t width = flags & VK_QUERY_RESULT_64_BIT ? sizeof(uint64_t) : sizeof(uint32_t);
    VkResult result = VK_SUCCESS;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t stamp;
        if (flags & VK_QUERY_RESULT_WAIT_BIT)
            wait_for_counter(device, &pool->stamps[first + i], 1);
        if (read_counter(device, &pool->stamps[first + i], &stamp) != VK_SUCCESS)
            return VK_ERROR_DEVICE_LOST;
        if (stamp)
            memcpy((char *)data + i * stride, &stamp, width);
        else
            result = VK_NOT_READY;
        if (flags & VK_QUERY_RESULT_WITH_AVAILABILITY_BIT)
            memcpy((char *)data + i * stride + width, &(uint64_t){stamp != 0}, width);
    }
    return result;
}

const offered_function sync_functions[] = {
    OFFER(CreateFence, create_fence),
    OFFER(CreateQueryPool, create_queries),
    OFFER(CreateSemaphore, create_semaphore),
    OFFER(DestroyFence, destroy_fence),
    OFFER(DestroyQueryPool, destroy_queries),
    OFFER(DestroySemaphore, destroy_semaphore),
    OFFER(GetFenceStatus, read_fence),
    OFFER(GetQueryPoolResults, read_queries),
    OFFER(GetSemaphoreCounterValue, read_semaphore),
    OFFER(ResetFences, reset_fences),
    OFFER(SignalSemaphore, signal_semaphore),
    OFFER(WaitForFences, wait_for_fences),
    OFFER(WaitSemaphores, wait_for_semaphores),
    {NULL},
};
