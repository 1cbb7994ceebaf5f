/* The device and its queues, each of which has a thread. A fault loses the device. */
#include "vulkan/driver.h"

#include <signal.h>

/* One of these: run the commands, or else wait for the counter, or else set it, or else bind memory. */
typedef struct job {
    VkCommandBuffer commands;
    counter *awaited;
    counter *signalled;
    uint64_t value;
    sparse_batch *bindings;
    struct job *next;
} job;

struct VkQueue_T {
    VK_LOADER_DATA loader;
    VkDevice device;
    pthread_t thread;
    region arguments;
    job *first;
    job **end;
    counter submitted;
    counter finished;
};

/* Returns false for the empty job, which ends the thread. */
static bool run_job(VkQueue queue, const job *next)
{
    VkDevice device = queue->device;
    if (next->commands && !run_commands(next->commands, &queue->arguments)) {
        device_of(device)->is_lost = true;
        pthread_mutex_lock(&device->lock);
        device->is_lost = true;
        pthread_cond_broadcast(&device->changed);
        pthread_mutex_unlock(&device->lock);
        return false;
    }
    if (next->awaited && wait_for_counter(device, next->awaited, next->value) == VK_SUCCESS && next->awaited->is_binary)
        set_counter(device, next->awaited, 0);
    if (next->signalled)
        set_counter(device, next->signalled, next->value);
    if (next->bindings)
        apply_sparse_batch(next->bindings);
    return next->commands || next->awaited || next->signalled || next->bindings;
}

static job *take_job(VkQueue queue)
{
    pthread_mutex_lock(&queue->device->lock);
    job *next = queue->first;
    if (next && !(queue->first = next->next))
        queue->end = &queue->first;
    pthread_mutex_unlock(&queue->device->lock);
    return next;
}

static void *serve(void *argument)
{
    VkQueue queue = argument;
    bool goes_on = true;
    for (uint64_t number = 1; goes_on && wait_for_counter(queue->device, &queue->submitted, number) == VK_SUCCESS;
         number++) {
        job *next = take_job(queue);
        goes_on = run_job(queue, next);
        free(next);
        set_counter(queue->device, &queue->finished, number);
    }
    return NULL;
}

static void add_job(VkQueue queue, job added)
{
    pthread_mutex_lock(&queue->device->lock);
    *queue->end = duplicate(&added, sizeof added);
    queue->end = &(*queue->end)->next;
    queue->submitted.value++;
    pthread_cond_broadcast(&queue->device->changed);
    pthread_mutex_unlock(&queue->device->lock);
}

static VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo *batches, VkFence fence)
{
    for (const VkSubmitInfo *batch = batches; batch < batches + count; batch++) {
        const VkTimelineSemaphoreSubmitInfo *values =
            find_structure(batch, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
        for (uint32_t i = 0; i < batch->waitSemaphoreCount; i++) {
            counter *awaited = (counter *)batch->pWaitSemaphores[i];
            add_job(queue,
                    (job){.awaited = awaited, .value = awaited->is_binary ? 1 : values->pWaitSemaphoreValues[i]});
        }
        for (uint32_t i = 0; i < batch->commandBufferCount; i++)
            add_job(queue, (job){batch->pCommandBuffers[i]});
        for (uint32_t i = 0; i < batch->signalSemaphoreCount; i++) {
            counter *signalled = (counter *)batch->pSignalSemaphores[i];
            add_job(queue, (job){.signalled = signalled, signalled->is_binary ? 1 : values->pSignalSemaphoreValues[i]});
        }
    }
    if (fence)
        add_job(queue, (job){.signalled = (counter *)fence, 1});
    return wait_for_counter(queue->device, &queue->finished, 0);
}

static VkResult bind_sparse(VkQueue queue, uint32_t count, const VkBindSparseInfo *batches, VkFence fence)
{
    VkQueueFlags family = sparse_queue_flag();
    require(!fence || !((counter *)fence)->value, "vkQueueBindSparse-fence-01113", "a fence is signalled already");
    for (const VkBindSparseInfo *batch = batches; batch < batches + count; batch++) {
        sparse_batch *bindings = check_sparse_batch(queue->device, family, batch);
        VkSubmitInfo waits = {VK_STRUCTURE_TYPE_SUBMIT_INFO, batch->pNext, batch->waitSemaphoreCount,
                              batch->pWaitSemaphores};
        VkSubmitInfo signals = {VK_STRUCTURE_TYPE_SUBMIT_INFO, batch->pNext,
                                .signalSemaphoreCount = batch->signalSemaphoreCount, batch->pSignalSemaphores};
        submit(queue, 1, &waits, VK_NULL_HANDLE);
        add_job(queue, (job){.bindings = bindings});
        submit(queue, 1, &signals, VK_NULL_HANDLE);
    }
    return submit(queue, 0, NULL, fence);
}

static VkResult wait_for_queue(VkQueue queue)
{
    return wait_for_counter(queue->device, &queue->finished, queue->submitted.value);
}

static VkResult wait_for_device(VkDevice device)
{
    VkResult result = VK_SUCCESS;
    for (unsigned i = 0; i < QUEUES && device->queues[i]; i++)
        result = wait_for_queue(device->queues[i]);
    return result;
}

/* Its thread takes none of the program's signals. */
static VkQueue create_queue(VkDevice device)
{
    VkQueue queue = allocate(sizeof *queue);
    *queue = (struct VkQueue_T){{ICD_LOADER_MAGIC},
                                device,
                                .arguments = allocate_region(WINDOW_NEAR, DISPATCH_ARGUMENT_BYTES),
                                .end = &queue->first};
    sigset_t all;
    sigset_t callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    if (!queue->arguments.host || pthread_create(&queue->thread, NULL, serve, queue) != 0)
        give_up("cannot start a queue");
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    return queue;
}

static VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                              const VkAllocationCallbacks *callbacks, VkDevice *device)
{
    if (!has_features(info))
        return VK_ERROR_FEATURE_NOT_PRESENT;
    *device = duplicate(&(struct VkDevice_T){{ICD_LOADER_MAGIC}, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER},
                        sizeof **device);
    open_device(*device, physical, info);
    for (uint32_t i = 0; i < min_u64(info->pQueueCreateInfos->queueCount, QUEUES); i++)
        (*device)->queues[i] = create_queue(*device);
    return VK_SUCCESS;
}

static void destroy_device(VkDevice device, const VkAllocationCallbacks *callbacks)
{
    for (unsigned i = 0; device && i < QUEUES && device->queues[i]; i++) {
        VkQueue queue = device->queues[i];
        add_job(queue, (job){0});
        pthread_join(queue->thread, NULL);
        for (job *left; (left = take_job(queue));)
            free(left);
        free_region(queue->arguments.address);
        free(queue);
    }
    close_device(device);
    free(device);
}

static void get_queue(VkDevice device, uint32_t family, uint32_t index, VkQueue *queue)
{
    *queue = device->queues[index];
}

const offered_function queue_functions[] = {
    OFFER(CreateDevice, create_device),     OFFER(DestroyDevice, destroy_device),
    OFFER(DeviceWaitIdle, wait_for_device), OFFER(GetDeviceQueue, get_queue),
    OFFER(QueueBindSparse, bind_sparse),    OFFER(QueueSubmit, submit),
    OFFER(QueueWaitIdle, wait_for_queue),   {NULL},
};
