/* The entry to the Vulkan back end. It opens and closes a device, and holds the table of the back end's functions. */
#include "runtime/vulkan/images.h"
#include "support/pages.h"

#include <stdlib.h>
#include <string.h>

enum {
    OLDEST_RELIABLE_LAVAPIPE = 25
};

typedef struct counting {
    arena *memory;
    vulkan_api api;
    size_t count;
} counting;

static void count_physical_devices(void *data)
{
    counting *job = data;
    job->count = vulkan_open_api(job->memory, &job->api).count;
}

static size_t count_devices(arena *scratch)
{
    counting job = {scratch};
    ptx2spv_status status = context_try(arena_context(scratch), count_physical_devices, &job);
    vulkan_close_api(&job.api);
    if (status)
        context_rethrow(arena_context(scratch));
    return job.count;
}

/* Old lavapipe gives 0.0.1 as its driverVersion, so the version comes from the text. */
static void warn_of_old_lavapipe(const vulkan_device *gpu)
{
    static const char prefix[] = "Mesa ";
    const VkPhysicalDeviceVulkan12Properties *driver = &gpu->properties.core12;
    if (driver->driverID != VK_DRIVER_ID_MESA_LLVMPIPE || strncmp(driver->driverInfo, prefix, strlen(prefix)) != 0)
        return;
    if (strtoul(driver->driverInfo + strlen(prefix), NULL, 10) < OLDEST_RELIABLE_LAVAPIPE)
        context_message(gpu->common->context, PTX2SPV_MESSAGE_WARNING, NO_LOCATION,
                        "results on this lavapipe, of %s, may be wrong: version 22 stops loops after 65,535 "
                        "iterations and miscompiles some; use Mesa %d or later, as 'tools/with-driver lavapipe' does",
                        driver->driverInfo, OLDEST_RELIABLE_LAVAPIPE);
}

vulkan_device *vulkan_new_state(ptx2spv_device *device)
{
    vulkan_device *gpu = device->state = arena_new(device->memory, vulkan_device);
    gpu->common = device;
    return gpu;
}

void vulkan_use_device(vulkan_device *gpu, VkDevice device)
{
    gpu->device = device;
    vulkan_create_worker(gpu);
    vulkan_load_device_functions(&gpu->vk, device);
    vulkan_read_properties(gpu);
    warn_of_old_lavapipe(gpu);
}

static void create_device(vulkan_device *gpu)
{
    VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO};
    vulkan_request_queues(gpu, &info);
    vulkan_enable(device_scratch(gpu->common), &gpu->wanted, &info);
    VkDevice device;
    vulkan_try(gpu, gpu->vk.CreateDevice(gpu->physical, &info, NULL, &device), "open the device");
    vulkan_use_device(gpu, device);
    vulkan_take_queues(gpu, &info);
}

static void open_device(ptx2spv_device *device, size_t index)
{
    vulkan_device *gpu = vulkan_new_state(device);
    physical_device_array found = vulkan_open_api(device_scratch(device), &gpu->vk);
    if (index >= found.count)
        device_fail(device, PTX2SPV_ERROR_NO_DEVICE,
                    "there is no Vulkan device %zu: the last is %u, and 'ptx2spv devices' lists them", index,
                    found.count - 1);
    gpu->physical = found.items[index];
    vulkan_read_device(gpu, VK_API_VERSION_1_3, NULL);
    create_device(gpu);
}

static void close_device(ptx2spv_device *device)
{
    vulkan_device *gpu = vulkan_of(device);
    if (!gpu)
        return;
    if (gpu->device) {
        vulkan_destroy_queue(gpu);
        vulkan_drop_spare_blocks(gpu);
        gpu->vk.DestroyBuffer(gpu->device, gpu->memory.claim, NULL);
        pages_release(gpu->memory.mirror_claim, GRANULE_BYTES);
        if (!device->is_adopted)
            gpu->vk.DestroyDevice(gpu->device, NULL);
    }
    vulkan_close_api(&gpu->vk);
}

const backend vulkan_backend = {
    .name = "Vulkan",
    .runs = CODE_SPIRV,
    .variant_size = sizeof(vulkan_variant),
    .streams = &vulkan_streams,
    .images = &vulkan_images,
    .addresses = &vulkan_addresses,
    .count = count_devices,
    .open = open_device,
    .close = close_device,
    .probe_target = vulkan_probe_target,
    .describe = vulkan_describe,
    .allocate = vulkan_allocate,
    .allocate_host = vulkan_allocate_host,
    .map_host = vulkan_map_host,
    .free = vulkan_free,
    .first_piece = vulkan_first_piece,
    .free_bytes = vulkan_free_bytes,
    .write = vulkan_write,
    .read = vulkan_read,
    .copy = vulkan_copy,
    .fill = vulkan_fill,
    .finish = vulkan_finish,
    .key_for = vulkan_key_for,
    .load = vulkan_load,
    .unload = vulkan_unload,
    .prepare = vulkan_prepare,
    .launch = vulkan_launch,
    .count_resident = vulkan_count_resident,
    .inspect = vulkan_inspect,
};
