/* Semaphores and fences. */
#include "queues.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

enum {
    NANOSECONDS = 1000000000
};

typedef struct condition {
    uint32_t count;
    const counter *const *counters;
    const uint64_t *values; /* NULL where each is 1. */
    bool needs_all;
} condition;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t any_change = PTHREAD_COND_INITIALIZER;

static bool holds(const condition *awaited)
{
    uint32_t met = 0;
    for (uint32_t i = 0; i < awaited->count; i++)
        met += awaited->counters[i]->value >= (awaited->values ? awaited->values[i] : 1);
    return awaited->needs_all ? met == awaited->count : met > 0;
}

static VkResult wait_for(VkDevice device, condition awaited, uint64_t timeout)
{
    const _Atomic bool *is_lost = &device_of(device)->is_lost;
    uint64_t end = host_nanoseconds() + min_u64(timeout, INT64_MAX / 2);
    struct timespec deadline = {(time_t)(end / NANOSECONDS), (long)(end % NANOSECONDS)};
    pthread_mutex_lock(&lock);
    for (int error = !timeout; !error && !*is_lost && !holds(&awaited);)
        error = pthread_cond_clockwait(&any_change, &lock, CLOCK_MONOTONIC, &deadline);
    VkResult result = *is_lost ? VK_ERROR_DEVICE_LOST : holds(&awaited) ? VK_SUCCESS : VK_TIMEOUT;
    pthread_mutex_unlock(&lock);
    return result;
}

VkResult wait_for_counter(VkDevice device, const counter *watched, uint64_t value)
{
    return wait_for(device, (condition){1, &watched, &value}, UINT64_MAX);
}

void set_counter(counter *changed, uint64_t value)
{
    pthread_mutex_lock(&lock);
    changed->value = value;
    pthread_cond_broadcast(&any_change);
    pthread_mutex_unlock(&lock);
}

void signal_counter(counter *changed, uint64_t value)
{
    pthread_mutex_lock(&lock);
    require(value > changed->value, "VkSemaphoreSignalInfo-value-03258",
            "a signal does not raise its semaphore or fence");
    changed->value = value;
    pthread_cond_broadcast(&any_change);
    pthread_mutex_unlock(&lock);
}

void lose_device(VkDevice device)
{
    device_of(device)->is_lost = true;
    pthread_mutex_lock(&lock);
    pthread_cond_broadcast(&any_change);
    pthread_mutex_unlock(&lock);
}

VkResult read_counter(VkDevice device, const counter *read, uint64_t *value)
{
    pthread_mutex_lock(&lock);
    *value = read->value;
    pthread_mutex_unlock(&lock);
    return device_of(device)->is_lost ? VK_ERROR_DEVICE_LOST : VK_SUCCESS;
}

VkResult modelCreateSemaphore(VkDevice device, const VkSemaphoreCreateInfo *info,
                              const VkAllocationCallbacks *callbacks, VkSemaphore *semaphore)
{
    const VkSemaphoreTypeCreateInfo *type = find_structure(info, VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO);
    bool is_binary = !type || type->semaphoreType == VK_SEMAPHORE_TYPE_BINARY;
    *semaphore = duplicate(&(counter){is_binary ? 0 : type->initialValue, is_binary}, sizeof(counter));
    return VK_SUCCESS;
}

void modelDestroySemaphore(VkDevice device, VkSemaphore semaphore, const VkAllocationCallbacks *callbacks)
{
    free(semaphore);
}

VkResult modelGetSemaphoreCounterValue(VkDevice device, VkSemaphore semaphore, uint64_t *value)
{
    return read_counter(device, (const counter *)semaphore, value);
}

VkResult modelSignalSemaphore(VkDevice device, const VkSemaphoreSignalInfo *info)
{
    signal_counter((counter *)info->semaphore, info->value);
    return VK_SUCCESS;
}

VkResult modelWaitSemaphores(VkDevice device, const VkSemaphoreWaitInfo *info, uint64_t timeout)
{
    return wait_for(device,
                    (condition){info->semaphoreCount, (const counter *const *)info->pSemaphores, info->pValues,
                                !(info->flags & VK_SEMAPHORE_WAIT_ANY_BIT)},
                    timeout);
}

VkResult modelCreateFence(VkDevice device, const VkFenceCreateInfo *info, const VkAllocationCallbacks *callbacks,
                          VkFence *fence)
{
    *fence = duplicate(&(counter){info->flags & VK_FENCE_CREATE_SIGNALED_BIT, true}, sizeof(counter));
    return VK_SUCCESS;
}

void modelDestroyFence(VkDevice device, VkFence fence, const VkAllocationCallbacks *callbacks)
{
    free(fence);
}

VkResult modelWaitForFences(VkDevice device, uint32_t count, const VkFence *fences, VkBool32 needs_all,
                            uint64_t timeout)
{
    return wait_for(device, (condition){count, (const counter *const *)fences, NULL, needs_all}, timeout);
}

VkResult modelGetFenceStatus(VkDevice device, VkFence fence)
{
    VkResult result = modelWaitForFences(device, 1, &fence, VK_TRUE, 0);
    return result == VK_TIMEOUT ? VK_NOT_READY : result;
}

VkResult modelResetFences(VkDevice device, uint32_t count, const VkFence *fences)
{
    for (uint32_t i = 0; i < count; i++)
        set_counter((counter *)fences[i], 0);
    return VK_SUCCESS;
}
