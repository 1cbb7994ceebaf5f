/* Commands with no barrier between them run in reverse, which the validation layer cannot check for a kernel that
 * reaches memory by address. Time is counted in workgroups, and a submission that takes too long loses the device. */
#include "driver.h"

#include <stdlib.h>
#include <string.h>

enum {
    TIMESTAMP_BITS = 36,
    MAX_RECORDINGS = 4096,
    MAX_TIMESTAMPS = 8192
};

typedef enum command_kind {
    DISPATCH,
    COPY,
    FILL,
    UPDATE
} command_kind;

typedef struct compute_state {
    VkPipeline pipeline;
    VkPipelineLayout layout;
    uint32_t constant_bytes;
    uint8_t constants[PUSH_CONSTANT_BYTES];
} compute_state;

typedef struct held_command {
    command_kind kind;
    struct held_command *earlier;
    compute_state state;
    uint32_t base[3];
    uint32_t groups[3];
    VkBuffer from;
    VkBuffer to;
    VkDeviceSize offset;
    VkDeviceSize size;
    uint32_t number; /* A fill's word, or a copy's count of regions. */
    uint64_t data[];
} held_command;

typedef struct timestamp {
    VkQueryPool pool;
    uint32_t query;
    VkCommandBuffer writer; /* Until it is submitted. */
    uint64_t groups;        /* Before it in its command buffer. */
    uint64_t nanoseconds;
} timestamp;

typedef struct recording {
    VkCommandBuffer commands;
    uint32_t family;
    compute_state state;
    held_command *held;
    uint64_t groups;
    used_memory used;
} recording;

const uint32_t timestamp_bits = TIMESTAMP_BITS;

static recording recordings[MAX_RECORDINGS];
static timestamp timestamps[MAX_TIMESTAMPS];
/* The counter is about to wrap. */
static uint64_t now = (uint64_t)(STRICT_TICK_NANOSECONDS * (UINT64_C(1) << TIMESTAMP_BITS)) - 1000;

static recording *recording_of(VkCommandBuffer commands)
{
    pthread_mutex_lock(&strict_lock);
    recording *found = recordings;
    while (found->commands && found->commands != commands) {
        if (++found == recordings + MAX_RECORDINGS)
            give_up("too many command buffers");
    }
    found->commands = commands;
    pthread_mutex_unlock(&strict_lock);
    return found;
}

void set_family(VkCommandBuffer commands, uint32_t family)
{
    recording_of(commands)->family = family;
}

uint32_t family_of(VkCommandBuffer commands)
{
    return recording_of(commands)->family;
}

const used_memory *memory_used_by(VkCommandBuffer commands)
{
    return &recording_of(commands)->used;
}

static void hold(VkCommandBuffer commands, held_command model, const void *data, size_t size)
{
    recording *own = recording_of(commands);
    held_command *command = allocate(sizeof *command + size);
    *command = model;
    command->earlier = own->held;
    command->state = own->state;
    if (size)
        memcpy(command->data, data, size);
    own->held = command;
    own->groups += (uint64_t)model.groups[0] * model.groups[1] * model.groups[2];
}

static void replay(VkCommandBuffer commands, used_memory *used, const held_command *command)
{
    const compute_state *state = &command->state;
    switch (command->kind) {
    case DISPATCH:
        used->needs_lavapipe = true;
        wrapped.CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, state->pipeline);
        if (state->constant_bytes)
            wrapped.CmdPushConstants(commands, state->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, state->constant_bytes,
                                     state->constants);
        wrapped.CmdDispatchBase(commands, command->base[0], command->base[1], command->base[2], command->groups[0],
                                command->groups[1], command->groups[2]);
        break;
    case COPY:
        for (uint32_t i = 0; i < command->number; i++)
            replay_copy(commands, used, command->from, command->to, ((const VkBufferCopy *)command->data)[i]);
        break;
    case FILL:
    case UPDATE:
        replay_write(commands, used, command->to, command->offset, command->size,
                     command->kind == UPDATE ? command->data : NULL, command->number);
    }
}

static void release(VkCommandBuffer commands)
{
    recording *own = recording_of(commands);
    for (held_command *command; (command = own->held); free(command)) {
        own->held = command->earlier;
        replay(commands, &own->used, command);
    }
}

VkResult strictBeginCommandBuffer(VkCommandBuffer commands, const VkCommandBufferBeginInfo *info)
{
    recording *own = recording_of(commands);
    for (held_command *abandoned; (abandoned = own->held); free(abandoned))
        own->held = abandoned->earlier;
    own->state = (compute_state){0};
    own->groups = 0;
    own->used.pieces.count = own->used.transfer_count = 0;
    own->used.needs_lavapipe = false;
    return wrapped.BeginCommandBuffer(commands, info);
}

VkResult strictEndCommandBuffer(VkCommandBuffer commands)
{
    release(commands);
    return wrapped.EndCommandBuffer(commands);
}

void strictCmdPipelineBarrier(VkCommandBuffer commands, VkPipelineStageFlags from, VkPipelineStageFlags to,
                              VkDependencyFlags flags, uint32_t count, const VkMemoryBarrier *barriers,
                              uint32_t buffer_count, const VkBufferMemoryBarrier *buffers, uint32_t image_count,
                              const VkImageMemoryBarrier *images)
{
    if (to != VK_PIPELINE_STAGE_HOST_BIT)
        release(commands);
    wrapped.CmdPipelineBarrier(commands, from, to, flags, count, barriers, buffer_count, buffers, image_count, images);
}

void strictCmdBindDescriptorSets(VkCommandBuffer commands, VkPipelineBindPoint point, VkPipelineLayout layout,
                                 uint32_t first, uint32_t count, const VkDescriptorSet *sets, uint32_t offset_count,
                                 const uint32_t *offsets)
{
    release(commands);
    wrapped.CmdBindDescriptorSets(commands, point, layout, first, count, sets, offset_count, offsets);
}

void strictCmdBindPipeline(VkCommandBuffer commands, VkPipelineBindPoint point, VkPipeline pipeline)
{
    (void)point;
    recording_of(commands)->state.pipeline = pipeline;
}

void strictCmdPushConstants(VkCommandBuffer commands, VkPipelineLayout layout, VkShaderStageFlags stages,
                            uint32_t offset, uint32_t size, const void *values)
{
    (void)stages;
    if (offset + size > PUSH_CONSTANT_BYTES)
        give_up("more push constants than maxPushConstantsSize");
    compute_state *state = &recording_of(commands)->state;
    state->layout = layout;
    state->constant_bytes = offset + size;
    memcpy(state->constants + offset, values, size);
}

void strictCmdDispatchBase(VkCommandBuffer commands, uint32_t base_x, uint32_t base_y, uint32_t base_z, uint32_t x,
                           uint32_t y, uint32_t z)
{
    hold(commands, (held_command){DISPATCH, .base = {base_x, base_y, base_z}, .groups = {x, y, z}}, NULL, 0);
}

void strictCmdDispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z)
{
    strictCmdDispatchBase(commands, 0, 0, 0, x, y, z);
}

void strictCmdCopyBuffer(VkCommandBuffer commands, VkBuffer from, VkBuffer to, uint32_t count,
                         const VkBufferCopy *regions)
{
    check_copy(from, to, count, regions);
    hold(commands, (held_command){COPY, .from = from, .to = to, .number = count}, regions, count * sizeof *regions);
}

void strictCmdFillBuffer(VkCommandBuffer commands, VkBuffer to, VkDeviceSize offset, VkDeviceSize size, uint32_t word)
{
    size = check_words(to, offset, size);
    hold(commands, (held_command){FILL, .to = to, .offset = offset, .size = size, .number = word}, NULL, 0);
}

void strictCmdUpdateBuffer(VkCommandBuffer commands, VkBuffer to, VkDeviceSize offset, VkDeviceSize size,
                           const void *bytes)
{
    check_words(to, offset, size);
    hold(commands, (held_command){UPDATE, .to = to, .offset = offset, .size = size}, bytes, size);
}

/* These two are not held, so they run before all that is. */
void strictCmdCopyBufferToImage(VkCommandBuffer commands, VkBuffer from, VkImage to, VkImageLayout layout,
                                uint32_t count, const VkBufferImageCopy *boxes)
{
    replay_image_copy(&(image_copy){commands, &recording_of(commands)->used, from, to, layout, true}, count, boxes);
}

void strictCmdCopyImageToBuffer(VkCommandBuffer commands, VkImage from, VkImageLayout layout, VkBuffer to,
                                uint32_t count, const VkBufferImageCopy *boxes)
{
    replay_image_copy(&(image_copy){commands, &recording_of(commands)->used, to, from, layout, false}, count, boxes);
}

/* The lock is held. */
static timestamp *timestamp_of(VkQueryPool pool, uint32_t query)
{
    timestamp *found = timestamps;
    while (found->pool && (found->pool != pool || found->query != query)) {
        if (++found == timestamps + MAX_TIMESTAMPS)
            give_up("too many timestamps");
    }
    return found;
}

void strictCmdWriteTimestamp(VkCommandBuffer commands, VkPipelineStageFlagBits stage, VkQueryPool pool, uint32_t query)
{
    (void)stage;
    uint64_t groups = recording_of(commands)->groups;
    pthread_mutex_lock(&strict_lock);
    *timestamp_of(pool, query) = (timestamp){pool, query, commands, groups};
    pthread_mutex_unlock(&strict_lock);
}

/* The runtime reads one 64-bit result at a time. */
VkResult strictGetQueryPoolResults(VkDevice device, VkQueryPool pool, uint32_t query, uint32_t count, size_t size,
                                   void *results, VkDeviceSize stride, VkQueryResultFlags flags)
{
    (void)device, (void)count, (void)size, (void)stride, (void)flags;
    pthread_mutex_lock(&strict_lock);
    uint64_t ticks = (uint64_t)((double)timestamp_of(pool, query)->nanoseconds / STRICT_TICK_NANOSECONDS);
    *(uint64_t *)results = ticks % (UINT64_C(1) << TIMESTAMP_BITS);
    pthread_mutex_unlock(&strict_lock);
    return VK_SUCCESS;
}

static uint64_t pass_time(VkCommandBuffer commands)
{
    uint64_t pace = strict_driver_controls.group_nanoseconds;
    uint64_t taken = recording_of(commands)->groups * pace;
    pthread_mutex_lock(&strict_lock);
    for (timestamp *each = timestamps; each < timestamps + MAX_TIMESTAMPS && each->pool; each++) {
        if (each->writer == commands)
            *each = (timestamp){each->pool, each->query, .nanoseconds = now + each->groups * pace};
    }
    now += taken;
    pthread_mutex_unlock(&strict_lock);
    return taken;
}

VkResult strictQueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo *infos, VkFence fence)
{
    if (strict_driver_controls.is_lost)
        return VK_ERROR_DEVICE_LOST;
    uint64_t taken = 0;
    for (const VkSubmitInfo *info = infos; info < infos + count; info++) {
        for (uint32_t i = 0; i < info->commandBufferCount; i++) {
            check_used_memory(&recording_of(info->pCommandBuffers[i])->used);
            taken += pass_time(info->pCommandBuffers[i]);
        }
    }
    watch_for_faults();
    strict_driver_controls.submissions++;
    if (taken > STRICT_WATCHDOG_NANOSECONDS)
        strict_driver_controls.is_lost = true;
    return modelQueueSubmit(queue, count, infos, fence);
}

VkResult strictWaitSemaphores(VkDevice device, const VkSemaphoreWaitInfo *info, uint64_t timeout)
{
    strict_driver_controls.waits += timeout != 0;
    VkResult result = modelWaitSemaphores(device, info, timeout);
    return result == VK_SUCCESS && strict_driver_controls.is_lost ? VK_ERROR_DEVICE_LOST : result;
}
