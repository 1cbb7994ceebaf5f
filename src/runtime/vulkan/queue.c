/* Records, submits and waits for the batches that queue.h describes. Staging memory is always flushed before a
 * submission, so it need not be coherent. */
#include "runtime/vulkan/state.h"
#include "support/bits.h"

enum {
    MAX_BATCH_COMMANDS = 256,
    STAGING_ALIGNMENT = 16
};

void vulkan_break_queue(vulkan_device *gpu, VkResult cause)
{
    if (gpu->queue.broken)
        return;
    gpu->queue.broken = cause;
    /* Wait for the submitted work now. Later waits will fail at once, and the resources that it uses will be
     * destroyed. */
    vulkan_wait_for_submitted(gpu, gpu->queue.submitted);
}

static bool is_queue_usable(vulkan_device *gpu, VkResult result)
{
    if (result < VK_SUCCESS)
        vulkan_break_queue(gpu, result);
    return !gpu->queue.broken;
}

void vulkan_check_queue(vulkan_device *gpu, VkResult result)
{
    if (!is_queue_usable(gpu, result))
        vulkan_try(gpu, gpu->queue.broken, "run the queued work");
}

void vulkan_barrier(const vulkan_device *gpu, VkCommandBuffer commands, VkPipelineStageFlags stages,
                    VkAccessFlags accesses)
{
    VkMemoryBarrier memory = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, DEVICE_WRITES, accesses};
    gpu->vk.CmdPipelineBarrier(commands, DEVICE_STAGES, stages, 0, 1, &memory, 0, NULL, 0, NULL);
}

static VkResult flush_staging(const vulkan_device *gpu, const command_batch *batch)
{
    VkMappedMemoryRange range = {VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, NULL, batch->staging.memory, 0,
                                 align_up(batch->staged_bytes, gpu->properties.core.limits.nonCoherentAtomSize)};
    return range.size ? gpu->vk.FlushMappedMemoryRanges(gpu->device, 1, &range) : VK_SUCCESS;
}

void vulkan_submit(vulkan_device *gpu)
{
    vulkan_queue *queue = &gpu->queue;
    command_batch *batch = queue->open;
    if (!batch || queue->broken)
        return;
    queue->open = NULL;
    vulkan_barrier(gpu, batch->commands, VK_PIPELINE_STAGE_HOST_BIT,
                   VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT);
    vulkan_end_timing(gpu, batch);
    const uint64_t *calls = &queue->worker.calls_queued;
    VkTimelineSemaphoreSubmitInfo values = {
        VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, NULL, *calls != 0, calls, 1, &batch->number};
    VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO,
                         &values,
                         .waitSemaphoreCount = values.waitSemaphoreValueCount,
                         .pWaitSemaphores = &queue->calls_done,
                         .pWaitDstStageMask = &(const VkPipelineStageFlags){VK_PIPELINE_STAGE_ALL_COMMANDS_BIT},
                         .commandBufferCount = 1,
                         .pCommandBuffers = &batch->commands,
                         .signalSemaphoreCount = 1,
                         .pSignalSemaphores = &queue->batches_done};
    if (is_queue_usable(gpu, flush_staging(gpu, batch)) &&
        is_queue_usable(gpu, gpu->vk.EndCommandBuffer(batch->commands)) &&
        is_queue_usable(gpu, gpu->vk.QueueSubmit(queue->handle, 1, &info, VK_NULL_HANDLE)))
        queue->submitted++;
}

static void retire(vulkan_device *gpu, uint64_t completed)
{
    vulkan_queue *queue = &gpu->queue;
    if (completed <= queue->completed)
        return;
    queue->completed = completed;
    for (command_batch *batch = queue->batches; batch < queue->batches + BATCH_COUNT; batch++) {
        if (batch->number && batch->number <= completed) {
            batch->number = 0;
            vulkan_learn_pace(gpu, batch);
        }
    }
}

static void poll(vulkan_device *gpu)
{
    if (gpu->queue.completed == gpu->queue.submitted)
        return;
    uint64_t completed = 0;
    vulkan_check_queue(gpu, vulkan_count_completed(gpu, &completed));
    /* A lost device may give any number. */
    vulkan_check_queue(gpu, completed > gpu->queue.submitted ? VK_ERROR_DEVICE_LOST : VK_SUCCESS);
    retire(gpu, completed);
}

static bool is_in_flight(vulkan_device *gpu, uint64_t batch)
{
    if (batch > gpu->queue.submitted)
        vulkan_submit(gpu);
    vulkan_check_queue(gpu, VK_SUCCESS);
    return batch > gpu->queue.completed;
}

bool vulkan_is_done(vulkan_device *gpu, uint64_t batch)
{
    if (is_in_flight(gpu, batch))
        poll(gpu);
    return batch <= gpu->queue.completed;
}

void vulkan_wait(vulkan_device *gpu, uint64_t batch)
{
    if (!is_in_flight(gpu, batch))
        return;
    vulkan_check_queue(gpu, vulkan_wait_for_submitted(gpu, batch));
    retire(gpu, batch);
}

void vulkan_wait_unlocked(vulkan_device *gpu, uint64_t batch)
{
    if (!is_in_flight(gpu, batch))
        return;
    arena *scratch = device_unlock(gpu->common);
    VkResult result = vulkan_wait_for_submitted(gpu, batch);
    device_relock(gpu->common, scratch);
    vulkan_check_queue(gpu, result);
    retire(gpu, batch);
}

void vulkan_finish(ptx2spv_device *device)
{
    vulkan_device *gpu = vulkan_of(device);
    vulkan_wait(gpu, gpu->queue.latest.batch);
}

static void create_timeline(vulkan_device *gpu, VkSemaphore *timeline)
{
    VkSemaphoreTypeCreateInfo type = {VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, NULL, VK_SEMAPHORE_TYPE_TIMELINE};
    VkSemaphoreCreateInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type};
    VkSemaphore created;
    if (*timeline)
        return;
    vulkan_check_queue(gpu, gpu->vk.CreateSemaphore(gpu->device, &info, NULL, &created));
    *timeline = created;
}

static void create_batch(vulkan_device *gpu, command_batch *batch)
{
    create_timeline(gpu, &gpu->queue.batches_done);
    create_timeline(gpu, &gpu->queue.calls_done);
    VkCommandPool pool;
    VkCommandPoolCreateInfo pool_info = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, NULL,
                                         VK_COMMAND_POOL_CREATE_TRANSIENT_BIT, gpu->queue_family};
    vulkan_check_queue(gpu, gpu->vk.CreateCommandPool(gpu->device, &pool_info, NULL, &pool));
    batch->pool = pool;
    VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL, pool,
                                        VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    vulkan_check_queue(gpu, gpu->vk.AllocateCommandBuffers(gpu->device, &info, &batch->commands));
}

/* Returns the first free batch, and waits for one if necessary. Taking the first means that few are ever created, and
 * that their memory stays in the host's caches. */
static command_batch *find_free_batch(vulkan_device *gpu)
{
    vulkan_queue *queue = &gpu->queue;
    for (poll(gpu);; vulkan_wait(gpu, queue->completed + 1)) {
        for (command_batch *batch = queue->batches; batch < queue->batches + BATCH_COUNT; batch++) {
            if (!batch->number && batch != queue->unread)
                return batch;
        }
    }
}

/* Every batch starts with a barrier. It orders the batch after all earlier submissions, including the application's,
 * and after what a callback wrote on the host. */
static void begin_batch(vulkan_device *gpu, const command_batch *batch)
{
    vulkan_check_queue(gpu, gpu->vk.ResetCommandPool(gpu->device, batch->pool, 0));
    VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                     .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    vulkan_check_queue(gpu, gpu->vk.BeginCommandBuffer(batch->commands, &info));
    VkMemoryBarrier memory = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL,
                              VK_ACCESS_MEMORY_WRITE_BIT | VK_ACCESS_HOST_WRITE_BIT, DEVICE_ACCESSES};
    gpu->vk.CmdPipelineBarrier(batch->commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT,
                               DEVICE_STAGES, 0, 1, &memory, 0, NULL, 0, NULL);
    gpu->queue.epoch++;
}

command_batch *vulkan_open_batch(vulkan_device *gpu)
{
    vulkan_queue *queue = &gpu->queue;
    vulkan_check_queue(gpu, VK_SUCCESS);
    if (queue->open)
        return queue->open;
    if (gpu->has_no_hardware)
        device_fail(gpu->common, PTX2SPV_ERROR_DEVICE,
                    "%s can only compile: RADV_FORCE_FAMILY or Mesa's DRM shim stands for the card",
                    gpu->common->target.name);
    command_batch *batch = find_free_batch(gpu);
    if (!batch->commands)
        create_batch(gpu, batch);
    begin_batch(gpu, batch);
    batch->number = queue->latest.batch = queue->submitted + 1;
    batch->command_count = batch->kernel_count = 0;
    batch->pipeline = VK_NULL_HANDLE;
    batch->staged_bytes = 0;
    batch->nanoseconds = 0;
    return queue->open = batch;
}

queue_point *vulkan_stream_point(ptx2spv_stream *stream)
{
    return stream->state ? stream->state : &vulkan_of(stream->device)->queue.own;
}

uint64_t vulkan_stream_end(ptx2spv_stream *stream)
{
    const vulkan_queue *queue = &vulkan_of(stream->device)->queue;
    return stream->state ? max_u64(vulkan_stream_point(stream)->batch, queue->own.batch) : queue->latest.batch;
}

command_batch *vulkan_stream_command(ptx2spv_stream *stream, uint64_t staged_bytes)
{
    vulkan_device *gpu = vulkan_of(stream->device);
    vulkan_queue *queue = &gpu->queue;
    command_batch *batch = queue->open;
    if (batch && (batch->command_count >= MAX_BATCH_COMMANDS || batch->staged_bytes + staged_bytes > STAGING_BYTES))
        vulkan_submit(gpu);
    batch = vulkan_open_batch(gpu);
    if (staged_bytes && !batch->staging.buffer) {
        batch->staging.kind = BUFFER_STAGING;
        vulkan_try(gpu, vulkan_create_buffer(gpu, &batch->staging, STAGING_BYTES, NULL), "allocate a staging buffer");
    }
    if (!batch->command_count)
        vulkan_watch_batch(gpu);
    batch->command_count++;
    queue_point *point = vulkan_stream_point(stream);
    const queue_point *others = stream->state ? &queue->own : &queue->latest;
    if (point->epoch == queue->epoch || others->epoch == queue->epoch) {
        vulkan_barrier(gpu, batch->commands, DEVICE_STAGES, DEVICE_ACCESSES);
        queue->epoch++;
    }
    *point = queue->latest = (queue_point){batch->number, queue->epoch};
    return batch;
}

VkCommandBuffer vulkan_next_command(vulkan_device *gpu)
{
    return vulkan_stream_command(&gpu->common->stream, 0)->commands;
}

uint64_t vulkan_take_staging(command_batch *batch, uint64_t size)
{
    uint64_t offset = batch->staged_bytes;
    batch->staged_bytes += align_up(size, STAGING_ALIGNMENT);
    return offset;
}

void vulkan_destroy_queue(vulkan_device *gpu)
{
    vulkan_queue *queue = &gpu->queue;
    vulkan_wait_for_submitted(gpu, queue->submitted);
    vulkan_destroy_worker(gpu);
    if (queue->submitted)
        gpu->vk.QueueWaitIdle(queue->handle);
    for (command_batch *batch = queue->batches; batch < queue->batches + BATCH_COUNT; batch++) {
        gpu->vk.DestroyCommandPool(gpu->device, batch->pool, NULL);
        vulkan_destroy_buffer(gpu, &batch->staging);
    }
    array_for_each (&queue->event_pools, pool)
        gpu->vk.DestroyQueryPool(gpu->device, *pool, NULL);
    gpu->vk.DestroyQueryPool(gpu->device, queue->batch_times, NULL);
    gpu->vk.DestroySemaphore(gpu->device, queue->batches_done, NULL);
    gpu->vk.DestroySemaphore(gpu->device, queue->calls_done, NULL);
}
