/* A launch as one or more dispatches, with the push constants of the module ABI. */
#include "runtime/vulkan/state.h"
#include "support/bits.h"

#include <string.h>

enum {
    SHARED_SLICES_BUDGET = 64 << 20 /* Bounds a dispatch whose shared memory moved to global. */
};

typedef struct push_constants {
    const reflection *module;
    uint8_t bytes[MAX_PUSH_CONSTANT_BYTES];
} push_constants;

executable *vulkan_prepare(ptx2spv_kernel *kernel, const ptx2spv_shape *shape)
{
    kernel_variant *variant = vulkan_find_variant(kernel, shape);
    variant->prepared = vulkan_find_pipeline(kernel, variant, shape, 0);
    return &variant->common;
}

void vulkan_dispatch(vulkan_device *gpu, const vulkan_shader *shader, VkPipeline pipeline, const void *constants,
                     const uint32_t groups[3])
{
    VkCommandBuffer commands = vulkan_next_command(gpu);
    gpu->vk.CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    if (shader->push_constant_bytes)
        gpu->vk.CmdPushConstants(commands, shader->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, shader->push_constant_bytes,
                                 constants);
    gpu->vk.CmdDispatch(commands, groups[0], groups[1], groups[2]);
}

static void pass(push_constants *constants, ir_hidden which, const void *value)
{
    if (constants->module->hidden_offsets[which] != NOT_PASSED)
        memcpy(constants->bytes + constants->module->hidden_offsets[which], value, hidden_bytes(which));
}

/* Launches can share the buffer because each command waits for the one before. */
static const ptx2spv_address *reserve(ptx2spv_device *device, launch_buffer *buffer, uint64_t size)
{
    if (size > buffer->size) {
        if (buffer->address)
            vulkan_finish(device);
        device_free(device, buffer->address);
        *buffer = (launch_buffer){0};
        *buffer = (launch_buffer){device_allocate(device, size), size};
    }
    return &buffer->address;
}

static void pass_parameters(ptx2spv_device *device, push_constants *constants, const uint8_t *parameters)
{
    uint32_t size = constants->module->signature->parameter_bytes;
    if (constants->module->hidden_offsets[IR_HIDDEN_PARAMETERS] == NOT_PASSED) {
        memcpy(constants->bytes, parameters, min_u64(size, constants->module->push_constant_bytes));
        return;
    }
    const ptx2spv_address *address = reserve(device, &vulkan_of(device)->parameters, size);
    device_write(device, *address, parameters, size);
    pass(constants, IR_HIDDEN_PARAMETERS, address);
}

/* The largest box of blocks that one dispatch may have. */
static void choose_step(const vulkan_device *gpu, const uint32_t grid[3], uint64_t max_blocks, uint32_t step[3])
{
    for (unsigned axis = 0; axis < 3; axis++) {
        uint64_t limit = min_u64(gpu->properties.core.limits.maxComputeWorkGroupCount[axis], max_blocks);
        step[axis] = (uint32_t)min_u64(grid[axis], limit);
        max_blocks /= max_u64(step[axis], 1);
    }
}

/* Moves to the next box of the grid, if there is one. */
static bool advance(uint32_t offset[3], const uint32_t step[3], const uint32_t grid[3])
{
    for (unsigned axis = 0; axis < 3; axis++) {
        offset[axis] += step[axis];
        if (offset[axis] < grid[axis])
            return true;
        offset[axis] = 0;
    }
    return false;
}

void vulkan_launch(ptx2spv_kernel *kernel, executable *prepared, const launch *request)
{
    ptx2spv_device *device = kernel->module->device;
    vulkan_device *gpu = vulkan_of(device);
    const kernel_variant *variant = (const kernel_variant *)prepared;
    const uint32_t *grid = request->shape->grid;
    push_constants constants;
    constants.module = &variant->reflection;
    memset(constants.bytes, 0, variant->shader.push_constant_bytes);
    pass_parameters(device, &constants, request->parameters);
    pass(&constants, IR_HIDDEN_VARIABLES, &request->variables);
    pass(&constants, IR_HIDDEN_LAUNCH_NUMBER, &request->number);
    pass(&constants, IR_HIDDEN_SERVICES, &request->services);
    pass(&constants, IR_HIDDEN_GRID_SIZE, grid);

    uint64_t slice = 0;
    if (variant_passes(variant, IR_HIDDEN_SHARED_SLICES))
        slice = align_up((uint64_t)variant->reflection.static_shared_bytes + request->shape->dynamic_shared_bytes,
                         SHARED_SLICE_ALIGNMENT);
    uint32_t step[3];
    choose_step(gpu, grid, slice ? max_u64(SHARED_SLICES_BUDGET / slice, 1) : UINT64_MAX, step);
    pass(&constants, IR_HIDDEN_SHARED_SLICES,
         reserve(device, &gpu->shared_slices, slice * step[0] * step[1] * step[2]));

    uint32_t offset[3] = {0};
    do {
        uint32_t groups[3];
        for (unsigned axis = 0; axis < 3; axis++)
            groups[axis] = (uint32_t)min_u64(step[axis], grid[axis] - offset[axis]);
        pass(&constants, IR_HIDDEN_GRID_OFFSET, offset);
        vulkan_dispatch(gpu, &variant->shader, variant->prepared, constants.bytes, groups);
    } while (advance(offset, step, grid));
}
