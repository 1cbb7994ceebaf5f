/* Records a launch as one or more dispatches, and fills in the push constants that the module ABI defines. A grid is
 * split if it exceeds the device's limits, if it would run for too long (pacing.c), if its shared memory has moved
 * to global memory and would need too much of that, or if it reads %smid. A request that `stays_whole` never is. */
#include "runtime/vulkan/images.h"
#include "support/bits.h"

#include <stdatomic.h>
#include <string.h>

enum {
    PARAMETER_BUFFER_BYTES = 32768,
    SHARED_SLICES_BUDGET = 64 << 20 /* The most global memory that one dispatch may use in place of shared memory. */
};

/* A launch on its way into a stream, or into the application's commands. */
typedef struct dispatcher {
    vulkan_device *gpu;
    vulkan_variant *variant;
    const launch *request;
    ptx2spv_stream *stream;
    VkCommandBuffer commands; /* The application's command buffer, if there is no stream. */
    launch_buffers *buffers;
    bool can_split; /* The grid may be split to keep each submission short. */
    uint64_t max_blocks;
    uint8_t constants[MAX_PUSH_CONSTANT_BYTES];
} dispatcher;

kernel_variant *vulkan_prepare(ptx2spv_kernel *kernel, const ptx2spv_shape *shape)
{
    vulkan_variant *variant = (vulkan_variant *)kernel_find_variant(kernel, shape);
    bool textures_in_memory = has_textures_in_memory(kernel->module->device);
    if (variant->prepared_shared_bytes != shape->dynamic_shared_bytes ||
        variant->prepared_textures_in_memory != textures_in_memory ||
        memcmp(variant->prepared_block, shape->block, sizeof shape->block) != 0) {
        variant->prepared = vulkan_find_pipeline(kernel, variant, shape, 0);
        variant->prepared_shared_bytes = shape->dynamic_shared_bytes;
        variant->prepared_textures_in_memory = textures_in_memory;
        memcpy(variant->prepared_block, shape->block, sizeof shape->block);
    }
    return &variant->common;
}

static void bind(const vulkan_device *gpu, VkCommandBuffer commands, VkPipeline pipeline)
{
    gpu->vk.CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
}

static void bind_in_batch(const vulkan_device *gpu, command_batch *batch, VkPipeline pipeline)
{
    if (batch->pipeline != pipeline)
        bind(gpu, batch->commands, pipeline);
    batch->pipeline = pipeline;
}

static void record_dispatch(const vulkan_device *gpu, VkCommandBuffer commands, const vulkan_shader *shader,
                            const void *constants, const uint32_t base[3], const uint32_t groups[3])
{
    if (shader->has_bindings)
        vulkan_bind_images(gpu, commands, shader->layout);
    if (shader->push_constant_bytes)
        gpu->vk.CmdPushConstants(commands, shader->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, shader->push_constant_bytes,
                                 constants);
    if (base && (base[0] || base[1] || base[2]))
        gpu->vk.CmdDispatchBase(commands, base[0], base[1], base[2], groups[0], groups[1], groups[2]);
    else
        gpu->vk.CmdDispatch(commands, groups[0], groups[1], groups[2]);
}

void vulkan_dispatch(vulkan_device *gpu, const vulkan_shader *shader, VkPipeline pipeline, const void *constants,
                     const uint32_t groups[3])
{
    command_batch *batch = vulkan_stream_command(&gpu->common->all_streams);
    bind_in_batch(gpu, batch, pipeline);
    record_dispatch(gpu, batch->commands, shader, constants, NULL, groups);
}

static void pass(dispatcher *job, hidden_kind which, const void *value)
{
    if (variant_passes(&job->variant->common, which))
        memcpy(job->constants + job->variant->common.reflection.hidden_offsets[which], value, hidden_bytes(which));
}

/* Part of the workaround for QUIRK_NARROW_DEVICE_CLOCK. Kernels extend the clock to 64 bits by noticing when it wraps.
 * It may also wrap while no kernel reads it, so each launch stores the host's current time as the latest one. */
static void pass_latest_clock(dispatcher *job)
{
    allocation *latest = &job->gpu->latest_clock;
    if (!latest->address)
        *latest = device_allocate_host(job->gpu->common, sizeof(uint64_t));
    atomic_store((_Atomic uint64_t *)latest->host, os_nanoseconds());
    pass(job, HIDDEN_LATEST_CLOCK, &latest->address);
}

/* Whether a launch uses the launch_buffers, or the values of %smid. Two such dispatches must not overlap, so each
 * follows the one before, or in an application's command buffer each gets a barrier. */
static bool runs_alone(const vulkan_variant *variant)
{
    return variant_passes(&variant->common, HIDDEN_PARAMETERS) ||
           variant_passes(&variant->common, HIDDEN_SHARED_SLICES) || variant->common.reads_smid;
}

static VkCommandBuffer recorded_command(const dispatcher *job)
{
    if (runs_alone(job->variant))
        vulkan_barrier(job->gpu, job->commands, DEVICE_STAGES, DEVICE_ACCESSES);
    return job->commands;
}

static void pass_parameters(dispatcher *job)
{
    const reflection *module = &job->variant->common.reflection;
    uint64_t size = module->signature->parameter_bytes;
    if (!variant_passes(&job->variant->common, HIDDEN_PARAMETERS)) {
        memcpy(job->constants, job->request->parameters, min_u64(size, module->push_constant_bytes));
        return;
    }
    ptx2spv_device *device = job->gpu->common;
    if (!job->buffers->parameters)
        job->buffers->parameters = device_allocate(device, PARAMETER_BUFFER_BYTES);
    pass(job, HIDDEN_PARAMETERS, &job->buffers->parameters);
    device_range to = device_first_piece(device, job->buffers->parameters, align_up(size, sizeof(uint32_t)));
    if (size)
        job->gpu->vk.CmdUpdateBuffer(job->stream ? vulkan_stream_command(job->stream)->commands : recorded_command(job),
                                     buffer_of(to)->buffer, offset_of(to), to.size, job->request->parameters);
}

/* When the buffer is too small, the old one is not freed, because recorded commands may still refer to it. Sizes are
 * powers of two, so all the old buffers together are smaller than the current one. */
static void pass_shared_slices(dispatcher *job)
{
    const ptx2spv_shape *shape = job->request->shape;
    uint64_t own = (uint64_t)job->variant->common.reflection.static_shared_bytes + shape->dynamic_shared_bytes;
    uint64_t slice = align_up(max_u64(own, 1), SHARED_SLICE_ALIGNMENT);
    if (!job->request->stays_whole)
        job->max_blocks = min_u64(job->max_blocks, max_u64(SHARED_SLICES_BUDGET / slice, 1));
    uint64_t needed = slice * min_u64(job->max_blocks, shape_blocks(shape));
    launch_buffers *buffers = job->buffers;
    if (needed > buffers->shared_slice_bytes) {
        uint64_t size = SHARED_SLICE_ALIGNMENT;
        while (size < needed)
            size *= 2;
        buffers->shared_slices = device_allocate(job->gpu->common, size);
        buffers->shared_slice_bytes = size;
    }
    pass(job, HIDDEN_SHARED_SLICES, &buffers->shared_slices);
}

/* Chooses the largest box of blocks that starts at `first` and that one dispatch may run. Its blocks are consecutive in
 * the grid's linear order. Returns their number. */
static uint64_t choose_box(const dispatcher *job, const uint32_t first[3], uint64_t max_blocks, uint32_t box[3])
{
    const uint32_t *grid = job->request->shape->grid;
    const uint32_t *limit = job->gpu->properties.core.limits.maxComputeWorkGroupCount;
    uint64_t blocks = 1;
    bool is_whole = true;
    for (unsigned axis = 0; axis < 3; axis++) {
        box[axis] = is_whole ? (uint32_t)min_u64(grid[axis] - first[axis], limit[axis]) : 1;
        if (blocks * box[axis] > max_blocks)
            box[axis] = (uint32_t)(max_blocks / blocks);
        blocks *= box[axis];
        is_whole &= box[axis] == grid[axis];
    }
    return blocks;
}

/* Moves `first` past the box, and returns false if that is the end of the grid. */
static bool advance(uint32_t first[3], const uint32_t box[3], const uint32_t grid[3])
{
    for (unsigned axis = 0; axis < 3; axis++) {
        first[axis] += box[axis];
        if (first[axis] < grid[axis])
            return true;
        first[axis] = 0;
    }
    return false;
}

static void dispatch_box(dispatcher *job, const uint32_t first[3], uint32_t box[3])
{
    vulkan_variant *variant = job->variant;
    uint64_t block_threads = shape_threads(job->request->shape);
    uint64_t max_blocks = job->max_blocks;
    if (job->can_split && !job->request->stays_whole)
        max_blocks = min_u64(max_blocks, vulkan_max_dispatch_threads(&variant->pace) / block_threads);
    uint64_t blocks = choose_box(job, first, max_blocks, box);
    VkCommandBuffer commands;
    if (job->stream) {
        command_batch *batch = vulkan_paced_command(job->stream, &variant->pace, blocks * block_threads);
        bind_in_batch(job->gpu, batch, variant->prepared);
        commands = batch->commands;
    } else {
        commands = recorded_command(job);
        bind(job->gpu, commands, variant->prepared);
    }
    pass(job, HIDDEN_GRID_OFFSET, first);
    record_dispatch(job->gpu, commands, &variant->shader, job->constants,
                    variant_passes(&variant->common, HIDDEN_GRID_OFFSET) ? NULL : first, box);
}

/* A stored module that reads NumWorkgroups would take the size of one dispatch for that of the grid. So it is split
 * only if it takes HIDDEN_GRID_OFFSET. */
static void dispatch_grid(ptx2spv_kernel *kernel, kernel_variant *prepared, const launch *request,
                          VkCommandBuffer commands)
{
    dispatcher job;
    job.gpu = vulkan_of(kernel->module->device);
    job.variant = (vulkan_variant *)prepared;
    job.request = request;
    job.stream = request->stream;
    job.commands = commands;
    job.buffers = commands ? &job.gpu->recorded : &job.gpu->queued;
    job.can_split =
        !commands && (!kernel->module->reads_dispatch_size || variant_passes(&job.variant->common, HIDDEN_GRID_OFFSET));
    job.max_blocks = request->max_resident_blocks ? request->max_resident_blocks : UINT64_MAX;
    memset(job.constants, 0, job.variant->shader.push_constant_bytes);
    if (variant_passes(&job.variant->common, HIDDEN_SHARED_SLICES))
        pass_shared_slices(&job);
    if (variant_passes(&job.variant->common, HIDDEN_LATEST_CLOCK))
        pass_latest_clock(&job);
    pass_parameters(&job);
    pass(&job, HIDDEN_VARIABLES, &request->variables);
    pass(&job, HIDDEN_LAUNCH_NUMBER, &request->number);
    pass(&job, HIDDEN_SERVICES, &request->services);
    pass(&job, HIDDEN_GRID_WORKSPACE, &request->grid_workspace);
    pass(&job, HIDDEN_GRID_SIZE, request->shape->grid);
    uint32_t first[3] = {0};
    uint32_t box[3];
    do
        dispatch_box(&job, first, box);
    while (advance(first, box, request->shape->grid));
}

void vulkan_launch(ptx2spv_kernel *kernel, kernel_variant *prepared, const launch *request)
{
    vulkan_device *gpu = vulkan_of(kernel->module->device);
    vulkan_stream *stream = vulkan_order(request->stream);
    const vulkan_variant *variant = (const vulkan_variant *)prepared;
    bool is_alone = runs_alone(variant) || (variant->shader.has_bindings && vulkan_has_mirrors_to_refresh(gpu));
    if (is_alone)
        vulkan_follow(gpu, stream, gpu->queue.latest_alone);
    dispatch_grid(kernel, prepared, request, VK_NULL_HANDLE);
    if (is_alone)
        gpu->queue.latest_alone = vulkan_stream_end(gpu, stream);
}

/* The barrier before it also keeps two cooperative launches apart. */
static ptx2spv_address record_empty_workspace(vulkan_device *gpu, VkCommandBuffer commands)
{
    if (!gpu->recorded_workspace)
        gpu->recorded_workspace = device_allocate(gpu->common, GRID_WORKSPACE_BYTES);
    device_range workspace = device_first_piece(gpu->common, gpu->recorded_workspace, GRID_WORKSPACE_BYTES);
    vulkan_barrier(gpu, commands, DEVICE_STAGES, DEVICE_ACCESSES);
    gpu->vk.CmdFillBuffer(commands, buffer_of(workspace)->buffer, offset_of(workspace), workspace.size, 0);
    vulkan_barrier(gpu, commands, DEVICE_STAGES, DEVICE_ACCESSES);
    return workspace.address;
}

void vulkan_record_launch(VkCommandBuffer commands, ptx2spv_kernel *kernel, kernel_variant *prepared, launch *request)
{
    if (request->is_cooperative)
        request->grid_workspace = record_empty_workspace(vulkan_of(kernel->module->device), commands);
    dispatch_grid(kernel, prepared, request, commands);
    if (prepared->needs_services)
        vulkan_barrier(vulkan_of(kernel->module->device), commands, VK_PIPELINE_STAGE_HOST_BIT,
                       VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT);
}
