/* The worker thread of a device, which has two jobs. It runs callbacks, in order. And it submits the open batch when
 * the device has run out of work, so that launches accumulate while the device is busy, but still start if the caller
 * never waits.
 *
 * It only ever tries the device's lock, and never blocks on it, because the holder may be waiting for a callback. */
#include "runtime/vulkan/state.h"
#include "support/bits.h"

enum {
    MIN_PAUSE_MICROSECONDS = 500,
    MAX_PAUSE_MICROSECONDS = 8000
};

typedef struct watcher {
    uint32_t pause; /* Microseconds to sleep. It grows while another thread holds the device's lock. */
    uint64_t seen;  /* The number of batches that had been submitted at the last check. */
    bool is_behind; /* The device was still running those. */
} watcher;

static VkResult wait_on_device(const vulkan_device *gpu, uint64_t batch, uint64_t timeout)
{
    VkSemaphoreWaitInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, .semaphoreCount = 1,
                                .pSemaphores = &gpu->queue.batches_done, .pValues = &batch};
    return batch ? gpu->vk.WaitSemaphores(gpu->device, &info, timeout) : VK_SUCCESS;
}

static const host_call *next_call(const queue_worker *worker)
{
    return worker->calls_finished < worker->calls_queued ? &worker->calls[worker->calls_finished % BATCH_COUNT] : NULL;
}

/* Debian 12's validation layer deadlocks if one thread sees a batch complete while another is still inside the
 * vkSignalSemaphore that let the batch run. This function and the next take the worker's lock to prevent that. */
VkResult vulkan_wait_for_submitted(vulkan_device *gpu, uint64_t batch)
{
    queue_worker *worker = &gpu->queue.worker;
    os_lock(&worker->lock);
    while (next_call(worker) && next_call(worker)->after_batch < batch)
        os_wait(&worker->changed, &worker->lock);
    os_unlock(&worker->lock);
    return wait_on_device(gpu, batch, UINT64_MAX);
}

VkResult vulkan_count_completed(vulkan_device *gpu, uint64_t *count)
{
    os_lock(&gpu->queue.worker.lock);
    VkResult result = gpu->vk.GetSemaphoreCounterValue(gpu->device, gpu->queue.batches_done, count);
    os_unlock(&gpu->queue.worker.lock);
    return result;
}

static void run_call(vulkan_device *gpu, host_call call)
{
    queue_worker *worker = &gpu->queue.worker;
    os_unlock(&worker->lock);
    wait_on_device(gpu, call.after_batch, UINT64_MAX);
    call.function(call.user);
    os_lock(&worker->lock);
    VkSemaphoreSignalInfo done = {VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, NULL, gpu->queue.calls_done,
                                  ++worker->calls_finished};
    gpu->vk.SignalSemaphore(gpu->device, &done);
    os_wake_all(&worker->changed);
}

/* Sleeps, and then submits the open batch if the device is idle. The worker keeps watching for as long as new batches
 * appear, so that the caller need not wake it for each one. */
static void watch(vulkan_device *gpu, watcher *state)
{
    vulkan_queue *queue = &gpu->queue;
    os_unlock(&queue->worker.lock);
    if (state->is_behind)
        wait_on_device(gpu, state->seen, UINT64_MAX);
    else
        os_sleep(state->pause);
    state->is_behind = false;
    if (!os_try_lock(&gpu->common->lock)) {
        state->pause = (uint32_t)min_u64(2 * (uint64_t)state->pause, MAX_PAUSE_MICROSECONDS);
        os_lock(&queue->worker.lock);
        return;
    }
    bool has_work = queue->open && queue->open->command_count && !queue->broken;
    /* A failed submission waits for the pending callbacks, which only this thread can run. So it must not submit while
     * there are any. */
    bool has_calls = queue->worker.calls_finished < queue->worker.calls_queued;
    bool is_behind = has_work && !has_calls && wait_on_device(gpu, queue->submitted, 0) == VK_TIMEOUT;
    if (has_work && !has_calls && !is_behind)
        vulkan_submit(gpu);
    os_lock(&queue->worker.lock);
    queue->worker.is_watching = has_work || state->seen != queue->submitted;
    *state = (watcher){MIN_PAUSE_MICROSECONDS, queue->submitted, is_behind};
    os_unlock(&gpu->common->lock);
}

static void *work(void *data)
{
    vulkan_device *gpu = data;
    queue_worker *worker = &gpu->queue.worker;
    watcher state = {MIN_PAUSE_MICROSECONDS};
    os_lock(&worker->lock);
    for (;;) {
        if (next_call(worker))
            run_call(gpu, *next_call(worker));
        else if (worker->is_stopping)
            break;
        else if (worker->is_watching)
            watch(gpu, &state);
        else
            os_wait(&worker->changed, &worker->lock);
    }
    os_unlock(&worker->lock);
    return NULL;
}

void vulkan_create_worker(vulkan_device *gpu)
{
    os_create_mutex(&gpu->queue.worker.lock);
    os_create_condition(&gpu->queue.worker.changed);
}

static queue_worker *lock_worker(vulkan_device *gpu)
{
    queue_worker *worker = &gpu->queue.worker;
    if (!worker->is_started && !os_start_thread(&worker->thread, work, gpu))
        device_fail(gpu->common, PTX2SPV_ERROR_OUT_OF_MEMORY, "cannot start a thread");
    worker->is_started = true;
    os_lock(&worker->lock);
    return worker;
}

static void wake_worker(queue_worker *worker)
{
    os_wake_all(&worker->changed);
    os_unlock(&worker->lock);
}

/* An adopted queue may be used only during the application's calls to us, so the worker never submits to one. */
void vulkan_watch_batch(vulkan_device *gpu)
{
    if (gpu->queue.worker.is_watching || gpu->common->is_adopted)
        return;
    queue_worker *worker = lock_worker(gpu);
    worker->is_watching = true;
    wake_worker(worker);
}

/* Each pending callback blocks a batch of its own, so there are never more than BATCH_COUNT of them. */
void vulkan_queue_call(vulkan_device *gpu, host_function function, void *user)
{
    queue_worker *worker = lock_worker(gpu);
    worker->calls[worker->calls_queued++ % BATCH_COUNT] = (host_call){gpu->queue.submitted, function, user};
    wake_worker(worker);
}

void vulkan_destroy_worker(vulkan_device *gpu)
{
    queue_worker *worker = &gpu->queue.worker;
    if (worker->is_started) {
        lock_worker(gpu)->is_stopping = true;
        wake_worker(worker);
        os_join_thread(worker->thread);
    }
    os_destroy_condition(&worker->changed);
    os_destroy_mutex(&worker->lock);
}
