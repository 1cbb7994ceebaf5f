/* The queue as one ordered stream. Commands gather in a batch, which is submitted when it is full or when the host
 * waits. Staging memory is always flushed and invalidated, so it need not be coherent. */
#include "runtime/vulkan/state.h"
#include "support/bits.h"

#include <string.h>

enum {
    MAX_BATCH_COMMANDS = 256,
    STAGING_BYTES = 1 << 20, /* Small enough to stay in a CPU's cache between its two copies. */
    STAGING_ALIGNMENT = 16,
    FILL_ALIGNMENT = 4
};

#define DEVICE_STAGES (VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT)
#define DEVICE_WRITES (VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT)
#define DEVICE_ACCESSES (DEVICE_WRITES | VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT)

static void check_queue(vulkan_device *gpu, VkResult result)
{
    if (result < VK_SUCCESS) {
        gpu->broken = result;
        gpu->vk.DeviceWaitIdle(gpu->device); /* No later wait will, and what it uses is going to be destroyed. */
    }
    vulkan_try(gpu, gpu->broken, "run the queued work");
}

static void barrier(const vulkan_device *gpu, const command_batch *batch, VkPipelineStageFlags stages,
                    VkAccessFlags accesses)
{
    VkMemoryBarrier memory = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, DEVICE_WRITES, accesses};
    gpu->vk.CmdPipelineBarrier(batch->commands, DEVICE_STAGES, stages, 0, 1, &memory, 0, NULL, 0, NULL);
}

static VkMappedMemoryRange whole_staging(const command_batch *batch)
{
    return (VkMappedMemoryRange){VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, NULL, batch->staging.memory, 0, VK_WHOLE_SIZE};
}

static void submit(vulkan_device *gpu)
{
    command_batch *batch = &gpu->batches[gpu->current_batch];
    if (!batch->command_count)
        return;
    if (batch->staged_bytes) {
        barrier(gpu, batch, VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT);
        VkMappedMemoryRange range = whole_staging(batch);
        check_queue(gpu, gpu->vk.FlushMappedMemoryRanges(gpu->device, 1, &range));
    }
    check_queue(gpu, gpu->vk.EndCommandBuffer(batch->commands));
    VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &batch->commands};
    check_queue(gpu, gpu->vk.QueueSubmit(gpu->queue, 1, &info, batch->fence));
    batch->command_count = 0;
    batch->staged_bytes = 0;
    batch->is_submitted = true;
    gpu->current_batch = (gpu->current_batch + 1) % BATCH_COUNT;
}

static void wait_for(vulkan_device *gpu, command_batch *batch)
{
    if (!batch->is_submitted)
        return;
    check_queue(gpu, gpu->vk.WaitForFences(gpu->device, 1, &batch->fence, VK_TRUE, UINT64_MAX));
    check_queue(gpu, gpu->vk.ResetFences(gpu->device, 1, &batch->fence));
    batch->is_submitted = false;
}

void vulkan_finish(ptx2spv_device *device)
{
    vulkan_device *gpu = vulkan_of(device);
    check_queue(gpu, VK_SUCCESS);
    submit(gpu);
    for (unsigned i = 0; i < BATCH_COUNT; i++)
        wait_for(gpu, &gpu->batches[i]);
}

static void create_batch(vulkan_device *gpu, command_batch *batch)
{
    VkFence fence;
    VkFenceCreateInfo fence_info = {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    check_queue(gpu, gpu->vk.CreateFence(gpu->device, &fence_info, NULL, &fence));
    batch->fence = fence;
    VkCommandPool pool;
    VkCommandPoolCreateInfo pool_info = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, NULL,
                                         VK_COMMAND_POOL_CREATE_TRANSIENT_BIT, gpu->queue_family};
    check_queue(gpu, gpu->vk.CreateCommandPool(gpu->device, &pool_info, NULL, &pool));
    batch->pool = pool;
    VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL, pool,
                                        VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    check_queue(gpu, gpu->vk.AllocateCommandBuffers(gpu->device, &info, &batch->commands));
}

void vulkan_destroy_batches(vulkan_device *gpu)
{
    for (command_batch *batch = gpu->batches; batch < gpu->batches + BATCH_COUNT; batch++) {
        gpu->vk.DestroyCommandPool(gpu->device, batch->pool, NULL);
        gpu->vk.DestroyFence(gpu->device, batch->fence, NULL);
        vulkan_destroy_buffer(gpu, &batch->staging);
    }
}

static void begin_batch(vulkan_device *gpu, command_batch *batch)
{
    if (!batch->commands)
        create_batch(gpu, batch);
    wait_for(gpu, batch);
    check_queue(gpu, gpu->vk.ResetCommandPool(gpu->device, batch->pool, 0));
    VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                     .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    check_queue(gpu, gpu->vk.BeginCommandBuffer(batch->commands, &info));
}

/* The batch for one more command, with room to stage this many bytes. */
static command_batch *next_command(vulkan_device *gpu, uint64_t staged_bytes)
{
    if (gpu->has_no_hardware)
        device_fail(gpu->common, PTX2SPV_ERROR_DEVICE, "%s can only compile: RADV_FORCE_FAMILY is set",
                    gpu->common->target.name);
    check_queue(gpu, VK_SUCCESS);
    command_batch *batch = &gpu->batches[gpu->current_batch];
    if (batch->command_count == MAX_BATCH_COMMANDS || batch->staged_bytes + staged_bytes > STAGING_BYTES) {
        submit(gpu);
        batch = &gpu->batches[gpu->current_batch];
    }
    if (staged_bytes && !batch->staged)
        vulkan_create_staging(gpu, batch, STAGING_BYTES);
    if (!batch->command_count)
        begin_batch(gpu, batch);
    batch->command_count++;
    /* A barrier reaches back into earlier submissions too. */
    barrier(gpu, batch, DEVICE_STAGES, DEVICE_ACCESSES);
    return batch;
}

VkCommandBuffer vulkan_next_command(vulkan_device *gpu)
{
    return next_command(gpu, 0)->commands;
}

static uint64_t take_staging(command_batch *batch, uint64_t size)
{
    uint64_t offset = batch->staged_bytes;
    batch->staged_bytes += align_up(size, STAGING_ALIGNMENT);
    return offset;
}

static VkBuffer buffer_of(device_range range)
{
    return ((const vulkan_buffer *)range.backing)->buffer;
}

static uint64_t offset_of(device_range range)
{
    return range.address - ((const vulkan_buffer *)range.backing)->address;
}

void vulkan_write(ptx2spv_device *device, device_range to, const void *from)
{
    vulkan_device *gpu = vulkan_of(device);
    for (uint64_t done = 0; done < to.size; done += STAGING_BYTES) {
        uint64_t size = min_u64(to.size - done, STAGING_BYTES);
        command_batch *batch = next_command(gpu, size);
        VkBufferCopy region = {take_staging(batch, size), offset_of(to) + done, size};
        memcpy(batch->staged + region.srcOffset, (const uint8_t *)from + done, size);
        gpu->vk.CmdCopyBuffer(batch->commands, batch->staging.buffer, buffer_of(to), 1, &region);
    }
}

/* A piece of a read that the device has been asked for. */
typedef struct arrival {
    command_batch *batch;
    VkBufferCopy region;
    uint8_t *to;
} arrival;

static void receive(vulkan_device *gpu, const arrival *piece)
{
    if (!piece->batch)
        return;
    wait_for(gpu, piece->batch);
    VkMappedMemoryRange range = whole_staging(piece->batch);
    check_queue(gpu, gpu->vk.InvalidateMappedMemoryRanges(gpu->device, 1, &range));
    memcpy(piece->to, piece->batch->staged + piece->region.dstOffset, piece->region.size);
}

/* The device copies each piece while the host takes the one before from the other batch. */
void vulkan_read(ptx2spv_device *device, void *to, device_range from)
{
    vulkan_device *gpu = vulkan_of(device);
    arrival previous = {0};
    for (uint64_t done = 0; done < from.size; done += STAGING_BYTES) {
        uint64_t size = min_u64(from.size - done, STAGING_BYTES);
        command_batch *batch = next_command(gpu, size);
        arrival piece = {batch, {offset_of(from) + done, take_staging(batch, size), size}, (uint8_t *)to + done};
        gpu->vk.CmdCopyBuffer(batch->commands, buffer_of(from), batch->staging.buffer, 1, &piece.region);
        submit(gpu);
        receive(gpu, &previous);
        previous = piece;
    }
    receive(gpu, &previous);
}

void vulkan_copy(ptx2spv_device *device, device_range to, device_range from)
{
    vulkan_device *gpu = vulkan_of(device);
    VkBufferCopy region = {offset_of(from), offset_of(to), to.size};
    gpu->vk.CmdCopyBuffer(vulkan_next_command(gpu), buffer_of(from), buffer_of(to), 1, &region);
}

/* Vulkan fills whole words, so the ragged ends are written. */
void vulkan_fill(ptx2spv_device *device, device_range to, uint8_t byte)
{
    vulkan_device *gpu = vulkan_of(device);
    uint32_t word = byte * UINT32_C(0x01010101);
    uint64_t head = min_u64(to.size, align_up(offset_of(to), FILL_ALIGNMENT) - offset_of(to));
    uint64_t tail = (to.size - head) % FILL_ALIGNMENT;
    uint64_t middle = to.size - head - tail;
    vulkan_write(device, (device_range){to.address, head, to.backing}, &word);
    vulkan_write(device, (device_range){to.address + head + middle, tail, to.backing}, &word);
    if (middle)
        gpu->vk.CmdFillBuffer(vulkan_next_command(gpu), buffer_of(to), offset_of(to) + head, middle, word);
}
