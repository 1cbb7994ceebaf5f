/* The families, and the queues of each device. */
#include "queues.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <vulkan/vk_icd.h>

enum {
    FAMILY_GRAPHICS,
    FAMILY_COMPUTE,
    FAMILY_SPARSE,
    FAMILY_COUNT,
    COMPUTE_QUEUES = 4
};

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
    uint32_t family;
    uint32_t index;
    _Atomic bool is_in_call;
    _Atomic bool has_run_commands;
    pthread_t thread; /* It starts with the first job. */
    job *first;
    job **end;
    counter submitted;
    counter finished;
    VkQueue next;
};

/* For the list of all devices' queues, and for their lists of jobs. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static VkQueue queues;

static uint32_t family_count(void)
{
    return sparse_queue_flag() ? FAMILY_COUNT : FAMILY_SPARSE;
}

/* In Mesa 25 only the last family binds sparse memory. RADV has no family for transfers unless it is asked for one. */
static VkQueueFamilyProperties describe_family(uint32_t family)
{
    VkQueueFlags computes =
        VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT | (has_switch(SWITCH_MESA25) ? 0 : sparse_queue_flag());
    const VkQueueFamilyProperties families[FAMILY_COUNT] = {
        [FAMILY_GRAPHICS] = {VK_QUEUE_GRAPHICS_BIT | computes, 1, timestamp_bits, {1, 1, 1}},
        [FAMILY_COMPUTE] = {computes, COMPUTE_QUEUES, timestamp_bits, {1, 1, 1}},
        [FAMILY_SPARSE] = {VK_QUEUE_SPARSE_BINDING_BIT, 1, 0, {1, 1, 1}},
    };
    return families[family];
}

void modelGetPhysicalDeviceQueueFamilyProperties(VkPhysicalDevice physical, uint32_t *count,
                                                 VkQueueFamilyProperties *families)
{
    *count = families ? (uint32_t)min_u64(*count, family_count()) : family_count();
    for (uint32_t i = 0; families && i < *count; i++)
        families[i] = describe_family(i);
}

void modelGetPhysicalDeviceQueueFamilyProperties2(VkPhysicalDevice physical, uint32_t *count,
                                                  VkQueueFamilyProperties2 *families)
{
    *count = families ? (uint32_t)min_u64(*count, family_count()) : family_count();
    for (uint32_t i = 0; families && i < *count; i++)
        families[i].queueFamilyProperties = describe_family(i);
}

/* Returns false for the empty job, which ends the thread, and after a fault. */
static bool run_job(VkDevice device, const job *next)
{
    if (next->commands && !run_commands(device, next->commands)) {
        lose_device(device);
        return false;
    }
    if (next->awaited && wait_for_counter(device, next->awaited, next->value) == VK_SUCCESS && next->awaited->is_binary)
        set_counter(next->awaited, 0);
    if (next->signalled)
        signal_counter(next->signalled, next->value);
    if (next->bindings)
        apply_sparse_batch(next->bindings);
    return next->commands || next->awaited || next->signalled || next->bindings;
}

static job *take_job(VkQueue queue)
{
    pthread_mutex_lock(&lock);
    job *next = queue->first;
    if (next && !(queue->first = next->next))
        queue->end = &queue->first;
    pthread_mutex_unlock(&lock);
    return next;
}

static void *serve(void *argument)
{
    VkQueue queue = argument;
    bool goes_on = true;
    for (uint64_t number = 1; goes_on && wait_for_counter(queue->device, &queue->submitted, number) == VK_SUCCESS;
         number++) {
        job *next = take_job(queue);
        goes_on = run_job(queue->device, next);
        free(next);
        set_counter(&queue->finished, number);
    }
    return NULL;
}

/* The thread takes none of the program's signals. */
static void start_thread(VkQueue queue)
{
    sigset_t all;
    sigset_t callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    if (pthread_create(&queue->thread, NULL, serve, queue) != 0)
        give_up("cannot start a queue");
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
}

static void add_job(VkQueue queue, job added)
{
    if (!queue->submitted.value)
        start_thread(queue);
    pthread_mutex_lock(&lock);
    *queue->end = duplicate(&added, sizeof added);
    queue->end = &(*queue->end)->next;
    pthread_mutex_unlock(&lock);
    set_counter(&queue->submitted, queue->submitted.value + 1);
}

static void begin_call(VkQueue queue, VkFence fence)
{
    require(!atomic_exchange(&queue->is_in_call, true), "vkQueueSubmit, Host Synchronization",
            "two threads use one queue at once");
    require(!fence || modelGetFenceStatus(queue->device, fence) != VK_SUCCESS, "vkQueueSubmit-fence-00063",
            "a fence is signalled already");
}

static VkResult end_call(VkQueue queue, VkFence fence)
{
    if (fence)
        add_job(queue, (job){.signalled = (counter *)fence, 1});
    queue->is_in_call = false;
    return device_of(queue->device)->is_lost ? VK_ERROR_DEVICE_LOST : VK_SUCCESS;
}

static void add_semaphores(VkQueue queue, const void *batch, uint32_t count, const VkSemaphore *semaphores, bool waits)
{
    const VkTimelineSemaphoreSubmitInfo *values =
        find_structure(batch, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
    for (uint32_t i = 0; i < count; i++) {
        counter *each = (counter *)semaphores[i];
        uint64_t value =
            each->is_binary ? 1 : (waits ? values->pWaitSemaphoreValues : values->pSignalSemaphoreValues)[i];
        add_job(queue, (job){.awaited = waits ? each : NULL, .signalled = waits ? NULL : each, value});
    }
}

/* Kernels reach memory by address, so which family owns a buffer cannot be checked. Commands in two families are
 * refused instead, since they would need a transfer of ownership or VK_SHARING_MODE_CONCURRENT. */
static void check_family(VkQueue queue, VkCommandBuffer commands)
{
    require(family_of(commands) == queue->family, "vkQueueSubmit-pCommandBuffers-00074",
            "a command buffer is submitted to a queue of another family");
    require(queue->family != FAMILY_SPARSE, "vkCmdDispatch-commandBuffer-cmdpool",
            "commands are submitted to a queue that can only bind memory");
    queue->has_run_commands = true;
    pthread_mutex_lock(&lock);
    for (VkQueue other = queues; other; other = other->next) {
        if (other->device == queue->device && other->family != queue->family && other->has_run_commands)
            give_up("commands run in two queue families, and sharing between families is not modelled");
    }
    pthread_mutex_unlock(&lock);
}

VkResult modelQueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo *batches, VkFence fence)
{
    begin_call(queue, fence);
    for (const VkSubmitInfo *batch = batches; batch < batches + count; batch++) {
        add_semaphores(queue, batch, batch->waitSemaphoreCount, batch->pWaitSemaphores, true);
        for (uint32_t i = 0; i < batch->commandBufferCount; i++) {
            check_family(queue, batch->pCommandBuffers[i]);
            add_job(queue, (job){batch->pCommandBuffers[i]});
        }
        add_semaphores(queue, batch, batch->signalSemaphoreCount, batch->pSignalSemaphores, false);
    }
    return end_call(queue, fence);
}

VkResult modelQueueBindSparse(VkQueue queue, uint32_t count, const VkBindSparseInfo *batches, VkFence fence)
{
    if (has_switch(SWITCH_FATAL_BINDING)) {
        lose_device(queue->device);
        return VK_ERROR_DEVICE_LOST;
    }
    begin_call(queue, fence);
    for (const VkBindSparseInfo *batch = batches; batch < batches + count; batch++) {
        sparse_batch *bindings = check_sparse_batch(queue->device, describe_family(queue->family).queueFlags, batch);
        add_semaphores(queue, batch, batch->waitSemaphoreCount, batch->pWaitSemaphores, true);
        add_job(queue, (job){.bindings = bindings});
        add_semaphores(queue, batch, batch->signalSemaphoreCount, batch->pSignalSemaphores, false);
    }
    return end_call(queue, fence);
}

VkResult modelQueueWaitIdle(VkQueue queue)
{
    begin_call(queue, VK_NULL_HANDLE);
    wait_for_counter(queue->device, &queue->finished, queue->submitted.value);
    return end_call(queue, VK_NULL_HANDLE);
}

static VkQueue find_queue(VkDevice device, uint32_t family, uint32_t index)
{
    pthread_mutex_lock(&lock);
    VkQueue queue = queues;
    while (queue && (queue->device != device || queue->family != family || queue->index != index))
        queue = queue->next;
    pthread_mutex_unlock(&lock);
    return queue;
}

VkResult modelDeviceWaitIdle(VkDevice device)
{
    VkResult result = VK_SUCCESS;
    VkQueue queue;
    for (uint32_t family = 0; family < FAMILY_COUNT; family++) {
        for (uint32_t index = 0; (queue = find_queue(device, family, index)); index++)
            result = modelQueueWaitIdle(queue);
    }
    return result;
}

void modelGetDeviceQueue(VkDevice device, uint32_t family, uint32_t index, VkQueue *queue)
{
    *queue = find_queue(device, family, index);
    require(*queue, "vkGetDeviceQueue-queueIndex-00385", "a queue is asked for that the device was created without");
}

void open_queues(VkDevice device, const VkDeviceCreateInfo *info)
{
    for (uint32_t i = 0; i < info->queueCreateInfoCount; i++) {
        uint32_t family = info->pQueueCreateInfos[i].queueFamilyIndex;
        uint32_t count = info->pQueueCreateInfos[i].queueCount;
        require(family < family_count() && count <= describe_family(family).queueCount,
                "VkDeviceQueueCreateInfo-queueCount-00382", "a device is created with queues that the card lacks");
        require(!find_queue(device, family, 0), "VkDeviceCreateInfo-queueFamilyIndex-02802",
                "a device is created with one family twice");
        pthread_mutex_lock(&lock);
        for (uint32_t index = 0; index < count; index++) {
            VkQueue queue = allocate(sizeof *queue);
            *queue =
                (struct VkQueue_T){{ICD_LOADER_MAGIC}, device, family, index, .end = &queue->first, .next = queues};
            queues = queue;
        }
        pthread_mutex_unlock(&lock);
    }
}

static VkQueue remove_queue(VkDevice device)
{
    pthread_mutex_lock(&lock);
    VkQueue *link = &queues;
    while (*link && (*link)->device != device)
        link = &(*link)->next;
    VkQueue queue = *link;
    if (queue)
        *link = queue->next;
    pthread_mutex_unlock(&lock);
    return queue;
}

void close_queues(VkDevice device)
{
    for (VkQueue queue; (queue = remove_queue(device)); free(queue)) {
        if (!queue->submitted.value)
            continue;
        add_job(queue, (job){0});
        pthread_join(queue->thread, NULL);
        for (job *left; (left = take_job(queue));)
            free(left);
    }
}
