/* Opens the batches that queue.h describes, and makes room in them for commands and staged bytes. */
#include "runtime/vulkan/state.h"

enum {
    MAX_BATCH_COMMANDS = 256,
    USUAL_STAGING_BUFFERS = 16 /* Past this number, only a stream that holds none gets a new one. */
};

void vulkan_barrier(const vulkan_device *gpu, VkCommandBuffer commands, VkPipelineStageFlags stages,
                    VkAccessFlags accesses)
{
    VkMemoryBarrier memory = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, DEVICE_WRITES, accesses};
    gpu->vk.CmdPipelineBarrier(commands, DEVICE_STAGES, stages, 0, 1, &memory, 0, NULL, 0, NULL);
}

static void create_batch(vulkan_device *gpu)
{
    static const char action[] = "create a command buffer";
    command_batch *batch = arena_new(gpu->common->memory, command_batch);
    batch->next_created = gpu->queue.created;
    gpu->queue.created = batch;
    VkCommandPool pool;
    VkCommandPoolCreateInfo pool_info = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, NULL,
                                         VK_COMMAND_POOL_CREATE_TRANSIENT_BIT, gpu->queue_family};
    vulkan_try(gpu, gpu->vk.CreateCommandPool(gpu->device, &pool_info, NULL, &pool), action);
    batch->pool = pool;
    VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL, pool,
                                        VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    vulkan_try(gpu, gpu->vk.AllocateCommandBuffers(gpu->device, &info, &batch->commands), action);
    vulkan_create_times(gpu, batch);
    gpu->queue.unused_batches = &batch->step;
}

/* Every batch starts with a barrier. It orders the batch after all earlier submissions to its queue, including the
 * application's, and after what a call wrote on the host. */
static void begin_batch(vulkan_device *gpu, command_batch *batch)
{
    vulkan_check_queue(gpu, gpu->vk.ResetCommandPool(gpu->device, batch->pool, 0));
    VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                     .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    vulkan_check_queue(gpu, gpu->vk.BeginCommandBuffer(batch->commands, &info));
    VkMemoryBarrier memory = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL,
                              VK_ACCESS_MEMORY_WRITE_BIT | VK_ACCESS_HOST_WRITE_BIT, DEVICE_ACCESSES};
    gpu->vk.CmdPipelineBarrier(batch->commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT,
                               DEVICE_STAGES, 0, 1, &memory, 0, NULL, 0, NULL);
    batch->command_count = batch->kernel_count = 0;
    batch->was_seen_empty = false;
    batch->pipeline = VK_NULL_HANDLE;
    batch->staging = NULL;
    batch->nanoseconds = 0;
    batch->next_open = NULL;
}

/* The batch that was freed last is taken first, so that its memory is still in the host's caches. */
command_batch *vulkan_open_batch(vulkan_device *gpu, vulkan_stream *stream)
{
    vulkan_queue *queue = &gpu->queue;
    vulkan_check_queue(gpu, VK_SUCCESS);
    if (stream->open)
        return stream->open;
    vulkan_make_room(gpu, stream);
    if (!queue->unused_batches)
        vulkan_poll_all(gpu);
    if (!queue->unused_batches)
        create_batch(gpu);
    command_batch *batch = (command_batch *)queue->unused_batches;
    begin_batch(gpu, batch);
    queue->unused_batches = batch->step.next;
    vulkan_add_step(stream, &batch->step);
    command_batch **end = &queue->open;
    while (*end)
        end = &(*end)->next_open;
    return *end = stream->open = batch;
}

/* Non-blocking streams wait for the whole of the common step, so no other command may join it. */
static command_batch *add_command(vulkan_device *gpu, vulkan_stream *stream, bool is_common)
{
    vulkan_queue *queue = &gpu->queue;
    bool is_in_common_step = stream == &queue->own && stream->queued == queue->common_step;
    if (stream->open && (stream->open->command_count >= MAX_BATCH_COMMANDS || (is_in_common_step && !is_common)))
        vulkan_submit(gpu, stream);
    command_batch *batch = vulkan_open_batch(gpu, stream);
    if (batch->command_count)
        vulkan_barrier(gpu, batch->commands, DEVICE_STAGES, DEVICE_ACCESSES);
    else
        vulkan_watch_batches(gpu);
    batch->command_count++;
    stream->backlog++;
    if (is_common)
        queue->common_step = stream->queued;
    return batch;
}

command_batch *vulkan_stream_command(ptx2spv_stream *stream)
{
    return add_command(vulkan_of(stream->device), vulkan_order(stream), stream->kind == STREAM_ALL);
}

VkCommandBuffer vulkan_next_command(vulkan_device *gpu)
{
    return vulkan_stream_command(&gpu->common->all_streams)->commands;
}

static staging_buffer *find_free_staging(vulkan_device *gpu)
{
    staging_buffer *staging = gpu->queue.staging;
    while (staging && (staging == gpu->queue.unread || !vulkan_poll(gpu, staging->busy_until)))
        staging = staging->next;
    return staging;
}

/* The earliest point at which the stream gives up a staging buffer. Its step is 0 if a new one should be made. */
static stream_point staging_to_await(const vulkan_queue *queue, const vulkan_stream *stream)
{
    stream_point earliest = {0};
    unsigned count = 0;
    for (const staging_buffer *each = queue->staging; each; each = each->next, count++) {
        if (each != queue->unread && each->busy_until.stream == stream &&
            (!earliest.step || each->busy_until.step < earliest.step))
            earliest = each->busy_until;
    }
    return count < USUAL_STAGING_BUFFERS ? (stream_point){0} : earliest;
}

static staging_buffer *find_staging(vulkan_device *gpu, const vulkan_stream *stream)
{
    vulkan_queue *queue = &gpu->queue;
    if (!find_free_staging(gpu))
        vulkan_wait(gpu, staging_to_await(queue, stream));
    staging_buffer *found = find_free_staging(gpu);
    if (found)
        return found;
    found = arena_new(gpu->common->memory, staging_buffer);
    found->buffer.kind = BUFFER_STAGING;
    VkResult result = vulkan_create_buffer(gpu, &found->buffer, STAGING_BYTES, NULL);
    if (result == VK_SUCCESS) {
        found->next = queue->staging;
        return queue->staging = found;
    }
    vulkan_finish(gpu->common);
    found = find_free_staging(gpu);
    vulkan_try(gpu, found ? VK_SUCCESS : result, "allocate a staging buffer");
    return found;
}

command_batch *vulkan_transfer_command(ptx2spv_stream *stream, uint64_t staged_bytes)
{
    vulkan_device *gpu = vulkan_of(stream->device);
    vulkan_stream *self = vulkan_order(stream);
    if (self->open && self->open->staging && self->open->staging->used_bytes + staged_bytes > STAGING_BYTES)
        vulkan_submit(gpu, self);
    for (;;) {
        command_batch *batch = add_command(gpu, self, vulkan_is_common_transfer(stream));
        if (!staged_bytes || batch->staging)
            return batch;
        staging_buffer *staging = find_staging(gpu, self);
        /* Waiting for a buffer submits the batch. */
        if (self->open) {
            *staging = (staging_buffer){staging->buffer, 0, batch->step.point, staging->next};
            batch->staging = staging;
            return batch;
        }
    }
}

void vulkan_destroy_batches(vulkan_device *gpu)
{
    for (command_batch *batch = gpu->queue.created; batch; batch = batch->next_created) {
        gpu->vk.DestroyCommandPool(gpu->device, batch->pool, NULL);
        vulkan_destroy_times(gpu, batch);
    }
    for (staging_buffer *staging = gpu->queue.staging; staging; staging = staging->next)
        vulkan_destroy_buffer(gpu, &staging->buffer);
}
