/* Command buffers. Each command has finished before the next starts. */
#include "vulkan/driver.h"

typedef enum command_kind {
    COMMAND_COPY,
    COMMAND_UPDATE,
    COMMAND_FILL,
    COMMAND_DISPATCH,
    COMMAND_STAMP,
    COMMAND_CLEAR_STAMP
} command_kind;

typedef struct command {
    command_kind kind;
    const card *card;
    uint64_t to;
    uint64_t from;
    size_t size;
    void *owned; /* An update's bytes, or a dispatch's push constants. */
    uint32_t word;
    VkPipeline pipeline;
    uint32_t first_group[3];
    uint32_t group_count[3];
    VkQueryPool queries;
} command;

struct VkCommandBuffer_T {
    VK_LOADER_DATA loader;
    uint32_t family;
    command *commands;
    size_t count;
    VkPipeline pipeline;
    uint8_t push_constants[PUSH_CONSTANT_CAPACITY];
};

/* A buffer that is freed stays here, empty, until its pool goes. */
struct VkCommandPool_T {
    uint32_t family;
    VkCommandBuffer *buffers;
    size_t count;
};

static VkResult reset_buffer(VkCommandBuffer buffer, VkCommandBufferResetFlags flags)
{
    for (size_t i = 0; i < buffer->count; i++)
        free(buffer->commands[i].owned);
    free(buffer->commands);
    *buffer = (struct VkCommandBuffer_T){buffer->loader, buffer->family};
    return VK_SUCCESS;
}

static VkResult create_pool(VkDevice device, const VkCommandPoolCreateInfo *info,
                            const VkAllocationCallbacks *callbacks, VkCommandPool *pool)
{
    *pool = duplicate(&(struct VkCommandPool_T){info->queueFamilyIndex}, sizeof **pool);
    return VK_SUCCESS;
}

static void free_buffers(VkDevice device, VkCommandPool pool, uint32_t count, const VkCommandBuffer *buffers)
{
    for (uint32_t i = 0; i < count; i++) {
        if (buffers[i])
            reset_buffer(buffers[i], 0);
    }
}

static VkResult reset_pool(VkDevice device, VkCommandPool pool, VkCommandPoolResetFlags flags)
{
    free_buffers(device, pool, (uint32_t)pool->count, pool->buffers);
    return VK_SUCCESS;
}

static void destroy_pool(VkDevice device, VkCommandPool pool, const VkAllocationCallbacks *callbacks)
{
    if (!pool)
        return;
    reset_pool(device, pool, 0);
    for (size_t i = 0; i < pool->count; i++)
        free(pool->buffers[i]);
    free(pool->buffers);
    free(pool);
}

static VkResult allocate_buffers(VkDevice device, const VkCommandBufferAllocateInfo *info, VkCommandBuffer *buffers)
{
    VkCommandPool pool = info->commandPool;
    for (uint32_t i = 0; i < info->commandBufferCount; i++) {
        buffers[i] = duplicate(&(struct VkCommandBuffer_T){{ICD_LOADER_MAGIC}, pool->family}, sizeof *buffers[i]);
        *APPEND(pool->buffers, pool->count) = buffers[i];
    }
    return VK_SUCCESS;
}

static VkResult begin(VkCommandBuffer buffer, const VkCommandBufferBeginInfo *info)
{
    return reset_buffer(buffer, 0);
}

static VkResult end(VkCommandBuffer buffer)
{
    return VK_SUCCESS;
}

static void record(VkCommandBuffer buffer, command added)
{
    *APPEND(buffer->commands, buffer->count) = added;
}

static void copy(VkCommandBuffer buffer, VkBuffer from, VkBuffer to, uint32_t count, const VkBufferCopy *pieces)
{
    check_copy(from, to, count, pieces);
    for (const VkBufferCopy *piece = pieces; piece < pieces + count; piece++)
        record(buffer, (command){COMMAND_COPY, to->device->card, to->address + piece->dstOffset,
                                 from->address + piece->srcOffset, piece->size});
}

static void update(VkCommandBuffer buffer, VkBuffer to, VkDeviceSize offset, VkDeviceSize size, const void *data)
{
    check_words(to, offset, size);
    record(buffer,
           (command){COMMAND_UPDATE, to->device->card, to->address + offset, .size = size, duplicate(data, size)});
}

static void fill(VkCommandBuffer buffer, VkBuffer to, VkDeviceSize offset, VkDeviceSize size, uint32_t word)
{
    size = check_words(to, offset, size);
    record(buffer, (command){COMMAND_FILL, to->device->card, to->address + offset, .size = size, .word = word});
}

static void bind_pipeline(VkCommandBuffer buffer, VkPipelineBindPoint point, VkPipeline pipeline)
{
    buffer->pipeline = pipeline;
}

static void push(VkCommandBuffer buffer, VkPipelineLayout layout, VkShaderStageFlags stages, uint32_t offset,
                 uint32_t size, const void *values)
{
    memcpy(buffer->push_constants + offset, values, size);
}

static void dispatch_from(VkCommandBuffer buffer, uint32_t first_x, uint32_t first_y, uint32_t first_z, uint32_t x,
                          uint32_t y, uint32_t z)
{
    record(buffer, (command){COMMAND_DISPATCH,
                             .owned = duplicate(buffer->push_constants, PUSH_CONSTANT_CAPACITY),
                             .pipeline = buffer->pipeline,
                             {first_x, first_y, first_z},
                             {x, y, z}});
}

static void dispatch_groups(VkCommandBuffer buffer, uint32_t x, uint32_t y, uint32_t z)
{
    dispatch_from(buffer, 0, 0, 0, x, y, z);
}

static void write_stamp(VkCommandBuffer buffer, VkPipelineStageFlagBits stage, VkQueryPool pool, uint32_t query)
{
    record(buffer, (command){COMMAND_STAMP, .word = query, .queries = pool});
}

static void clear_stamps(VkCommandBuffer buffer, VkQueryPool pool, uint32_t first, uint32_t count)
{
    for (uint32_t query = first; query < first + count; query++)
        record(buffer, (command){COMMAND_CLEAR_STAMP, .word = query, .queries = pool});
}

/* What is behind a sparse buffer's addresses counts when the command runs, and not when it is recorded. */
static bool run_transfer(const command *next)
{
    for (uint64_t done = 0; done < next->size;) {
        region to = transfer_piece(next->card, next->to + done, next->size - done);
        region from =
            next->kind == COMMAND_COPY && to.size ? transfer_piece(next->card, next->from + done, to.size) : to;
        if (!from.size)
            return false;
        if (next->kind == COMMAND_FILL) {
            for (size_t i = 0; i < to.size / sizeof next->word; i++)
                ((uint32_t *)to.host)[i] = next->word;
        } else {
            memmove(to.host, next->owned ? (uint8_t *)next->owned + done : from.host, from.size);
        }
        done += from.size;
    }
    return true;
}

static bool run_command(const command *next, const region *arguments)
{
    double ticks = (double)host_nanoseconds() / description()->properties.limits.timestampPeriod;
    switch (next->kind) {
    case COMMAND_COPY:
    case COMMAND_UPDATE:
    case COMMAND_FILL:
        return run_transfer(next);
    case COMMAND_DISPATCH:
        memcpy(arguments->host, next->owned, PUSH_CONSTANT_CAPACITY);
        return run_pipeline(next->pipeline, arguments, next->first_group, next->group_count);
    case COMMAND_STAMP:
    case COMMAND_CLEAR_STAMP:
        set_counter(stamp_of(next->queries, next->word), next->kind == COMMAND_STAMP ? (uint64_t)ticks : 0);
        break;
    }
    return true;
}

bool run_commands(VkDevice device, VkCommandBuffer commands)
{
    region arguments = allocate_region(WINDOW_NEAR, DISPATCH_ARGUMENT_BYTES);
    if (!arguments.host)
        give_up("there is no room for a dispatch's arguments");
    size_t done = 0;
    while (done < commands->count && run_command(&commands->commands[done], &arguments))
        done++;
    free_region(arguments.address);
    return done == commands->count;
}

uint32_t family_of(VkCommandBuffer commands)
{
    return commands->family;
}

const offered_function command_functions[] = {
    OFFER(AllocateCommandBuffers, allocate_buffers),
    OFFER(BeginCommandBuffer, begin),
    OFFER(CmdBindPipeline, bind_pipeline),
    OFFER(CmdCopyBuffer, copy),
    OFFER(CmdDispatch, dispatch_groups),
    OFFER(CmdDispatchBase, dispatch_from),
    OFFER(CmdFillBuffer, fill),
    OFFER(CmdPushConstants, push),
    OFFER(CmdResetQueryPool, clear_stamps),
    OFFER(CmdUpdateBuffer, update),
    OFFER(CmdWriteTimestamp, write_stamp),
    OFFER(CreateCommandPool, create_pool),
    OFFER(DestroyCommandPool, destroy_pool),
    OFFER(EndCommandBuffer, end),
    OFFER(FreeCommandBuffers, free_buffers),
    OFFER(ResetCommandBuffer, reset_buffer),
    OFFER(ResetCommandPool, reset_pool),
    {NULL},
};
