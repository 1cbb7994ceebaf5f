/* The public API of an application that has its own Vulkan device. It tells the application which features to enable,
 * adopts its device and buffers, and records launches into its command buffers. */
#include "runtime/vulkan/state.h"

#include <inttypes.h>
#include <ptx2spv/vulkan.h>

/* A setup is allocated in the arena of `reader`, a ptx2spv_device that has queried the physical device but has no
 * VkDevice. */
struct ptx2spv_vulkan_setup {
    ptx2spv_device *reader;
    PFN_vkGetInstanceProcAddr loader;
    VkInstance instance;
    uint32_t api_version;
    VkPhysicalDevice physical;
    wanted_features wanted;
};

/* The arguments and results of the public calls here. */
typedef struct call {
    ptx2spv_device *device;
    ptx2spv_vulkan_setup setup;
    ptx2spv_vulkan_setup *kept;
    VkDeviceCreateInfo info;
    VkDevice logical;
    uint32_t queue_family;
    VkQueue queue;
    VkBuffer buffer;
    VkDeviceSize offset;
    VkDeviceSize size;
    ptx2spv_address address;
} call;

static vulkan_device *read_device(const call *job, const VkDeviceCreateInfo *created)
{
    if (job->setup.api_version < VK_API_VERSION_1_2)
        device_fail(job->device, PTX2SPV_ERROR_MISSING_FEATURE,
                    "kernels need Vulkan 1.2: create the instance with that apiVersion, or a later one");
    vulkan_device *gpu = vulkan_new_state(job->device);
    job->device->is_adopted = true;
    vulkan_load_instance_functions(&gpu->vk, job->setup.loader, job->setup.instance);
    gpu->physical = job->setup.physical;
    vulkan_read_device(gpu, job->setup.api_version, created);
    return gpu;
}

static void create_setup(void *data)
{
    call *job = data;
    job->setup.reader = job->device;
    job->setup.wanted = read_device(job, NULL)->wanted;
    job->kept = arena_copy(job->device->memory, &job->setup, sizeof job->setup);
}

ptx2spv_status ptx2spv_vulkan_setup_create(ptx2spv_context *context, PFN_vkGetInstanceProcAddr loader,
                                           VkInstance instance, uint32_t api_version, VkPhysicalDevice physical,
                                           ptx2spv_vulkan_setup **setup)
{
    call job = {.setup = {NULL, loader, instance, api_version, physical}};
    ptx2spv_status status = device_create(context, PTX2SPV_BACKEND_VULKAN, create_setup, &job, &job.device);
    *setup = job.kept;
    return status;
}

void ptx2spv_vulkan_setup_destroy(ptx2spv_vulkan_setup *setup)
{
    if (setup)
        ptx2spv_device_destroy(setup->reader);
}

const char *ptx2spv_vulkan_setup_extension(const ptx2spv_vulkan_setup *setup, size_t index)
{
    return index < setup->wanted.extensions.count ? setup->wanted.extensions.items[index] : NULL;
}

const char *ptx2spv_vulkan_setup_feature(const ptx2spv_vulkan_setup *setup, size_t index)
{
    return index < setup->wanted.features.count ? setup->wanted.features.items[index].name : NULL;
}

static void fill(void *data)
{
    call *job = data;
    vulkan_enable(job->kept->reader->memory, &job->kept->wanted, &job->info);
}

ptx2spv_status ptx2spv_vulkan_setup_fill(ptx2spv_vulkan_setup *setup, VkDeviceCreateInfo *info)
{
    call job = {.kept = setup, .info = *info};
    ptx2spv_status status = device_call(setup->reader, fill, &job);
    if (!status)
        *info = job.info;
    return status;
}

/* The target is probed now, so that recording a launch never needs the queue. */
static void adopt(void *data)
{
    call *job = data;
    vulkan_device *gpu = read_device(job, &job->info);
    if (!(vulkan_queue_family(gpu, job->queue_family).queueFlags & VK_QUEUE_COMPUTE_BIT))
        device_fail(job->device, PTX2SPV_ERROR_USAGE, "queue family %" PRIu32 " of %s cannot compute",
                    job->queue_family, job->device->target.name);
    gpu->queue_family = job->queue_family;
    gpu->queue.queues[gpu->queue.queue_count++].handle = job->queue;
    vulkan_use_device(gpu, job->logical);
    vulkan_probe_target(job->device);
    vulkan_has_coherent_memory(gpu);
}

ptx2spv_status ptx2spv_vulkan_adopt(const ptx2spv_vulkan_setup *setup, const VkDeviceCreateInfo *created,
                                    VkDevice logical, uint32_t queue_family, VkQueue queue, ptx2spv_device **device)
{
    call job = {.setup = *setup, .info = *created, .logical = logical, .queue_family = queue_family, .queue = queue};
    ptx2spv_status status = device_create(setup->reader->context, PTX2SPV_BACKEND_VULKAN, adopt, &job, &job.device);
    *device = job.device;
    return status;
}

static void check_adopted(const ptx2spv_device *device)
{
    if (!device->is_adopted)
        device_fail(device, PTX2SPV_ERROR_USAGE, "this call needs a device from ptx2spv_vulkan_adopt()");
}

static void adopt_buffer(void *data)
{
    call *job = data;
    check_adopted(job->device);
    const vulkan_device *gpu = vulkan_of(job->device);
    VkMemoryRequirements whole;
    gpu->vk.GetBufferMemoryRequirements(gpu->device, job->buffer, &whole);
    if (!job->size || job->offset > whole.size || job->size > whole.size - job->offset)
        device_fail(job->device, PTX2SPV_ERROR_USAGE,
                    "%" PRIu64 " bytes at offset %" PRIu64 " are not a part of the buffer; give its real size",
                    job->size, job->offset);
    allocation added = vulkan_adopt_buffer(job->device, job->buffer, job->offset, job->size);
    device_add_allocation(job->device, added, PTX2SPV_MEMORY_ADOPTED);
    job->address = added.address;
}

ptx2spv_status ptx2spv_vulkan_adopt_buffer(ptx2spv_device *device, VkBuffer buffer, VkDeviceSize offset,
                                           VkDeviceSize size, ptx2spv_address *address)
{
    call job = {device, .buffer = buffer, .offset = offset, .size = size};
    ptx2spv_status status = device_call(device, adopt_buffer, &job);
    *address = job.address;
    return status;
}

typedef struct recording {
    VkCommandBuffer commands;
    ptx2spv_kernel *kernel;
    const ptx2spv_launch_description *description;
} recording;

static void record(void *data)
{
    recording *job = data;
    check_adopted(job->kernel->module->device);
    if (!job->commands)
        device_fail(job->kernel->module->device, PTX2SPV_ERROR_USAGE, "there is no command buffer to record into");
    launch request;
    kernel_variant *prepared = launch_prepare(job->kernel, job->description, &request);
    job->kernel->is_recorded = true;
    vulkan_record_launch(job->commands, job->kernel, prepared, &request);
}

ptx2spv_status ptx2spv_vulkan_record_described(VkCommandBuffer commands, ptx2spv_kernel *kernel,
                                               const ptx2spv_launch_description *description)
{
    return device_call(kernel->module->device, record, &(recording){commands, kernel, description});
}

ptx2spv_status ptx2spv_vulkan_record(VkCommandBuffer commands, ptx2spv_kernel *kernel, const ptx2spv_shape *shape,
                                     const ptx2spv_argument *arguments, size_t argument_count)
{
    ptx2spv_launch_description description = {sizeof description, 0, *shape, arguments, argument_count};
    return ptx2spv_vulkan_record_described(commands, kernel, &description);
}
