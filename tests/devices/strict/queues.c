/* Runs the command buffers of the model's queues. Lavapipe has one queue, so kernels and copies of images take turns on
 * it. While it is busy, a buffer that has only transfers is run by its own queue's thread. */
#include "driver.h"

#include <stdlib.h>

typedef struct real_queue {
    VkDevice device;
    VkQueue queue;
    pthread_mutex_t lock;
    struct real_queue *next;
} real_queue;

typedef struct known_pool {
    VkCommandPool handle;
    uint32_t family;
} known_pool;

static real_queue *real_queues;
static known_pool *pools;
static size_t pool_count;

/* An entry outlasts its device. The newest comes first, in case the handle is used again. */
void open_real_queue(VkDevice device)
{
    real_queue *added = duplicate(&(real_queue){device, .lock = PTHREAD_MUTEX_INITIALIZER}, sizeof *added);
    wrapped.GetDeviceQueue(device, 0, 0, &added->queue);
    pthread_mutex_lock(&strict_lock);
    added->next = real_queues;
    real_queues = added;
    pthread_mutex_unlock(&strict_lock);
}

static real_queue *real_queue_of(VkDevice device)
{
    pthread_mutex_lock(&strict_lock);
    real_queue *found = real_queues;
    while (found->device != device)
        found = found->next;
    pthread_mutex_unlock(&strict_lock);
    return found;
}

bool run_commands(VkDevice device, VkCommandBuffer commands)
{
    real_queue *real = real_queue_of(device);
    const used_memory *used = memory_used_by(commands);
    if (used->needs_lavapipe) {
        pthread_mutex_lock(&real->lock);
    } else if (pthread_mutex_trylock(&real->lock) != 0) {
        run_on_host(used);
        return true;
    }
    VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
    if (wrapped.QueueSubmit(real->queue, 1, &info, VK_NULL_HANDLE) != VK_SUCCESS ||
        wrapped.QueueWaitIdle(real->queue) != VK_SUCCESS)
        give_up("lavapipe cannot run the commands");
    pthread_mutex_unlock(&real->lock);
    return true;
}

/* The lock is held. An entry outlasts its pool, until the handle is used again. */
static known_pool *entry_for(VkCommandPool handle)
{
    for (size_t i = 0; i < pool_count; i++) {
        if (pools[i].handle == handle)
            return &pools[i];
    }
    return APPEND(pools, pool_count);
}

VkResult strictCreateCommandPool(VkDevice device, const VkCommandPoolCreateInfo *info,
                                 const VkAllocationCallbacks *callbacks, VkCommandPool *pool)
{
    VkCommandPoolCreateInfo real = *info;
    real.queueFamilyIndex = 0;
    VkResult result = wrapped.CreateCommandPool(device, &real, callbacks, pool);
    pthread_mutex_lock(&strict_lock);
    if (result == VK_SUCCESS)
        *entry_for(*pool) = (known_pool){*pool, info->queueFamilyIndex};
    pthread_mutex_unlock(&strict_lock);
    return result;
}

VkResult strictAllocateCommandBuffers(VkDevice device, const VkCommandBufferAllocateInfo *info,
                                      VkCommandBuffer *buffers)
{
    pthread_mutex_lock(&strict_lock);
    uint32_t family = entry_for(info->commandPool)->family;
    pthread_mutex_unlock(&strict_lock);
    VkResult result = wrapped.AllocateCommandBuffers(device, info, buffers);
    for (uint32_t i = 0; result == VK_SUCCESS && i < info->commandBufferCount; i++)
        set_family(buffers[i], family);
    return result;
}
