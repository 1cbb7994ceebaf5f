/* A device's thread. It runs callbacks in order, and submits the open batch when the device has run out of work, so
 * that launches gather while the device is busy and still start without a wait. It never waits for the device's lock,
 * whose holder may be waiting for a callback. */
#include "runtime/vulkan/state.h"

enum {
    WATCH_MICROSECONDS = 500
};

static void run_call(vulkan_device *gpu)
{
    queue_worker *worker = &gpu->queue.worker;
    host_call call = worker->calls[worker->calls_taken++ % BATCH_COUNT];
    VkSemaphoreSignalInfo done = {VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, NULL, gpu->queue.calls_done,
                                  worker->calls_taken};
    os_unlock(&worker->lock);
    vulkan_wait_for_submitted(gpu, call.after_batch, UINT64_MAX);
    call.function(call.user);
    gpu->vk.SignalSemaphore(gpu->device, &done);
    os_lock(&worker->lock);
}

/* Watching goes on while batches keep coming, which spares the caller from waking this thread for each. */
static void watch(vulkan_device *gpu, uint64_t *seen)
{
    vulkan_queue *queue = &gpu->queue;
    os_unlock(&queue->worker.lock);
    os_sleep(WATCH_MICROSECONDS);
    if (!os_try_lock(&gpu->common->lock)) {
        os_lock(&queue->worker.lock);
        return;
    }
    bool has_work = queue->open && queue->open->command_count && !queue->broken;
    if (has_work && vulkan_wait_for_submitted(gpu, queue->submitted, 0) != VK_TIMEOUT)
        vulkan_submit(gpu);
    os_lock(&queue->worker.lock);
    queue->worker.is_watching = has_work || *seen != queue->submitted;
    *seen = queue->submitted;
    os_unlock(&gpu->common->lock);
}

static void *work(void *data)
{
    vulkan_device *gpu = data;
    queue_worker *worker = &gpu->queue.worker;
    uint64_t seen = 0;
    os_lock(&worker->lock);
    for (;;) {
        if (worker->calls_taken < worker->calls_queued)
            run_call(gpu);
        else if (worker->is_stopping)
            break;
        else if (worker->is_watching)
            watch(gpu, &seen);
        else
            os_wait(&worker->changed, &worker->lock);
    }
    os_unlock(&worker->lock);
    return NULL;
}

static void destroy_locks(queue_worker *worker)
{
    os_destroy_condition(&worker->changed);
    os_destroy_mutex(&worker->lock);
}

static queue_worker *lock_worker(vulkan_device *gpu)
{
    queue_worker *worker = &gpu->queue.worker;
    if (!worker->is_started) {
        os_create_mutex(&worker->lock);
        os_create_condition(&worker->changed);
        worker->is_started = os_start_thread(&worker->thread, work, gpu);
    }
    if (!worker->is_started) {
        destroy_locks(worker);
        device_fail(gpu->common, PTX2SPV_ERROR_OUT_OF_MEMORY, "cannot start a thread");
    }
    os_lock(&worker->lock);
    return worker;
}

static void wake_worker(queue_worker *worker)
{
    os_wake_all(&worker->changed);
    os_unlock(&worker->lock);
}

/* An application's queue is ours only during its calls. */
void vulkan_watch_batch(vulkan_device *gpu)
{
    if (gpu->queue.worker.is_watching || gpu->common->is_adopted)
        return;
    queue_worker *worker = lock_worker(gpu);
    worker->is_watching = true;
    wake_worker(worker);
}

/* Each call that has not run holds up a batch of its own, so they fit. */
void vulkan_queue_call(vulkan_device *gpu, ptx2spv_callback function, void *user)
{
    queue_worker *worker = lock_worker(gpu);
    worker->calls[worker->calls_queued++ % BATCH_COUNT] = (host_call){gpu->queue.submitted, function, user};
    wake_worker(worker);
}

void vulkan_stop_worker(vulkan_device *gpu)
{
    if (!gpu->queue.worker.is_started)
        return;
    queue_worker *worker = lock_worker(gpu);
    worker->is_stopping = true;
    wake_worker(worker);
    os_join_thread(worker->thread);
    destroy_locks(worker);
}
