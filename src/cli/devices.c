/* ptx2spv devices: each device, its warp mode, and what it lacks. */
#include "cli/cli.h"

#include <stdio.h>

static bool list_device(const invocation *call, ptx2spv_backend backend, size_t index)
{
    ptx2spv_device *device = NULL;
    const char *description;
    ptx2spv_status status = ptx2spv_device_open(call->context, backend, index, &device);
    if (!status)
        status = ptx2spv_device_describe(device, &description);
    if (status)
        printf("%zu: %s", index, ptx2spv_context_error(call->context));
    else
        printf("%zu: %s\n%s", index, ptx2spv_device_name(device), description);
    ptx2spv_device_destroy(device);
    return !status;
}

static exit_status list_devices(invocation *call)
{
    ptx2spv_backend backend;
    size_t count = 0;
    exit_status status = choose_backend(call, &backend);
    if (!status)
        status = report(call, ptx2spv_device_count(call->context, backend, &count));
    bool any_usable = false;
    for (size_t index = 0; index < count; index++)
        any_usable |= list_device(call, backend, index);
    return status || any_usable ? status : fail(EXIT_DEVICE, "no device can run kernels");
}

const command devices_command = {
    .name = "devices",
    .synopsis = "devices [--backend NAME]",
    .summary = "Lists each device, its warp mode, and what it lacks.",
    .options = OPTION_BIT(BACKEND),
    .run = list_devices,
};
