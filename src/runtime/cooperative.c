/* Cooperative launches, whose blocks all run at once and may wait for each other. Two of them could each take a part of
 * the device, and wait for ever for the rest. So each follows the device's previous one, whatever their streams, and
 * they can all use one workspace. Other work is not held up. */
#include "runtime/device.h"

#include <inttypes.h>

uint64_t cooperative_max_blocks(ptx2spv_kernel *kernel, const ptx2spv_shape *shape)
{
    const ptx2spv_device *device = kernel->module->device;
    if (!device->properties[PTX2SPV_PROPERTY_COOPERATIVE_LAUNCH])
        device_fail(device, PTX2SPV_ERROR_MISSING_FEATURE,
                    "'%s' cannot have a cooperative launch: the driver of %s does not say how many blocks run at once",
                    kernel->signature->name, device->target.name);
    return occupancy_of_device(kernel, shape);
}

void cooperative_check(ptx2spv_kernel *kernel, const ptx2spv_shape *shape)
{
    const ptx2spv_device *device = kernel->module->device;
    uint64_t most = cooperative_max_blocks(kernel, shape);
    if (shape_blocks(shape) > most)
        device_fail(device, PTX2SPV_ERROR_USAGE,
                    "the cooperative launch of '%s' has %" PRIu64 " blocks, and %s holds only %" PRIu64 " at once",
                    kernel->signature->name, shape_blocks(shape), device->target.name, most);
}

/* The workspace is zeroed each time, since a kernel that failed may have left it in the middle of a barrier. */
void cooperative_launch(ptx2spv_kernel *kernel, kernel_variant *prepared, launch *request)
{
    ptx2spv_device *device = kernel->module->device;
    const stream_backend *streams = device->backend->streams;
    ptx2spv_event *previous = &device->cooperative_end;
    if (!device->grid_workspace)
        device->grid_workspace = device_allocate(device, GRID_WORKSPACE_BYTES);
    if (streams && !previous->state) {
        previous->device = device;
        streams->create_event(previous);
    }
    if (streams && previous->is_recorded)
        streams->follow(request->stream, previous);
    request->grid_workspace = device->grid_workspace;
    device_range workspace = device_first_piece(device, device->grid_workspace, GRID_WORKSPACE_BYTES);
    device->backend->fill(request->stream, workspace, 0, one_row(GRID_WORKSPACE_BYTES));
    device->backend->launch(kernel, prepared, request);
    if (streams) {
        streams->record(previous, request->stream);
        previous->is_recorded = true;
    }
}

void cooperative_close(ptx2spv_device *device)
{
    if (device->cooperative_end.state)
        device->backend->streams->destroy_event(&device->cooperative_end);
}
