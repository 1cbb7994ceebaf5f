/* The worker thread of a device, which has two jobs. It makes the host's calls, each as soon as its own stream reaches
 * it. And it submits a stream's open batch when the stream has run out of work, so that launches accumulate while the
 * device is busy, but still start if the caller never waits.
 *
 * It only ever tries the device's lock, and never blocks on it, because the holder may be waiting for a call. Some
 * drivers spin when asked to wait for any of several semaphores, so it waits for one, and only briefly. */
#include "runtime/vulkan/state.h"
#include "support/bits.h"

enum {
    MIN_PAUSE_MICROSECONDS = 500,
    MAX_PAUSE_MICROSECONDS = 8000
};

typedef struct watcher {
    uint32_t pause;      /* In microseconds. It grows while another thread holds the device's lock. */
    uint64_t next_check; /* When to look at the open batches, in nanoseconds. */
    uint64_t seen;       /* The number of batches that had been submitted at the last check. */
    stream_point behind; /* What an open batch was waiting for then. */
    uint64_t scan;
} watcher;

static VkResult wait_on_device(const vulkan_device *gpu, stream_point point, uint64_t nanoseconds)
{
    if (!point.step)
        return VK_SUCCESS;
    VkSemaphoreWaitInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, .semaphoreCount = 1,
                                .pSemaphores = &point.stream->steps_done, .pValues = &point.step};
    return gpu->vk.WaitSemaphores(gpu->device, &info, nanoseconds);
}

static bool has_passed(const vulkan_device *gpu, stream_point point)
{
    return wait_on_device(gpu, point, 0) != VK_TIMEOUT;
}

/* Debian 12's validation layer deadlocks if one thread sees a batch complete while another is still inside the
 * vkSignalSemaphore that let the batch run. This function and the next two take the worker's lock to prevent that. */
VkResult vulkan_wait_for_submitted(vulkan_device *gpu, stream_point point)
{
    queue_worker *worker = &gpu->queue.worker;
    os_lock(&worker->lock);
    while (worker->pending && wait_on_device(gpu, point, 0) != VK_SUCCESS)
        os_wait_at_most(&worker->changed, &worker->lock, MIN_PAUSE_MICROSECONDS);
    os_unlock(&worker->lock);
    return wait_on_device(gpu, point, UINT64_MAX);
}

VkResult vulkan_count_completed(vulkan_device *gpu, const vulkan_stream *stream, uint64_t *count)
{
    os_lock(&gpu->queue.worker.lock);
    VkResult result = gpu->vk.GetSemaphoreCounterValue(gpu->device, stream->steps_done, count);
    os_unlock(&gpu->queue.worker.lock);
    return result;
}

bool vulkan_has_passed(vulkan_device *gpu, stream_point point)
{
    os_lock(&gpu->queue.worker.lock);
    bool result = has_passed(gpu, point);
    os_unlock(&gpu->queue.worker.lock);
    return result;
}

/* A point that the step still waits for, or one whose step is 0. */
static stream_point obstacle_of(const vulkan_device *gpu, const stream_step *step)
{
    for (uint32_t i = 0; i < step->awaited.count; i++) {
        if (!has_passed(gpu, step->awaited.items[i]))
            return step->awaited.items[i];
    }
    stream_point previous = {step->point.stream, step->point.step - 1};
    return has_passed(gpu, previous) ? (stream_point){0} : previous;
}

/* Returns the link to the first call that can be made, or NULL. `obstacle` is what the newest blocked stream needs. */
static host_call **find_ready_call(vulkan_device *gpu, uint64_t scan, stream_point *obstacle)
{
    for (host_call **link = &gpu->queue.worker.pending; *link; link = &(*link)->next_pending) {
        vulkan_stream *stream = (*link)->step.point.stream;
        if (stream->blocked_in_scan == scan)
            continue;
        *obstacle = obstacle_of(gpu, &(*link)->step);
        if (!obstacle->step)
            return link;
        stream->blocked_in_scan = scan;
    }
    return NULL;
}

/* Stands for a call that reads the device's clock. */
static void clock_read(void *unused)
{
    (void)unused;
}

static uint64_t device_ticks(const vulkan_device *gpu)
{
    VkCalibratedTimestampInfoEXT clock = {VK_STRUCTURE_TYPE_CALIBRATED_TIMESTAMP_INFO_EXT, NULL,
                                          VK_TIME_DOMAIN_DEVICE_EXT};
    uint64_t ticks = 0;
    uint64_t deviation;
    gpu->vk.GetCalibratedTimestampsEXT(gpu->device, 1, &clock, &ticks, &deviation);
    return ticks;
}

static void make_call(vulkan_device *gpu, host_call **link)
{
    queue_worker *worker = &gpu->queue.worker;
    host_call *call = *link;
    os_unlock(&worker->lock);
    if (call->function == clock_read)
        call->ticks = device_ticks(gpu);
    else if (call->function)
        call->function(call->user);
    os_lock(&worker->lock);
    *link = call->next_pending;
    if (!*link)
        worker->pending_end = link;
    VkSemaphoreSignalInfo done = {VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, NULL, call->step.point.stream->steps_done,
                                  call->step.point.step};
    gpu->vk.SignalSemaphore(gpu->device, &done);
    os_wake_all(&worker->changed);
}

/* A batch with no command holds an event. It is given one pause to get the commands that the event is to time, or as
 * long as their kernel takes to compile. After that the program may be timing the host. */
static bool awaits_commands(const vulkan_device *gpu, command_batch *batch)
{
    if (batch->command_count)
        return false;
    bool was_seen_empty = batch->was_seen_empty;
    batch->was_seen_empty = !gpu->common->unlocked_jobs;
    return !was_seen_empty || gpu->common->unlocked_jobs;
}

/* Returns whether there was an open batch. */
static bool submit_for_idle_streams(vulkan_device *gpu, watcher *state)
{
    bool has_work = gpu->queue.open && !gpu->queue.broken;
    const vulkan_stream *last_idle = NULL;
    for (command_batch *batch = gpu->queue.open; batch && !gpu->queue.broken; batch = batch->next_open) {
        stream_point previous = {batch->step.point.stream, batch->step.point.step - 1};
        if (awaits_commands(gpu, batch))
            continue;
        if (has_passed(gpu, previous))
            last_idle = previous.stream;
        else
            state->behind = previous;
    }
    if (last_idle)
        vulkan_submit(gpu, last_idle);
    return has_work;
}

/* The worker keeps watching for as long as new batches appear, so that the caller need not wake it for each one. */
static void check_batches(vulkan_device *gpu, watcher *state)
{
    vulkan_queue *queue = &gpu->queue;
    state->behind = (stream_point){0};
    os_unlock(&queue->worker.lock);
    if (os_try_lock(&gpu->common->lock)) {
        bool has_work = submit_for_idle_streams(gpu, state);
        os_lock(&queue->worker.lock);
        queue->worker.is_watching = has_work || state->seen != queue->submissions;
        state->seen = queue->submissions;
        state->pause = MIN_PAUSE_MICROSECONDS;
        os_unlock(&gpu->common->lock);
    } else {
        state->pause = (uint32_t)min_u64(2 * (uint64_t)state->pause, MAX_PAUSE_MICROSECONDS);
        os_lock(&queue->worker.lock);
    }
    state->next_check = os_nanoseconds() + state->pause * UINT64_C(1000);
}

static void pause_for(vulkan_device *gpu, watcher *state, stream_point obstacle)
{
    queue_worker *worker = &gpu->queue.worker;
    stream_point awaited = obstacle.step ? obstacle : state->behind;
    if (awaited.step) {
        os_unlock(&worker->lock);
        if (wait_on_device(gpu, awaited, MIN_PAUSE_MICROSECONDS * UINT64_C(1000)) != VK_TIMEOUT && !obstacle.step)
            *state = (watcher){state->pause, .seen = state->seen, .scan = state->scan};
        os_lock(&worker->lock);
    } else if (worker->is_watching) {
        os_wait_at_most(&worker->changed, &worker->lock, state->pause);
    } else {
        os_wait(&worker->changed, &worker->lock);
        state->next_check = os_nanoseconds() + MIN_PAUSE_MICROSECONDS * UINT64_C(1000);
    }
}

static void *work(void *data)
{
    vulkan_device *gpu = data;
    queue_worker *worker = &gpu->queue.worker;
    watcher state = {MIN_PAUSE_MICROSECONDS};
    os_lock(&worker->lock);
    while (!worker->is_stopping) {
        if (worker->is_watching && os_nanoseconds() >= state.next_check) {
            check_batches(gpu, &state);
            continue;
        }
        stream_point obstacle = {0};
        host_call **ready = find_ready_call(gpu, ++state.scan, &obstacle);
        if (ready)
            make_call(gpu, ready);
        else
            pause_for(gpu, &state, obstacle);
    }
    os_unlock(&worker->lock);
    return NULL;
}

void vulkan_create_worker(vulkan_device *gpu)
{
    queue_worker *worker = &gpu->queue.worker;
    os_create_mutex(&worker->lock);
    os_create_condition(&worker->changed);
    worker->pending_end = &worker->pending;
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
void vulkan_watch_batches(vulkan_device *gpu)
{
    if (gpu->queue.worker.is_watching || gpu->common->is_adopted)
        return;
    queue_worker *worker = lock_worker(gpu);
    worker->is_watching = true;
    wake_worker(worker);
}

host_call *vulkan_queue_call(vulkan_device *gpu, vulkan_stream *stream, host_function function, void *user)
{
    vulkan_queue *queue = &gpu->queue;
    vulkan_make_room(gpu, stream);
    if (!queue->unused_calls)
        queue->unused_calls = &arena_new(gpu->common->memory, host_call)->step;
    queue_worker *worker = lock_worker(gpu);
    host_call *call = (host_call *)queue->unused_calls;
    queue->unused_calls = call->step.next;
    *call = (host_call){{.is_call = true}, function, user};
    vulkan_add_step(stream, &call->step);
    *worker->pending_end = call;
    worker->pending_end = &call->next_pending;
    wake_worker(worker);
    return call;
}

host_call *vulkan_queue_clock_read(vulkan_device *gpu, vulkan_stream *stream)
{
    return vulkan_queue_call(gpu, stream, clock_read, NULL);
}

void vulkan_stop_worker(vulkan_device *gpu)
{
    queue_worker *worker = &gpu->queue.worker;
    os_lock(&worker->lock);
    worker->is_stopping = true;
    wake_worker(worker);
}

void vulkan_destroy_worker(vulkan_device *gpu)
{
    queue_worker *worker = &gpu->queue.worker;
    vulkan_stop_worker(gpu);
    if (worker->is_started)
        os_join_thread(worker->thread);
    os_destroy_condition(&worker->changed);
    os_destroy_mutex(&worker->lock);
}
